#include "watch/follow.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <map>

#include <fmt/format.h>

#include "rq/alerts/conditions.hpp"
#include "rq/alerts/delivery.hpp"
#include "rq/alerts/heartbeat.hpp"
#include "rq/os/identity.hpp"
#include "rq/os/signals.hpp"
#include "rq/os/terminal.hpp"
#include "rq/pools/load.hpp"
#include "rq/watch/news.hpp"
#include "rq/watch/profile_watch.hpp"
#include "watch/follow_log.hpp"
#include "watch/live_view.hpp"

namespace rq::cli {
namespace {

constexpr Seconds default_gathering = 10s;
constexpr Seconds longest_delivery_pause = 5min;
constexpr Seconds view_refresh = 5s;

// A pass is not interrupted, and can be slow. So the terminal is given back at once, and asking again a
// second later ends the process there and then. Tools such as timeout(1) send each signal twice.
void hurry_to_stop(os::Signal signal) {
  const int number = signal.number;
  static std::atomic<Milliseconds::rep> first_asked = 0;
  if (number != SIGINT && number != SIGTERM && number != SIGQUIT) return;
  os::FullScreen::leave();
  const Milliseconds now = os::since_epoch();
  if (first_asked == 0) first_asked = now.count();
  if (now - Milliseconds{first_asked} >= 1s) os::take_default_action(number);
}

class Follower {
 public:
  // The scheduler is first asked by the first pass, once there is a heartbeat and something on the screen.
  Follower(Program& program, const FollowCommand& command)
      : command_(command),
        options_(program.site_options(Writes::ledger)),
        site_(program.open_site(Writes::ledger, Reach::ledger)) {
    Console& console = program.console();
    const Format format = program.output().format;
    if (console.is_terminal() && format == Format::text && !command.quiet) {
      view_.emplace(console);
    } else {
      log_.emplace(site_, console, format);
    }
  }

  void run() {
    heartbeat_.beat();
    show();
    for (Count passes = 0; !done_;) {
      take_edit();
      beat_if_due();
      if (clock_.elapsed() >= next_pass_) {
        make_pass();
        done_ = done_ || ++passes == command_.passes;
      } else if (clock_.elapsed() >= next_refresh_) {
        refresh();
      }
      keep_post(false);
      deliver(site_.profile().notify.gather.value_or(default_gathering));
      show();
      wait(done_ ? 0ms : std::clamp<Milliseconds>(next_pass_ - clock_.elapsed(), 0ms, 500ms));
    }
    finish();
  }

 private:
  // A fault shows for as long as it lasts. The log has a line when it starts, and one when it clears.
  void set_fault(const std::string& topic, const std::string& text) {
    const bool changes = faults_.contains(topic) == text.empty();
    faults_.erase(topic);
    if (!text.empty()) faults_.emplace(topic, text);
    if (!changes || !log_) return;
    log_->add_event({.time = site_.now(),
                     .kind = text.empty() ? "fault_cleared" : "fault",
                     .subject = topic,
                     .message = text.empty() ? fmt::format("the {} fault has cleared", topic) : text});
  }

  template <typename Step>
  bool ride_out(const std::string& topic, Step step) {
    std::string fault;
    try {
      step();
    } catch (const Error& error) {
      fault = error.what();
    }
    set_fault(topic, fault);
    return fault.empty();
  }

  void beat_if_due() {
    if (heartbeat_.is_due()) ride_out("ledger", [&] { heartbeat_.beat(); });
  }

  void keep_post(bool before_pass) {
    if (command_.post != nullptr && !done_)
      ride_out(before_pass ? "watcher" : "hand-over",
               [&] { done_ = !command_.post->goes_on(site_, before_pass); });
  }

  void take_edit() {
    const bool edited = edits_.take_edit();
    set_fault("profile", edits_.fault().empty() ? "" : "keeping the last good profile: " + edits_.fault());
    if (!edited) return;
    is_outdated_ = true;
    next_pass_ = next_delivery_ = 0ms;
    if (log_ && !command_.quiet)
      log_->add_event({.time = site_.now(),
                       .kind = "profile_reloaded",
                       .subject = "profile",
                       .message = "the profile was reloaded"});
  }

  // The ledger's connection goes on unless the profile names another file, and so does the steady clock.
  void reopen_site() {
    Site::Parts parts = open_site(options_, Reach::queues, edits_.profile()).parts();
    const bool same_ledger = parts.ledger->path() == site_.ledger().path();
    if (same_ledger) parts.ledger = site_.parts().ledger;
    parts.clock = site_.parts().clock;
    if (!same_ledger) ride_out("ledger", [&] { heartbeat_.stop(); });
    if (log_ && (!same_ledger || parts.name != site_.name())) log_->restart_events();
    site_ = Site(std::move(parts));
    if (std::exchange(is_outdated_, false)) heartbeat_.hasten();
    beat_if_due();
  }

  void make_pass() {
    const Milliseconds began = clock_.elapsed();
    Seconds interval = edits_.profile().site.poll_interval.value_or(1min);
    report_ = {};
    ride_out("pass", [&] {
      if (is_outdated_ || !site_.outage().empty()) reopen_site();
      keep_post(true);
      if (done_) return;
      report_ = run_pass(site_, PassScope::everything);
      done_ = command_.post != nullptr && report_.unreachable.empty() && command_.post->leave_if_idle(site_);
      if (site_.outage().empty()) interval = site_.poll_interval();
    });
    // However slow a pass is, the scheduler gets a rest after it.
    interval = command_.interval.value_or(std::max(interval, 2s));
    next_pass_ = std::max(began + interval, clock_.elapsed() + std::min(interval, 1s));
    if (report_.listed) set_fault("warning", join(report_.warnings, "; "));
    ride_out("alerts", [&] {
      const std::string fault = scheduler_fault(site_, report_);
      raise_alerts(site_, fault);
      set_fault("scheduler", fault);
    });
    if (view_ && has_queues()) {
      view_->count_pass();
      ride_out("pools", [&] { read_loads(); });
    }
    refresh();
  }

