#include "rq/alerts/heartbeat.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/alerts/store.hpp"
#include "rq/ledger/events.hpp"
#include "rq/os/process.hpp"

namespace rq {
namespace {

/// A process that comes back within this time is reported as running again.
constexpr Seconds death_remembered = 30 * one_day;

std::string down_notice(const std::string& name) { return "down:" + name; }

void record_death(Ledger& ledger, const std::string& owner, const std::string& site_name,
                  const Event& event) {
  remove_heartbeat(ledger, owner);
  add_event(ledger, site_name, event);
  post_notice(ledger, site_name, {down_notice(event.subject), event.time, event.time + death_remembered});
}

// A shutdown sends the same TERM as a user does.
bool machine_is_shutting_down() {
  return trim(os::run({.argv = {"systemctl", "is-system-running"}, .deadline = 2s}).out) == "stopping";
}

}  // namespace

std::optional<Event> loss_of(const Site& site, const Heartbeat& heartbeat) {
  const Instant now = site.now();
  const bool gone = site.processes().liveness_of(heartbeat.owner) == os::Liveness::dead;
  if (!gone && now <= heartbeat.expires) return std::nullopt;
  return Event{.time = now,
               .kind = "heartbeat_lost",
               .subject = heartbeat.name,
               .message = fmt::format("{} {}: {} was last heard at {}", heartbeat.name,
                                      gone ? "has died" : "has died or hangs",
                                      describe_process(heartbeat.owner), format_instant(heartbeat.beat))};
}

std::string HeartbeatWriter::site_name() const {
  const std::string& name = site_.profile().site.name;
  return name.empty() ? any_site : name;
}

bool HeartbeatWriter::is_due() const {
  const Milliseconds timeout = site_.profile().notify.heartbeat_timeout;
  return !last_beat_ || site_.clock().steady() - *last_beat_ >= std::min<Milliseconds>(timeout / 5, 1min);
}

void HeartbeatWriter::beat() {
  const Seconds timeout = site_.profile().notify.heartbeat_timeout;
  last_beat_ = site_.clock().steady();
  Ledger& ledger = site_.ledger();
  ledger.transact([&] {
    const Instant now = site_.now();
    save_heartbeat(ledger, {site_.processes().self(), site_name(), name_, now, now + timeout});
    if (!remove_notice(ledger, site_name(), down_notice(name_))) return;
    add_event(ledger, site_name(),
              {.time = now,
               .kind = "process_recovered",
               .subject = name_,
               .message = fmt::format("{} is running again, under {}", name_,
                                      describe_process(site_.processes().self()))});
  });
}

void HeartbeatWriter::stop() {
  remove_heartbeat(site_.ledger(), site_.processes().self());
  last_beat_.reset();
}

void HeartbeatWriter::stop_on_request() {
  if (!machine_is_shutting_down()) stop();
}

void HeartbeatWriter::report_death(const Event& death) {
  Ledger& ledger = site_.ledger();
  ledger.transact([&] { record_death(ledger, site_.processes().self(), site_name(), death); });
}

void check_heartbeats(const Site& site) {
  Ledger& ledger = site.ledger();
  const auto is_lost = [&](const Heartbeat& heartbeat) { return loss_of(site, heartbeat).has_value(); };
  if (std::ranges::none_of(site_heartbeats(ledger, site.name()), is_lost)) return;
  ledger.transact([&] {
    for (const Heartbeat& heartbeat : site_heartbeats(ledger, site.name())) {
      if (const auto loss = loss_of(site, heartbeat))
        record_death(ledger, heartbeat.owner, heartbeat.site, *loss);
    }
  });
}

std::string describe_process(std::string_view identity) {
  const auto parts = split(identity, '/');
  return parts.size() > 2 ? fmt::format("process {} on {}", parts[2], parts[0]) : std::string(identity);
}

}  // namespace rq
