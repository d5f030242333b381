// The first step of a dispatch: one transaction that plans jobs and takes their room.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "rq/jobs/commitments.hpp"
#include "rq/jobs/dispatch/dispatch_options.hpp"
#include "rq/jobs/dispatch/submit_group.hpp"
#include "rq/jobs/dispatch/throttle.hpp"
#include "rq/jobs/start/cluster_view.hpp"
#include "rq/jobs/waiting/round_parents.hpp"
#include "rq/sizing/advisor.hpp"

namespace rq {

class Reserver {
 public:
  /// Calls plan() or set_aside() for each job. The jobs must stay where they are until they have been sent.
  using Supply = std::function<void(Reserver&)>;

  Reserver(const Site& site, const DispatchOptions& options, LedgerAdvisor& advisor);

  /// Before a reserve() of these jobs, and outside its transaction: takes a snapshot if any of them has a
  /// choice.
  void look_ahead(const std::vector<OutgoingJob>& jobs);
  /// The same for jobs that are not known yet. The first that has a choice is left undecided, and this call
  /// then takes one.
  void look_on_demand();

  /// Decides on each job and stores it. Those that are to be sent are `submitting`, and in one of the groups.
  /// `recorded` and `at_once` are as for open_submission(). `counted` is a current_book() of the same
  /// transaction, if the caller has one.
  std::vector<SubmitGroup> reserve(const Supply& supply, bool recorded, bool at_once,
                                   std::optional<LimitBook> counted = {});

  void plan(OutgoingJob& outgoing);
  /// For a deferred job that cannot be planned: it waits with those of that `likeness`, after one alert for
  /// each `cause`.
  void set_aside(OutgoingJob& outgoing, const Fingerprint& likeness, const std::string& cause,
                 const std::string& fault);

  /// Of new jobs with the same key only the first was planned. Once it is sent, this tells the others.
  void answer_twins();

  const LimitBook& book() const { return book_; }

 private:
  bool find_twin(OutgoingJob& outgoing);
  Placement place_job(OutgoingJob& outgoing, ResolvedRequest& resolved, const ThrottledArray* array);
  void follow_parents(OutgoingJob& outgoing, const Reason& verdict);
  void admit_or_defer(OutgoingJob& outgoing, const ResolvedRequest& resolved, const Placement& placement,
                      ThrottledArray* array);
  void defer(OutgoingJob& outgoing, Reason reason, const Fingerprint& likeness);
  void leave_for_pack(OutgoingJob& outgoing, const ResolvedRequest& resolved);
  const std::string& saved_environment();
  void keep_on_hold(OutgoingJob& outgoing);
  void store(OutgoingJob& outgoing);

  const Site& site_;
  const DispatchOptions& options_;
  LedgerAdvisor& advisor_;
  Traits traits_;
  LimitBook book_;
  ClusterView view_;
  bool looks_on_demand_ = false;
  bool wants_snapshot_ = false;

  /// What is known during one call of reserve().
  struct Round {
    explicit Round(const Site& site) : now(site.now()), builder(site), parents(site) {}

    Instant now;
    GroupBuilder builder;
    RoundParents parents;
    RoomKeeper room;
    ThrottledArrays arrays;
    std::map<std::string, std::int64_t> revision_by_class;
    std::map<std::pair<std::string, Count>, const OutgoingJob*> new_keys;
    std::vector<std::pair<OutgoingJob*, const OutgoingJob*>> twins;
    /// The job that is being planned, as the ledger has it; empty for a new one.
    std::optional<Job> stored;
    std::optional<ScriptId> script;
    std::string environment;
    std::vector<OutgoingJob*> to_store;
    /// The first task of the latest array that was placed by a snapshot, which the others follow.
    const OutgoingJob* array_leader = nullptr;
    Placement leader_placement;
  };
  std::optional<Round> round_;
};

}  // namespace rq
