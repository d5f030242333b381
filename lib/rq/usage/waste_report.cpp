#include "rq/usage/waste_report.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/match.hpp"
#include "rq/model/class_name.hpp"
#include "rq/usage/waste_store.hpp"

namespace rq {
namespace {

constexpr Count screenful_of_waste = 20;
constexpr std::size_t waste_jobs_per_read = 25'000;

/// Higher is worse, and unknown is below everything that is known.
using Badness = std::pair<double, double>;

Badness badness(const Waste& waste, WasteOrder order) {
  const double wasted = waste.wasted_core_hours.value_or(-1);
  const double unused = waste.mem.unused().value_or(-1);
  switch (order) {
    case WasteOrder::idle: return {waste.cpu.unused().value_or(-1), unused};
    case WasteOrder::mem: return {unused, wasted};
    case WasteOrder::failed: return {waste.failed_core_hours, wasted};
    default: return {wasted, unused};
  }
}

EndedAttempt with_queue_rules(const WasteRow& row, const Profile& profile) {
  const Queue* queue = profile.find_queue(row.queue);
  if (queue == nullptr) {
    const auto found = std::ranges::find(profile.queues, row.queue, &Queue::partition);
    if (found != profile.queues.end()) queue = &*found;
  }
  return {.run = row.run,
          .time_limit = row.time_limit,
          .requested_cores = row.requested_cores,
          .planned_cores = row.planned_cores,
          .tasks = row.tasks.value_or(1),
          .whole_nodes = row.exclusive || (queue != nullptr && (queue->whole_node || queue->exclusive)),
          .mem_per_core = queue != nullptr ? queue->mem_per_core : std::nullopt};
}

// A fix with numbers only makes sense for like jobs, so a group keeps its classes apart.
class WasteTally {
 public:
  void add(JobId job, const std::string& job_class, const EndedAttempt& attempt) {
    if (std::exchange(last_job_, job) != job) ++jobs_;
    Part& part = parts_[job_class];
    part.waste.add(attempt);
    part.diagnosis.add(attempt);
  }

  WasteGroup group(Strings keys, WasteOrder order) const {
    WasteGroup group{std::move(keys), jobs_};
    for (const auto& [name, part] : parts_) group.waste += part.waste;
    const auto worst = std::ranges::max_element(
        parts_, {}, [&](const auto& part) { return badness(part.second.waste, order); });
    group.fix = worst->second.diagnosis.fix();
    if (parts_.size() > 1) {
      const std::string& name = worst->first;
      group.fix = fmt::format("worst is {}, {}", name.empty() ? "unnamed" : in_quotes(name), group.fix);
    }
    return group;
  }

 private:
  struct Part {
    Waste waste;
    Diagnosis diagnosis;
  };

