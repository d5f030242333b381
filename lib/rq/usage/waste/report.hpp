// What was held and not used, by job or by group, worst first.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rq/ledger/scope.hpp"
#include "rq/profile/profile.hpp"
#include "rq/sizing/class_advice.hpp"
#include "rq/table/columns.hpp"
#include "rq/usage/waste/waste.hpp"

namespace rq {

enum class WasteOrder { wasted, idle, mem, failed, gpu };

/// The jobs that share the values of some keys, or one job with its labels.
struct WasteGroup {
  Strings keys;
  Count jobs = 0;
  Waste waste;
  /// For a group of several classes, that of the worst one.
  std::string fix;
  /// Set for a single job.
  JobId job = 0;
};

/// These throw InputError. "job" gives no key.
Strings parse_waste_keys(std::string_view text);
WasteOrder parse_waste_order(std::string_view text);

/// Worst first, over the attempts that ended in the range.
std::vector<WasteGroup> waste_by(AdviceSource& source, const Scope& scope, const Strings& keys,
                                 WasteOrder order);

struct RankedJobs {
  /// Worst first. Only the ids are kept, so that a million jobs fit in little memory.
  std::vector<JobId> ids;
  Waste total;
};

RankedJobs rank_jobs(Ledger& ledger, const Profile& profile, const Scope& scope, WasteOrder order);

/// In the order of `ids`. The ledger is not held during a visit.
void visit_waste_of_jobs(AdviceSource& source, std::span<const JobId> ids, TimeRange range,
                         const std::function<void(const WasteGroup&)>& visit);

/// "12.00 of 16.00 core-hours wasted; ...", with what was not measured left out.
std::string describe_waste(const Waste& waste);

/// Without keys, the columns are those of single jobs.
Columns<WasteGroup> waste_columns(const Strings& keys);

}  // namespace rq
