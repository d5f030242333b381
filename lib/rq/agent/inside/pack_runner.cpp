#include "rq/agent/inside/pack_runner.hpp"

#include <algorithm>
#include <csignal>
#include <deque>

#include "rq/agent/inside/gpu_probe.hpp"
#include "rq/agent/inside/meter.hpp"
#include "rq/agent/inside/record_file.hpp"
#include "rq/agent/inside/task_launcher.hpp"
#include "rq/agent/order_book.hpp"
#include "rq/os/signals.hpp"

namespace rq {
namespace {

constexpr Milliseconds order_interval = 250ms;
constexpr Seconds pack_heartbeat = 30s;
/// Between TERM and KILL.
constexpr Seconds task_kill_delay = 5s;
/// How long processes may outlive their task, so that a `tee` can finish writing.
constexpr Milliseconds leftover_grace = 300ms;
/// A scheduler that ends a job signals each of its processes, and may reach a task before the agent.
constexpr Seconds signal_doubt = 1s;

// Times are the agent's age.
struct RunningTask {
  Order order;
  pid_t pid = 0;
  Milliseconds began{};
  /// It had the pack from the start, so another would give it no more time.
  bool is_first = false;
  bool is_warned = false;
  Meter meter;
  /// Why the agent is ending it.
  std::optional<TaskEnd> verdict;
  std::optional<Milliseconds> kill_at;
  std::optional<EndedChild> end;
  Milliseconds judged_at{};
};

class PackRunner {
 public:
  explicit PackRunner(const PackTerms& terms)
      : terms_(terms),
        // The agent ends tasks itself, while there is still time to record that.
        deadline_(terms.time_left -
                  std::min<Milliseconds>(Milliseconds{terms.time_left} / 10, 2 * task_kill_delay)),
        launcher_(terms.slots),
        book_(os::read_file(records_in(terms.folder)).value_or("")),
        records_(records_in(terms.folder)),
        slots_(terms.slots) {}

  // The agent records that it is there before it reads orders, and a pass writes orders before it reads
  // records. So a pass that finds no agent knows that its orders will be heeded.
  int run() {
    for (int signal = 0;; signal = signals_.wait(patience())) {
      if (signal > 0 && signal != SIGCHLD) stop_all(signal);
      collect();
      read_orders();
      tend();
      fill_slots();
      records_.write();
      if (is_done()) break;
    }
    records_.add({.kind = AgentRecord::Kind::closed});
    records_.write_to_disk();
    return stopped_by_ != 0 ? 128 + stopped_by_ : 0;
  }

 private:
  Milliseconds now() const { return clock_.elapsed(); }

  template <typename Visit>
  void for_each_task(Visit visit) {
    for (std::optional<RunningTask>& task : slots_) {
      if (task) visit(*task, static_cast<std::size_t>(&task - slots_.data()));
    }
  }

  Milliseconds patience() {
    Milliseconds until = now() + order_interval;
    for_each_task([&](const RunningTask& task, std::size_t) {
      until = std::min(until, task.end ? task.judged_at : task.began + task.meter.next_sample());
    });
    return std::max(until - now(), 0ms);
  }

  bool is_done() const {
    if (!leftovers_.empty() || std::ranges::any_of(slots_, [](const auto& task) { return task.has_value(); }))
      return false;
    return stopped_by_ != 0 || book_.is_stopped() || now() >= std::min(last_end_ + terms_.linger, deadline_);
  }

  void end_task(RunningTask& task, TaskEnd verdict) {
    if (task.verdict || task.end) return;
    task.verdict = verdict;
    task.kill_at = now() + (verdict == TaskEnd::out_of_memory ? 0s : task_kill_delay);
    kill(-task.pid, SIGTERM);
    kill(-task.pid, SIGCONT);
  }

  void stop_all(int signal) {
    stopped_by_ = signal;
    for_each_task([&](RunningTask& task, std::size_t) { end_task(task, TaskEnd::interrupted); });
  }

  void read_orders() {
    const OrderBook::News news = book_.take_orders(take_new_lines(orders_in(terms_.folder), orders_read_));
    for (const AgentRecord& answer : news.answers) records_.add(answer);
    for_each_task([&](RunningTask& task, std::size_t) {
      if (std::ranges::count(news.to_cancel, task.order.ticket) > 0) end_task(task, TaskEnd::cancelled);
    });
    // Somebody is waiting for the answer.
    if (!news.answers.empty()) records_.write_to_disk();
  }

  void collect() {
    while (const auto child = collect_child()) {
      if (probe_.owns(child->pid)) take_gpus(probe_.finish(*child, now()));
      for_each_task([&](RunningTask& task, std::size_t) {
        if (task.pid != child->pid || task.end) return;
        task.end = child;
        task.meter.take_end(*child, child->cpu);
        const bool is_in_doubt =
            !task.verdict && (child->status == 128 + SIGTERM || child->status == 128 + SIGKILL);
        task.judged_at = now() + (is_in_doubt ? signal_doubt : 0s);
        if (is_in_doubt) paused_until_ = task.judged_at;
      });
    }
  }

  void take_gpus(const GpuListing& listing) {
    for_each_task([&](RunningTask& task, std::size_t slot) {
      const Count each = task.order.gpus;
      if (!task.order.measure || each == 0) return;
      task.meter.gpus.add(own_gpus(listing, launcher_.gpus_of(slot, each), each), now() - task.began);
    });
  }

