#include "rq/usage/summary.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/match.hpp"
#include "rq/ledger/daily_totals.hpp"
#include "rq/ledger/usage.hpp"
#include "rq/model/apportion.hpp"
#include "rq/usage/store.hpp"

namespace rq {
namespace {

// Asking the C library about a million instants would take longer than reading them.
class PeriodCache {
 public:
  struct Entry {
    TimeRange range;
    std::string label;
  };

  explicit PeriodCache(CalendarUnit unit) : unit_(unit) {}

  const Entry& around(Instant instant) {
    if (last_ != nullptr && last_->range.contains(instant)) return *last_;
    auto found = by_end_.upper_bound(instant);
    if (found == by_end_.end() || !found->second.range.contains(instant)) {
      const TimeRange range = calendar_period(instant, unit_);
      found = by_end_.emplace(range.until, Entry{range, period_label(instant, unit_)}).first;
    }
    return *(last_ = &found->second);
  }

 private:
  CalendarUnit unit_;
  std::map<Instant, Entry> by_end_;
  const Entry* last_ = nullptr;
};

class UsageTotals {
 public:
  UsageTotals(const Strings& keys, TimeRange range, std::vector<JobId> run_again)
      : range_(range), run_again_(std::move(run_again)) {
    for (const std::string& key : keys) {
      const auto unit = to_calendar_unit(key);
      periods_.push_back(unit ? std::optional{PeriodCache(*unit)} : std::nullopt);
      if (!unit) labels_.push_back(key);
    }
    if (keys.empty()) groups_[""];
  }

  const Strings& labels() const { return labels_; }

  void add(const UsageRow& row) {
    for_each_piece(
        row.started, row.ended, row.labels,
        [&](Group& group, TimeRange piece, Instant /*group_since*/) { add_piece(group, row, piece); });
  }

  void add(const DailyTotal& total) {
    std::vector<std::string_view> values;
    for (const std::string& label : labels_) values.push_back(total.label(label));
    const auto before = has(labels_, "queue") ? total.in_queue_before : total.seen_before;
    for_each_piece(
        total.started, total.ended, values, [&](Group& group, TimeRange piece, Instant group_since) {
          const double share = total.share_in(piece);
          group.core_seconds += share * total.core_seconds;
          group.gpu_seconds += share * total.gpu_seconds;
          group.charge_seconds += share * total.charge_seconds;
          group.cpu_ms += share * total.cpu_ms.value_or(0);
          group.has_cpu = group.has_cpu || total.cpu_ms;
          // Jobs that had a part on an earlier day of this group are counted there.
          if (!before ||
              (*before < total.day && calendar_period(*before, CalendarUnit::day).until <= group_since))
            group.jobs += total.jobs;
        });
  }

  std::vector<UsageTotal> totals() const {
    std::vector<UsageTotal> all;
    for (const auto& [key, group] : groups_) {
      const auto values = split(key, '\0');
      all.push_back({{values.begin(), values.begin() + std::ssize(periods_)},
                     group.jobs,
                     group.core_seconds / 3600,
                     group.gpu_seconds / 3600,
                     group.has_cpu ? std::optional{group.cpu_ms / 3.6e6} : std::nullopt,
                     group.charge_seconds / 3600,
                     group.lacks_cores});
    }
    std::ranges::sort(all, {}, &UsageTotal::keys);
    return all;
  }

 private:
  struct Group {
    Count jobs = 0;
    double core_seconds = 0;
    double gpu_seconds = 0;
    double cpu_ms = 0;
    double charge_seconds = 0;
    bool has_cpu = false;
    bool lacks_cores = false;
  };

  // Cuts the use at the bounds of the range and of calendar periods. `take` also gets when the group begins.
  template <typename Take>
  void for_each_piece(Instant started, Instant ended, const std::vector<std::string_view>& values,
                      Take take) {
    // One that ends as the range begins has no part in it, unless it took no time at all.
    if (ended <= range_.since && started < range_.since) return;
    TimeRange piece{std::max(started, range_.since)};
    do {
      piece.until = range_.until;
      Instant group_since = range_.since;
      key_.clear();
      auto label = values.begin();
      for (std::optional<PeriodCache>& periods : periods_) {
        const PeriodCache::Entry* const period = periods ? &periods->around(piece.since) : nullptr;
        if (period != nullptr) {
          piece.until = std::min(piece.until, period->range.until);
          group_since = std::max(group_since, period->range.since);
        }
        key_.append(period != nullptr ? period->label : *label++).push_back('\0');
      }
      take(group_of_key(), piece, group_since);
      piece.since = piece.until;
    } while (piece.since < std::min(ended, range_.until));
  }

