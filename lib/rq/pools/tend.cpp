#include "rq/pools/tend.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "rq/jobs/cancel.hpp"
#include "rq/jobs/commitments.hpp"
#include "rq/jobs/dispatch/dispatcher.hpp"
#include "rq/jobs/start/cluster_view.hpp"
#include "rq/ledger/events.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/sites.hpp"
#include "rq/os/identity.hpp"
#include "rq/pools/demand.hpp"
#include "rq/pools/health.hpp"
#include "rq/pools/load.hpp"
#include "rq/pools/pilot_jobs.hpp"
#include "rq/pools/sharing.hpp"
#include "rq/sizing/advisor.hpp"

namespace rq {
namespace {

/// Another process has taken the pool over, so this one must leave it alone.
class PoolLeaseLost : public Error {
 public:
  PoolLeaseLost() : Error("another rq-watch has taken the pool over") {}
};

// A demand and the pools that serve it. Its command runs once in a pass, so that they all divide the same
// work.
struct ServedDemand {
  /// In file order. The first has the command.
  std::vector<const Pool*> pools;
  std::optional<std::vector<DemandRow>> rows;
  std::string error;
};

// One pass over one pool.
class PoolTender {
 public:
  PoolTender(const Site& site, const Pool& pool, LimitBook& book, ServedDemand& served,
             const DemandSource& demand)
      : site_(site),
        ledger_(site.ledger()),
        site_name_(site.name()),
        pool_(pool),
        book_(book),
        served_(served),
        demand_source_(demand),
        advisor_(site),
        view_(site) {}

  /// Empty if another process is at it.
  std::optional<PoolPass> run() && {
    // Pools that share a demand share a lease, or two watchers could each cover the same work.
    const Pool& owner = *served_.pools.front();
    const Seconds length = owner.demand_timeout + 4 * site_.profile().site.command_timeout + 1min;
    if (!lease_.emplace(ledger_, site_.clock(), site_.processes(), site_name_, "pool " + owner.name, length)
             .held())
      return std::nullopt;
    try {
      if (take_stock()) act();
    } catch (const PoolLeaseLost&) {
      return std::nullopt;
    }
    return PoolPass{std::move(record_), std::move(actions_)};
  }

 private:
  void hold_lease() {
    if (!lease_->renew()) throw PoolLeaseLost();
  }

  void tell(const char* kind, const std::string& message) {
    add_event(ledger_, site_name_,
              {.time = site_.now(),
               .kind = kind,
               .subject = pool_.name,
               .message = fmt::format("pool {}: {}", pool_.name, message)});
  }

  PoolMoment moment() { return {site_.now(), next_job_id(ledger_), record_.demand}; }

  // Health is read afresh, since --resume needs no lease.
  void save(const std::function<void(PoolHealth&)>& change) {
    ledger_.transact([&] {
      hold_lease();
      PoolHealth& health = record_.health;
      health = pool_record(ledger_, site_name_, pool_.name).health;
      const bool was_paused = health.paused;
      change(health);
      if (health.paused && !was_paused) {
        tell("pool_paused",
             fmt::format("{}; rq-watch --resume {} tries again now", describe_hold(health), pool_.name));
      }
      if (was_paused && !health.paused) tell("pool_resumed", "its pilots work again");
      save_pool_record(ledger_, site_name_, record_);
    });
  }

  std::string fetch_demand() {
    if (served_.rows) return served_.error;
    served_.rows.emplace();
    try {
      if (pool_.has_demand()) served_.rows = demand_source_(*served_.pools.front(), site_.profile().site);
    } catch (const Error& error) {
      served_.error = error.what();
    }
    return served_.error;
  }

  bool has_launcher() const { return !site_.scheduler().traits().per_node_launcher.empty(); }

  void take_share() {
    demand_ = *served_.rows;
    if (served_.pools.size() == 1) return;
    // Work that names no GPU is for a pool without them, if the demand has one.
    if (std::ranges::any_of(served_.pools,
                            [](const Pool* pool) { return pool->size.gpus.value_or(0) == 0; })) {
      for (DemandRow& row : *served_.rows) row.tells_gpus = true;
    }
    std::vector<SharingPool> sharers;
    sharers.reserve(served_.pools.size());
    for (const Pool* pool : served_.pools)
      sharers.push_back({pool, live_pilots(ledger_, site_name_, pool->name)});
    share_ = share_of(site_.profile(), pool_, sharers,
                      {.demand = demand_, .now = site_.now(), .has_launcher = has_launcher()}, &advisor_);
    demand_ = share_.rows;
  }

