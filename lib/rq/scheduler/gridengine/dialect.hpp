// Each site names its own resources and parallel environments, and decides what a request is multiplied by.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rq/scheduler/types.hpp"

namespace rq::gridengine {

/// `[site.gridengine]`.
struct Dialect {
  /// Empty where the site takes no memory request.
  std::string memory_resource = "h_vmem";
  bool memory_per_slot = true;
  /// These are empty until they are set or looked up.
  std::string gpu_resource;
  std::string single_node_pe;
  std::string multi_node_pe;
  bool gpus_per_slot = false;
  bool token_in_name = false;
  /// Empty unless the profile says.
  std::optional<bool> verify;
};

Dialect dialect_of(const SiteSettings& site);
std::vector<DialectKey> dialect_keys();

/// A `-l` list by name. A bare name has the value "true".
using Resources = std::map<std::string, std::string, std::less<>>;

/// Adds "h_rt=60,h_vmem=1G".
void add_resources(Resources& resources, std::string_view list);
std::string format_resources(const Resources& resources);

/// "1G" is 2^30 bytes and "1g" 10^9. Nothing for "INFINITY".
std::optional<Bytes> to_memory(std::string_view text);
/// Seconds, or H:M:S in which a part may be empty.
std::optional<Seconds> to_time(std::string_view text);
/// Epoch seconds or, from some variants, milliseconds or microseconds. Nothing for 0.
std::optional<Instant> to_stamp(std::int64_t stamp);

/// Whether a parallel environment is likely to spread a job over several nodes.
bool spreads(std::string_view environment, const Dialect& dialect);

bool is_gpu_resource(std::string_view name, const Dialect& dialect);
/// Whether these ask for whole hosts, by one of the usual names for that.
bool asks_exclusive(const Resources& resources);

/// The upper end of "4", "2-8", "-8" or "2,4,8". Nothing if it has none, as in "2-". Throws InputError.
std::optional<Count> most_slots_in(std::string_view range);

/// The queue of "all.q@node7"; empty where any queue will do, as in "*@node7".
std::string_view queue_named_in(std::string_view instance);

/// What a job with these slots and resources has, as if on one node.
Size size_of(const Resources& resources, Count slots, const Dialect& dialect);

/// "rq-TOKEN", which is the job's account string or follows a dot at the end of its name.
std::string token_tag(std::string_view token);
/// Sets the job's name and token.
void read_labels(Observation& job, std::string_view name, std::string_view account);

/// "12", or "12.5" for a task.
std::string task_id(std::string_view base_id, std::optional<Count> index);

}  // namespace rq::gridengine
