#pragma once

#include <optional>
#include <string>

#include "rq/base/strings.hpp"
#include "rq/model/agent_options.hpp"
#include "rq/model/resources.hpp"

namespace rq {

/// What the user asked for, before the profile is applied. It is kept, so that a job can be planned again.
struct Request {
  Size flags;
  /// The script's directives, under the variables that its scheduler would obey.
  Size script;
  /// The options behind `script` go to the scheduler. Not so for a job that 0.1.0 left waiting.
  bool script_is_sent = false;
  /// As Directives::features.
  Strings features;
  std::string job_class;
  std::optional<Bytes> input;

  Strings require;
  Strings prefer;
  Strings reject;
  /// If there are any, only these queues will do. They may be globs.
  Strings queues;
  /// The script's choice, in the scheduler's names. `queues` overrides it.
  Strings partitions;
  std::string account;
  std::string qos;
  std::string user;

  /// What a retry needs at least, margin included.
  std::optional<Bytes> least_mem;
  std::optional<Seconds> least_time;
  /// For a pilot of fixed size.
  bool without_margin = false;
  /// For a pilot: where it is counted as whole nodes, work is packed into all of them, so it asks for all.
  bool fills_nodes = false;
  /// Orders deferred jobs. Without one, the class's priority counts.
  std::optional<Count> priority;
  AgentOptions agent;

  bool operator==(const Request&) const = default;
};

/// The flags or the script name a queue or a partition.
inline bool user_names_queue(const Request& request) {
  return !request.queues.empty() || !request.partitions.empty();
}

/// The user has listed several partitions, and the list is sent whole.
inline bool has_own_list(const Request& request) {
  return request.queues.empty() && request.partitions.size() > 1;
}

bool states_cores(const Size& size);
bool states_mem(const Size& size);
bool states_gpus(const Size& size);

/// Lays `top` over `base`. One way of stating a resource replaces the others: --mem drops a --mem-per-cpu.
void overlay(Size& base, const Size& top);

}  // namespace rq
