// A process that should stay alive says so in the ledger, and any later pass notices when it no longer does.
#pragma once

#include <optional>
#include <string>

#include "rq/alerts/store.hpp"
#include "rq/ledger/events.hpp"
#include "rq/os/clock.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// This process's heartbeat. Unless it is stopped, its end is an alarm. It calls no scheduler.
class HeartbeatWriter {
 public:
  HeartbeatWriter(const Site& site, std::string name) : site_(site), name_(std::move(name)) {}

  bool is_due() const;
  void beat();
  /// Makes the next beat due now.
  void hasten() { since_beat_.reset(); }
  /// No alarm follows. A later beat starts it again.
  void stop();
  /// For an end that was asked for. Where that was the machine shutting down, the alarm still follows.
  void stop_on_request();
  /// Writes the event that the process has died, in place of the heartbeat.
  void report_death(const Event& death);

  const std::string& name() const { return name_; }
  std::string site() const;

 private:
  const Site& site_;
  std::string name_;
  std::optional<os::Stopwatch> since_beat_;
};

/// The event for a heartbeat that has stopped.
std::optional<Event> loss_of(const Heartbeat& heartbeat, Instant now);

/// Writes one event for each heartbeat that has stopped.
void check_heartbeats(Ledger& ledger, const std::string& site_name, Instant now);

/// "process 123 on login1", from a process's identity.
std::string describe_process(std::string_view identity);

}  // namespace rq
