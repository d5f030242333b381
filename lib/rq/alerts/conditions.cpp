#include "rq/alerts/conditions.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "rq/alerts/heartbeat.hpp"
#include "rq/alerts/store.hpp"
#include "rq/jobs/commitments.hpp"
#include "rq/ledger/events.hpp"
#include "rq/ledger/sites.hpp"

namespace rq {
namespace {

constexpr Seconds events_kept = 90 * one_day;
constexpr double budget_warning_share = 0.8;
constexpr const char* outage_notice = "outage";
constexpr const char* announced_outage_notice = "announced outage";

void check_budget(Ledger& ledger, const std::string& site_name, const LimitUse& use, Instant now) {
  const Limit& limit = *use.limit;
  if (!limit.period || use.used() <= 0 || use.used() < budget_warning_share * limit.allowed) return;
  const auto* const rolling = std::get_if<Seconds>(&limit.period->span);
  const Instant expires = rolling != nullptr ? now + *rolling : limit.period->around(now).until;
  const std::string title = limit.title(use.user);
  // A budget that is raised is a new one.
  const auto post = [&](int percent) {
    return post_notice(ledger, site_name,
                       {fmt::format("budget:{}:{}:{}:{}:{}", percent, name_of(limit.measure), limit.allowed,
                                    use.user, title),
                        now, expires});
  };
  const bool exhausted = use.used() >= limit.allowed;
  const auto amount = [&](double value) { return format_amount(limit.measure, value); };
  ledger.transact([&] {
    const bool warns = post(80);
    if (!(exhausted ? post(100) : warns)) return;
    add_event(ledger, site_name,
              {.time = now,
               .kind = exhausted ? "budget_exhausted" : "budget_warning",
               .subject = title,
               .message = fmt::format("the budget {} has passed {}%: {} spent and {} committed, of {}", title,
                                      exhausted ? 100 : 80, amount(use.spent), amount(use.committed),
                                      amount(limit.allowed))});
  });
}

void check_budgets(const Site& site, Instant now) {
  if (std::ranges::none_of(site.profile().limits, is_budget, &Limit::measure)) return;
  for (const LimitUse& use : current_book(site, now).uses())
    check_budget(site.ledger(), site.name(), use, now);
}

void check_outage(const Site& site, const std::string& fault, Instant now) {
  const std::string& site_name = site.name();
  Ledger& ledger = site.ledger();
  const auto announce = [&](const char* kind, const std::string& message) {
    add_event(ledger, site_name, {.time = now, .kind = kind, .subject = site_name, .message = message});
  };
  // The site's own record misses failures that come before a listing, such as commands that are not found.
  if (!fault.empty()) post_notice(ledger, site_name, {outage_notice, now});
  const auto outage = find_notice(ledger, site_name, outage_notice, now);
  if (!outage) return;
  const auto record = find_site(ledger, site_name);
  const Instant since = std::min(outage->since, record ? record->failing_since.value_or(now) : now);
  if (!fault.empty() && now - since < site.profile().notify.unreachable_after) return;
  ledger.transact([&] {
    if (fault.empty()) {
      remove_notice(ledger, site_name, outage_notice);
      if (remove_notice(ledger, site_name, announced_outage_notice))
        announce("scheduler_recovered",
                 "the scheduler answers again, after " + approximate_duration(now - since));
    } else if (post_notice(ledger, site_name, {announced_outage_notice, now})) {
      announce("scheduler_unreachable",
               fmt::format("the scheduler has not answered since {}: {}", format_instant(since), fault));
    }
  });
}

// Times, counts and process ids in a fault's text change while the fault stays the same.
std::string said_notice(FaultTopic topic, std::string fault) {
  static constexpr std::array topics{"scheduler", "pass", "delivery"};
  constexpr std::size_t longest = 200;
  std::erase_if(fault, is_digit);
  return fmt::format("said:{}:{}", topics.at(static_cast<std::size_t>(topic)),
                     printable(fault.substr(0, longest)));
}

}  // namespace

void raise_alerts(const Site& site, const std::string& scheduler_fault) {
  const Instant now = site.now();
  check_heartbeats(site);
  check_outage(site, scheduler_fault, now);
  prune_events(site.ledger(), site.name(), now - events_kept);
  // Where the queues could not be discovered, the site's name may be only a guess.
  if (!site.profile().queues.empty() && site.name() != any_site) check_budgets(site, now);
}

Strings take_unsaid_faults(const Site& site, FaultTopic topic, const Strings& faults) {
  Strings unsaid;
  for (const std::string& fault : faults) {
    // A silent scheduler is one fault, whichever command met it.
    const std::string name = said_notice(topic, topic == FaultTopic::scheduler ? "silent" : fault);
    if (post_notice(site.ledger(), site.name(), {name, site.now()})) unsaid.push_back(fault);
  }
  return unsaid;
}

void forget_faults(const Site& site, FaultTopic topic) {
  for (const Notice& notice :
       standing_notices(site.ledger(), site.name(), said_notice(topic, ""), site.now()))
    remove_notice(site.ledger(), site.name(), notice.name);
}

}  // namespace rq