  JobId last_job_ = 0;
  Count jobs_ = 0;
  std::map<std::string, Part> parts_;
};

struct RankedJobs {
  /// Worst first. Only the ids are kept, so that a million jobs fit in little memory.
  std::vector<JobId> ids;
  Waste total;
};

RankedJobs rank_jobs(const Site& site, const Scope& scope, WasteOrder order) {
  const Profile& profile = site.profile();
  RankedJobs ranked;
  std::vector<std::pair<Badness, JobId>> scores;
  Waste current;
  scan_ended(site.ledger(), scope.selector, scope.range, {}, [&](const WasteRow& row) {
    if (scores.empty() || scores.back().second != row.job) {
      scores.emplace_back(Badness{}, row.job);
      current = {};
    }
    const EndedAttempt attempt = with_queue_rules(row, profile);
    current.add(attempt);
    ranked.total.add(attempt);
    scores.back().first = badness(current, order);
  });
  // A job that was asked for by its id alone gets a row even if no run of it has ended.
  if (scope.selector.terms.empty()) {
    const std::ptrdiff_t ended = std::ssize(scores);
    for (const JobId id : scope.selector.ids) {
      if (!std::ranges::binary_search(scores.begin(), scores.begin() + ended, id, {},
                                      &std::pair<Badness, JobId>::second)) {
        scores.emplace_back(badness({}, order), id);
      }
    }
  }
  std::ranges::sort(scores, [](const auto& left, const auto& right) {
    return left.first != right.first ? left.first > right.first : left.second < right.second;
  });
  ranked.ids.reserve(scores.size());
  for (const auto& score : scores) ranked.ids.push_back(score.second);
  return ranked;
}

const Strings& waste_job_labels() {
  static const Strings labels{"job_id", "name", "class", "queue", "user", "account", "state"};
  return labels;
}

void add_waste_row(Table& table, std::vector<Cell> cells, const Waste& waste, const std::string& fix) {
  const auto once_ended = [&](double hours) { return waste.attempts > 0 ? Cell(hours) : Cell(); };
  cells.insert(cells.end(),
               {waste.attempts, once_ended(waste.core_hours), waste.cpu.efficiency(), waste.mem.efficiency(),
                waste.time.efficiency(), waste.cpu.unused(), waste.mem.unused(),
                once_ended(waste.failed_core_hours), waste.memory_core_hours, waste.wasted_core_hours, fix});
  table.add(cells);
}

void add_waste_of_jobs(Table& table, const Site& site, std::span<const JobId> ids, TimeRange range) {
  struct Entry {
    JobId id = 0;
    Strings labels;
    Waste waste;
    Diagnosis diagnosis;
  };
  const Profile& profile = site.profile();
  std::vector<Entry> entries;
  entries.reserve(ids.size());
  // The ledger is read fastest in the order of its ids.
  std::vector<JobId> ascending(ids.begin(), ids.end());
  std::ranges::sort(ascending);
  scan_ended_of(site.ledger(), ascending, range, waste_job_labels(), [&](const WasteRow& row) {
    if (entries.empty() || entries.back().id != row.job) entries.push_back({row.job});
    Entry& entry = entries.back();
    entry.labels.assign(row.labels.begin(), row.labels.end());
    if (!row.run.ended) return;
    const EndedAttempt attempt = with_queue_rules(row, profile);
    entry.waste.add(attempt);
    entry.diagnosis.add(attempt);
  });
  for (const JobId id : ids) {
    const Entry& entry = entries.at(std::ranges::lower_bound(ascending, id) - ascending.begin());
    std::vector<Cell> cells;
    cells.reserve(entry.labels.size() + 12);
    cells.emplace_back(id);
    cells.insert(cells.end(), entry.labels.begin(), entry.labels.end());
    add_waste_row(table, std::move(cells), entry.waste, entry.diagnosis.fix());
  }
}

// The full names would push the fix off the screen.
std::vector<Column> with_short_headings(std::vector<Column> columns) {
  for (Column& column : columns) {
    column.name = replace_all(replace_all(column.name, "_efficiency", ""), "_core_hours", "");
    column.name = replace_all(column.name, "_gb_hours", "_gb_h");
  }
  return columns;
}

void print_waste_heading(Console& console, const Scope& scope, const Waste& total, Count rows, Count shown) {
  if (rows == 0) {
    console.print_line(console.styled(fmt::format("Waste, {}: no job ended", scope.title), Style::bold));
    if (scope.range != TimeRange{}) console.print_line("--since all looks further back.");
    return;
  }
  console.print_line(
      console.styled(fmt::format("Waste, {}: {}", scope.title, describe_waste(total)), Style::bold));
  if (shown < rows)
    console.print_line(fmt::format("The worst {} of {}; --top all shows the rest.", shown, rows));
}

}  // namespace

Strings parse_waste_keys(std::string_view text) {
  const Strings known{"job", "class", "queue", "name", "account", "user", "state", "pool", "site", "source"};
  Strings keys;
  for (const std::string_view word : split_words(text, ", ")) {
    const std::string key = lower_case(word);
    if (!has(known, key)) throw InputError("cannot group waste by " + in_quotes(word) + suggest(word, known));
    if (!has(keys, key)) keys.push_back(key);
  }
  return has(keys, "job") ? Strings{} : keys;
}

WasteOrder parse_waste_order(std::string_view text) {
  const Strings known{"wasted", "idle", "mem", "failed"};
  const auto found = std::ranges::find(known, lower_case(text));
  if (found == known.end()) throw InputError("cannot sort by " + in_quotes(text) + suggest(text, known));
  return static_cast<WasteOrder>(found - known.begin());
}

std::vector<WasteGroup> waste_by(const Site& site, const Scope& scope, const Strings& keys,
                                 WasteOrder order) {
  const Profile& profile = site.profile();
  Strings labels{"class", "name"};
  labels.insert(labels.end(), keys.begin(), keys.end());
  std::map<Strings, WasteTally> tallies;
  Strings key;
  scan_ended(site.ledger(), scope.selector, scope.range, labels, [&](const WasteRow& row) {
    key.assign(row.labels.begin() + 2, row.labels.end());
    const std::string job_class =
        row.labels[0].empty() ? class_from_name(row.labels[1]) : std::string(row.labels[0]);
    tallies[key].add(row.job, job_class, with_queue_rules(row, profile));
  });
  std::vector<WasteGroup> groups;
  while (!tallies.empty()) {
    auto tally = tallies.extract(tallies.begin());
    groups.push_back(tally.mapped().group(std::move(tally.key()), order));
  }
  std::ranges::stable_sort(groups, std::greater{},
                           [&](const WasteGroup& g) { return badness(g.waste, order); });
  return groups;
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
  if (const auto unused = waste.mem.unused()) text += fmt::format(", and {:.2f} GB-hours", *unused);
  return text;
}

std::vector<Column> waste_columns(const Strings& keys) {
  using enum ColumnKind;
  std::vector<Column> columns;
  if (keys.empty()) columns.push_back({"id", count, "The ledger's id"});
  for (const std::string& key : keys.empty() ? waste_job_labels() : keys) {
    columns.push_back({key, key == "state" ? status : text, keys.empty() ? "Of the job" : "A key of --by",
                       !keys.empty() || key == "name" || key == "state"});
  }
  if (!keys.empty()) columns.push_back({"jobs", count, "Jobs with a run that ended in the range"});
  columns.insert(
      columns.end(),
      {{"attempts", count, "Runs that ended in the range", false},
       {"core_hours", real, "Cores held times hours", false},
       {"cpu_efficiency", ratio, "CPU time over core time"},
       {"mem_efficiency", ratio, "Peak memory over memory held"},
       {"time_efficiency", ratio, "Run time over the time limit"},
       {"idle_core_hours", real, "Core time less CPU time"},
       {"unused_gb_hours", real, "Memory held less its peak, times hours"},
       {"failed_core_hours", real, "Of runs that failed, hit a limit or were interrupted", !keys.empty()},
       {"memory_core_hours", real, "Of cores that were paid for only to get memory", false},
       {"wasted_core_hours", real, "Those of failed runs, and the idle ones of the rest", true, true},
       {"fix", text, "What to change"}});
  return columns;
}

void print_waste(const Site& site, const Scope& scope, const WasteOptions& options,
                 const OutputOptions& output) {
  const bool for_people = output.format == Format::text && output.header;
  const std::vector<Column> columns = waste_columns(options.keys);
  Table table(for_people && output.columns.empty() ? with_short_headings(columns) : columns, output,
              site.console());
  const Count top = options.top.value_or(for_people && scope.selector.ids.empty() ? screenful_of_waste : 0);
  const auto begin = [&](const Waste& total, Count rows) {
    const Count shown = top == 0 ? rows : std::min(top, rows);
    if (for_people) print_waste_heading(site.console(), scope, total, rows, shown);
    return static_cast<std::size_t>(shown);
  };

  if (options.keys.empty()) {
    const RankedJobs ranked = rank_jobs(site, scope, options.order);
    auto rest = std::span(ranked.ids).first(begin(ranked.total, std::ssize(ranked.ids)));
    while (!rest.empty()) {
      const auto some = rest.first(std::min(rest.size(), waste_jobs_per_read));
      add_waste_of_jobs(table, site, some, scope.range);
      rest = rest.subspan(some.size());
    }
  } else {
    const std::vector<WasteGroup> groups = waste_by(site, scope, options.keys, options.order);
    Waste total;
    for (const WasteGroup& group : groups) total += group.waste;
    for (const WasteGroup& group : std::span(groups).first(begin(total, std::ssize(groups)))) {
      std::vector<Cell> cells(group.keys.begin(), group.keys.end());
      cells.emplace_back(group.jobs);
      add_waste_row(table, std::move(cells), group.waste, group.fix);
    }
  }
  table.finish();
}

}  // namespace rq
