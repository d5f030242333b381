// Runners and shepherds show that they live by holding a lock, which no kill, reboot or reused process id can
// fake. Only their own host looks at it, so locks that are local to a node are good enough.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>

#include "rq/os/files.hpp"

namespace rq::local {

/// One byte of a file.
struct LockPlace {
  Path file;
  Count byte = 0;
};

/// Held until the result is closed, and not passed on by fork. Empty if another process holds it.
os::Descriptor try_lock(const LockPlace& place);

/// Who holds it: 0 for a process that cannot be seen from here. Asking drops the caller's own locks on that
/// file.
std::optional<pid_t> lock_holder(const LockPlace& place);

/// Asks a runner or shepherd to look at its files now. Any other process ignores it.
inline constexpr int wake_signal = SIGURG;

/// Wakes the holder; false if there is none.
bool wake_holder(const LockPlace& place);

}  // namespace rq::local
