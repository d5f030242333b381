// Who and where this process is. A static binary cannot load the name service, so nothing here uses it.
#pragma once

#include <cstdint>
#include <string>

#include "rq/os/files.hpp"

namespace rq::os {

std::int64_t user_id();
const std::string& login_name();
const std::string& host_name();
/// The names of this user's groups, from `id`; none if that fails.
Strings group_names(Seconds deadline = 60s);

/// Throws InputError if the user has no home folder.
Path home_folder();

/// rq's folder below the XDG base folder that `variable_name` names, else below `fallback` in the home
/// folder.
Path xdg_folder(const char* variable_name, const Path& fallback);

/// The running executable.
Path own_executable();
/// Where rq's helpers are, in an installation and in the build.
inline Path helper_folder() { return own_executable().parent_path().parent_path() / "libexec/rq"; }

/// Names this process among all that ever ran anywhere: "host/boot id/pid/start time".
const std::string& process_identity();

enum class Liveness { alive, dead, unknown };

/// Whether the process with that identity still runs. Only one of this host and boot can be known.
Liveness liveness_of(std::string_view identity);

/// Which rq processes live. This one asks the machine; a test hands in its own.
class Processes {
 public:
  virtual ~Processes() = default;

  virtual std::string self() const { return process_identity(); }
  virtual Liveness liveness_of(std::string_view identity) const { return os::liveness_of(identity); }
};

/// 16 random hexadecimal digits.
std::string random_token();

}  // namespace rq::os
