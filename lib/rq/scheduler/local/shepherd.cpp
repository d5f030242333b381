#include "rq/scheduler/local/shepherd.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/identity.hpp"
#include "rq/os/process.hpp"
#include "rq/os/process_tree.hpp"
#include "rq/os/signals.hpp"

namespace rq::local {
namespace {

/// Memory is sampled often at first, for the sake of short jobs.
constexpr Milliseconds shortest_sample_gap = 20ms;
constexpr Milliseconds longest_sample_gap = 500ms;
constexpr Seconds shepherd_heartbeat = 30s;
/// How long processes may outlive the job's script, so that a `tee` can finish writing.
constexpr Milliseconds straggler_grace = 300ms;
/// A process that KILL has not ended by then is stuck in the kernel, or another user's.
constexpr Seconds kill_patience = 60s;
/// How long to keep trying to record an end, as on a full disk.
constexpr Seconds record_patience = 1h;

// A task's processes are found by this variable once their shepherd is gone. A prefix of RQ_ would not
// survive the wrapper of a job that another job submitted.
constexpr std::string_view mark_variable = "LOCAL_RQ_JOB";

std::string mark_of(const StoredSubmission& stored, Count index) {
  return fmt::format("{}.{}", stored.job_id(index), stored.token);
}

Milliseconds to_milliseconds(const timeval& time) {
  return Seconds{time.tv_sec} + Milliseconds{time.tv_usec / 1000};
}

class Shepherd {
 public:
  Shepherd(const Store& store, const StoredSubmission& stored, Count index)
      : store_(store), stored_(stored), index_(index), files_(store.task(stored, index)) {}

  void run() {
    const os::Descriptor lock = try_lock(files_.lock());
    progress_ = {.noted = os::now(), .allocation = files_.allocation(stored_)};
    progress_.started = progress_.noted;
    if (!lock || !files_.claim(progress_, os::Durability::on_disk)) return;
    try {
      launch();
      watch();
    } catch (const Error& error) {
      outcome_ = {State::failed, error.what()};
    }
    conclude();
  }

  /// For an interactive job, in the process that submitted it.
  int attend() {
    while (!files_.has_turn() && !files_.progress(stored_) && !files_.is_deleted()) {
      const int signal = signals_.wait(50ms);
      if (signal != SIGINT && signal != SIGTERM && signal != SIGHUP) continue;
      files_.withdraw(stored_);
      return 128 + signal;
    }
    if (files_.has_turn()) run();
    return progress_.exit_code.value_or(1);
  }

 private:
  struct Outcome {
    State state;
    std::string reason;
    bool interrupted = false;
  };

  os::Environment job_environment() const {
    os::Environment environment = store_.environment(stored_);
    environment.erase(index_variable);
    if (stored_.is_array) environment.set(index_variable, std::to_string(index_));
    environment.set("SLURM_CPUS_PER_TASK", std::to_string(progress_.allocation.cores_per_task));
    environment.set("SLURM_SUBMIT_DIR", stored_.directory.native());
    environment.set(mark_variable, mark_of(stored_, index_));
    return environment;
  }

  os::Descriptor open_output() const {
    const std::string path = stored_.output_of(index_);
    // O_NONBLOCK: a pipe without a reader must fail rather than hang. O_APPEND: tasks may share a file.
    os::Descriptor output(
        open(path.c_str(),
             O_WRONLY | O_CREAT | (stored_.appends ? 0 : O_TRUNC) | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
             DEFFILEMODE));
    if (!output || fcntl(output.get(), F_SETFL, O_APPEND) != 0) {
      throw Error(fmt::format("cannot write its output {}: {}", path, os::last_error()));
    }
    return output;
  }

