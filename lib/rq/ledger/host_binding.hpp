// A lock that only one host can see protects nothing from the others, so such a ledger belongs to one host.
#pragma once

#include <string>

#include "rq/os/files.hpp"

namespace rq {

struct HostBinding {
  /// Why this host may not write; empty if it may.
  std::string refusal;
  /// Open where the file system has no locks at all: a file on this host to lock instead.
  os::Descriptor stand_in_lock;
  bool is_on_nfs = false;
};

/// With `claim`, a ledger that needs a host and has none gets this one.
HostBinding bind_to_host(const Path& ledger, bool claim);

}  // namespace rq
