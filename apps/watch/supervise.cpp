#include "watch/supervise.hpp"

#include <cstring>

#include <fmt/format.h>

#include "common/fault_guard.hpp"
#include "rq/alerts/delivery.hpp"
#include "rq/alerts/heartbeat.hpp"
#include "rq/os/child.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/identity.hpp"
#include "rq/os/signals.hpp"

namespace rq::cli {
namespace {

/// A process that outlives a request to stop by this much has ignored it.
constexpr Seconds time_to_stop = 15min;

std::string last_lines(std::string_view output) {
  constexpr std::ptrdiff_t most = 20;
  auto lines = split_lines(output);
  lines.erase(lines.begin(), lines.end() - std::min(most, std::ssize(lines)));
  return printable_lines(join(lines, "\n"));
}

std::string describe_death(const std::string& name, const os::Child::End& end, Milliseconds lived) {
  const std::string how = end.signalled
                              ? fmt::format("was killed by signal {} ({})", end.number, strsignal(end.number))
                              : fmt::format("exited with status {}", end.number);
  return fmt::format("{} has died: it {} after {} on {}", name, how,
                     approximate_duration(std::chrono::floor<Seconds>(lived)), os::host_name());
}

class Supervisor {
 public:
  Supervisor(const Site& site, const std::string& name) : site_(site), name_(name), heartbeat_(site, name) {}

  int run(const Strings& argv) {
    // A ledger that cannot be used is found before anything starts.
    heartbeat_.beat();
    const os::Stopwatch lived;
    os::Child child(argv);
    std::optional<os::Child::End> end;
    while (!(end = child.end())) {
      child.relay(signals_.descriptor(), 500ms);
      pass_on_signals(child);
      if (heartbeat_.is_due()) guard_.attempt([&] { heartbeat_.beat(); });
    }
    pass_on_signals(child);
    if (asked_to_stop_ && asked_to_stop_->elapsed() < time_to_stop) {
      guard_.attempt([&] { heartbeat_.stop_on_request(); });
    } else if (!end->signalled && end->number == 0) {
      guard_.attempt([&] { heartbeat_.stop(); });
    } else {
      raise_alarm(describe_death(name_, *end, lived.elapsed()), last_lines(child.tail()));
    }
    child.flush();
    for (const std::string& note : last_notes_) site_.note(note);
    return end->signalled ? 128 + end->number : end->number;
  }

 private:
  void pass_on_signals(const os::Child& child) {
    while (const auto signal = signals_.take()) {
      const int number = signal->number;
      if (number == SIGTERM || number == SIGINT || number == SIGQUIT) asked_to_stop_.emplace();
      if (signal->is_for_child()) child.signal(number);
    }
  }

  void raise_alarm(const std::string& message, const std::string& output) {
    last_notes_.push_back(message);
    const Event death{
        .time = site_.now(), .kind = "process_died", .subject = name_, .message = message, .detail = output};
    Strings faults;
    bool is_written = false;
    guard_.attempt([&] {
      heartbeat_.report_death(death);
      is_written = true;
      faults = deliver_events(site_, heartbeat_.site_name(), 0s);
    });
    // A full disk takes the ledger and the child together.
    if (!is_written) faults = deliver_unrecorded(site_.profile().notify, heartbeat_.site_name(), death);
    last_notes_.insert(last_notes_.end(), faults.begin(), faults.end());
  }

  const Site& site_;
  std::string name_;
  HeartbeatWriter heartbeat_;
  os::SignalQueue signals_{{SIGCHLD, SIGPIPE, SIGTERM, SIGINT, SIGQUIT, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM}};
  std::optional<os::Stopwatch> asked_to_stop_;
  FaultGuard guard_{site_};
  /// For after the child's own output.
  Strings last_notes_;
};

}  // namespace

int supervise(const Site& site, const std::string& name, const Strings& argv) {
  return Supervisor(site, name).run(argv);
}

}  // namespace rq::cli