  void launch() {
    umask(stored_.umask);
    if (chdir(stored_.directory.c_str()) != 0) {
      throw Error(
          fmt::format("cannot enter its directory {}: {}", stored_.directory.string(), os::last_error()));
    }
    const os::Environment environment = job_environment();
    const os::Descriptor output = stored_.attendant ? os::Descriptor() : open_output();
    os::Pipe until_exec;
    clock_ = {};
    leader_ = fork();
    if (leader_ != 0) {
      const std::string failure = os::last_error();
      until_exec.write_end = os::Descriptor();
      if (leader_ < 0) throw Error("cannot start a process: " + failure);
      // Until the exec, its memory is this process's and not the job's.
      for (char none = 0; read(until_exec.read_end.get(), &none, 1) < 0 && errno == EINTR;) {
      }
      return;
    }
    if (!stored_.attendant) {
      // Its own group, so that `kill 0` spares the shepherd.
      setpgid(0, 0);
      dup2(output.get(), STDOUT_FILENO);
      dup2(output.get(), STDERR_FILENO);
    }
    os::reset_signals();
    execve(stored_.argv.front().c_str(), os::exec_pointers(stored_.argv).data(),
           os::exec_pointers(environment.entries()).data());
    os::write_all(STDERR_FILENO,
                  fmt::format("rq: cannot run {}: {}\n", stored_.argv.front(), os::last_error()));
    _exit(127);
  }

  void watch() {
    for (int signal = 0;; signal = signals_.wait(sample_gap())) {
      const bool has_children = reap();
      if (!has_children) return;
      const os::ProcessTree tree = os::tree_below(getpid());
      // The only child left may be a runner that the job started.
      if (progress_.exit_code && tree.members.empty() && os::tree_below(getpid()).members.empty()) return;
      progress_.peak_mem = std::max(progress_.peak_mem.value_or(Bytes{}), tree.resident);
      progress_.cpu = std::max(progress_.cpu.value_or(0ms), tree.cpu);
      if (!outcome_ && !progress_.exit_code) {
        outcome_ = reason_to_stop(tree, signal);
        if (outcome_) stop_at_ = clock_.elapsed();
      }
      if (stop_at_ && !stop(tree)) return;
      if (std::chrono::abs(os::now() - progress_.noted) >= shepherd_heartbeat) try_to_record();
    }
  }

  Milliseconds sample_gap() const {
    if (stop_at_) return shortest_sample_gap;
    return std::clamp(clock_.elapsed() / 10, shortest_sample_gap, longest_sample_gap);
  }

  // Collects the script and orphans alike. False when no child is left.
  bool reap() {
    int status = 0;
    pid_t ended = 0;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
      if (ended != leader_ || progress_.exit_code) continue;
      progress_.exit_code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
      if (!stop_at_) stop_at_ = clock_.elapsed() + straggler_grace;
    }
    return ended == 0;
  }

  bool over_memory(const os::ProcessTree& tree) const {
    return progress_.allocation.mem && tree.resident > *progress_.allocation.mem;
  }

  std::optional<Outcome> reason_to_stop(const os::ProcessTree& tree, int signal) const {
    const Allocation& limits = progress_.allocation;
    if (files_.cancel_requested() || files_.is_deleted()) return Outcome{State::cancelled, ""};
    if (over_memory(tree)) {
      return Outcome{State::out_of_memory,
                     fmt::format("it used {}, over its limit of {}", readable_bytes(tree.resident),
                                 readable_bytes(*limits.mem))};
    }
    if (limits.time && clock_.elapsed() >= *limits.time) {
      return Outcome{State::timeout, "it reached its time limit of " + format_duration(*limits.time)};
    }
    // Ctrl-C is the interactive job's own to act on.
    if (stored_.attendant)
      return signal == SIGTERM || signal == SIGHUP ? std::optional{Outcome{State::cancelled, ""}}
                                                   : std::nullopt;
    if (signal == SIGTERM || signal == SIGINT || signal == SIGHUP) {
      return Outcome{State::failed, "its shepherd was told to stop, as at a shutdown", true};
    }
    return std::nullopt;
  }

  // TERM, then KILL. False when it is no use waiting any longer.
  bool stop(const os::ProcessTree& tree) {
    const Milliseconds since = clock_.elapsed() - *stop_at_;
    if (since >= stored_.kill_delay || over_memory(tree)) {
      tree.send(SIGKILL);
    } else if (since >= 0ms && !std::exchange(terminated_, true)) {
      tree.send(SIGTERM);
      // An interactive shell ignores TERM.
      if (stored_.attendant) tree.send(SIGHUP);
      tree.send(SIGCONT);
    }
    return since < stored_.kill_delay + kill_patience;
  }

