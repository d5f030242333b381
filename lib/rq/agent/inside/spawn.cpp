#include "rq/agent/inside/spawn.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "rq/os/process.hpp"

namespace rq {

// Unlike fork, this copies no page tables, which is most of what a short task costs.
std::optional<pid_t> spawn(const Spawn& child) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, child.output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, child.error, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  // The C library of older systems cannot have the child do this.
  const bool has_entered = chdir(child.directory) == 0;
  int error = errno;
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t pid = 0;
  if (has_entered)
    error = posix_spawnp(&pid, child.argv.front().c_str(), &files, &attributes,
                         os::exec_pointers(child.argv).data(), child.environment);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  errno = error;
  return error == 0 ? std::optional{pid} : std::nullopt;
}

std::optional<EndedChild> collect_child() {
  int status = 0;
  rusage usage{};
  const pid_t pid = wait4(-1, &status, WNOHANG, &usage);
  if (pid <= 0) return std::nullopt;
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  const auto cpu = Seconds{usage.ru_utime.tv_sec + usage.ru_stime.tv_sec} +
                   std::chrono::microseconds{usage.ru_utime.tv_usec + usage.ru_stime.tv_usec};
  return EndedChild{pid, signal, signal != 0 ? 128 + signal : WEXITSTATUS(status),
                    std::chrono::round<Milliseconds>(cpu), KiB * usage.ru_maxrss};
}

}  // namespace rq
