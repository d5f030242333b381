// Reserve, submit, confirm: the one way by which any job reaches the scheduler.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rq/jobs/bundle.hpp"
#include "rq/jobs/commitments.hpp"
#include "rq/jobs/submit_group.hpp"
#include "rq/ledger/history.hpp"

namespace rq {

struct DispatchOptions {
  /// For new jobs. Without a bundle, they run in this process's environment and cannot wait.
  Bundle* bundle = nullptr;
  std::vector<Dependency> parents;
  /// Part of an rq-watch pass: the ledger is fresh, and each queue's `max_per_pass` holds.
  bool in_pass = false;
  bool arrays = true;
  /// Runs in each transaction that reserves; throwing there stops the dispatch.
  std::function<void()> guard;
  /// Gets each call that a dry run would have made.
  std::function<void(const Invocation&)> preview;
  /// Told after each call how many jobs it was for.
  std::function<void(Count)> on_sent;
};

/// In a dry-run session it plans and previews through the same steps, and writes nothing.
class Dispatcher {
 public:
  Dispatcher(const Site& site, DispatchOptions options);

  /// Plans the orders in turn, each against the limits that the earlier ones leave, and sends those that have
  /// room. There is one outcome for each order. It can be called again with the next few thousand.
  std::vector<Outcome> dispatch(std::vector<Order> orders);

  /// The limits as the last dispatch left them, with what this pass has sent.
  const LimitBook& book() const { return book_; }

 private:
  enum class Gate { open, waiting, failed };
  struct GateState {
    Gate gate = Gate::open;
    std::string reason;
  };

  void refresh_if_full(const std::vector<Outcome>& outcomes);
  std::vector<SubmitGroup> reserve(std::vector<Outcome>& outcomes);
  void plan(Outcome& outcome, GroupBuilder& packer);
  bool find_twin(Outcome& outcome);
  const GateState& gate_of(const Job& job);
  void hold_back(Outcome& outcome, State state, const std::string& reason);
  void store(Outcome& outcome);

  void send(SubmitGroup& parcel);
  bool mark_sending(SubmitGroup& parcel);
  SubmitAnswer call_scheduler(const SubmitGroup& parcel);
  void confirm(SubmitGroup& parcel, const SubmitAnswer& answer);

  const Site& site_;
  DispatchOptions options_;
  LedgerAdvisor advisor_;
  LimitBook book_;
  Instant now_;
  bool synced_ = false;
  bool counted_ = false;
  /// Set once the scheduler has stopped answering, so that the rest is not sent after it.
  std::optional<SubmitAnswer> stopped_by_;

  // For one dispatch.
  std::map<std::string, GateState> gates_;
  std::map<std::string, std::int64_t> revisions_;
  std::map<std::pair<std::string, Count>, const Outcome*> new_keys_;
  std::vector<std::pair<Outcome*, const Outcome*>> twins_;
  std::vector<Outcome*> to_store_;
  JobId next_preview_id_ = 0;
};

}  // namespace rq
