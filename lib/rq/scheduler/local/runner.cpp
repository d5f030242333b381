#include "rq/scheduler/local/runner.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <map>

#include "rq/base/error.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/identity.hpp"
#include "rq/os/process.hpp"
#include "rq/os/process_tree.hpp"
#include "rq/os/signals.hpp"
#include "rq/scheduler/local/backend.hpp"
#include "rq/scheduler/local/shepherd.hpp"

namespace rq::local {
namespace {

constexpr std::string_view runner_flag = "--local-runner";
/// The runner polls, since another host's posts and the shepherds of an earlier runner send it no signal.
constexpr Seconds runner_poll_gap = 1s;

// With no terminal to complain to, the message becomes the reason why jobs wait.
void leave_error(const Store& store, const std::exception& error) {
  const os::Descriptor file(
      open(store.runner_error_file().c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (file) os::write_all(file.get(), error.what());
}

class Runner {
 public:
  Runner(const Store& store, const os::Descriptor& lock) : store_(store), lock_(lock) {}

  /// Returns when no work is left; false if that is because the state folder was deleted.
  bool run(const os::SignalWaiter& signals) {
    for (const Count id : store_.active()) load(id);
    for (; has_folder(); signals.wait(runner_poll_gap)) {
      for (const Count id : store_.inbox()) {
        store_.take_from_inbox(id);
        load(id);
      }
      review_running();
      start_waiting();
      // A release posts the submission again, which starts another runner.
      if (running_.empty() &&
          std::ranges::all_of(queue_, [](const auto& entry) { return entry.second.waiting.empty(); }))
        return true;
    }
    return false;
  }

 private:
  struct Queued {
    StoredSubmission stored;
    std::deque<Count> waiting;
    Count running = 0;
    Count held = 0;
  };
  struct Running {
    /// 0 if it is not, or no longer, a child of this runner.
    pid_t shepherd = 0;
    Allocation allocation;
  };
  /// A submission and an index.
  using TaskKey = std::pair<Count, Count>;

  bool has_folder() const {
    struct stat held{};
    struct stat named{};
    return fstat(lock_.get(), &held) == 0 && stat(store_.runner_lock().file.c_str(), &named) == 0 &&
           held.st_ino == named.st_ino;
  }

  void load(Count id) {
    if (!queue_.contains(id)) {
      auto stored = store_.submission(id);
      if (!stored) return store_.finish(id);
      queue_[id].stored = std::move(*stored);
    }
    Queued& queued = queue_.at(id);
    queued.waiting.clear();
    queued.held = 0;
    for (const Count index : queued.stored.tasks.indices) {
      if (running_.contains({id, index})) continue;
      const auto progress = checked_progress(store_, queued.stored, index);
      if (!progress) {
        queued.waiting.push_back(index);
      } else if (!is_final(progress->state)) {
        running_[{id, index}] = {.allocation = progress->allocation};
        ++queued.running;
      }
    }
    finish_if_done(queued);
  }

  void finish_if_done(const Queued& queued) {
    if (queued.running > 0 || queued.held > 0 || !queued.waiting.empty()) return;
    const Count id = queued.stored.id;
    store_.finish(id);
    queue_.erase(id);
  }

  void review_running() {
    for (auto entry = running_.begin(); entry != running_.end();) {
      entry = has_ended(entry->first, entry->second) ? running_.erase(entry) : std::next(entry);
    }
  }

  bool has_ended(TaskKey key, Running& running) {
    if (running.shepherd != 0 && waitpid(running.shepherd, nullptr, WNOHANG) == 0) return false;
    running.shepherd = 0;
    Queued& queued = queue_.at(key.first);
    if (queued.stored.attendant && kill(*queued.stored.attendant, 0) != 0)
      store_.task(queued.stored, key.second).withdraw(queued.stored);
    const auto progress = checked_progress(store_, queued.stored, key.second);
    if (!progress && queued.stored.attendant) return false;
    if (progress && !is_final(progress->state)) return false;
    if (progress) os::remove_tree(store_.runner_error_file());
    if (!progress && store_.task(queued.stored, key.second).is_deleted()) {
      queued.waiting.clear();
    } else if (!progress) {
      // The shepherd could not take the task, as on a full disk.
      queued.waiting.push_front(key.second);
      last_setback_.emplace();
    }
    --queued.running;
    finish_if_done(queued);
    return true;
  }

  // A task that is larger than the machine runs alone.
  bool has_room(const Allocation& wanted, const Machine& machine) const {
    Count cores = machine.cores - wanted.cores;
    Bytes mem = machine.mem - wanted.mem.value_or(Bytes{});
    for (const auto& [key, running] : running_) {
      cores -= running.allocation.cores;
      mem = mem - running.allocation.mem.value_or(Bytes{});
      if (cores < 0 || mem < Bytes{}) return false;
    }
    return true;
  }

  // Strictly in order, so that small tasks cannot starve a large one; only a throttle lets others past.
  void start_waiting() {
    if (last_setback_ && last_setback_->elapsed() < runner_poll_gap) return;
    for (auto& [id, queued] : queue_) {
      while (!queued.waiting.empty() && queued.running < queued.stored.tasks.throttle.value_or(max_count)) {
        const Count index = queued.waiting.front();
        const TaskFiles files = store_.task(queued.stored, index);
        if (files.is_held(queued.stored)) {
          queued.waiting.pop_front();
          ++queued.held;
          continue;
        }
        const Allocation allocation = files.allocation(queued.stored);
        if (!has_room(allocation, queued.stored.machine)) return;
        pid_t shepherd = 0;
        if (queued.stored.attendant) {
          files.give_turn();
        } else {
          shepherd = fork();
          if (shepherd < 0) return;
          if (shepherd == 0) become_shepherd(queued.stored, index);
        }
        running_[{id, index}] = {shepherd, allocation};
        queued.waiting.pop_front();
        ++queued.running;
      }
    }
  }

  [[noreturn]] void become_shepherd(const StoredSubmission& stored, Count index) const {
    try {
      close(lock_.get());
      shepherd_task(store_, stored, index);
    } catch (const std::exception& error) {
      leave_error(store_, error);
    }
    _exit(0);
  }

  const Store& store_;
  const os::Descriptor& lock_;
  std::map<Count, Queued> queue_;
  std::map<TaskKey, Running> running_;
  std::optional<os::Stopwatch> last_setback_;
};

void serve(const Store& store) {
  const os::SignalWaiter signals{SIGCHLD, wake_signal};
  // Whoever posted while the lock was held counts on this runner, so it looks once more after letting go.
  do {
    const os::Descriptor lock = try_lock(store.runner_lock());
    if (!lock) return;
    if (!Runner(store, lock).run(signals)) return;
    store.prune(os::now());
  } while (!store.inbox().empty());
}

// The runner outlives its caller, so it keeps none of the caller's variables that it can start without.
os::Environment runner_environment() {
  os::Environment environment;
  const std::string libraries = os::variable("LD_LIBRARY_PATH");
  if (!libraries.empty()) environment.set("LD_LIBRARY_PATH", libraries);
  return environment;
}

// The caller may be a terminal, or a pipe whose reader waits for every writer to close it.
void drop_descriptors() {
  for (const std::string& name : os::list_folder("/proc/self/fd")) {
    close(static_cast<int>(to_integer(name).value_or(-1)));
  }
  const int nothing = open("/dev/null", O_RDWR);
  dup2(nothing, STDOUT_FILENO);
  dup2(nothing, STDERR_FILENO);
}

}  // namespace

// A fresh executable rather than a fork, which would carry the caller's SQLite connection along.
void wake_runner(const Store& store) {
  if (wake_holder(store.runner_lock())) return;
  const Path program = os::own_executable();
  // The file may have been replaced by an upgrade.
  const os::CommandResult result =
      os::run({.argv = {os::file_exists(program) ? program.string() : "/proc/self/exe",
                        std::string(runner_flag), store.root().string()},
               .environment = runner_environment(),
               .directory = "/"});
  if (!result.ok()) throw Error("cannot start the runner of local jobs: " + result.describe());
}

std::optional<int> run_helper(std::span<char*> argv) {
  if (argv.size() != 3 || argv[1] != runner_flag) return std::nullopt;
  const Store store(argv[2]);
  try {
    prctl(PR_SET_NAME, os::runner_name);
    umask(S_IRWXG | S_IRWXO);
    drop_descriptors();
    const pid_t runner = fork();
    if (runner != 0) return runner > 0 ? 0 : 1;
    setsid();
    serve(store);
  } catch (const std::exception& error) {
    leave_error(store, error);
    return 1;
  }
  return 0;
}

}  // namespace rq::local
