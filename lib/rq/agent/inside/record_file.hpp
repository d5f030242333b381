#pragma once

#include <string>

#include "rq/agent/messages.hpp"
#include "rq/os/clock.hpp"

namespace rq {

/// The agent's end of its records. A write that fails throws Error.
class RecordFile {
 public:
  /// Records that the agent has `opened` it.
  explicit RecordFile(Path path);

  /// Stamps it with the time, and keeps it for the next write.
  void add(AgentRecord record);
  /// Once a second, this also has the file server take all that is written, so that passes see it and a node
  /// that fails loses no more.
  void write();
  void write_to_disk();

 private:
  Path path_;
  os::Descriptor file_;
  std::string unwritten_;
  bool is_on_disk_ = false;
  os::Stopwatch since_sync_;
};

}  // namespace rq
