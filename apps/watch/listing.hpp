// The sections that rq-watch prints, in their order.
#pragma once

#include <vector>

#include "rq/table/sections.hpp"
#include "rq/watch/job_overview.hpp"
#include "rq/watch/status.hpp"

namespace rq::cli {

/// The pools, their demand that fits nowhere, what the pass did or in a `dry_run` would do, and running
/// pilots.
std::vector<Section> pool_sections(const std::vector<PoolStatus>& pools, Instant now, bool dry_run = false);

/// `width` is that of aligned text.
std::vector<Section> status_sections(const SiteStatus& status, bool dry_run,
                                     std::optional<std::size_t> width = std::nullopt);

/// For aligned text only; scripts have rq-watch SELECTOR.
Section job_section(const std::vector<JobLine>& jobs, std::size_t width);

/// The lines that printing it would give, without colour and without blank ones.
Strings section_lines(const Section& section, Format format = Format::text);

}  // namespace rq::cli