  // Neighbouring rows are mostly of one group.
  Group& group_of_key() {
    if (last_group_ == nullptr || last_group_->first != key_) last_group_ = &*groups_.try_emplace(key_).first;
    return last_group_->second;
  }

  void add_piece(Group& group, const UsageRow& row, TimeRange piece) {
    const auto seconds = static_cast<double>(apportion(row.elapsed.count(), row.started, row.ended, piece));
    group.core_seconds += seconds * static_cast<double>(row.cores);
    group.gpu_seconds += seconds * static_cast<double>(row.gpus);
    group.charge_seconds += seconds * row.hourly_charge;
    if (row.cpu)
      group.cpu_ms += static_cast<double>(apportion(row.cpu->count(), row.started, row.ended, piece));
    group.has_cpu = group.has_cpu || row.cpu;
    group.lacks_cores = group.lacks_cores || (row.cores == 0 && seconds > 0);
    if (!std::ranges::binary_search(run_again_, row.job) || counted_.emplace(&group, row.job).second)
      ++group.jobs;
  }

  TimeRange range_;
  /// Only these can come twice to one group.
  std::vector<JobId> run_again_;
  std::set<std::pair<const Group*, JobId>> counted_;
  std::vector<std::optional<PeriodCache>> periods_;
  Strings labels_;
  std::string key_;
  std::unordered_map<std::string, Group> groups_;
  std::pair<const std::string, Group>* last_group_ = nullptr;
};

}  // namespace

Strings parse_keys(std::string_view text, const Strings& known, std::string_view complaint) {
  Strings keys;
  for (const std::string_view word : split_words(text, ", ")) {
    const std::string key = lower_case(word);
    if (!has(known, key))
      throw InputError(fmt::format("{} {}{}", complaint, in_quotes(word), suggest(word, known)));
    if (!has(keys, key)) keys.push_back(key);
  }
  return keys;
}

Strings parse_summary_keys(std::string_view text) {
  const Strings known{"queue", "account", "user", "class", "name",  "state", "pool",
                      "site",  "source",  "day",  "week",  "month", "year"};
  return parse_keys(text, known, "cannot sum by");
}

std::vector<UsageTotal> summarise(Ledger& ledger, const Scope& scope, const Strings& keys) {
  UsageTotals sums(keys, scope.range, jobs_run_again(ledger));
  ledger.transact([&] {
    scan_usage(ledger, scope.selector, scope.range, scope.now, sums.labels(),
               [&](const UsageRow& row) { sums.add(row); });
    scan_daily_totals(ledger, scope.selector, scope.range, [&](const DailyTotal& total) { sums.add(total); });
  });
  return sums.totals();
}

Columns<UsageTotal> summary_columns(const Strings& keys) {
  using enum ColumnKind;
  Columns<UsageTotal> columns;
  for (std::size_t at = 0; at < keys.size(); ++at) {
    columns.append({{keys[at], keys[at] == "state" ? status : text, "A key of --by",
                     [at](const UsageTotal& total) -> Cell { return total.keys[at]; }}});
  }
  return columns.append({{"jobs", count, "Jobs that ran in the range, or were submitted in it and never ran",
                          &UsageTotal::jobs},
                         {"core_hours", real, "Cores held times hours, over all attempts",
                          &UsageTotal::core_hours, true, !keys.empty()},
                         {"gpu_hours", real, "GPUs held times hours", &UsageTotal::gpu_hours},
                         {"cpu_hours", real, "CPU time used, where it is known", &UsageTotal::cpu_hours},
                         {"charge", real, "By each queue's rates", &UsageTotal::charge}});
}

}  // namespace rq
