#include "rq/os/foreground.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/os/process.hpp"

namespace rq::os {

Foreground::Foreground(const Strings& argv, const Environment& environment, const Path& directory)
    : pid_(fork()) {
  if (pid_ < 0) throw Error("cannot start a process: " + last_error());
  if (pid_ > 0) return;
  reset_signals();
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (chdir(directory.c_str()) == 0)
    execvpe(argv.front().c_str(), exec_pointers(argv).data(), exec_pointers(environment.entries()).data());
  write_all(STDERR_FILENO, fmt::format("rq: cannot run {}: {}\n", in_quotes(argv.front()), last_error()));
  _exit(127);
}

std::optional<int> Foreground::wait(Milliseconds patience) {
  if (status_) return status_;
  pollfd watched{signals_.descriptor(), POLLIN, 0};
  poll(&watched, 1, static_cast<int>(patience.count()));
  while (const auto signal = signals_.take()) {
    if (signal->number != SIGCHLD && (!signal->from_terminal || signal->number == SIGHUP))
      kill(pid_, signal->number);
  }
  if (int status = 0; waitpid(pid_, &status, WNOHANG) == pid_)
    status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  return status_;
}

}  // namespace rq::os
