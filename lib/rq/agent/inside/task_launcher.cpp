#include "rq/agent/inside/task_launcher.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include <fmt/format.h>

#include "rq/agent/inside/gpu_probe.hpp"
#include "rq/os/signals.hpp"

namespace rq {
namespace {

os::Descriptor open_task_output(const Path& path, bool appends) {
  // O_NONBLOCK: a pipe without a reader must fail rather than stop the whole pack.
  const auto try_open = [&] {
    return os::Descriptor(
        open(path.c_str(), O_WRONLY | O_CREAT | (appends ? 0 : O_TRUNC) | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
             DEFFILEMODE));
  };
  os::Descriptor file = try_open();
  std::error_code ignored;
  if (!file && errno == ENOENT && std::filesystem::create_directories(path.parent_path(), ignored))
    file = try_open();
  if (!file || fcntl(file.get(), F_SETFL, O_APPEND) != 0)
    throw Error(fmt::format("cannot write its output {}: {}", path.string(), os::last_error()));
  return file;
}

std::string_view name_in(std::string_view entry) { return split_once(entry, '=').first; }

}  // namespace

TaskLauncher::TaskLauncher(Count slots) : gpus_(visible_gpus()) {
  for (const char* const name :
       {"RQ_ID", "RQ_CORES", "RQ_MEM_MB", "RQ_GPUS", "RQ_NODES", "RQ_TIME_S", "RQ_WRAPPER_PID"})
    inherited_.erase(name);
  void* const shared =
      mmap(nullptr, slots * sizeof(pid_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw Error("cannot get memory: " + os::last_error());
  groups_ = {static_cast<pid_t*>(shared), static_cast<std::size_t>(slots)};
  start_keeper();
}

TaskLauncher::~TaskLauncher() {
  lifeline_ = {};
  waitpid(keeper_, nullptr, 0);
  munmap(groups_.data(), groups_.size_bytes());
}

void TaskLauncher::start_keeper() {
  os::Pipe pipe;
  const os::SignalsBlocked blocked;
  keeper_ = fork();
  if (keeper_ < 0) throw Error("cannot start a process: " + os::last_error());
  if (keeper_ > 0) {
    lifeline_ = std::move(pipe.write_end);
    return;
  }
  pipe.write_end = {};
  setpgid(0, 0);
  for (char none = 0; read(pipe.read_end.get(), &none, 1) < 0 && errno == EINTR;) {
  }
  for (const pid_t group : groups_) {
    if (group > 0) kill(-group, SIGKILL);
  }
  _exit(0);
}

Strings TaskLauncher::gpus_of(std::size_t slot, Count each) const {
  Strings own;
  for (std::size_t at = slot * each; std::ssize(own) < each; ++at)
    own.push_back(at < gpus_.size() ? gpus_[at] : std::to_string(at));
  return own;
}

pid_t TaskLauncher::launch(const Order& order, std::size_t slot) {
  const JobFiles& files = order.files;
  if (!os::can_enter(files.directory))
    throw Error(fmt::format("cannot enter its directory {}: {}", files.directory, os::last_error()));
  const os::Descriptor output = open_task_output(files.output, order.attempt > 1);
  const os::Descriptor error =
      files.error.empty() ? os::Descriptor() : open_task_output(files.error, order.attempt > 1);

  os::Environment own;
  if (order.gpus > 0) own.set("CUDA_VISIBLE_DEVICES", join(gpus_of(slot, order.gpus), ","));
  for (const std::string& entry : order.variables) own.set(name_in(entry), split_once(entry, '=').second);
  own.set("PWD", files.directory);
  own.set("RQ_ATTEMPT", std::to_string(order.attempt));
  std::vector<std::string_view> own_names;
  std::vector<char*> environment;
  for (const std::string& entry : own.entries()) {
    own_names.push_back(name_in(entry));
    environment.push_back(const_cast<char*>(entry.c_str()));
  }
  for (const std::string& entry : inherited_.entries()) {
    if (std::ranges::count(own_names, name_in(entry)) == 0)
      environment.push_back(const_cast<char*>(entry.c_str()));
  }
  environment.push_back(nullptr);

  const auto start = [&](const Strings& argv) {
    return spawn(
        {argv, environment.data(), files.directory.c_str(), output.get(), (error ? error : output).get()});
  };
  // Bash searches the task's own PATH, runs a script that has no #! line, and says why a command cannot be
  // run.
  std::optional<pid_t> pid = own.get("PATH") ? std::nullopt : start(order.argv);
  if (!pid) pid = start(concat({"/bin/bash", "-c", R"(exec -- "$@")", "rq"}, order.argv));
  if (!pid) throw Error("cannot start a process: " + os::last_error());
  return groups_[slot] = *pid;
}

}  // namespace rq
