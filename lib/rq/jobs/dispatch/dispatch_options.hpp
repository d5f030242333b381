#pragma once

#include <functional>
#include <span>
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
  /// Another process keeps the ledger fresh, so a full limit is no reason to ask the scheduler.
  bool is_fresh = false;
  /// Both run in the transaction that reserves new jobs, before and after they are planned.
  std::function<void(std::span<OutgoingJob>)> before_planning;
  std::function<void(std::span<const OutgoingJob>)> after_planning;
  /// Runs in each transaction that reserves; throwing there stops the dispatch.
  std::function<void()> guard;
  /// Gets each new job, in the transaction that adds it to the ledger.
  std::function<void(const Job&)> on_added;
  /// Gets the first job of each call, just before it.
  std::function<void(const OutgoingJob&)> before_call;
  /// Told after each call how many jobs it was for.
  std::function<void(Count)> on_sent;
  /// The obstacles that the pass knows of. Without them, the Dispatcher starts with none.
  Obstacles* obstacles = nullptr;
};

}  // namespace rq
