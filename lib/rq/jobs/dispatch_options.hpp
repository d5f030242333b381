#pragma once

#include <functional>
#include <vector>

#include "rq/jobs/bundle.hpp"
#include "rq/ledger/history.hpp"

namespace rq {

struct DispatchOptions {
  /// For new jobs. Without a bundle, they run in this process's environment and cannot wait.
  Bundle* bundle = nullptr;
  std::vector<Dependency> parents;
  /// Part of an rq-watch pass: the ledger is fresh, and each queue's `max_per_pass` holds.
  bool in_pass = false;
  /// Runs in each transaction that reserves; throwing there stops the dispatch.
  std::function<void()> guard;
  /// Gets each new job, in the transaction that adds it to the ledger.
  std::function<void(const Job&)> on_added;
  /// Told after each call how many jobs it was for.
  std::function<void(Count)> on_sent;
};

}  // namespace rq