  // Until the queues are discovered, the site's name may be only a guess.
  bool has_queues() const { return !site_.profile().queues.empty(); }

  void read_loads() const {
    if (report_.pools.tended) refresh_pilot_loads(site_);
  }

  void refresh() {
    next_refresh_ = clock_.elapsed() + view_refresh;
    ride_out("display", [&] {
      if (log_) log_->add_new_events();
      if (command_.quiet || !has_queues()) return;
      if (view_) return view_->refresh(site_, report_.pools);
      log_->add_changed_queues();
      if (clock_.elapsed() < next_progress_) return;
      next_progress_ = clock_.elapsed() + command_.progress_interval;
      log_->add_progress();
      read_loads();
      log_->add_pools(report_.pools);
    });
  }

  void deliver(Seconds gather) {
    if (clock_.elapsed() < next_delivery_) return;
    const bool delivered = ride_out("delivery", [&] {
      const Strings faults = deliver_events(site_, site_.name(), gather);
      if (!faults.empty()) throw Error(join(faults, "; "));
    });
    delivery_pause_ = delivered ? 1s : std::min(delivery_pause_ * 2, longest_delivery_pause);
    next_delivery_ = clock_.elapsed() + delivery_pause_;
  }

  void show() {
    if (log_) return log_->flush();
    if (done_) return;
    if (!screen_) screen_.emplace();
    const os::TerminalSize size = screen_->size();
    ride_out("job", [&] { view_->jobs().refresh_page(site_, size, view_->has_unicode()); });
    Strings faults;
    for (const auto& [topic, text] : faults_) faults.push_back(text);
    Strings frame = view_->frame(faults, size);
    if (frame != drawn_) screen_->draw(drawn_ = std::move(frame));
  }

  void wait(Milliseconds patience) {
    std::array<pollfd, 3> watched{{{signals_.descriptor(), POLLIN, 0},
                                   {screen_ ? screen_->keyboard() : -1, POLLIN, 0},
                                   {log_ ? STDOUT_FILENO : -1, 0, 0}}};
    poll(watched.data(), watched.size(), static_cast<int>(patience.count()));
    // The reader has had enough, as head(1) does.
    if (watched[2].revents != 0) done_ = reader_left_ = true;
    if (watched[1].revents != 0) {
      drawn_.clear();
      const std::string keys = screen_->read_keys();
      if (contains(keys, "q")) done_ = true;
      view_->jobs().press(keys);
    }
    while (const auto signal = signals_.take()) obey(signal->number);
  }

  void obey(int signal) {
    drawn_.clear();
    if (signal == SIGWINCH || signal == SIGCONT) return;
    if (signal != SIGTSTP) {
      stopped_by_ = signal;
      done_ = true;
    } else if (!done_) {
      // Here rather than in a handler, where it could stop with the ledger locked.
      screen_.reset();
      ride_out("ledger", [&] { heartbeat_.stop(); });
      os::take_default_action(SIGTSTP);
    }
  }

  void finish() {
    screen_.reset();
    ride_out("ledger", [&] {
      // A connection that dropped is not a request to leave pools untended.
      const bool breaks_chain = command_.post != nullptr && command_.post->leave();
      if (breaks_chain || (stopped_by_ == SIGHUP && !site_.profile().pools.empty())) {
        heartbeat_.report_death(
            {.time = site_.now(),
             .kind = "process_died",
             .subject = heartbeat_.name(),
             .message = fmt::format("{} on {} {}", heartbeat_.name(), os::host_name(),
                                    breaks_chain ? "was ended before it had a successor"
                                                 : "lost its terminal, and no longer tends the pools")});
      } else {
        stopped_by_ == SIGTERM || stopped_by_ == SIGHUP ? heartbeat_.stop_on_request() : heartbeat_.stop();
      }
    });
    next_delivery_ = 0ms;
    deliver(0s);
    if (!log_ || reader_left_) return;
    if (!command_.quiet && has_queues()) ride_out("display", [&] { log_->add_progress(); });
    log_->flush();
  }

  const FollowCommand& command_;
  SiteOptions options_;
  Site site_;
  /// The profile has been edited since the site was opened.
  bool is_outdated_ = false;
  ProfileWatch edits_{site_, options_};
  HeartbeatWriter heartbeat_{site_, command_.name};
  os::SignalQueue signals_{{SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGTSTP, SIGCONT, SIGWINCH}, hurry_to_stop};
  /// One of these two.
  std::optional<LiveView> view_;
  std::optional<FollowLog> log_;
  std::optional<os::FullScreen> screen_;
  Strings drawn_;

  PassReport report_;
  std::map<std::string, std::string> faults_;
  os::Stopwatch clock_;
  Milliseconds next_pass_{};
  Milliseconds next_refresh_{};
  Milliseconds next_progress_{};
  Milliseconds next_delivery_{};
  Seconds delivery_pause_ = 1s;
  bool done_ = false;
  bool reader_left_ = false;
  std::optional<int> stopped_by_;
};

}  // namespace

void follow(Program& program, const FollowCommand& command) { Follower(program, command).run(); }

}  // namespace rq::cli
