#include "rq/pools/tend.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/jobs/cancel.hpp"
#include "rq/jobs/dispatcher.hpp"
#include "rq/ledger/events.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/sites.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/identity.hpp"
#include "rq/pools/demand.hpp"
#include "rq/pools/health.hpp"
#include "rq/pools/load.hpp"
#include "rq/pools/orders.hpp"

namespace rq {
namespace {

/// Another process has taken the pool over, so this one must leave it alone.
class PoolLeaseLost : public Error {
 public:
  PoolLeaseLost() : Error("another rq-watch has taken the pool over") {}
};

// One pass over one pool.
class PoolTender {
 public:
  PoolTender(const Site& site, const Pool& pool, LimitBook& book)
      : site_(site),
        ledger_(site.site_ledger()),
        site_name_(site.name()),
        pool_(pool),
        book_(book),
        advisor_(site) {}

  /// Empty if another process is at it.
  std::optional<PoolPass> run() && {
    if (!site_.is_dry_run()) {
      const Seconds length = pool_.demand_timeout + 4 * site_.profile().site.command_timeout + 1min;
      if (!lease_.emplace(ledger_, site_name_, "pool " + pool_.name, length).held()) return std::nullopt;
    }
    try {
      if (take_stock()) act();
    } catch (const PoolLeaseLost&) {
      return std::nullopt;
    }
    return PoolPass{std::move(record_), std::move(actions_)};
  }

 private:
  void hold_lease() {
    if (lease_ && !lease_->renew()) throw PoolLeaseLost();
  }

  void tell(const char* kind, const std::string& message) {
    if (site_.is_dry_run()) return;
    add_event(ledger_, site_name_,
              {.time = os::now(),
               .kind = kind,
               .subject = pool_.name,
               .message = fmt::format("pool {}: {}", pool_.name, message)});
  }

  PoolMoment moment() { return {os::now(), next_job_id(ledger_), record_.demand}; }

  // Health is read afresh, since --resume needs no lease.
  void save(const std::function<void(PoolHealth&)>& change) {
    ledger_.transact([&] {
      hold_lease();
      PoolHealth& health = record_.health;
      if (!site_.is_dry_run()) health = pool_record(ledger_, site_name_, pool_.name).health;
      const bool was_paused = health.paused;
      change(health);
      if (health.paused && !was_paused) {
        tell("pool_paused",
             fmt::format("{}; rq-watch --resume {} tries again now", describe_hold(health), pool_.name));
      }
      if (was_paused && !health.paused) tell("pool_resumed", "its pilots work again");
      if (!site_.is_dry_run()) save_pool_record(ledger_, site_name_, record_);
    });
  }

