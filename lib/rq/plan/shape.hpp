// Step 3 of planning: what one queue would make of a request.
#pragma once

#include <optional>
#include <string>

#include "rq/plan/resolve.hpp"

namespace rq {

inline std::string amount_text(Count count) { return std::to_string(count); }
inline std::string amount_text(Bytes bytes) { return readable_bytes(bytes); }
inline std::string amount_text(Seconds duration) { return format_duration(duration); }

// Formats only when somebody is listening: most plans are not explained.
template <typename Text>
void tell(Strings* listener, Text text) {
  if (listener != nullptr) listener->push_back(text());
}

/// The most memory that a job can have on a node of the queue.
std::optional<Bytes> node_memory(const Queue& queue);

/// What the job is counted as. `notes` gets each change and its cause.
Grant shape(const ResolvedRequest& resolved, const Queue& queue, Strings* notes = nullptr);

/// What rq tells the scheduler of the job's size.
SentSize size_to_send(const Profile& profile, const ResolvedRequest& resolved, const Queue& queue);

bool takes_whole_nodes(const Grant& grant, const Queue& queue);

/// Memory per node and time as far as they can be told: the grant's, else the queue's defaults.
std::optional<Bytes> expected_mem(const Grant& grant, const Queue& queue);
std::optional<Seconds> expected_time(const Grant& grant, const Queue& queue);

}  // namespace rq
