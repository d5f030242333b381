#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "rq/base/strings.hpp"

namespace rq::os {

/// A set of environment variables, kept byte for byte.
class Environment {
 public:
  Environment() = default;
  /// From "NAME=value" entries.
  explicit Environment(Strings entries) : entries_(std::move(entries)) {}
  static Environment current();

  std::optional<std::string_view> get(std::string_view name) const;
  void set(std::string_view name, std::string_view value);
  void erase(std::string_view name);
  void erase_prefix(std::string_view prefix);
  const Strings& entries() const { return entries_; }

  /// The entries, each ended by a NUL, as in /proc/PID/environ.
  std::string serialized() const;
  static Environment from_serialized(std::string_view text);

  bool operator==(const Environment&) const = default;

 private:
  Strings entries_;
};

/// One of this process's variables; empty if unset.
std::string variable(const char* name);

}  // namespace rq::os
