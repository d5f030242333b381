// Samples of everybody's queue, and the node groups that they are about.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rq/friction/sample.hpp"
#include "rq/ledger/ledger.hpp"
#include "rq/scheduler/types.hpp"

namespace rq {

/// The usual time between samples.
inline constexpr Seconds sample_interval = 5min;
/// Samples further apart than this have a gap between them. It suits a pass every half hour.
inline constexpr Seconds longest_sample_span = 35min;

/// As the ledger remembers it, if the scheduler was last asked within `asked`.
std::optional<Topology> remembered_topology(Ledger& ledger, const std::string& site, TimeRange asked = {});
void remember_topology(Ledger& ledger, const std::string& site, const Topology& topology, Instant now);

/// Whether no sample was attempted within `interval`; if so, this counts as an attempt.
bool claim_sample(Ledger& ledger, const std::string& site, Instant now, Seconds interval);

/// Each node group goes by one of its partitions.
using SampleByGroup = std::map<std::string, NodeGroupSample>;
using SamplesByGroup = std::map<std::string, std::vector<NodeGroupSample>>;

/// Sets the time and span itself, and thins out the samples that have grown old since the last call.
void add_sample(Ledger& ledger, const std::string& site, Instant now, const SampleByGroup& groups);

/// Those that reach into the range, oldest first.
SamplesByGroup samples_in(Ledger& ledger, const std::string& site, TimeRange range);

/// The newest that was taken in the range, or nothing.
SampleByGroup latest_sample(Ledger& ledger, const std::string& site, TimeRange range);

}  // namespace rq
