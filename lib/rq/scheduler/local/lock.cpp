#include "rq/scheduler/local/lock.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include <fmt/format.h>

#include "rq/base/error.hpp"

namespace rq::local {
namespace {

struct flock region_of(const LockPlace& place) {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = place.byte, .l_len = 1};
}

[[noreturn]] void fail_to_lock(const LockPlace& place) {
  throw Error(fmt::format("cannot lock {}: {}; local jobs need a state folder with working locks",
                          place.file.string(), os::last_error()));
}

}  // namespace

os::Descriptor try_lock(const LockPlace& place) {
  os::Descriptor file(open(place.file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file) fail_to_lock(place);
  auto region = region_of(place);
  if (fcntl(file.get(), F_SETLK, &region) == 0) return file;
  if (errno != EAGAIN && errno != EACCES) fail_to_lock(place);
  return os::Descriptor{};
}

std::optional<pid_t> lock_holder(const LockPlace& place) {
  const os::Descriptor file(open(place.file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno == ENOENT) return std::nullopt;
  auto region = region_of(place);
  if (!file || fcntl(file.get(), F_GETLK, &region) != 0) fail_to_lock(place);
  if (region.l_type == F_UNLCK) return std::nullopt;
  return region.l_pid > 0 ? region.l_pid : 0;
}

bool wake_holder(const LockPlace& place) {
  const auto holder = lock_holder(place);
  if (holder > 0) kill(*holder, wake_signal);
  return holder.has_value();
}

}  // namespace rq::local