  void note_demand(const std::string& error) {
    if (!error.empty() && record_.demand_error.empty()) {
      tell("demand_failed", "the demand command failed, so no pilot is sent or cancelled: " + error);
    } else if (error.empty() && !record_.demand_error.empty()) {
      tell("demand_recovered", "the demand command works again");
    }
    record_ = {.name = pool_.name, .tended = site_.now(), .demand_error = error, .health = record_.health};
    if (!error.empty()) {
      record_.reason = "the demand command failed: " + error;
    } else if (pool_.has_demand()) {
      record_.demand = 0;
      for (const DemandRow& row : demand_) *record_.demand += row.count;
    }
  }

  void learn_from_pilots(PoolHealth& health) {
    const std::vector<PilotFate> fates = unjudged_pilots(ledger_, site_name_, pool_.name, pool_.min_lifetime);
    judge_pilots(health, pool_, fates, moment());
    for (const PilotFate& fate : fates) mark_judged(ledger_, fate.id);
    forget_ended_pilots(ledger_);
  }

  /// Learns the demand and what became of earlier pilots. False if the demand is not known.
  bool take_stock() {
    const std::string error = fetch_demand();
    record_ = pool_record(ledger_, site_name_, pool_.name);
    save([&](PoolHealth& health) {
      take_share();
      note_demand(error);
      if (error.empty()) {
        learn_from_pilots(health);
        make_plan(true);
      }
      if (!is_without_demand()) forget_quiet_spells(ledger_, site_name_, pool_.name);
    });
    return error.empty();
  }

  bool is_without_demand() const {
    return record_.demand_error.empty() && record_.demand.value_or(0) == record_.no_fit;
  }

  void make_plan(bool may_cancel) {
    const Instant now = site_.now();
    const PoolHealth& health = record_.health;
    pilots_ = live_pilots(ledger_, site_name_, pool_.name);
    PoolSituation situation{.demand = demand_,
                            .pilots = pilots_,
                            .now = now,
                            .user = os::login_name(),
                            .has_launcher = has_launcher(),
                            .may_cancel = may_cancel};
    if (health.holds_back(now)) {
      situation.allowance = 0;
      situation.allowance_reason = describe_hold(health);
    } else if (health.failures() > 0) {
      situation.allowance = 1;
      situation.allowance_reason = "one pilot a pass until one works; " + health.last_failure;
    }
    const bool may_send = record_.demand > 0 || pool_.min_allocations > 0;
    if (may_send) count_commitments(site_, book_, now);
    planned_book_ = book_;
    view_.enter_into(*planned_book_);
    plan_ = plan_pool(site_.profile(), pool_, situation, *planned_book_, &advisor_);
    record_.covered = plan_.covered;
    record_.no_fit = plan_.no_fit;
    if (share_.elsewhere > 0) {
      plan_.reason += fmt::format("; {} of the shared demand covered by {}",
                                  counted(share_.elsewhere, "unit"), join(share_.other_pools, ", "));
    }
    record_.reason = plan_.reason;
    for (std::string& misfit : plan_.misfits) misfit = printable(misfit);
    record_.misfits = join(plan_.misfits, "\n");
    if (health.holds_back(now) && !plan_.stopped_by_allowance)
      record_.reason = situation.allowance_reason + "; " + plan_.reason;
  }

  void act() {
    const std::string planned_reason = record_.reason;
    std::vector<OutgoingJob> jobs;
    try {
      // A pool that is covered takes no snapshot.
      if (plan_.has_choice) {
        view_.look();
        make_plan(true);
      }
      const bool idle_left = cancel_idle();
      const bool surplus_left = cancel(plan_.cancel, PilotAction::Kind::cancel_surplus);
      // A pilot that started before it could be cancelled still counts against the caps.
      if (idle_left || surplus_left) make_plan(false);
      jobs = send();
    } catch (const UnreachableError& error) {
      stop_sending();
      record_.reason = error.what();
    } catch (const InputError& error) {
      stop_sending();
      record_.reason = error.what();
    }
    book_ = std::move(*planned_book_);
    book_.cluster.reset();
    if (jobs.empty() && actions_.empty() && !view_.has_looked() && record_.reason == planned_reason) return;
    save([&](PoolHealth& health) { learn_from_answers(health, jobs); });
  }

  /// Makes the figures those of the pilots that there are, when not all that were planned went out.
  void stop_sending() {
    pilots_ = live_pilots(ledger_, site_name_, pool_.name);
    const PoolSituation situation{
        .demand = demand_, .pilots = pilots_, .now = site_.now(), .may_cancel = false, .allowance = 0};
    record_.covered = plan_pool(site_.profile(), pool_, situation, book_, &advisor_).covered;
  }

  void note_action(PilotAction::Kind action, const std::string& queue, const Grant& grant) {
    const auto like = std::ranges::find_if(actions_, [&](const PilotAction& other) {
      return other.grant == grant && other.kind == action && other.queue == queue;
    });
    if (like == actions_.end()) return actions_.push_back({action, queue, grant});
    ++like->count;
  }

