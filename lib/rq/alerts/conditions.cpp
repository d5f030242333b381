#include "rq/alerts/conditions.hpp"

#include <algorithm>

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

void check_budgets(const Site& site, const std::string& site_name, Instant now) {
  if (std::ranges::none_of(site.profile().limits, is_budget, &Limit::measure)) return;
  for (const LimitUse& use : current_book(site, now).uses()) check_budget(site.ledger(), site_name, use, now);
}

void check_outage(const Site& site, const std::string& site_name, const std::string& fault, Instant now) {
  Ledger& ledger = site.ledger();
  const auto announce = [&](const char* kind, const std::string& message) {
    add_event(ledger, site_name, {.time = now, .kind = kind, .subject = site_name, .message = message});
  };
  // The site's own record misses failures that come before a listing, such as commands that are not found.
  if (!fault.empty()) post_notice(ledger, site_name, {"outage", now});
  const auto outage = standing_notices(ledger, site_name, "outage", now);
  if (outage.empty()) return;
  const auto record = find_site(ledger, site_name);
  const Instant since = std::min(outage.front().since, record ? record->failing_since.value_or(now) : now);
  if (!fault.empty() && now - since < site.profile().notify.unreachable_after) return;
  ledger.transact([&] {
    if (fault.empty()) {
      remove_notice(ledger, site_name, "outage");
      if (remove_notice(ledger, site_name, "announced outage"))
        announce("scheduler_recovered",
                 "the scheduler answers again, after " + approximate_duration(now - since));
    } else if (post_notice(ledger, site_name, {"announced outage", now})) {
      announce("scheduler_unreachable",
               fmt::format("the scheduler has not answered since {}: {}", format_instant(since), fault));
    }
  });
}

// Times, counts and process ids in a fault's text change while the fault stays the same.
std::string said_notice(const std::string& topic, std::string fault) {
  constexpr std::size_t longest = 200;
  std::erase_if(fault, is_digit);
  return fmt::format("said:{}:{}", topic, printable(fault.substr(0, longest)));
}

}  // namespace

std::string site_at_hand(const Site& site) {
  const Profile& profile = site.profile();
  if (!profile.site.name.empty()) return profile.site.name;
  if (!profile.queues.empty()) {
    try {
      return site.name();
    } catch (const UnreachableError&) {  // NOLINT(bugprone-empty-catch): the ledger may know
    }
  }
  for (const SiteRecord& known : known_sites(site.ledger())) {
    if (profile.site.scheduler.empty() || known.scheduler == profile.site.scheduler) return known.name;
  }
  return any_site;
}

std::string scheduler_fault(const Site& site, const PassReport& report) {
  if (!report.unreachable.empty()) return report.unreachable;
  const auto record = find_site(site.ledger(), site.name());
  return record && record->failing_since ? record->last_error : "";
}

void raise_alerts(const Site& site, const PassReport& report, Instant now) {
  const std::string site_name = site.name();
  check_heartbeats(site.ledger(), site_name, now);
  check_outage(site, site_name, scheduler_fault(site, report), now);
  prune_events(site.ledger(), site_name, now - events_kept);
  // Without queues, counting would ask the scheduler that has just failed.
  if (!site.profile().queues.empty() && site_name != any_site) {
    try {
      check_budgets(site, site_name, now);
    } catch (const UnreachableError&) {  // NOLINT(bugprone-empty-catch): the pass has reported it
    }
  }
}

Strings unsaid_faults(const Site& site, const std::string& topic, const Strings& faults, Instant now) {
  Strings fresh;
  for (const std::string& fault : faults) {
    if (post_notice(site.ledger(), site.name(), {said_notice(topic, fault), now})) fresh.push_back(fault);
  }
  return fresh;
}

void forget_faults(const Site& site, const std::string& topic, Instant now) {
  const std::string site_name = site.name();
  for (const Notice& notice : standing_notices(site.ledger(), site_name, said_notice(topic, ""), now))
    remove_notice(site.ledger(), site_name, notice.name);
}

}  // namespace rq