  std::string fetch_demand() {
    try {
      if (!pool_.demand.empty()) demand_ = ask_demand(pool_, site_.profile().site);
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  }

  void note_demand(const std::string& error) {
    if (!error.empty() && record_.demand_error.empty()) {
      tell("demand_failed", "the demand command failed, so no pilot is sent or cancelled: " + error);
    } else if (error.empty() && !record_.demand_error.empty()) {
      tell("demand_recovered", "the demand command works again");
    }
    record_ = {.name = pool_.name, .tended = os::now(), .demand_error = error, .health = record_.health};
    if (!error.empty()) {
      record_.reason = "the demand command failed: " + error;
    } else if (!pool_.demand.empty()) {
      record_.demand = 0;
      for (const DemandRow& row : demand_) *record_.demand += row.count;
    }
  }

  void learn_from_pilots(PoolHealth& health) {
    const std::vector<PilotFate> fates = unjudged_pilots(ledger_, site_name_, pool_.name, pool_.min_lifetime);
    judge_pilots(health, pool_, fates, moment());
    if (site_.is_dry_run()) return;
    for (const PilotFate& fate : fates) mark_judged(ledger_, fate.id);
    forget_ended_pilots(ledger_);
  }

  /// Learns the demand and what became of earlier pilots. False if the demand is not known.
  bool take_stock() {
    const std::string error = fetch_demand();
    record_ = pool_record(ledger_, site_name_, pool_.name);
    save([&](PoolHealth& health) {
      note_demand(error);
      if (error.empty()) {
        learn_from_pilots(health);
        make_plan(true);
      }
      if (!site_.is_dry_run() && !is_without_demand()) forget_quiet_spells(ledger_, site_name_, pool_.name);
    });
    return error.empty();
  }

  bool is_without_demand() const {
    return record_.demand_error.empty() && record_.demand.value_or(0) == record_.no_fit;
  }

  void make_plan(bool may_cancel) {
    const Instant now = os::now();
    const PoolHealth& health = record_.health;
    pilots_ = live_pilots(ledger_, site_name_, pool_.name);
    PoolSituation situation{.demand = demand_,
                            .pilots = pilots_,
                            .now = now,
                            .user = os::login_name(),
                            .has_launcher = !site_.scheduler().traits().per_node_launcher.empty(),
                            .may_cancel = may_cancel};
    if (health.holds_back(now)) {
      situation.allowance = 0;
      situation.allowance_reason = describe_hold(health);
    } else if (health.failures() > 0) {
      situation.allowance = 1;
      situation.allowance_reason = "one pilot a pass until one works; " + health.last_failure;
    }
    // A dry run adds nothing to the ledger, so its book is the only memory of the earlier pools.
    const bool may_send = record_.demand > 0 || pool_.min_allocations > 0;
    if (may_send && !site_.is_dry_run()) count_commitments(site_, book_, now);
    planned_book_ = book_;
    plan_ = plan_pool(site_.profile(), pool_, situation, *planned_book_, &advisor_);
    record_.covered = plan_.covered;
    record_.no_fit = plan_.no_fit;
    record_.reason = plan_.reason;
    for (std::string& misfit : plan_.misfits) misfit = printable(misfit);
    record_.misfits = join(plan_.misfits, "\n");
    if (health.holds_back(now) && !contains(plan_.reason, situation.allowance_reason))
      record_.reason = situation.allowance_reason + "; " + plan_.reason;
  }

  void act() {
    const std::string planned_reason = record_.reason;
    std::vector<Outcome> outcomes;
    try {
      const bool idle_left = cancel_idle();
      const bool surplus_left = cancel(plan_.cancel, "cancel_surplus");
      // A pilot that started before it could be cancelled still counts against the caps.
      if ((idle_left || surplus_left) && !site_.is_dry_run()) make_plan(false);
      outcomes = send();
    } catch (const UnreachableError& error) {
      stop_sending();
      record_.reason = error.what();
    } catch (const InputError& error) {
      stop_sending();
      record_.reason = error.what();
    }
    book_ = std::move(*planned_book_);
    if (outcomes.empty() && actions_.empty() && record_.reason == planned_reason) return;
    save([&](PoolHealth& health) { learn_from_answers(health, outcomes); });
  }

  /// Makes the figures those of the pilots that there are, when not all that were planned went out.
  void stop_sending() {
    pilots_ = live_pilots(ledger_, site_name_, pool_.name);
    const PoolSituation situation{
        .demand = demand_, .pilots = pilots_, .now = os::now(), .may_cancel = false, .allowance = 0};
    record_.covered = plan_pool(site_.profile(), pool_, situation, book_, &advisor_).covered;
  }

  void note_action(const char* action, const std::string& queue, const Grant& grant) {
    const auto like = std::ranges::find_if(actions_, [&](const PilotAction& other) {
      return other.grant == grant && other.action == action && other.queue == queue;
    });
    if (like == actions_.end()) return actions_.push_back({action, queue, grant});
    ++like->count;
  }

  /// Whether there was anything to cancel.
  bool cancel(std::vector<JobId> ids, const char* action) {
    if (ids.empty()) return false;
    std::ranges::sort(ids);
    ledger_.transact([&] { hold_lease(); });
    const bool only_waiting = std::string_view(action) == "cancel_surplus";
    for (const Job& job :
         site_.is_dry_run() ? live_jobs(ledger_, {.ids = ids}) : cancel_jobs(site_, ids, only_waiting)) {
      note_action(action, job.queue, job.grant.value_or(Grant{}));
    }
    return true;
  }

  bool cancel_idle() {
    if (!pool_.cancel_idle || !is_without_demand()) return false;
    Count spare = std::ranges::count(pilots_, false, &Pilot::cancel_requested) - std::ssize(plan_.cancel) -
                  pool_.min_allocations;
    if (spare <= 0) return false;
    const Instant began = os::now();
    const std::string trouble = read_pilot_loads(site_, pilots_, &pool_);
    if (!trouble.empty()) record_.reason += "; cancel_idle cannot read the load: " + trouble;
    std::vector<JobId> idle;
    for (const Pilot& pilot : pilots_) {
      const bool just_read = pilot.load.asked >= began || site_.is_dry_run();
      if (just_read && !pilot.cancel_requested && has_idled_out(pilot, pool_) && spare-- > 0)
        idle.push_back(pilot.id);
    }
    return cancel(std::move(idle), "cancel_idle");
  }

  std::vector<Outcome> send() {
    if (plan_.send.empty()) return {};
    if (site_.is_dry_run()) {
      for (const NewPilot& pilot : plan_.send) note_action("send", pilot.request.queues.front(), pilot.grant);
      return {};
    }
    Dispatcher dispatcher(site_, {.in_pass = true, .guard = [&] { hold_lease(); }});
    return dispatcher.dispatch(pilot_orders(site_, pool_, std::move(plan_.send)));
  }

  void learn_from_answers(PoolHealth& health, const std::vector<Outcome>& outcomes) {
    const Outcome* trouble = nullptr;
    bool accepted = false;
    for (const Outcome& outcome : outcomes) {
      if (outcome.kind == Outcome::Kind::submitted) {
        accepted = true;
        note_action("send", outcome.job.queue, outcome.job.grant.value_or(Grant{}));
      } else if (trouble == nullptr || outcome.kind == Outcome::Kind::refused) {
        trouble = &outcome;
      }
    }
    // One queue that refuses must not stop the pilots that the others take.
    if (accepted) note_acceptance(health);
    if (trouble == nullptr) return;
    stop_sending();
    const std::string message(trim(join(trouble->reasons, "; ")));
    const bool refused = trouble->kind == Outcome::Kind::refused;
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
  LedgerAdvisor advisor_;
  std::optional<Lease> lease_;

  std::vector<DemandRow> demand_;
  std::vector<Pilot> pilots_;
  PoolPlan plan_;
  /// `book_` with the pilots of `plan_`.
  std::optional<LimitBook> planned_book_;
  PoolRecord record_;
  std::vector<PilotAction> actions_;
};

}  // namespace

PoolsReport tend_pools(const Site& site, const LimitBook& earlier) {
  PoolsReport report{.tended = true};
  const std::vector<Pool>& pools = site.profile().pools;
  if (pools.empty()) return report;
  LimitBook book = earlier;
  if (site.is_dry_run()) count_commitments(site, book, os::now());
  for (const Pool& pool : pools) {
    if (auto pass = PoolTender(site, pool, book).run()) report.pools.push_back(std::move(*pass));
  }
  return report;
}

}  // namespace rq