  /// Whether there was anything to cancel.
  bool cancel(std::vector<JobId> ids, PilotAction::Kind action) {
    if (ids.empty()) return false;
    std::ranges::sort(ids);
    ledger_.transact([&] { hold_lease(); });
    for (const Job& job : cancel_jobs(site_, ids, action == PilotAction::Kind::cancel_surplus)) {
      note_action(action, job.queue, job.grant.value_or(Grant{}));
    }
    return true;
  }

  bool cancel_idle() {
    if (!pool_.idle_timeout || !is_without_demand()) return false;
    // The status needs these readings too: one that is taken only when somebody looks cannot tell when a
    // worker fell idle.
    const Instant began = site_.now();
    const std::string trouble = read_pilot_loads(site_, pilots_, pool_.cancel_idle);
    if (!pool_.cancel_idle) return false;
    Count spare =
        std::ranges::count_if(pilots_, [](const Pilot& pilot) { return !pilot.job.cancel_requested; }) -
        std::ssize(plan_.cancel) - pool_.min_allocations;
    if (spare <= 0) return false;
    if (!trouble.empty()) record_.reason += "; cancel_idle cannot read the load: " + trouble;
    std::vector<JobId> idle;
    for (const Pilot& pilot : pilots_) {
      const bool just_read = pilot.load.asked >= began;
      if (just_read && !pilot.job.cancel_requested && has_idled_out(pilot, pool_) && spare-- > 0)
        idle.push_back(pilot.job.id);
    }
    return cancel(std::move(idle), PilotAction::Kind::cancel_idle);
  }

  std::vector<OutgoingJob> send() {
    if (plan_.send.empty()) return {};
    std::vector<OutgoingJob> jobs = pilot_jobs(site_, pool_, std::move(plan_.send));
    // A pilot is noted in the transaction that reserves it, so that no crash lets it die unnoticed.
    Dispatcher(site_, {.in_pass = true,
                       .guard = [&] { hold_lease(); },
                       .on_added = [&](const Job& job) { note_pilot(ledger_, job); }})
        .dispatch(jobs);
    return jobs;
  }

  void learn_from_answers(PoolHealth& health, const std::vector<OutgoingJob>& jobs) {
    const OutgoingJob* trouble = nullptr;
    bool accepted = false;
    for (const OutgoingJob& outgoing : jobs) {
      if (outgoing.was(SendStatus::accepted)) {
        accepted = true;
        note_action(PilotAction::Kind::send, outgoing.job.queue, outgoing.job.grant.value_or(Grant{}));
      } else if (trouble == nullptr || outgoing.was(SendStatus::refused)) {
        trouble = &outgoing;
      }
    }
    // One queue that refuses must not stop the pilots that the others take.
    if (accepted) note_acceptance(health);
    if (trouble == nullptr) return;
    stop_sending();
    const std::string message(trim(join(trouble->reasons, "; ")));
    const bool refused = trouble->was(SendStatus::refused);
    record_.reason = (refused ? "the scheduler refused a pilot: " : "a pilot could not be sent: ") + message;
    if (accepted || !refused) return;
    note_refusal(health, pool_, message, moment());
    record_.reason = describe_hold(health);
  }

  const Site& site_;
  Ledger& ledger_;
  const std::string& site_name_;
  const Pool& pool_;
  LimitBook& book_;
  ServedDemand& served_;
  const DemandSource& demand_source_;
  LedgerAdvisor advisor_;
  ClusterView view_;
  std::optional<Lease> lease_;

  DemandShare share_;
  /// The pool's part of `served_`.
  std::span<const DemandRow> demand_;
  std::vector<Pilot> pilots_;
  PoolPlan plan_;
  /// `book_` with the pilots of `plan_`.
  std::optional<LimitBook> planned_book_;
  PoolRecord record_;
  std::vector<PilotAction> actions_;
};

}  // namespace

PoolsReport tend_pools(const Site& site, const LimitBook& earlier, const DemandSource& demand) {
  PoolsReport report{.tended = true};
  const std::vector<Pool>& pools = site.profile().pools;
  if (pools.empty()) return report;
  LimitBook book = earlier;
  const std::vector<const Pool*> owners = demand_owners(site.profile());
  std::map<const Pool*, ServedDemand> demands;
  for (const Pool& pool : pools) demands[owners[&pool - pools.data()]].pools.push_back(&pool);
  for (const Pool& pool : pools) {
    try {
      ServedDemand& served = demands[owners[&pool - pools.data()]];
      if (auto pass = PoolTender(site, pool, book, served, demand).run())
        report.pools.push_back(std::move(*pass));
    } catch (const Error& error) {
      report.faults.push_back(fmt::format("pool {}: {}", pool.name, error.what()));
    }
  }
  return report;
}

}  // namespace rq
