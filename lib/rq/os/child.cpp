#include "rq/os/child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>

#include "rq/base/error.hpp"
#include "rq/os/process.hpp"
#include "rq/os/signals.hpp"

namespace rq::os {
namespace {

constexpr std::size_t tail_bytes = 8192;

}  // namespace

Child::Child(const Strings& argv) {
  std::array<Descriptor, 2> outputs;
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    Pipe pipe;
    streams_[at] = {std::move(pipe.read_end), at == 0 ? STDOUT_FILENO : STDERR_FILENO};
    outputs[at] = std::move(pipe.write_end);
  }
  const SignalsBlocked during_fork;
  pid_ = fork_dependent();
  if (pid_ > 0) return;
  dup2(outputs[0].get(), STDOUT_FILENO);
  dup2(outputs[1].get(), STDERR_FILENO);
  become_program(argv);
}

void Child::pull(Stream& stream) {
  std::array<char, 65536> buffer;
  const ssize_t length = read(stream.from.get(), buffer.data(), buffer.size());
  if (length == 0 || (length < 0 && errno != EINTR)) stream.from = Descriptor();
  if (length <= 0) return;
  stream.pending.append(buffer.data(), length);
  tail_.append(buffer.data(), length);
  if (tail_.size() > tail_bytes) tail_.erase(0, tail_.size() - tail_bytes);
}

// Output that nobody can take is dropped: that is no reason for the child to die.
void Child::push(Stream& stream, std::size_t most) {
  const ssize_t written = write(stream.to, stream.pending.data(), std::min(stream.pending.size(), most));
  if (written >= 0) stream.pending.erase(0, written);
  if (written < 0 && errno != EINTR && errno != EAGAIN) stream.pending.clear();
}

void Child::relay(int wake, Milliseconds patience) {
  const auto awaited = [](const Stream& stream) {
    return stream.pending.empty() ? pollfd{stream.from.get(), POLLIN, 0} : pollfd{stream.to, POLLOUT, 0};
  };
  std::array watched{awaited(streams_[0]), awaited(streams_[1]), pollfd{wake, POLLIN, 0}};
  if (poll(watched.data(), watched.size(), static_cast<int>(patience.count())) <= 0) return;
  bool has_written = false;
  for (std::size_t at = 0; at < streams_.size(); ++at) {
    if (watched[at].revents == 0) continue;
    // Both streams may be one pipe, which has promised room for one write only.
    if (streams_[at].pending.empty()) {
      pull(streams_[at]);
    } else if (!std::exchange(has_written, true)) {
      push(streams_[at], PIPE_BUF);
    }
  }
}

void Child::collect() {
  for (Stream& stream : streams_) {
    int left = 0;
    if (!stream.from || ioctl(stream.from.get(), FIONREAD, &left) != 0) continue;
    const std::size_t wanted = stream.pending.size() + static_cast<std::size_t>(left);
    while (stream.from && stream.pending.size() < wanted) pull(stream);
  }
}

void Child::flush() {
  for (Stream& stream : streams_) write_all(stream.to, std::exchange(stream.pending, {}));
}

void Child::signal(int number) const {
  if (!end_) kill(pid_, number);
}

std::optional<Child::End> Child::end() {
  int status = 0;
  if (!end_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    end_ = WIFEXITED(status) ? End{false, WEXITSTATUS(status)} : End{true, WTERMSIG(status)};
    collect();
  }
  return end_;
}

}  // namespace rq::os
