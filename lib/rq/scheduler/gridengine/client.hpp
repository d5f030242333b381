// Runs Grid Engine's queries and reads its accounting file. Failures throw UnreachableError.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "rq/scheduler/common/commands.hpp"
#include "rq/scheduler/gridengine/cell.hpp"
#include "rq/scheduler/gridengine/record.hpp"

namespace rq::gridengine {

class Client {
 public:
  explicit Client(const SiteSettings& site);

  const SchedulerCommands& commands() const { return commands_; }
  const Path& common_folder() const { return common_folder_; }

  /// The jobs of one user, or of "*".
  std::vector<QueueEntry> listing(const std::string& user, bool with_projects = false) const;
  std::map<std::string, JobDetails> details(const std::set<std::string>& numbers) const;

  bool can_read_accounting() const;
  /// At least the records of jobs that started or ended after `since`; an empty `user` is everybody.
  void read_records(const std::string& user, Instant since, const RecordSink& sink,
                    const std::function<void(const std::string&)>& bad_record) const;

  std::map<std::string, Complex> complexes() const;
  /// The rules of the parallel environments that this queue offers, or of all if `queue` is empty.
  AllocationRules allocation_rules(const std::string& queue) const;
  std::vector<Host> hosts() const;
  CellConfiguration configuration() const;
  Settings global_settings() const;

 private:
  /// The words that a command prints, or none if it says that there are none.
  Strings names(Strings argv) const;
  std::vector<Settings> objects(const std::string& option, const Strings& object_names) const;

  SchedulerCommands commands_;
  Path common_folder_;
  Path accounting_file_;
};

}  // namespace rq::gridengine
