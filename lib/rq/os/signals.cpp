#include "rq/os/signals.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>

namespace rq::os {
namespace {

std::atomic<int> signal_pipe = -1;
std::atomic<void (*)(Signal)> signal_hook = nullptr;

void queue_signal(int number, siginfo_t* origin, void* /*context*/) {
  const int saved = errno;
  const std::array<int, 2> message{number, origin->si_code == SI_KERNEL ? 1 : 0};
  // A full pipe has thousands waiting already.
  [[maybe_unused]] const ssize_t written = write(signal_pipe, message.data(), sizeof message);
  if (const auto hook = signal_hook.load()) hook({number, message[1] != 0});
  errno = saved;
}

}  // namespace

SignalQueue::SignalQueue(std::initializer_list<int> numbers, void (*at_once)(Signal)) : pipe_(O_NONBLOCK) {
  signal_pipe = pipe_.write_end.get();
  signal_hook = at_once;
  struct sigaction action{};
  action.sa_sigaction = queue_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigemptyset(&action.sa_mask);
  for (const int number : numbers) sigaddset(&action.sa_mask, number);
  for (const int number : numbers) {
    if (number == SIGHUP && is_ignored(number)) continue;
    auto& [caught, old] = before_.emplace_back();
    caught = number;
    sigaction(number, &action, &old);
  }
  sigprocmask(SIG_UNBLOCK, &action.sa_mask, nullptr);
}

SignalQueue::~SignalQueue() {
  for (const auto& [number, old] : before_) sigaction(number, &old, nullptr);
}

std::optional<Signal> SignalQueue::take() {
  std::array<int, 2> message{};
  if (read(pipe_.read_end.get(), message.data(), sizeof message) != sizeof message) return std::nullopt;
  return Signal{message[0], message[1] != 0};
}

SignalsBlocked::SignalsBlocked() {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before_);
}

SignalWaiter::SignalWaiter() {
  sigfillset(&signals_);
  sigprocmask(SIG_BLOCK, &signals_, nullptr);
}

SignalWaiter::SignalWaiter(std::initializer_list<int> signals) {
  sigemptyset(&signals_);
  for (const int number : signals) sigaddset(&signals_, number);
  sigprocmask(SIG_BLOCK, &signals_, nullptr);
}

int SignalWaiter::wait(Milliseconds patience) const {
  const timespec timeout{.tv_sec = patience / 1s, .tv_nsec = std::chrono::nanoseconds{patience % 1s}.count()};
  return sigtimedwait(&signals_, nullptr, &timeout);
}

bool is_ignored(int number) {
  struct sigaction action{};
  return sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

void take_default_action(int number) {
  struct sigaction by_default{};
  struct sigaction before{};
  by_default.sa_handler = SIG_DFL;
  sigaction(number, &by_default, &before);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(number);
  sigaction(number, &before, nullptr);
}

}  // namespace rq::os
