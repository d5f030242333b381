// A process that should stay alive says so in the ledger, and any later pass notices when it no longer does.
#pragma once

#include <optional>
#include <string>

#include "rq/alerts/store.hpp"
#include "rq/ledger/events.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// This process's heartbeat. Unless it is stopped, its end is an alarm. It calls no scheduler.
class HeartbeatWriter {
 public:
  HeartbeatWriter(const Site& site, std::string name) : site_(site), name_(std::move(name)) {}

  bool is_due() const;
  void beat();
  /// Makes the next beat due now.
  void hasten() { last_beat_.reset(); }
  /// No alarm follows. A later beat starts it again.
  void stop();
  /// For an end that was asked for. Where that was the machine shutting down, the alarm still follows.
  void stop_on_request();
  /// Writes the event that the process has died, in place of the heartbeat.
  void report_death(const Event& death);

  const std::string& name() const { return name_; }
  /// `any_site` if the profile has no name, since the ledger's may be another cluster's.
  std::string site_name() const;

 private:
  const Site& site_;
  std::string name_;
  /// On the steady clock.
  std::optional<Milliseconds> last_beat_;
};

/// The event for a heartbeat that has stopped.
std::optional<Event> loss_of(const Site& site, const Heartbeat& heartbeat);

/// Writes one event for each heartbeat that has stopped.
void check_heartbeats(const Site& site);

/// "process 123 on login1", from a process's identity.
std::string describe_process(std::string_view identity);

}  // namespace rq
