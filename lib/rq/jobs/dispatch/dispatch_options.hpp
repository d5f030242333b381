#pragma once

#include <functional>
#include <vector>

#include "rq/jobs/bundle.hpp"
#include "rq/jobs/waiting/obstacles.hpp"

namespace rq {

struct OutgoingJob;

struct DispatchOptions {
  /// With a bundle, jobs get this process's environment. New jobs without one cannot wait.
  const Bundle* bundle = nullptr;
  /// Part of an rq-watch pass: the ledger is fresh, and each queue's `max_per_pass` holds.
  bool in_pass = false;
  /// Runs in each transaction that reserves; throwing there stops the dispatch.
  std::function<void()> guard;
  /// Gets each new job, in the transaction that adds it to the ledger.
  std::function<void(const Job&)> on_added;
  /// Gets the first job of each call, just before it.
  std::function<void(const OutgoingJob&)> before_call;
  /// Told after each call how many jobs it was for.
  std::function<void(Count)> on_sent;
  /// Those that the pass knows of. The Dispatcher has its own otherwise, which starts empty.
  Obstacles* obstacles = nullptr;
};

}  // namespace rq
