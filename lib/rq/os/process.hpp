#pragma once

#include <memory>
#include <optional>
#include <string>

#include "rq/os/environment.hpp"
#include "rq/os/files.hpp"

namespace rq::os {

class StartedCommand;

/// A program to run. No shell is involved.
struct Command {
  /// A first word without a slash is looked for on this process's PATH.
  Strings argv;
  /// Its standard input, complete before it starts: if rq dies, the child still gets all of it.
  std::string input;
  /// By default this process's own.
  std::optional<Environment> environment;
  Path directory;
  Seconds deadline = 60s;
  Bytes max_output = GiB;
  /// It is ended as soon as it prints this on standard error.
  std::string stop_on;

  bool operator==(const Command&) const = default;
};

struct CommandResult {
  enum class End { exited, signalled, timed_out, flooded, stopped, not_started };

  End end = End::not_started;
  /// The exit status, or the signal.
  int status = 0;
  std::string out;
  std::string err;
  std::string program;
  /// For End::stopped: it went on for at most so long after it had printed the words.
  Milliseconds stop_delay{};

  bool started() const { return end != End::not_started; }
  bool exited() const { return end == End::exited; }
  bool exited_with(int code) const { return exited() && status == code; }
  bool ok() const { return exited_with(0); }
  /// How it ended and what it said, for a message: "squeue exited with status 1: ...".
  std::string describe() const;
};

/// Runs the command in a process group of its own, with default signal handling, and kills that group at the
/// deadline. Processes that it leaves behind are not waited for.
CommandResult run(const Command& command);

/// A command that has been started without its input, so that it can load while the caller is busy. Unless it
/// is finished, it gets no input at all, even if this process dies.
class EarlyCommand {
 public:
  /// Null if the input is more than a pipe takes in one write, or the program is a script: that might act
  /// before it reads.
  static std::unique_ptr<EarlyCommand> start(Command command);
  EarlyCommand(const EarlyCommand&) = delete;
  EarlyCommand& operator=(const EarlyCommand&) = delete;
  ~EarlyCommand();

  const Command& command() const { return command_; }
  /// Gives it its input, and goes on as run() does.
  CommandResult finish();

 private:
  explicit EarlyCommand(Command command);

  Command command_;
  Pipe input_;
  std::unique_ptr<StartedCommand> started_;
};

/// The executable file `name` in one of the colon-separated `folders`.
std::optional<Path> find_program(std::string_view name, std::string_view folders);

/// PATH, or the system's default where it is unset.
std::string search_path();

/// For a child between fork and exec: unblocks all signals and gives them their default handling.
void reset_signals();

/// Forks a child that has default signal handling, except under nohup, and that gets TERM if this process
/// dies. Block signals around the call, so that none reaches this process's handlers in the child. Throws
/// Error.
pid_t fork_dependent();

/// Replaces this process. If that fails, it says why and exits with 127 or 126, as a shell does.
[[noreturn]] void become_program(const Strings& argv);

/// NULL-ended pointers into `words`, for exec.
std::vector<char*> exec_pointers(const Strings& words);

}  // namespace rq::os
