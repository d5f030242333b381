// Finds out who waited while my jobs ran, from the best source that there is.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "rq/friction/figures.hpp"
#include "rq/model/selector.hpp"
#include "rq/site/site.hpp"
#include "rq/table/progress.hpp"

namespace rq {

enum class FrictionSource { none, accounting, samples, ledger, file };
const char* name_of(FrictionSource source);

struct FrictionOptions {
  /// Use this source or fail; else the first that shows other people's jobs.
  std::optional<FrictionSource> source;
  /// Node groups and their cores, in place of the scheduler's. The partition "" stands for all.
  std::vector<NodeGroup> groups;
  bool replay = false;
};

struct FrictionQuery {
  /// `user` says who I am, `queue` and `site` where to look, and the rest which of my jobs count.
  Selector selector;
  TimeRange range;
  Instant now;
  FrictionOptions options;
};

struct NodeGroupFriction {
  /// Its partitions, "debug,normal"; empty for the whole cluster.
  std::string name;
  Strings partitions;
  /// The profile's queues that lead to it.
  Strings queues;
  std::optional<Count> capacity;
  Friction friction;
  std::optional<double> replay_hours;
};

struct FrictionFindings {
  /// With `none`, nothing was observed, and `notes` say why.
  FrictionSource source = FrictionSource::none;
  /// The file, or the site.
  std::string origin;
  NodeGroupFriction overall;
  /// Empty if the source does not tell queues apart.
  std::vector<NodeGroupFriction> groups;
  /// Before `queue` terms were applied, there was only one node group.
  bool is_one_group = false;
  /// The source shows at least one job of somebody else.
  bool saw_others = false;
  /// The site does not show other people's jobs.
  bool others_hidden = false;
  /// The scheduler was asked and gave no answer.
  bool unreachable = false;
  /// Sentences on what was left out and why. They may quote a scheduler or a file.
  Strings notes;
};

/// From accounting, samples or the ledger's rows. Unless a source is forced, a scheduler that is missing or
/// does not answer is a note and no error. `this_site` is called only if the scheduler is needed.
FrictionFindings find_friction(Ledger& ledger, const Profile& profile,
                               const std::function<const Site&()>& this_site, const FrictionQuery& query,
                               const ProgressStarter& start_stage);

/// From an SWF log or a scheduler's dump. Throws InputError.
FrictionFindings friction_in_file(const std::string& path, const FrictionQuery& query,
                                  const ProgressStarter& start_stage);

}  // namespace rq
