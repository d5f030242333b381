// What a job asks of the agent, the part of rq that runs inside an allocation.
#pragma once

#include <optional>
#include <string_view>

#include "rq/base/bytes.hpp"
#include "rq/base/duration.hpp"
#include "rq/base/number.hpp"

namespace rq {

/// What a scheduler counts beside the memory that the agent measures: the agent itself, and shared libraries.
inline constexpr Bytes agent_mem = MiB * 32;

/// As flags or one layer of the profile state it. Empty means that this source does not say.
struct AgentOptions {
  /// How long a pack should be; 0 turns packing off.
  std::optional<Seconds> pack;
  std::optional<Count> pack_cores;
  /// How often the job may go on after a time-out or an interruption.
  std::optional<Count> continues;
  /// The job gets this signal `warning_lead` before its time limit.
  std::optional<Count> warning_signal;
  std::optional<Seconds> warning_lead;
  std::optional<bool> measure;

  bool operator==(const AgentOptions&) const = default;
};

void overlay(AgentOptions& base, const AgentOptions& top);

/// A duration, or "0" or "none". Throws InputError.
Seconds parse_pack_length(std::string_view text);
/// Reads "USR1@5m" into the options. Throws InputError.
void set_warning(AgentOptions& options, std::string_view text);

}  // namespace rq
