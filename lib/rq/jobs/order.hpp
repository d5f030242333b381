#pragma once

#include <map>
#include <optional>
#include <string>

#include "rq/model/job.hpp"
#include "rq/plan/planner.hpp"
#include "rq/scheduler/script/wrapper.hpp"

namespace rq {

/// All that it takes to plan a job and send it, now or days later.
struct JobSpec {
  Request request;
  /// For a script, which is in the job's bundle: what runs it. Empty for a command.
  Strings interpreter;
  /// The script's arguments, or the whole command.
  Strings arguments;
  std::string directory;
  /// As Submission::output.
  std::string output;
  /// A literal path for this job alone, which replaces `output`.
  std::string own_output;
  /// Elements of Directives::others.
  Strings directives;
  /// Over the class's `env`.
  std::map<std::string, std::string> variables;
  /// RQ_INDEX.
  std::optional<Count> ordinal;
  /// Its index and throttle in the user's own array.
  std::optional<Count> array_index;
  std::optional<Count> throttle;
  /// From --retry; otherwise its class decides.
  std::optional<Count> retries;
  std::optional<Count> file_mode_mask;
  /// It waits in the ledger when it cannot be sent.
  bool defer = false;
};

/// For Job::recipe. Any bytes survive, valid UTF-8 or not.
std::string encode(const JobSpec& spec);
/// Throws Error for a damaged one.
JobSpec decode_spec(const std::string& text);

/// A job on its way out. A new one has no id, and only its name, key and pool filled in.
struct Order {
  Job job;
  JobSpec spec;
};

/// An order as it now stands, and what became of it. A job that is not in the ledger has no id.
struct Outcome : Order {
  enum class Kind {
    /// Or, in a dry run, would have been.
    submitted,
    /// Its key belongs to an earlier job, which `job` now is.
    existing,
    deferred,
    /// A parent failed.
    cancelled,
    full,
    no_fit,
    refused,
    not_sent,
    /// The scheduler may have it. A later pass settles that.
    unknown,
  };

  Kind kind = Kind::no_fit;
  Strings reasons;

  /// Whether there is a job, or may be one, whose id is worth printing.
  bool has_job() const { return exit_status() == Exit::done || kind == Kind::unknown; }
  Exit exit_status() const;
};

/// Writes what was asked for and what was granted into the job.
void apply_plan(Job& job, const ResolvedRequest& resolved, const Placement& placement);

/// What the job is told when it starts.
JobSetting setting_of(const ResolvedRequest& resolved, const Queue* queue, const Grant& grant,
                      const JobSpec& spec);

}  // namespace rq
