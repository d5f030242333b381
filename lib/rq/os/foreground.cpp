#include "rq/os/foreground.hpp"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/os/process.hpp"

namespace rq::os {
namespace {

std::atomic<pid_t> foreground_child = 0;

void pass_on(Signal signal) {
  if (foreground_child > 0 && signal.is_for_child()) kill(foreground_child, signal.number);
}

}  // namespace

Foreground::Foreground(const Strings& argv, const Environment& environment, const Path& directory)
    : signals_({SIGCHLD, SIGPIPE, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2}, pass_on) {
  const SignalsBlocked until_child_is_known;
  foreground_child = pid_ = fork_dependent();
  if (pid_ > 0) return;
  // The program is looked for on the child's own PATH.
  std::vector<char*> variables = exec_pointers(environment.entries());
  environ = variables.data();
  if (!directory.empty() && chdir(directory.c_str()) != 0) {
    write_all(STDERR_FILENO, fmt::format("cannot enter {}: {}\n", directory.string(), last_error()));
    _exit(126);
  }
  become_program(argv);
}

std::optional<int> Foreground::wait(Milliseconds patience) {
  if (status_) return status_;
  pollfd watched{signals_.descriptor(), POLLIN, 0};
  poll(&watched, 1, static_cast<int>(patience.count()));
  while (signals_.take()) {
  }
  if (int status = 0; waitpid(pid_, &status, WNOHANG) == pid_) {
    foreground_child = 0;
    status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }
  return status_;
}

}  // namespace rq::os