  void conclude() {
    if (leader_ > 0) {
      rusage usage{};
      getrusage(RUSAGE_CHILDREN, &usage);
      // Samples miss short peaks; the kernel's sums miss processes that nobody waited for.
      progress_.cpu = std::max(progress_.cpu.value_or(0ms),
                               to_milliseconds(usage.ru_utime) + to_milliseconds(usage.ru_stime));
      progress_.peak_mem = std::max(progress_.peak_mem.value_or(Bytes{}), KiB * usage.ru_maxrss);
    }
    const Outcome outcome =
        outcome_.value_or(Outcome{progress_.exit_code == 0 ? State::completed : State::failed, ""});
    progress_.state = outcome.state;
    progress_.reason = outcome.reason;
    progress_.interrupted = outcome.interrupted;
    note_time();
    for (const os::Stopwatch trying; !try_to_record() && trying.elapsed() < record_patience;) {
      if (files_.is_deleted() || signals_.wait(1s) == SIGTERM) return;
    }
  }

  // The stopwatch stands still while a laptop sleeps.
  void note_time() {
    progress_.noted = std::max(os::now(), *progress_.started);
    progress_.elapsed =
        std::min(progress_.noted - *progress_.started, std::chrono::ceil<Seconds>(clock_.elapsed()));
  }

  bool try_to_record() {
    if (progress_.state == State::running) note_time();
    try {
      files_.record(progress_);
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  const Store& store_;
  const StoredSubmission& stored_;
  Count index_;
  TaskFiles files_;
  os::SignalWaiter signals_{SIGCHLD, wake_signal, SIGTERM, SIGINT, SIGHUP};
  os::Stopwatch clock_;
  TaskProgress progress_;
  pid_t leader_ = 0;
  /// Why the shepherd ended the job, if it did.
  std::optional<Outcome> outcome_;
  std::optional<Milliseconds> stop_at_;
  bool terminated_ = false;
};

// A task whose shepherd has died is held to no limits, so it must not run on. False if nothing was left of
// it.
bool kill_strays(const StoredSubmission& stored, Count index) {
  const std::string mark = fmt::format("{}={}", mark_variable, mark_of(stored, index));
  constexpr int rounds_against_forks = 5;
  int round = 0;
  for (; round < rounds_against_forks; ++round) {
    const os::ProcessTree strays = os::tree_marked(mark);
    if (strays.members.empty()) break;
    strays.send(SIGKILL);
  }
  return round > 0;
}

}  // namespace

void shepherd_task(const Store& store, const StoredSubmission& stored, Count index) {
  prctl(PR_SET_NAME, os::shepherd_name);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  setsid();
  Shepherd(store, stored, index).run();
}

int attend_task(const Store& store, const StoredSubmission& stored) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::signal(SIGQUIT, SIG_IGN);
  return Shepherd(store, stored, 0).attend();
}

std::optional<TaskProgress> checked_progress(const Store& store, const StoredSubmission& stored,
                                             Count index) {
  const TaskFiles files = store.task(stored, index);
  auto progress = files.progress(stored);
  if (!progress || is_final(progress->state) || stored.host != os::host_name() || lock_holder(files.lock())) {
    return progress;
  }
  // One process at a time settles it, and the shepherd may have finished since the first reading.
  const os::Descriptor lock = try_lock(files.lock());
  progress = files.progress(stored);
  if (!lock || !progress || is_final(progress->state)) return progress;
  if (kill_strays(stored, index)) {
    const Seconds unwatched = std::max(os::now() - progress->noted, 0s);
    progress->noted += unwatched;
    progress->elapsed += unwatched;
    progress->state = State::failed;
    progress->reason = "its shepherd was killed, so it was stopped";
  } else {
    progress->state = State::lost;
    progress->reason = "the machine restarted or its shepherd was killed, and nobody saw it end";
  }
  progress->interrupted = true;
  // What the last heartbeat measured is only a part.
  progress->cpu.reset();
  progress->peak_mem.reset();
  files.record(*progress);
  return progress;
}

}  // namespace rq::local
