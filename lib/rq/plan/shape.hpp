// Steps 3 and 4 of planning: what one queue would make of a request, and whether that fits it.
#pragma once

#include <optional>
#include <string>

#include "rq/plan/resolve.hpp"

namespace rq {

inline std::string amount_text(Count count) { return std::to_string(count); }
inline std::string amount_text(Bytes bytes) { return format_bytes(bytes); }
inline std::string amount_text(Seconds duration) { return format_duration(duration); }

/// `notes` gets each change and its cause.
Grant shape(const ResolvedRequest& resolved, const Queue& queue, Strings* notes = nullptr);

/// Whether the queue is enabled, but the flags, the script or the class name another.
bool is_passed_over(const ResolvedRequest& resolved, const Queue& queue);

/// Whether the job may go to this queue at all, whatever its size. `reasons` gets why not.
bool is_eligible(const ResolvedRequest& resolved, const Queue& queue, Strings* reasons = nullptr);

/// Whether the shaped request is within the queue's bounds. `reasons` gets why not.
bool fits(const ResolvedRequest& resolved, const Grant& grant, const Queue& queue,
          Strings* reasons = nullptr);

/// Memory per node and time as far as they can be told: the grant's, else the queue's defaults.
std::optional<Bytes> expected_mem(const Grant& grant, const Queue& queue);
std::optional<Seconds> expected_time(const Grant& grant, const Queue& queue);

/// "--mem 1904M would fit queue small", for the queue that needs the least change; empty if there is none.
std::string smallest_change(const Profile& profile, const ResolvedRequest& resolved);

}  // namespace rq
