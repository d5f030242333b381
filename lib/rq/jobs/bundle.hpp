// What jobs keep in the spool. A *bundle* holds the script of one rq-submit and, only if a job may be sent
// later, its environment. Each submission has a folder too, named by its token.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "rq/site/site.hpp"

namespace rq {

Path script_path(const Site& site, const std::string& bundle);

/// The bundle of the running command. Its files are written when the first job needs them.
class Bundle {
 public:
  Bundle(const Site& site, std::optional<std::string> script);

  const std::string& name() const { return name_; }
  /// Call inside the transaction that adds the job, which keeps tidying from racing with it.
  void keep_script();
  void keep_for_later();

 private:
  const Site& site_;
  std::string name_;
  std::optional<std::string> script_;
  bool script_kept_ = false;
};

std::optional<os::Environment> saved_environment(const Site& site, const std::string& bundle);

/// Deletes the environments in these bundles and submission folders, unless a job may still need them.
void forget_environments(const Site& site, const std::set<std::string>& folders);

/// Deletes the folders of jobs that ended a while ago. It does so at most once an hour.
void sweep_spool(const Site& site);

}  // namespace rq
