#include "rq/agent/inside/job_attendant.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include <fmt/format.h>

#include "rq/agent/inside/gpu_probe.hpp"
#include "rq/agent/inside/meter.hpp"
#include "rq/agent/inside/record_file.hpp"
#include "rq/os/identity.hpp"
#include "rq/os/process.hpp"
#include "rq/os/signals.hpp"

namespace rq {
namespace {

constexpr const char* measured_mark = "RQ_MEASURED";

// A launcher such as srun has the scheduler's daemon start a job's processes, so they are not the agent's
// descendants. They inherit a mark in the environment, by which a slower search finds them.
class LaunchedProcesses {
 public:
  explicit LaunchedProcesses(const std::string& mark) : entry_(fmt::format("{}={}", measured_mark, mark)) {}

  void search_if_due(Milliseconds age) {
    if (age < next_search_) return;
    const Milliseconds rest = rest_after([&] {
      const std::vector<pid_t> own = os::tree_below(getpid()).members;
      for (const pid_t root : os::marked_roots(entry_)) {
        if (std::ranges::count(own, root) == 0) cpu_by_root_.try_emplace(root);
      }
    });
    next_search_ = age + std::max(std::clamp<Milliseconds>(age / 2, 1s, 30s), rest);
  }

  void add_to(os::ProcessTree& tree) {
    for (auto root = cpu_by_root_.begin(); root != cpu_by_root_.end();) {
      const os::ProcessTree more = os::tree_of({root->first});
      tree.members.insert(tree.members.end(), more.members.begin(), more.members.end());
      cpu_ += std::max(more.cpu - root->second, 0ms);
      root->second = std::max(root->second, more.cpu);
      root = more.members.empty() ? cpu_by_root_.erase(root) : std::next(root);
    }
    tree.cpu += cpu_;
  }

 private:
  std::string entry_;
  std::map<pid_t, Milliseconds> cpu_by_root_;
  Milliseconds cpu_{};
  Milliseconds next_search_ = 1s;
};

class JobAttendant {
 public:
  explicit JobAttendant(const AttendedJob& job) : job_(job), warn_after_(job.warn_after) {}

  EndedChild run() {
    start();
    const os::SignalWaiter signals;
    measuring([&] {
      records_.emplace(job_.records);
      records_->add({.kind = AgentRecord::Kind::started, .job = job_.id});
      records_->write_to_disk();
    });
    while (!collect()) {
      if (warn_after_ && clock_.elapsed() >= *warn_after_) {
        kill(pid_, job_.warning_signal);
        warn_after_.reset();
      }
      measuring([&] { sample(); });
      const int signal = signals.wait(patience());
      // The last two come from the agent's own writing.
      if (signal <= 0 || signal == SIGCHLD || signal == SIGPIPE || signal == SIGXFSZ) continue;
      kill(pid_, signal);
      // KILL may follow, and leaves no time for a last record.
      if (signal == SIGTERM) measuring([&] { record(AgentRecord::Kind::sampled); });
    }
    measuring([&] {
      meter_.take_end(*end_, processes().cpu);
      record(AgentRecord::Kind::ended);
    });
    probe_.stop();
    return *end_;
  }

 private:
  // The job has the agent's process group, signal handling and streams, as if there were no agent.
  void start() {
    if (is_measuring_) prctl(PR_SET_CHILD_SUBREAPER, 1);
    std::signal(SIGCHLD, SIG_DFL);
    blocked_.emplace();
    pid_ = fork();
    if (pid_ > 0) return;
    blocked_.reset();
    if (is_measuring_) setenv(measured_mark, mark_.c_str(), 1);
    // Without a second process, the job runs in this one.
    os::become_program(job_.argv);
  }

  template <typename Work>
  void measuring(Work work) {
    try {
      if (is_measuring_) work();
    } catch (const std::exception& error) {
      is_measuring_ = false;
      os::write_all(STDERR_FILENO, fmt::format("rq: the job goes on unmeasured: {}\n", error.what()));
    }
  }

  Milliseconds patience() const {
    Milliseconds until = is_measuring_ ? meter_.next_sample() : clock_.elapsed() + 1h;
    if (warn_after_) until = std::min<Milliseconds>(until, *warn_after_);
    return std::max(until - clock_.elapsed(), 0ms);
  }

  // True once the job has ended. Its orphans come to the agent too.
  bool collect() {
    while (const auto child = collect_child()) {
      if (probe_.owns(child->pid)) {
        take_gpus(probe_.finish(*child, clock_.elapsed()));
        continue;
      }
      ended_cpu_ += child->cpu;
      if (child->pid == pid_) end_ = child;
    }
    return end_.has_value();
  }

  os::ProcessTree processes() {
    std::vector<pid_t> children = os::children_of(getpid());
    std::erase_if(children, [&](pid_t pid) { return probe_.owns(pid); });
    os::ProcessTree tree = os::tree_of(std::move(children));
    tree.cpu += ended_cpu_;
    launched_.add_to(tree);
    return tree;
  }

  void take_gpus(const GpuListing& listing) {
    meter_.gpus.add(own_gpus(listing, visible_gpus(), job_.gpus), clock_.elapsed());
  }

  void sample() {
    const Milliseconds age = clock_.elapsed();
    if (const auto listing = job_.gpus > 0 ? probe_.tend(age) : std::nullopt) take_gpus(*listing);
    if (age < meter_.next_sample()) return;
    launched_.search_if_due(age);
    meter_.sample(age, [&] { return processes(); });
    if (meter_.take_turn_to_record(age)) record(AgentRecord::Kind::sampled);
  }

  void record(AgentRecord::Kind kind) {
    records_->add({.kind = kind, .job = job_.id, .reading = meter_.reading(clock_.elapsed())});
    records_->write_to_disk();
  }

  const AttendedJob& job_;
  std::optional<Seconds> warn_after_;
  bool is_measuring_ = !job_.records.empty();
  std::string mark_ = os::random_token();
  std::optional<os::SignalsBlocked> blocked_;
  os::Stopwatch clock_;
  pid_t pid_ = -1;
  std::optional<EndedChild> end_;
  Milliseconds ended_cpu_{};
  Meter meter_;
  GpuProbe probe_;
  LaunchedProcesses launched_{mark_};
  std::optional<RecordFile> records_;
};

}  // namespace

void attend_job(const AttendedJob& job) {
  JobAttendant attendant(job);
  const EndedChild end = attendant.run();
  // Schedulers tell a signal from an exit status. The job has left its own core file, if any.
  if (end.signal != 0) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    os::take_default_action(end.signal);
  }
  // A signal that is still blocked must not replace the job's status.
  _exit(end.status);
}

}  // namespace rq
