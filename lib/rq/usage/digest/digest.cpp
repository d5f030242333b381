#include "rq/usage/digest/digest.hpp"

#include <algorithm>
#include <map>

#include "rq/usage/gaps.hpp"

namespace rq {
namespace {

constexpr std::size_t most_digest_bars = 100;
constexpr std::size_t most_digest_classes = 5;

// A calendar period is compared with the one before it, and one that is not over with as much of that.
std::optional<TimeRange> period_before(TimeRange range, Instant now) {
  const Seconds length = std::min(range.until, now) - range.since;
  if (range.since == distant_past || length <= 0s) return std::nullopt;
  for (const auto unit : {CalendarUnit::day, CalendarUnit::week, CalendarUnit::month, CalendarUnit::year}) {
    if (calendar_period(range.since, unit) != range) continue;
    TimeRange before = calendar_period(range.since - 1s, unit);
    if (now < range.until) before.until = std::min(before.until, before.since + length);
    return before;
  }
  return TimeRange{std::max(range.since - length, distant_past), range.since};
}

std::string queue_label(const std::string& queue) { return queue.empty() ? "(no queue)" : queue; }

void add_queues(Digest& digest, Ledger& ledger) {
  std::map<std::string, QueueUsage> queues;
  for (const UsageTotal& total : summarise(ledger, digest.scope, {"queue"})) {
    queues[total.keys[0]] = {queue_label(total.keys[0]), total.jobs, total.core_hours};
  }
  if (digest.previous_range) {
    const Scope before{digest.scope.selector, *digest.previous_range, "", digest.scope.now};
    for (const UsageTotal& total : summarise(ledger, before, {"queue"})) {
      QueueUsage& usage = queues[total.keys[0]];
      usage.queue = queue_label(total.keys[0]);
      usage.previous_core_hours = total.core_hours;
      digest.previous_core_hours += total.core_hours;
    }
  }
  for (const auto& [name, usage] : queues) digest.queues.push_back(usage);
  std::ranges::stable_sort(digest.queues, std::greater{}, &QueueUsage::core_hours);
  for (const QueueUsage& usage : digest.queues) {
    if (usage.core_hours > 0) digest.series.push_back(usage.queue);
  }
  if (digest.series.size() > svg::series_colours.size()) {
    digest.series.resize(svg::series_colours.size());
    digest.series.back() = "other queues";
  }
}

// An open start is closed at the first day with a job, and with it an open end at the last.
TimeRange range_to_draw(Ledger& ledger, const Scope& scope) {
  TimeRange range{scope.range.since, std::min(scope.range.until, scope.now + 1s)};
  if (range.since != distant_past) return range;
  const std::vector<UsageTotal> days = summarise(ledger, scope, {"day"});
  if (days.empty()) return {range.until, range.until};
  range.since = parse_period(days.front().keys[0], scope.now).since;
  if (scope.range.until == distant_future) range.until = parse_period(days.back().keys[0], scope.now).until;
  return range;
}

Strings step_labels(TimeRange range, CalendarUnit unit) {
  Strings labels;
  for (Instant at = range.since; at < range.until; at = std::max(calendar_period(at, unit).until, at + 1s)) {
    labels.push_back(period_label(at, unit));
  }
  return labels;
}

std::pair<CalendarUnit, std::string> step_for(TimeRange range) {
  const auto days = static_cast<std::size_t>(std::max(range.until - range.since, 0s) / one_day);
  if (days <= most_digest_bars) return {CalendarUnit::day, "day"};
  if (days <= 7 * most_digest_bars) return {CalendarUnit::week, "week"};
  if (days <= 30 * most_digest_bars) return {CalendarUnit::month, "month"};
  return {CalendarUnit::year, "year"};
}

void add_timeline(Digest& digest, Ledger& ledger) {
  const TimeRange range = range_to_draw(ledger, digest.scope);
  const auto [unit, step] = step_for(range);
  digest.step = step;
  std::vector<svg::StackedBar>& bars = digest.timeline;
  for (std::string& label : step_labels(range, unit)) {
    bars.push_back({std::move(label), std::vector<double>(digest.series.size())});
  }
  for (const UsageTotal& total : summarise(ledger, digest.scope, {step, "queue"})) {
    const auto bar = std::ranges::find(bars, total.keys[0], &svg::StackedBar::label);
    if (bar == bars.end() || total.core_hours <= 0 || digest.series.empty()) continue;
    const auto series = std::find(digest.series.begin(), digest.series.end() - 1, queue_label(total.keys[1]));
    bar->values[series - digest.series.begin()] += total.core_hours;
  }
  if (!digest.previous_range || digest.previous_core_hours <= 0) return;
  const Scope before{digest.scope.selector, *digest.previous_range, "", digest.scope.now};
  std::map<std::string, double> hours;
  for (const UsageTotal& total : summarise(ledger, before, {step})) hours[total.keys[0]] = total.core_hours;
  const Strings labels = step_labels(before.range, unit);
  for (std::size_t at = 0; at < std::min(labels.size(), bars.size()); ++at)
    bars[at].comparison = hours[labels[at]];
}

// The worst by charge, and the worst for memory even if it kept its cores busy.
void add_worst_waste(Digest& digest, AdviceSource& source) {
  std::vector<WasteGroup> groups = waste_by(source, digest.scope, {"class"}, WasteOrder::wasted);
  for (const WasteGroup& group : groups) digest.waste += group.waste;
  if (groups.size() > most_digest_classes) {
    const auto last = groups.begin() + most_digest_classes - 1;
    const auto hungriest = std::ranges::max_element(
        groups, {}, [](const WasteGroup& group) { return group.waste.mem.unused(); });
    if (hungriest > last) std::iter_swap(last, hungriest);
    groups.resize(most_digest_classes);
  }
  digest.worst = std::move(groups);
}

std::string describe_subject(Ledger& ledger, const Scope& scope) {
  Strings parts;
  for (const UsageTotal& total : summarise(ledger, scope, {"site"})) parts.push_back(total.keys[0]);
  if (!scope.selector.ids.empty()) parts.push_back(counted(std::ssize(scope.selector.ids), "chosen job"));
  for (const Selector::Term& term : scope.selector.terms) parts.push_back(term.text());
  return join(parts, ", ");
}

std::vector<UsageTotal> busiest_by(Ledger& ledger, const Scope& scope, const std::string& key) {
  std::vector<UsageTotal> totals = summarise(ledger, scope, {key});
  std::ranges::stable_sort(totals, std::greater{},
                           [](const UsageTotal& total) { return std::pair{total.charge, total.core_hours}; });
  return totals;
}

// A page about one account or user has no use for the budgets of another.
bool is_about_other_jobs(const BudgetForecast& budget, const Selector& selector) {
  const Limit& limit = *budget.use.limit;
  const auto excludes = [&](std::string_view key, const std::optional<Glob>& covered) {
    const Selector::Term* const term = selector.term(key);
    return covered && term != nullptr && std::ranges::all_of(term->globs, [&](const std::string& chosen) {
             return Glob(chosen).is_literal() && !glob_matches(covered->pattern(), chosen);
           });
  };
  const auto user = budget.use.user.empty() ? limit.user : std::optional{Glob(budget.use.user)};
  return excludes("account", limit.account) || excludes("user", user);
}

}  // namespace

std::set<Section> parse_sections(std::string_view text) {
  const Strings known{"usage", "users", "accounts", "budgets", "waste", "friction"};
  std::set<Section> sections;
  for (const std::string& name : parse_keys(text, known, "the report has no section"))
    sections.insert(static_cast<Section>(std::ranges::find(known, name) - known.begin()));
  return sections;
}

Digest gather_digest(AdviceSource& source, const Scope& scope, std::set<Section> omitted,
                     std::vector<BudgetForecast> budgets, FrictionReport friction) {
  Ledger& ledger = source.ledger();
  Digest digest{.scope = scope,
                .omitted = std::move(omitted),
                .subject = describe_subject(ledger, scope),
                .total = summarise(ledger, scope, {}).front(),
                .users = busiest_by(ledger, scope, "user"),
                .accounts = busiest_by(ledger, scope, "account"),
                .previous_range = period_before(scope.range, scope.now)};
  digest.has_others =
      summarise(ledger, {scope.selector.where("source", {"others"}), scope.range, "", scope.now}, {})
          .front()
          .jobs > 0;
  digest.gaps =
      gaps_in(ledger, scope, digest.shows(Section::waste) ? PrunedJobs::missing : PrunedJobs::counted);
  if (digest.total.lacks_cores) digest.gaps.emplace_back(cores_gap);
  add_queues(digest, ledger);
  if (digest.shows(Section::usage)) add_timeline(digest, ledger);
  std::erase_if(budgets,
                [&](const BudgetForecast& budget) { return is_about_other_jobs(budget, scope.selector); });
  digest.budgets = std::move(budgets);
  if (digest.shows(Section::waste)) add_worst_waste(digest, source);
  digest.friction = std::move(friction);
  return digest;
}

}  // namespace rq
