#include "rq/usage/waste/report.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/match.hpp"
#include "rq/model/class_name.hpp"
#include "rq/usage/store.hpp"
#include "rq/usage/summary.hpp"
#include "rq/usage/waste/diagnosis.hpp"

namespace rq {
namespace {

constexpr std::size_t waste_jobs_per_read = 10'000;
/// About 80M.
constexpr std::size_t most_waste_rows_kept = 125'000;

Badness badness(const Waste& waste, WasteOrder order) {
  const double wasted = waste.wasted_core_hours.value_or(-1);
  const double unused = waste.mem.unused().value_or(-1);
  switch (order) {
    case WasteOrder::idle: return {waste.cpu.unused().value_or(-1), unused};
    case WasteOrder::mem: return {unused, wasted};
    case WasteOrder::failed: return {waste.failed_core_hours, wasted};
    case WasteOrder::gpu: return {waste.gpu.unused().value_or(-1), wasted};
    default: return {waste.cost().value_or(-1), wasted, unused};
  }
}

// A fix with numbers only makes sense for like jobs, so a group keeps its classes apart.
class WasteTally {
 public:
  void add(JobId job, std::string_view site, std::string_view job_class, const EndedAttempt& attempt) {
    if (std::exchange(last_job_, job) != job) ++jobs_;
    Part& part = parts_[{std::string(job_class), std::string(site), attempt.is_own, attempt.is_pack}];
    part.waste.add(attempt);
    part.diagnosis.add(attempt);
  }

  WasteGroup group(Strings keys, WasteOrder order, AdviceSource& source) const {
    WasteGroup group{std::move(keys), jobs_};
    for (const auto& [name, part] : parts_) group.waste += part.waste;
    const auto worst = std::ranges::max_element(
        parts_, {}, [&](const auto& part) { return badness(part.second.waste, order); });
    const auto& [name, site, is_own, is_pack] = worst->first;
    const auto differs = [&](std::string PartKey::* label) {
      return std::ranges::any_of(parts_,
                                 [&](const auto& part) { return part.first.*label != worst->first.*label; });
    };
    if (differs(&PartKey::job_class))
      group.fix = fmt::format("worst is {}, ", name.empty() ? "unnamed" : in_quotes(name));
    if (differs(&PartKey::site)) group.fix += fmt::format("at {}, ", printable(site));
    if (!is_own && parts_.contains({name, site, true})) group.fix += "in others' jobs, ";
    group.fix += describe_fix(worst->second.diagnosis, {site, name}, false, source,
                              fix_width - std::min(group.fix.size(), fix_width));
    return group;
  }

 private:
  // Only the user's own jobs of a class at one site share a history.
  struct PartKey {
    std::string job_class;
    std::string site;
    bool is_own = true;
    /// The idle time of packs says nothing about what their tasks need.
    bool is_pack = false;

    auto operator<=>(const PartKey&) const = default;
  };
  struct Part {
    Waste waste;
    WasteDiagnosis diagnosis;
  };

  JobId last_job_ = 0;
  Count jobs_ = 0;
  std::map<PartKey, Part> parts_;
};

const Strings& waste_job_labels() {
  static const Strings labels{"job_id", "name", "class", "queue", "user", "account", "state"};
  return labels;
}

// Makes the rows of single jobs. Their fixes come afterwards, since advice cannot be had while a query is
// open.
class JobRowMaker {
 public:
  static Strings labels() { return concat(waste_job_labels(), {"site"}); }

  void add(JobId job, const EndedAttempt& attempt, std::span<const std::string_view> labels) {
    if (rows_.empty() || rows_.back()->job != job) {
      rows_.push_back(
          std::make_unique<WasteGroup>(WasteGroup{.keys = {labels.begin(), labels.end()}, .job = job}));
      diagnoses_.emplace_back();
    }
    if (!attempt.run.ended) return;
    rows_.back()->waste.add(attempt);
    diagnoses_.back().add(attempt);
  }

  /// The rows since the last call, in the order of their jobs.
  std::vector<std::unique_ptr<WasteGroup>> take_rows(AdviceSource& source) {
    constexpr std::size_t class_position = 2;
    for (std::size_t at = 0; at < rows_.size(); ++at) {
      WasteGroup& row = *rows_[at];
      row.fix = describe_fix(diagnoses_[at], {row.keys.back(), row.keys[class_position]}, true, source);
    }
    diagnoses_.clear();
    return std::exchange(rows_, {});
  }

