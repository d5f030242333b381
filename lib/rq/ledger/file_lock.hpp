// How a connection locks the ledger's file. SQLite's own way takes up to ten calls for a transaction, each a
// round trip on NFS, and those who wait hold read locks that keep the writer from committing. This way takes
// one call to lock and one to unlock, on the same bytes, so other SQLite programs are still kept out.
#pragma once

#include <memory>

#include "rq/base/duration.hpp"
#include "rq/os/files.hpp"

struct sqlite3;

namespace rq {

class FileLock {
 public:
  /// From now on, `connection` locks `file`: the ledger itself, or a file that stands in for it. This must
  /// outlive the connection. A wait ends when the ledger has not changed for as long as `patience`.
  FileLock(sqlite3* connection, Path ledger, os::Descriptor file, Milliseconds patience, bool is_on_nfs);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  /// The next lock is taken for writing at once.
  void intend_to_write();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rq
