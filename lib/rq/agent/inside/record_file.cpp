#include "rq/agent/inside/record_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "rq/os/identity.hpp"

namespace rq {

// The line end closes whatever an earlier agent was writing when it was killed.
RecordFile::RecordFile(Path path)
    : path_(std::move(path)),
      file_(open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)),
      unwritten_("\n") {
  if (!file_) throw os::write_failure(path_, os::last_error());
  add({.kind = AgentRecord::Kind::opened, .text = os::host_name()});
  write_to_disk();
}

void RecordFile::add(AgentRecord record) {
  record.since_epoch = os::since_epoch();
  unwritten_ += encode(record);
  is_on_disk_ = false;
}

void RecordFile::write() {
  if (!is_on_disk_ && since_sync_.elapsed() >= 1s) return write_to_disk();
  if (!os::write_all(file_.get(), std::exchange(unwritten_, {})))
    throw os::write_failure(path_, os::last_error());
}

void RecordFile::write_to_disk() {
  if (!os::write_all(file_.get(), std::exchange(unwritten_, {})) || fdatasync(file_.get()) != 0)
    throw os::write_failure(path_, os::last_error());
  is_on_disk_ = true;
  since_sync_ = {};
}

}  // namespace rq
