#include "rq/os/process.hpp"

#include <elf.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/signals.hpp"

namespace rq::os {
namespace {

using End = CommandResult::End;

Descriptor input_file(std::string_view bytes) {
  Descriptor file(memfd_create("rq-input", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), bytes) || lseek(file.get(), 0, SEEK_SET) != 0) {
    throw Error("cannot prepare a command's input: " + last_error());
  }
  return file;
}

// Waits up to `patience` for output and appends it. False when none came.
bool read_some(std::array<pollfd, 2>& streams, CommandResult& result, Milliseconds patience) {
  if (poll(streams.data(), streams.size(), static_cast<int>(patience.count())) <= 0) return false;
  std::array<char, 65536> buffer;
  for (pollfd& stream : streams) {
    if (stream.revents == 0) continue;
    const ssize_t length = read(stream.fd, buffer.data(), buffer.size());
    if (length > 0) (&stream == streams.data() ? result.out : result.err).append(buffer.data(), length);
    if (length == 0 || (length < 0 && errno != EINTR)) stream.fd = -1;
  }
  return true;
}

// A child stuck on a dead file server cannot die; do not hang with it.
void reap_killed(pid_t child) {
  for (int tries = 0; tries < 200 && waitpid(child, nullptr, WNOHANG) == 0; ++tries) sleep_for(5ms);
}

std::optional<Path> program_of(const Command& command) {
  const std::string& name = command.argv.at(0);
  return contains(name, "/") ? Path(name) : find_program(name, search_path());
}

bool is_compiled(const Path& program) {
  const Descriptor file(open(program.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, SELFMAG> start{};
  return read(file.get(), start.data(), start.size()) == SELFMAG &&
         std::string_view(start.data(), start.size()) == ELFMAG;
}

void collect(pid_t child, std::array<pollfd, 2> streams, const Command& command, CommandResult& result) {
  const Stopwatch watch;
  const auto flooded = [&] {
    return std::ssize(result.out) + std::ssize(result.err) > command.max_output.count();
  };
  int status = 0;
  auto nap = 20us;
  Milliseconds last_silence{};
  while (waitpid(child, &status, WNOHANG) != child) {
    const bool stops = !command.stop_on.empty() && contains(result.err, command.stop_on);
    if (watch.elapsed() >= command.deadline || flooded() || stops) {
      result.end = stops ? End::stopped : flooded() ? End::flooded : End::timed_out;
      result.status = static_cast<int>(command.deadline.count());
      kill(-child, SIGKILL);
      result.stop_delay = watch.elapsed() - last_silence;
      return reap_killed(child);
    }
    if (streams[0].fd >= 0 || streams[1].fd >= 0) {
      const Milliseconds began = watch.elapsed();
      if (!read_some(streams, result, 20ms)) last_silence = began;
    } else {
      usleep(static_cast<useconds_t>(nap.count()));
      nap = std::min(nap * 2, 20'000us);
    }
  }
  while (!flooded() && watch.elapsed() < command.deadline + 1s && read_some(streams, result, 0ms)) {
  }
  result.end = WIFEXITED(status) ? End::exited : End::signalled;
  result.status = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
}

}  // namespace

std::string CommandResult::describe() const {
  constexpr std::size_t longest = 2000;
  std::string_view words = trim(trim(err).empty() ? out : err);
  if (words.size() > longest) words.remove_prefix(words.size() - longest);
  const std::string said = words.empty() ? "" : ": " + printable_lines(words);
  switch (end) {
    case End::exited: return fmt::format("{} exited with status {}{}", program, status, said);
    case End::signalled: return fmt::format("{} was killed by signal {}{}", program, status, said);
    case End::timed_out:
      return fmt::format("{} gave no answer within {}{}", program, format_duration(Seconds{status}), said);
    case End::stopped: return fmt::format("{} was stopped{}", program, said);
    case End::flooded: return fmt::format("{} printed too much and was stopped", program);
    case End::not_started: break;
  }
  return fmt::format("cannot run {}{}", program, said);
}

class StartedCommand {
 public:
  /// With `is_quick` no memory is copied, which saves a millisecond, but no deadline covers the exec.
  StartedCommand(const Command& command, const Descriptor& input, bool is_quick = false) : command_(command) {
    result_.program = Path(command.argv.at(0)).filename().string();
    const std::optional<Path> program = program_of(command);
    if (program) {
      start(std::filesystem::absolute(*program), input, is_quick);
    } else {
      result_.err = "it is not on PATH";
    }
  }

  CommandResult await() && {
    if (child_ < 0) return std::move(result_);
    // The failure pipe is read last, so that the deadline also covers an exec that hangs.
    collect(child_, {{{out_.read_end.get(), POLLIN, 0}, {err_.read_end.get(), POLLIN, 0}}}, command_,
            result_);
    int reason = 0;
    if (result_.exited_with(127) && read(failure_.read_end.get(), &reason, sizeof reason) > 0) {
      result_.end = End::not_started;
      result_.err = std::strerror(reason);
      if (!command_.directory.empty() && !file_exists(command_.directory))
        result_.err = fmt::format("the working directory {} does not exist", command_.directory.string());
    }
    return std::move(result_);
  }

  void abort() const {
    if (child_ < 0) return;
    kill(child_, SIGKILL);
    reap_killed(child_);
  }

 private:
  void start(const Path& executable, const Descriptor& input, bool is_quick) {
    const auto arguments = exec_pointers(command_.argv);
    const auto variables =
        command_.environment ? exec_pointers(command_.environment->entries()) : std::vector<char*>{};
    const SignalsBlocked until_exec;
    // NOLINTBEGIN(*vfork,*Vfork,bugprone-unsafe-functions): the child only makes system calls
    const pid_t child = is_quick ? vfork() : fork();
    if (child == 0) become(executable, arguments, variables, input);
    // NOLINTEND(*vfork,*Vfork,bugprone-unsafe-functions)
    child_ = child;
    if (child < 0) result_.err = last_error();
    for (Pipe* const pipe : {&out_, &err_, &failure_}) pipe->write_end = Descriptor();
  }

  [[noreturn]] void become(const Path& executable, const std::vector<char*>& arguments,
                           const std::vector<char*>& variables, const Descriptor& input) const {
    setpgid(0, 0);
    reset_signals();
    if (dup2(input.get(), STDIN_FILENO) >= 0 && dup2(out_.write_end.get(), STDOUT_FILENO) >= 0 &&
        dup2(err_.write_end.get(), STDERR_FILENO) >= 0 &&
        (command_.directory.empty() || chdir(command_.directory.c_str()) == 0)) {
      execve(executable.c_str(), arguments.data(), command_.environment ? variables.data() : environ);
    }
    const int reason = errno;
    _exit(write(failure_.write_end.get(), &reason, sizeof reason) > 0 ? 127 : 126);
  }

  const Command& command_;
  CommandResult result_;
  Pipe out_;
  Pipe err_;
  Pipe failure_;
  pid_t child_ = -1;
};

CommandResult run(const Command& command) {
  return StartedCommand(command, input_file(command.input)).await();
}

std::unique_ptr<EarlyCommand> EarlyCommand::start(Command command) {
  const std::optional<Path> program = program_of(command);
  if (!program || !is_compiled(*program)) return nullptr;
  // NOLINTNEXTLINE(modernize-make-unique): the constructor is private
  std::unique_ptr<EarlyCommand> early(new EarlyCommand(std::move(command)));
  if (std::ssize(early->command_.input) > fcntl(early->input_.write_end.get(), F_GETPIPE_SZ)) return nullptr;
  early->started_ = std::make_unique<StartedCommand>(early->command_, early->input_.read_end, true);
  return early;
}

EarlyCommand::EarlyCommand(Command command) : command_(std::move(command)) {}

EarlyCommand::~EarlyCommand() {
  if (started_) started_->abort();
}

// The read end is still open here, so the write neither blocks nor fails if the command has already ended.
CommandResult EarlyCommand::finish() {
  if (!write_all(input_.write_end.get(), command_.input))
    throw Error("cannot give a command its input: " + last_error());
  input_.write_end = Descriptor();
  return std::move(*std::exchange(started_, nullptr)).await();
}

std::optional<Path> find_program(std::string_view name, std::string_view folders) {
  for (const std::string_view folder : split_words(folders, ":")) {
    Path path = Path(folder) / name;
    struct stat status{};
    if (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && access(path.c_str(), X_OK) == 0) {
      return path;
    }
  }
  return std::nullopt;
}

std::string search_path() {
  const std::string path = variable("PATH");
  return path.empty() ? "/usr/local/bin:/usr/bin:/bin" : path;
}

void reset_signals() {
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

pid_t fork_dependent() {
  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid < 0) throw Error("cannot start a process: " + last_error());
  if (pid > 0) return pid;
  const bool under_nohup = is_ignored(SIGHUP);
  reset_signals();
  if (under_nohup) std::signal(SIGHUP, SIG_IGN);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != parent) _exit(128 + SIGTERM);
  return 0;
}

void become_program(const Strings& argv) {
  const auto arguments = exec_pointers(argv);
  execvp(arguments.front(), arguments.data());
  const int status = errno == ENOENT ? 127 : 126;
  const std::string reason = last_error();
  write_all(STDERR_FILENO, fmt::format("cannot run {}: {}\n", in_quotes(argv.front()), reason));
  _exit(status);
}

std::vector<char*> exec_pointers(const Strings& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace rq::os
