#include "rq/ledger/host_binding.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/os/identity.hpp"
#include "rq/os/mounts.hpp"

namespace rq {
namespace {

os::Descriptor open_stand_in_lock(const Path& ledger) {
  struct stat status{};
  stat(ledger.c_str(), &status);
  // Not $TMPDIR: cron and a login shell must agree on the file.
  const std::string path = fmt::format("/tmp/rq-{}-{}.lock", os::user_id(), status.st_ino);
  os::Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR));
  if (!file || fstat(file.get(), &status) != 0 || status.st_uid != geteuid()) {
    throw Error(
        fmt::format("the file system of {} has no locks, and {} cannot stand in for them; remove that "
                    "file, or keep the ledger elsewhere with --ledger",
                    ledger.string(), path));
  }
  return file;
}

}  // namespace

HostBinding bind_to_host(const Path& ledger, bool claim) {
  const os::Locking locking = os::locking_at(ledger);
  // A symbolic link is made in one step even on NFS, and only if there is none.
  const Path marker = ledger.string() + ".host";
  if (claim && locking.reach != os::Locking::Reach::all_hosts &&
      symlink(os::host_name().c_str(), marker.c_str()) != 0 && errno != EEXIST) {
    throw Error(fmt::format("cannot create {}: {}", marker.string(), os::last_error()));
  }
  std::error_code unbound;
  const std::string owner = std::filesystem::read_symlink(marker, unbound).string();
  if (!unbound && owner != os::host_name()) {
    return {
        .refusal = fmt::format(
            "the ledger {0} is tied to the host {1}, because its file system{2} does not share locks between "
            "hosts. Run rq on {1}, or move the ledger to a file system with working locks. If {1} is gone "
            "for "
            "good, remove {3}",
            ledger.string(), printable(owner), locking.cause.empty() ? "" : " (" + locking.cause + ")",
            marker.string())};
  }
  if (locking.reach == os::Locking::Reach::none) return {.stand_in_lock = open_stand_in_lock(ledger)};
  return {.is_on_nfs = locking.is_nfs};
}

}  // namespace rq
