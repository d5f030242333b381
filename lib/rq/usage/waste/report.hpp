// What was held and not used, by job or by group, worst first.
#pragma once

#include <array>
#include <functional>
#include <memory>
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

/// Higher is worse, and unknown is below everything that is known.
using Badness = std::array<double, 3>;

struct RankedJob {
  Badness badness{};
  JobId id = 0;
  /// Null unless it was kept.
  std::unique_ptr<WasteGroup> row;
};

struct RankedJobs {
  /// Worst first.
  std::vector<RankedJob> jobs;
  Waste total;
};

/// `keeps_rows` is for a report of every job, and saves reading each twice. Only so many rows are kept that a
/// million jobs still fit in memory.
RankedJobs rank_jobs(AdviceSource& source, const Scope& scope, WasteOrder order, bool keeps_rows);

/// In the order of `jobs`. The ledger is not held during a visit.
void visit_waste_of_jobs(AdviceSource& source, std::span<const RankedJob> jobs, TimeRange range,
                         const std::function<void(const WasteGroup&)>& visit);

/// "12.00 of 16.00 core-hours wasted; ...", with what was not measured left out.
std::string describe_waste(const Waste& waste);

/// Without keys, the columns are those of single jobs.
Columns<WasteGroup> waste_columns(const Strings& keys);

}  // namespace rq
