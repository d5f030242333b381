// LSF's resource requirement strings, and what a site means by an amount of memory in them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rq/scheduler/common/replies.hpp"
#include "rq/scheduler/types.hpp"

namespace rq::lsf {

/// What an amount is for.
enum class Scope { host, task, job };

/// The `[site.lsf]` table.
struct Dialect {
  /// The units of a bare number in `-M` and in `rusage`. They differ only where LSF_UNIT_FOR_LIMITS is unset.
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

/// What rq counts of simple strings such as "select[a] rusage[mem=5:tmp=9] span[hosts=1]".
class Requirement {
 public:
  /// Adds one string's parts. False for a string with braces or an open bracket.
  bool add(std::string_view text);

  /// The content of the last section of this name; empty if there is none.
  std::string_view section(std::string_view name) const { return value_of(sections_, name); }
  /// What the last string that names a resource reserves of it. Alternatives and phases give several amounts.
  Strings amounts(const std::string& resource) const;

 private:
  NamedValues sections_;
  std::map<std::string, Strings> usage_;
};

/// Whether a string joins several simple ones, as alternatives or for different slots of a job.
inline bool is_composite(std::string_view text) { return contains(text, "{"); }

/// One simple string in a composite one.
struct RequirementTerm {
  /// Empty for the rest of the job's slots.
  std::optional<Count> slots;
  Requirement requirement;
};

/// The terms of each alternative in "{2*{a} + {b}} || {c}". Nothing if the string makes no sense.
std::optional<std::vector<std::vector<RequirementTerm>>> alternatives_in(std::string_view text);

/// These edit a simple string, and leave the rest of it as it was written. An empty amount removes the
/// resource.
std::string without_section(std::string_view text, std::string_view name);
std::string with_amount(std::string_view text, std::string_view resource, std::string_view amount);

/// An amount and its scope, from "4096", "4GB" or "512.00/task".
struct Reservation {
  Bytes amount;
  Scope scope = Scope::host;

  static std::optional<Reservation> parse(std::string_view text, const Dialect& dialect);
  Bytes per_host(Count slots_per_host, Count hosts) const;
};

}  // namespace rq::lsf
