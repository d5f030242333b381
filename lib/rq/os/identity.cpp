#include "rq/os/identity.hpp"

#include <sys/random.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/os/process.hpp"

namespace rq::os {
namespace {

enum PasswdField : std::size_t { passwd_name = 0, passwd_uid = 2, passwd_home = 5 };

std::string own_field(std::string_view entries, PasswdField field) {
  for (const std::string_view line : split_lines(entries)) {
    const auto fields = split(line, ':');
    if (fields.size() > passwd_home && to_integer(fields[passwd_uid]) == user_id())
      return std::string(fields[field]);
  }
  return "";
}

// The local file, then `hint`, then the site's directory service, which costs a process.
std::string account_field(PasswdField field, const std::string& hint) {
  std::string value = own_field(read_file("/etc/passwd").value_or(""), field);
  if (value.empty()) value = hint;
  if (!value.empty()) return value;
  return own_field(run({.argv = {"getent", "passwd", std::to_string(user_id())}, .deadline = 10s}).out,
                   field);
}

// Empty when the process is gone or a zombie.
std::string start_ticks(std::string_view pid) {
  const std::string status = read_file(Path("/proc") / pid / "stat").value_or("");
  const auto fields = split_words(std::string_view(status).substr(status.rfind(')') + 1));
  constexpr std::size_t start_time_field = 19;
  return fields.size() > start_time_field && fields[0] != "Z" ? std::string(fields[start_time_field]) : "";
}

// Containers share a boot id but not their process ids.
std::string process_space() {
  std::error_code ignored;
  const std::string space = std::filesystem::read_symlink("/proc/self/ns/pid", ignored).string();
  return fmt::format("{}+{}", trim(read_file("/proc/sys/kernel/random/boot_id").value_or("")), space);
}

}  // namespace

std::int64_t user_id() { return getuid(); }

const std::string& login_name() {
  static const std::string name = [] {
    const std::string found = account_field(passwd_name, variable("LOGNAME"));
    return found.empty() ? std::to_string(user_id()) : found;
  }();
  return name;
}

const std::string& host_name() {
  static const std::string name = [] {
    utsname system{};
    uname(&system);
    return std::string(system.nodename);
  }();
  return name;
}

Strings group_names(Seconds deadline) {
  return word_list(run({.argv = {"id", "-Gn"}, .deadline = deadline}).out);
}

Path home_folder() {
  std::string home = variable("HOME");
  if (home.empty()) home = account_field(passwd_home, "");
  if (home.empty()) throw InputError("there is no home folder; set HOME, or give --profile and --ledger");
  return home;
}

Path xdg_folder(const char* variable_name, const Path& fallback) {
  const Path base = variable(variable_name);
  return (base.is_absolute() ? base : home_folder() / fallback) / "rq";
}

Path own_executable() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

const std::string& process_identity() {
  static const std::string identity =
      fmt::format("{}/{}/{}/{}", host_name(), process_space(), getpid(), start_ticks("self"));
  return identity;
}

Liveness liveness_of(std::string_view identity) {
  const auto parts = split(identity, '/');
  if (parts.size() != 4 || parts[0] != host_name() || parts[1] != process_space() || !all_digits(parts[2])) {
    return Liveness::unknown;
  }
  try {
    return start_ticks(parts[2]) == parts[3] ? Liveness::alive : Liveness::dead;
  } catch (const Error&) {
    return Liveness::unknown;
  }
}

std::string random_token() {
  std::uint64_t bits = 0;
  if (getrandom(&bits, sizeof bits, 0) != sizeof bits)
    throw Error("cannot get random bytes: " + last_error());
  return fmt::format("{:016x}", bits);
}

}  // namespace rq::os
