// The planner: a pure function of profile, request and commitments.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "rq/plan/limits.hpp"
#include "rq/plan/resolve.hpp"

namespace rq {

enum class Placed { yes, full, no_fit };

/// "placed", "full", "no_fit".
const char* name_of(Placed status);

struct Placement {
  Placed status = Placed::no_fit;
  /// The winner or, when all that fit are full, the best of those. The next four members are for it.
  const Queue* queue = nullptr;
  Grant grant;
  Footprint footprint;
  std::string_view account;
  std::string_view qos;
  /// For a job that may start in any of several partitions: those, with commas between, and their queues.
  std::string listed_partitions;
  Strings listed_queues;
  /// Equal for jobs that fit the same queues, whether or not those have room.
  std::int64_t fitting_queues = 0;
  /// Why it was not placed, or what was made smaller or dearer to place it.
  Strings reasons;
  /// A change to the request that would make it fit. The last of `reasons` then says so too.
  std::string suggested_flags;
  /// The rank has `start` and the job could go to several places, so a snapshot is worth taking.
  bool has_choice = false;
  /// Set if a snapshot took the job elsewhere than to this queue alone. The same call can go there instead,
  /// within all limits.
  const Queue* fallback = nullptr;
  /// Only with a snapshot. It is shared, since placements are moved about a lot.
  std::shared_ptr<const NodeNeed> need;

  Labels labels(const Request& request) const {
    return {queue->name,
            request.job_class,
            account,
            request.user,
            listed_queues.empty() ? nullptr : &listed_queues,
            qos};
  }
  const std::string& partition() const {
    return listed_partitions.empty() ? queue->partition : listed_partitions;
  }
};

/// Why one queue won, lost, is full or does not fit.
struct QueueVerdict {
  enum class Outcome { won, lost, full, no_fit };

  const Queue* queue = nullptr;
  Outcome outcome = Outcome::no_fit;
  std::string detail;
};

/// The result refers to the profile and the request. `verdicts` gets one for each queue, in file order.
Placement place(const Profile& profile, const ResolvedRequest& resolved, const LimitBook& book,
                std::vector<QueueVerdict>* verdicts = nullptr);

/// The same for one queue alone. It gives no reasons against it.
Placement place_in(const Queue& queue, const Profile& profile, const ResolvedRequest& resolved,
                   const LimitBook& book);

/// Places a later task of an array where its first task went.
Placement place_beside(const Placement& first, const Profile& profile, const ResolvedRequest& resolved,
                       const LimitBook& book);

/// Counts a placed job in the book, for the jobs that are planned after it.
void admit(LimitBook& book, const Placement& placement, const Request& request);

/// Throws InputError if the request names a queue that the profile lacks, and Error with Exit::no_fit if it
/// names only partitions that no queue of a written profile uses.
void check_queue_names(const Profile& profile, const Request& request);

}  // namespace rq
