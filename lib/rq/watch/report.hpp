// A site's status as sections and sentences. The sections of pools are in pools/report.hpp.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rq/table/sections.hpp"
#include "rq/watch/status.hpp"

namespace rq {

/// The site, its unfinished jobs, and the age of the data.
std::string status_heading(const SiteStatus& status);

/// What a person should know beside the tables: stale jobs, and unfinished jobs of other sites.
Strings status_remarks(const SiteStatus& status);

std::string describe(const SchedulerOutage& outage);

/// The first few reasons why its jobs wait, each with their number.
Strings commonest_reasons(const QueueStatus& queue);

/// "4 of 8".
std::string describe_taken(const LimitUse& use);
/// Used over allowed; empty for a limit that allows nothing.
std::optional<double> share_taken(const LimitUse& use);

/// Jobs by queue and state, what they hold, and why they wait. `age` is that of the data.
Section queue_section(const std::vector<QueueStatus>& queues, std::optional<Seconds> age);

/// Why jobs wait, in words, to go under that table.
Strings wait_lines(const std::vector<QueueStatus>& queues);
Section class_section(const std::vector<ClassProgress>& classes);
/// With a `width`, long names are cut so that a row fits in it.
Section limit_section(const std::vector<LimitUse>& uses, std::optional<std::size_t> width = std::nullopt);
/// The name of the limit, in what `width` leaves beside `other_columns`.
std::string short_title(const LimitUse& use, std::size_t width, std::size_t other_columns);

Section process_section(const std::vector<ProcessStatus>& processes);

/// Aligned text has only the latest of the events about jobs.
Section event_section(const std::vector<Event>& events);
inline constexpr Count most_job_events_in_text = 20;

}  // namespace rq
