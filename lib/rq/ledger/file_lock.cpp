#include "rq/ledger/file_lock.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <random>

#include <sqlite3.h>

#include "rq/os/clock.hpp"

namespace rq {
namespace {

// From SQLite's file format: a pending byte, a reserved byte and 510 shared ones, at the first gigabyte.
constexpr off_t pending_byte = 0x40000000;
constexpr off_t reserved_byte = pending_byte + 1;
constexpr off_t first_shared_byte = pending_byte + 2;
constexpr off_t end_of_lock_bytes = pending_byte + 512;

constexpr std::size_t head_length = std::size_t{256} * 1024;
constexpr Milliseconds longest_nap = 2s;

struct flock lock_bytes(short type, off_t first, off_t end = end_of_lock_bytes) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = first, .l_len = end - first};
}

}  // namespace

// SQLite finds these methods through its file, and they find the rest by deriving from them.
struct FileLock::State : sqlite3_io_methods {
  Path ledger;
  os::Descriptor file;
  Milliseconds patience{};
  bool fetches_head = false;
  short held = F_UNLCK;
  bool writes_next = false;

  os::Stopwatch waited;
  os::Stopwatch unchanged_for;
  std::optional<Instant> last_change;
  std::minstd_rand dice{static_cast<std::minstd_rand::result_type>(getpid())};

  static State& of(sqlite3_file* opened) {
    return *static_cast<State*>(const_cast<sqlite3_io_methods*>(opened->pMethods));
  }

  // The schema and the roots of the tables are there, and NFS would fetch each page by itself. Advice to read
  // ahead would not do: after a lock, the first real read drops all that is cached.
  void fetch_head() const {
    const auto head = std::make_unique_for_overwrite<std::array<char, head_length>>();
    std::ignore = pread(file.get(), head->data(), head->size(), 0);
  }

  int take(short type) {
    struct flock bytes = lock_bytes(type, type == F_RDLCK ? first_shared_byte : pending_byte);
    if (fcntl(file.get(), F_SETLK, &bytes) != 0)
      return errno == EAGAIN || errno == EACCES || errno == EINTR ? SQLITE_BUSY : SQLITE_IOERR_LOCK;
    held = type;
    if (std::exchange(fetches_head, false)) fetch_head();
    return SQLITE_OK;
  }

  int lock(int level) {
    const short wanted = level > SQLITE_LOCK_SHARED || writes_next ? F_WRLCK : F_RDLCK;
    return held == wanted || held == F_WRLCK ? SQLITE_OK : take(wanted);
  }

  // The step down to a read lock is skipped, since the last step follows at once.
  int unlock(int level) {
    if (level != SQLITE_LOCK_NONE || held == F_UNLCK) return SQLITE_OK;
    writes_next = false;
    return take(F_UNLCK);
  }

  bool another_is_writing() const {
    struct flock byte = lock_bytes(F_WRLCK, reserved_byte, first_shared_byte);
    return held != F_WRLCK && fcntl(file.get(), F_GETLK, &byte) == 0 && byte.l_type != F_UNLCK;
  }

  // Naps grow with the wait, so that a crowd leaves the file server and the processor to the holder.
  bool wait(int tries) {
    if (tries == 0) {
      waited = unchanged_for = {};
      last_change = os::modified_at(ledger);
    }
    if (unchanged_for.elapsed() >= patience) {
      if (const auto change = os::modified_at(ledger); std::exchange(last_change, change) == change)
        return false;
      unchanged_for = {};
    }
    const Milliseconds longest = std::min(4ms + waited.elapsed() / 2, longest_nap);
    os::sleep_for(1ms + Milliseconds{dice() % longest.count()});
    return true;
  }
};

FileLock::FileLock(sqlite3* connection, Path ledger, os::Descriptor file, Milliseconds patience,
                   bool is_on_nfs) {
  sqlite3_file* opened = nullptr;
  sqlite3_file_control(connection, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&opened));
  state_ = std::make_unique<State>(
      State{*opened->pMethods, std::move(ledger), std::move(file), patience, is_on_nfs});
  state_->xLock = [](sqlite3_file* self, int level) { return State::of(self).lock(level); };
  state_->xUnlock = [](sqlite3_file* self, int level) { return State::of(self).unlock(level); };
  state_->xCheckReservedLock = [](sqlite3_file* self, int* is_reserved) {
    *is_reserved = State::of(self).another_is_writing() ? 1 : 0;
    return SQLITE_OK;
  };
  opened->pMethods = state_.get();
  sqlite3_busy_handler(
      connection, [](void* state, int tries) { return static_cast<State*>(state)->wait(tries) ? 1 : 0; },
      state_.get());
}

FileLock::~FileLock() = default;

void FileLock::intend_to_write() { state_->writes_next = true; }

}  // namespace rq
