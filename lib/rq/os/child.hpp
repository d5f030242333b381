#pragma once

#include <sys/types.h>

#include <array>
#include <optional>
#include <string>

#include "rq/os/files.hpp"

namespace rq::os {

/// A long-lived child that has this process's input, environment and process group, and whose output is
/// passed on. It gets TERM if this process dies. The caller must catch or ignore SIGPIPE.
class Child {
 public:
  /// One that cannot be run says why and ends with 127 or 126, as in a shell.
  explicit Child(const Strings& argv);

  struct End {
    bool signalled = false;
    /// The exit status, or the signal.
    int number = 0;
  };

  /// Passes on output for up to `patience`, or until `wake` is readable.
  void relay(int wake, Milliseconds patience);
  /// Once it has ended: passes on the rest, however slow the reader. Its own children are not waited for.
  void flush();
  void signal(int number) const;
  std::optional<End> end();
  /// The last few kilobytes of both streams.
  const std::string& tail() const { return tail_; }

 private:
  struct Stream {
    Descriptor from;
    int to = -1;
    /// Read and not yet written. A slow reader holds up the child, but not this process.
    std::string pending;
  };

  void pull(Stream& stream);
  void collect();
  static void push(Stream& stream, std::size_t most);

  pid_t pid_ = -1;
  std::array<Stream, 2> streams_;
  std::string tail_;
  std::optional<End> end_;
};

}  // namespace rq::os
