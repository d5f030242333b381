// What a job needs beside its row: its script, which is in the ledger, and, only if it may be sent later, its
// environment, which is a file in the spool. Jobs with identical ones share them, since homes have quotas.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "rq/site/site.hpp"

namespace rq {

/// For so long after its end, a job can be run again.
inline constexpr Seconds script_kept = 30 * one_day;
/// A job that has ended can still be requeued by hand, and a lost one can turn up.
inline constexpr Seconds files_kept = 2 * one_day;

/// The script and environment of the running command. Keep them inside the transaction that saves their jobs,
/// so that tidying cannot race with it.
class Bundle {
 public:
  Bundle(const Site& site, std::optional<std::string> script);

  const std::string& name() const { return name_; }
  const std::optional<std::string>& script() const { return script_; }
  /// For Job::script.
  std::optional<ScriptId> keep_script() const;
  /// For Job::environment.
  std::string keep_environment() const;

 private:
  const Site& site_;
  std::string name_;
  std::optional<std::string> script_;
};

/// The part of a Job::environment that is the same for jobs of one shell, in whatever folder or subshell.
std::string_view environment_likeness(std::string_view environment);

/// Throws InputError if it is gone.
std::string saved_script(const Site& site, const Job& job);
os::Environment saved_environment(const Site& site, const Job& job);

/// Deletes those of these Job::environment files that no job needs any more.
void forget_environments(const Site& site, const std::set<std::string>& environments);
/// The same for the copies that some back ends keep in the folders of these submissions.
void forget_launch_environments(const Site& site, const std::set<std::string>& tokens);

/// Deletes every script and environment that no job needs.
void sweep_bundles(const Site& site);

}  // namespace rq
