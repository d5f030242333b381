#include "rq/alerts/delivery.hpp"

#include <algorithm>

#include "rq/alerts/mail_message.hpp"
#include "rq/alerts/store.hpp"
#include "rq/alerts/wording.hpp"
#include "rq/ledger/sites.hpp"
#include "rq/os/process.hpp"

namespace rq {
namespace {

/// An outlet that is newly turned on gets the events of this long before.
constexpr Seconds news_lasts = 1h;
constexpr Seconds fault_remembered = 7 * one_day;
/// Failures that never let up are reported after this many times `gather`.
constexpr int longest_gathering = 10;

std::string outlet_key(Outlet outlet) { return outlet == Outlet::mail ? "mail" : "command"; }
std::string turned_on_notice(Outlet outlet) { return "outlet:" + outlet_key(outlet); }
std::string undelivered_notice(Outlet outlet) { return "undelivered:" + outlet_key(outlet); }

bool is_gathering(const std::vector<Event>& events, Seconds gather, Instant now) {
  const Seconds calm = now - events.back().time;
  return calm > -gather && calm < gather && now - events.front().time < longest_gathering * gather &&
         std::ranges::all_of(events, is_about_a_job);
}

void run_notify_command(const Notify& notify, const std::string& json) {
  os::CommandResult result = os::run({.argv = {"/bin/sh", "-c", notify.command},
                                      .input = json,
                                      .deadline = notify.timeout,
                                      .max_output = MiB});
  result.program = "notify.command";
  if (!result.ok()) throw Error(result.describe());
}

bool is_turned_on(const Notify& notify, Outlet outlet) {
  return outlet == Outlet::mail ? !notify.email.empty() : !notify.command.empty();
}

// What went wrong, or nothing.
std::string try_outlet(const Notify& notify, Outlet outlet, const std::string& site_name,
                       const std::vector<Event>& events) {
  try {
    outlet == Outlet::mail ? send_mail(notify, alert_mail(site_name, events))
                           : run_notify_command(notify, alert_json(site_name, events));
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

class Notifier {
 public:
  Notifier(const Site& site, std::string site_name, Outlet outlet)
      : site_(site),
        ledger_(site.ledger()),
        notify_(site.profile().notify),
        site_name_(std::move(site_name)),
        outlet_(outlet) {}

  /// What went wrong, or nothing.
  std::string deliver(Seconds gather) {
    if (!open()) return "";
    const auto is_ready = [&](const std::vector<Event>& events) {
      return !events.empty() && !is_gathering(events, gather, site_.now());
    };
    // Events written meanwhile are sent too: their writer found the lease taken, and may have ended since.
    constexpr int most_rounds = 3;
    for (int round = 0; round < most_rounds && is_ready(events_due(ledger_, site_name_, outlet_)); ++round) {
      // One lease for all sites, which share the events of any_site.
      const Lease lease(ledger_, site_.clock(), site_.processes(), any_site, "deliver " + outlet_key(outlet_),
                        notify_.timeout + 5min);
      if (!lease.held()) break;
      const std::vector<Event> events = events_due(ledger_, site_name_, outlet_);
      if (events.empty()) break;
      if (std::string fault = send(events); !fault.empty()) return fault;
    }
    return "";
  }

 private:
  bool open() {
    const Instant now = site_.now();
    const bool is_on = is_turned_on(notify_, outlet_);
    if (!is_on) {
      // What failed to go out is still owed, even if a profile without [notify] is used in between.
      if (!find_notice(ledger_, site_name_, undelivered_notice(outlet_), now))
        remove_notice(ledger_, site_name_, turned_on_notice(outlet_));
    } else if (!find_notice(ledger_, site_name_, turned_on_notice(outlet_), now)) {
      ledger_.transact([&] {
        if (post_notice(ledger_, site_name_, {turned_on_notice(outlet_), now}))
          skip_events_before(ledger_, site_name_, outlet_, now - news_lasts);
      });
    }
    return is_on;
  }

  std::string send(const std::vector<Event>& events) {
    std::string fault = try_outlet(notify_, outlet_, site_name_, events);
    if (!fault.empty()) fault += "; the alert is kept, and the next pass tries again";
    ledger_.transact([&] {
      remove_notice(ledger_, site_name_, undelivered_notice(outlet_));
      if (fault.empty()) return settle_events(ledger_, site_name_, outlet_, events.back().id);
      const Instant now = site_.now();
      post_notice(ledger_, site_name_, {undelivered_notice(outlet_), now, now + fault_remembered, fault});
    });
    return fault;
  }

  const Site& site_;
  Ledger& ledger_;
  const Notify& notify_;
  std::string site_name_;
  Outlet outlet_;
};

}  // namespace

Strings deliver_events(const Site& site, const std::string& site_name, Seconds gather) {
  Strings faults;
  for (const Outlet outlet : {Outlet::mail, Outlet::command}) {
    if (std::string fault = Notifier(site, site_name, outlet).deliver(gather); !fault.empty())
      faults.push_back(std::move(fault));
  }
  return faults;
}

Strings deliver_unrecorded(const Notify& notify, const std::string& site_name, const Event& event) {
  Strings faults;
  for (const Outlet outlet : {Outlet::mail, Outlet::command}) {
    if (is_turned_on(notify, outlet)) faults.push_back(try_outlet(notify, outlet, site_name, {event}));
  }
  std::erase(faults, "");
  return faults;
}

Strings delivery_faults(const Site& site) {
  Strings faults;
  for (const Outlet outlet : {Outlet::command, Outlet::mail}) {
    if (!is_turned_on(site.profile().notify, outlet)) continue;
    if (auto notice = find_notice(site.ledger(), site.name(), undelivered_notice(outlet), site.now()))
      faults.push_back(std::move(notice->text));
  }
  return faults;
}

}  // namespace rq
