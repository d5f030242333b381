// LSF's resource requirement strings, and what a site means by an amount of memory in them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "rq/scheduler/types.hpp"

namespace rq::lsf {

/// What an amount is for.
enum class Scope { host, task, job };

/// The `[site.lsf]` table.
struct Dialect {
  /// Of a bare number in `-M`, and in `rusage`. They differ only where LSF_UNIT_FOR_LIMITS is unset.
  Bytes limit_unit = KiB;
  Bytes reserve_unit = MiB;
  bool unit_suffix = true;
  Scope reserve_scope = Scope::host;
  /// Empty where no limit is to be sent.
  std::optional<Scope> limit_scope = Scope::job;
  /// Empty for the `-gpu` option.
  std::string gpu_resource;

  Dialect() = default;
  explicit Dialect(const SiteSettings& site);
};

/// "select[a] rusage[mem=5:tmp=9] span[hosts=1]".
struct Requirement {
  Strings selections;
  /// The amounts in `rusage`, by name.
  std::map<std::string, std::string, std::less<>> usage;
  /// Every other section, by name.
  std::map<std::string, std::string, std::less<>> sections;

  /// Adds one string's parts. False for alternatives, compound strings and open brackets.
  bool add(std::string_view text);
  std::string text() const;
};

/// An amount and its scope, from "4096", "4GB" or "512.00/task".
struct Reservation {
  Bytes amount;
  Scope scope = Scope::host;

  static std::optional<Reservation> parse(std::string_view text, const Dialect& dialect);
  Bytes per_host(Count slots_per_host, Count hosts) const;
};

}  // namespace rq::lsf