 private:
  std::vector<std::unique_ptr<WasteGroup>> rows_;
  std::vector<WasteDiagnosis> diagnoses_;
};

void visit_some_jobs(AdviceSource& source, std::span<const RankedJob> jobs, TimeRange range,
                     const std::function<void(const WasteGroup&)>& visit) {
  std::vector<JobId> unread;
  for (const RankedJob& job : jobs) {
    if (!job.row) unread.push_back(job.id);
  }
  // The ledger is read fastest in the order of its ids.
  std::ranges::sort(unread);
  JobRowMaker maker;
  scan_ended_of(source.ledger(), source.profile(), unread, range, JobRowMaker::labels(),
                std::bind_front(&JobRowMaker::add, &maker));
  const auto rows = maker.take_rows(source);
  for (const RankedJob& job : jobs) {
    const auto read = std::ranges::lower_bound(rows, job.id, {}, [](const auto& row) { return row->job; });
    // A job may have been pruned since it was ranked.
    if (job.row || (read != rows.end() && (*read)->job == job.id)) visit(job.row ? *job.row : **read);
  }
}

}  // namespace

Strings parse_waste_keys(std::string_view text) {
  const Strings known{"job", "class", "queue", "name", "account", "user", "state", "pool", "site", "source"};
  const Strings keys = parse_keys(text, known, "cannot group waste by");
  return has(keys, "job") ? Strings{} : keys;
}

WasteOrder parse_waste_order(std::string_view text) {
  const Strings known{"wasted", "idle", "mem", "failed", "gpu"};
  const auto found = std::ranges::find(known, lower_case(text));
  if (found == known.end()) throw InputError("cannot sort by " + in_quotes(text) + suggest(text, known));
  return static_cast<WasteOrder>(found - known.begin());
}

std::vector<WasteGroup> waste_by(AdviceSource& source, const Scope& scope, const Strings& keys,
                                 WasteOrder order) {
  Strings labels{"class", "name", "site"};
  labels.insert(labels.end(), keys.begin(), keys.end());
  std::map<Strings, WasteTally> tallies;
  Strings key;
  scan_ended(source.ledger(), source.profile(), scope.selector, scope.range, labels,
             [&](JobId job, const EndedAttempt& attempt, auto values) {
               key.assign(values.begin() + 3, values.end());
               const std::string job_class =
                   values[0].empty() ? class_from_name(values[1]) : std::string(values[0]);
               tallies[key].add(job, values[2], job_class, attempt);
             });
  std::vector<WasteGroup> groups;
  while (!tallies.empty()) {
    auto tally = tallies.extract(tallies.begin());
    groups.push_back(tally.mapped().group(std::move(tally.key()), order, source));
  }
  std::ranges::stable_sort(groups, std::greater{},
                           [&](const WasteGroup& g) { return badness(g.waste, order); });
  return groups;
}

RankedJobs rank_jobs(AdviceSource& source, const Scope& scope, WasteOrder order, bool keeps_rows) {
  RankedJobs ranked;
  std::vector<RankedJob>& jobs = ranked.jobs;
  Waste current;
  JobRowMaker maker;
  std::size_t rows_kept = 0;
  const auto add = [&](JobId job, const EndedAttempt& attempt, std::span<const std::string_view> labels) {
    if (jobs.empty() || jobs.back().id != job) {
      jobs.push_back({.id = job});
      current = {};
    }
    current.add(attempt);
    ranked.total.add(attempt);
    jobs.back().badness = badness(current, order);
    if (keeps_rows && jobs.size() <= most_waste_rows_kept) maker.add(job, attempt, labels);
  };
  scan_ended(source.ledger(), source.profile(), scope.selector, scope.range,
             keeps_rows ? JobRowMaker::labels() : Strings{}, add, [&] {
               for (auto& row : maker.take_rows(source)) jobs[rows_kept++].row = std::move(row);
             });
  // A job that was asked for by its id alone gets a row even if no run of it has ended.
  if (scope.selector.terms.empty()) {
    const std::ptrdiff_t ended = std::ssize(jobs);
    for (const JobId id : scope.selector.ids) {
      if (!std::ranges::binary_search(jobs.begin(), jobs.begin() + ended, id, {}, &RankedJob::id))
        jobs.push_back({badness({}, order), id});
    }
  }
  std::ranges::sort(jobs, [](const RankedJob& left, const RankedJob& right) {
    return left.badness != right.badness ? left.badness > right.badness : left.id < right.id;
  });
  return ranked;
}

void visit_waste_of_jobs(AdviceSource& source, std::span<const RankedJob> jobs, TimeRange range,
                         const std::function<void(const WasteGroup&)>& visit) {
  while (!jobs.empty()) {
    const auto some = jobs.first(std::min(jobs.size(), waste_jobs_per_read));
    visit_some_jobs(source, some, range, visit);
    jobs = jobs.subspan(some.size());
  }
}

std::string describe_waste(const Waste& waste) {
  Strings causes;
  const auto cause = [&](std::optional<double> hours, std::string_view what) {
    if (hours && *hours >= 0.005) causes.push_back(fmt::format("{:.2f} {}", *hours, what));
  };
  cause(waste.failed_core_hours, "in failed runs");
  cause(waste.memory_core_hours, "held only for memory");
  std::string text =
      waste.wasted_core_hours
          ? fmt::format("{:.2f} of {:.2f} core-hours", *waste.wasted_core_hours, waste.core_hours)
          : fmt::format("an unknown part of {:.2f} core-hours", waste.core_hours);
  if (!causes.empty()) text += " (" + join(causes, ", ") + ")";
  if (const auto idle = waste.gpu.unused()) text += fmt::format(", {:.2f} GPU-hours", *idle);
  if (const auto unused = waste.mem.unused()) text += fmt::format(", and {:.2f} GB-hours", *unused);
  return text;
}

Columns<WasteGroup> waste_columns(const Strings& keys) {
  using enum ColumnKind;
  const bool by_job = keys.empty();
  Columns<WasteGroup> columns;
  if (by_job) columns.append({{"id", count, "The ledger's id", &WasteGroup::job}});
  std::size_t position = 0;
  for (const std::string& key : by_job ? waste_job_labels() : keys) {
    columns.append({{key, key == "state" ? status : text, by_job ? "Of the job" : "A key of --by",
                     [at = position++](const WasteGroup& group) -> Cell { return group.keys[at]; },
                     !by_job || key == "name" || key == "state"}});
  }
  if (!by_job)
    columns.append({{"jobs", count, "Jobs with a run that ended in the range", &WasteGroup::jobs}});
  const Columns<Waste> figures{
      {"attempts", count, "Runs that ended in the range", &Waste::attempts, false},
      {"core_hours", real, "Cores held times hours",
       [](const Waste& waste) -> Cell {
         return waste.attempts_with_cores > 0 ? Cell(waste.core_hours) : Cell();
       },
       false},
      {"cpu_efficiency", ratio, "CPU time over core time",
       [](const Waste& waste) -> Cell { return waste.cpu.efficiency(); }},
      {"mem_efficiency", ratio, "Peak memory over memory held",
       [](const Waste& waste) -> Cell { return waste.mem.efficiency(); }},
      {"time_efficiency", ratio, "Run time over the time limit",
       [](const Waste& waste) -> Cell { return waste.time.efficiency(); }},
      {"idle_core_hours", real, "Core time less CPU time",
       [](const Waste& waste) -> Cell { return waste.cpu.unused(); }},
      {"unused_gb_hours", real, "Memory held less its peak, times hours",
       [](const Waste& waste) -> Cell { return waste.mem.unused(); }},
      {"failed_core_hours", real, "Of runs that failed, hit a limit or were interrupted",
       [](const Waste& waste) -> Cell {
         return waste.attempts_with_cores > 0 ? Cell(waste.failed_core_hours) : Cell();
       },
       !by_job},
      {"memory_core_hours", real, "Of cores that were paid for only to get memory", &Waste::memory_core_hours,
       false},
      {"wasted_core_hours", real, "Those of failed runs, and the idle ones of the rest",
       &Waste::wasted_core_hours, true, true}};
  const Columns<Waste> more_figures{
      {"gpu_efficiency", ratio, "The time that GPUs were busy over the time that they were held",
       [](const Waste& waste) -> Cell { return waste.gpu.efficiency(); }, false},
      {"idle_gpu_hours", real, "GPU time held less GPU time busy",
       [](const Waste& waste) -> Cell { return waste.gpu.unused(); }, false},
      {"peak_gpu_mem_bytes", bytes, "The most GPU memory that one task had", &Waste::peak_gpu_mem, false},
      {"wasted_charge", real, "The charge for failed runs, and for the idle resources of the rest",
       &Waste::wasted_charge, false}};
  return columns.append(figures, &WasteGroup::waste)
      .append({{"fix", text, "What to change", &WasteGroup::fix}})
      .append(more_figures, &WasteGroup::waste);
}

}  // namespace rq
