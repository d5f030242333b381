// What squeue, sacct and scancel have in common: their arguments, and how those choose jobs.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "rq/intercept/status/shown_jobs.hpp"
#include "rq/intercept/workflow.hpp"

namespace rq {

/// For a call that only the real command could answer rightly. The message names the part of it in question.
class NotUnderstood : public UnsupportedError {
 public:
  using UnsupportedError::UnsupportedError;
};

struct FrontEndOption {
  enum class Value { none, required, optional };

  const char* name;
  /// 0 if it has none.
  char letter = 0;
  Value value = Value::required;
};

struct FrontEndArguments {
  struct Given {
    std::string name;
    std::optional<std::string> value;
  };
  std::vector<Given> options;
  /// Those that are no option.
  Strings words;

  bool has_option(std::string_view name) const;
  /// The last one that was given.
  std::optional<std::string> value(std::string_view name) const;
  /// The comma-separated items of all that were given. A comma within brackets separates nothing.
  Strings items(std::string_view name) const;
  /// The options again, for the real command.
  Strings options_without(const Strings& names) const;
};

/// Throws NotUnderstood for an option that is not in the table.
FrontEndArguments read_front_end_arguments(const Strings& arguments, std::span<const FrontEndOption> table);

/// Whether any of rq's ids is in these arguments, understood or not.
bool names_shown_id(const Strings& arguments);

/// A list that is empty admits every job.
struct JobFilter {
  Strings names;
  Strings partitions;
  Strings accounts;
  /// By their long names.
  Strings states;

  bool admits(const ShownJob& job) const;
};

/// Throws NotUnderstood unless each is this user's name or number.
void require_own_user(const Strings& users);
/// Slurm's long names for a list of long or short ones. Throws NotUnderstood.
Strings long_state_names(const Strings& states);

struct NamedJobs {
  std::vector<ShownJob> own;
  /// The ids that are not rq's.
  Strings foreign;
  /// How many were.
  Count own_ids = 0;
};
/// Each job once. rq shows no steps, so an id with one names no job.
NamedJobs look_up_ids(Ledger& ledger, const Workflow& workflow, const Strings& ids);
/// All that a listing without ids has to choose from.
std::vector<ShownJob> listable_jobs(Ledger& ledger, const Workflow& workflow, Instant since);

struct FrontEndAnswer {
  std::string text;
  /// The arguments with which the real command gives the rest, if there is more.
  std::optional<Strings> rest;
};

}  // namespace rq