  void tend() {
    bool wants_gpus = false;
    for_each_task([&](RunningTask& task, std::size_t slot) {
      wants_gpus = wants_gpus || (task.order.measure && task.order.gpus > 0);
      if (!task.end) return watch(task);
      if (now() >= task.judged_at || stopped_by_ != 0) conclude(task, slot);
    });
    if (const auto listing = wants_gpus ? probe_.tend(now()) : std::nullopt) take_gpus(*listing);
    for (; !leftovers_.empty() && now() >= leftovers_.front().second; leftovers_.pop_front())
      kill(-leftovers_.front().first, SIGKILL);
    if (now() < next_beat_) return;
    next_beat_ = now() + pack_heartbeat;
    records_.add({.kind = AgentRecord::Kind::alive});
  }

  void watch(RunningTask& task) {
    const Order& order = task.order;
    const Milliseconds age = now() - task.began;
    if (age >= task.meter.next_sample()) {
      task.meter.sample(age, [&] { return os::tree_of({task.pid}); });
      const Reading used = task.meter.reading(age);
      if (order.mem && used.mem > order.mem) end_task(task, TaskEnd::out_of_memory);
      if (order.measure && task.meter.take_turn_to_record(age))
        records_.add(
            {.kind = AgentRecord::Kind::sampled, .ticket = order.ticket, .job = order.job, .reading = used});
    }
    if (order.warning_signal && order.time_limit && age >= *order.time_limit - order.warning_lead &&
        !std::exchange(task.is_warned, true))
      kill(task.pid, static_cast<int>(*order.warning_signal));
    if (order.time_limit && age >= *order.time_limit) end_task(task, TaskEnd::timeout);
    if (now() >= deadline_) end_task(task, task.is_first ? TaskEnd::timeout : TaskEnd::cut_short);
    if (task.kill_at && now() >= *task.kill_at) {
      os::tree_of({task.pid}).send(SIGKILL);
      kill(-task.pid, SIGKILL);
    }
  }

  TaskEnd end_of(const RunningTask& task, const Reading& used) const {
    const bool has_failed = task.end->status != 0;
    if (task.verdict && (has_failed || task.verdict != TaskEnd::interrupted)) return *task.verdict;
    if (!has_failed) return TaskEnd::exited;
    if (stopped_by_ != 0) return TaskEnd::interrupted;
    // The kernel may kill it between two samples.
    if (task.order.mem && used.peak_mem > task.order.mem && task.end->status == 128 + SIGKILL)
      return TaskEnd::out_of_memory;
    return task.is_warned ? TaskEnd::timeout : TaskEnd::exited;
  }

  void conclude(RunningTask& task, std::size_t slot) {
    const Reading used = task.meter.reading(now() - task.began);
    records_.add({.kind = AgentRecord::Kind::ended,
                  .ticket = task.order.ticket,
                  .job = task.order.job,
                  .end = end_of(task, used),
                  .status = task.end->status,
                  .reading = used});
    if (kill(-task.pid, 0) == 0) leftovers_.emplace_back(task.pid, now() + leftover_grace);
    launcher_.forget(slot);
    slots_[slot].reset();
    last_end_ = now();
  }

  void fill_slots() {
    for (std::size_t slot = 0; slot < slots_.size() && stopped_by_ == 0 && now() >= paused_until_;) {
      if (slots_[slot]) {
        ++slot;
        continue;
      }
      // A queue may have cut the pack's time to less than a task asks for, and the pack must still get on.
      std::optional<Order> order = book_.next(is_first_round_ ? max_duration : deadline_ - now());
      if (!order) break;
      begin(std::move(*order), slot);
    }
    is_first_round_ = false;
  }

  void begin(Order order, std::size_t slot) {
    records_.add({.kind = AgentRecord::Kind::started,
                  .ticket = order.ticket,
                  .job = order.job,
                  .output = order.files.output,
                  .error = order.files.error});
    records_.write();
    try {
      const pid_t pid = launcher_.launch(order, slot);
      slots_[slot] = {.order = std::move(order), .pid = pid, .began = now(), .is_first = is_first_round_};
    } catch (const Error& error) {
      records_.add(
          {.kind = AgentRecord::Kind::ended, .ticket = order.ticket, .job = order.job, .text = error.what()});
    }
  }

  const PackTerms& terms_;
  const os::Stopwatch clock_;
  const Milliseconds deadline_;
  // Schedulers announce the end of a job with any of these.
  const os::SignalWaiter signals_{SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGXCPU};
  TaskLauncher launcher_;
  OrderBook book_;
  RecordFile records_;
  GpuProbe probe_;
  std::vector<std::optional<RunningTask>> slots_;
  /// Process groups whose task has ended, and when to kill them.
  std::deque<std::pair<pid_t, Milliseconds>> leftovers_;
  std::int64_t orders_read_ = 0;
  bool is_first_round_ = true;
  int stopped_by_ = 0;
  Milliseconds paused_until_{};
  Milliseconds last_end_{};
  Milliseconds next_beat_ = pack_heartbeat;
};

}  // namespace

int run_pack(const PackTerms& terms) {
  std::signal(SIGCHLD, SIG_DFL);
  if (!os::file_exists(orders_in(terms.folder)))
    throw Error("this node does not see " + orders_in(terms.folder).string() +
                "; rq's spool, the folder beside the ledger, has to be on a shared file system");
  return PackRunner(terms).run();
}

}  // namespace rq
