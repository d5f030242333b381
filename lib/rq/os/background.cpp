#include "rq/os/background.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rq/base/number.hpp"

namespace rq::os {

Background::Background() {
  // The caller may wait for a pipe to close, or hold a lock, on any of them.
  for (const std::string& name : list_folder("/proc/self/fd")) {
    if (const auto number = to_integer(name); number > STDERR_FILENO) close(static_cast<int>(*number));
  }
  Pipe report;
  const pid_t child = fork();
  if (child < 0) throw Error("cannot start a process: " + last_error());
  if (child == 0) {
    setsid();
    to_parent_ = std::move(report.write_end);
    return;
  }
  report.write_end = Descriptor();
  char detached = 0;
  int status = 0;
  if (read(report.read_end.get(), &detached, 1) != 1) waitpid(child, &status, 0);
  parent_status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

void Background::detach(const Path& log) {
  make_folders(log.parent_path());
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  const Descriptor output(open(log.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!output) throw write_failure(log, last_error());
  dup2(nothing.get(), STDIN_FILENO);
  dup2(output.get(), STDOUT_FILENO);
  dup2(output.get(), STDERR_FILENO);
  write_all(std::exchange(to_parent_, {}).get(), "d");
}

}  // namespace rq::os
