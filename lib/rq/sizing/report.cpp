#include "rq/sizing/report.hpp"

#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "rq/profile/toml_text.hpp"
#include "rq/usage/waste/report.hpp"

namespace rq {
namespace {

Count node_count(const Run& run) { return std::max<Count>(run.nodes.value_or(1), 1); }

// A job that the size would have killed is charged for that run and for its retries.
double memory_saved(const Run& run, Bytes node_peak, Bytes size, Bytes usual_largest) {
  auto held = static_cast<double>(size.count());
  while (size < std::min(node_peak, max_bytes)) {
    size = size_after_kill(size, usual_largest);
    held += static_cast<double>(size.count());
  }
  const double saved =
      static_cast<double>(run.mem.value_or(Bytes{}).count()) - held * static_cast<double>(node_count(run));
  return saved / static_cast<double>(GiB.count()) * to_hours(run.elapsed);
}

// Accounting counts every thread of a core that a job was given, and asking for fewer would not free those.
bool asks_for_no_more(Ledger& ledger, const SiteClass& job_class, Count cores) {
  const auto asked = latest_requested_cores(ledger, job_class);
  return asked && *asked <= cores;
}

void add_savings(ClassSizing& sizing, AdviceSource& source, std::span<const PastAttempt> history) {
  if (!sizing.mem.amount && !sizing.cores.amount) return;
  const bool keeps_cores =
      sizing.cores.amount && asks_for_no_more(source.ledger(), sizing.job_class, *sizing.cores.amount);
  const MemoryLearner& learner = source.learners(sizing.job_class).mem;
  const Bytes usual_largest = learner.usual_largest();
  const std::optional<Bytes> size = learner.recommend().amount;
  for (const PastAttempt& past : history.last(std::min(history.size(), sizing_window))) {
    const Run& run = past.run;
    if (run.state != State::completed) continue;
    if (const auto peak = past.node_peak(); size && run.mem && peak) {
      const Bytes its_size = past.input ? learner.recommend(past.input).amount.value_or(*size) : *size;
      // A peak at the limit may be cache, and is no reason to think that the job would have been killed.
      const bool is_bound = peaked_at_limit(*peak, past.node_limit().value_or(Bytes{}));
      sizing.saved_gb_hours = sizing.saved_gb_hours.value_or(0) +
                              memory_saved(run, is_bound ? its_size : *peak, its_size, usual_largest);
    }
    if (sizing.cores.amount && run.cores) {
      const Count spare =
          keeps_cores
              ? 0
              : std::max<Count>(*run.cores - capped_product(*sizing.cores.amount, node_count(run)), 0);
      sizing.saved_core_hours =
          sizing.saved_core_hours.value_or(0) + static_cast<double>(spare) * to_hours(run.elapsed);
    }
  }
}

ClassSizing size_class(AdviceSource& source, const SiteClass& job_class, std::optional<Bytes> input) {
  ClassSizing sizing{input ? source.for_input(job_class, input) : source.of(job_class), job_class};
  const std::vector<PastAttempt> history = class_history(source.ledger(), job_class.site, job_class.name);
  if (history.empty()) return sizing;
  const RunShape latest = RunShape::of(history.back());
  sizing.current_mem = latest.mem;
  if (history.back().run.cores) sizing.current_cores = latest.cores;
  sizing.current_time = latest.time;
  add_savings(sizing, source, history);
  return sizing;
}

template <typename Amount>
std::optional<double> known_failure_rate(const Recommendation<Amount>& advice) {
  return advice.amount ? std::optional{advice.failure_rate} : std::nullopt;
}

// A table's name is a pattern, and TOML cannot hold bytes that are not UTF-8.
std::string pattern_for_only(std::string_view name) {
  std::string pattern;
  while (!name.empty()) {
    const std::size_t length = utf8_length(name);
    if (length == 0) {
      pattern += '?';
    } else if (contains("*?[", name.substr(0, 1))) {
      pattern += {'[', name[0], ']'};
    } else {
      pattern += name.substr(0, length);
    }
    name.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return pattern;
}

// A constant would stop following the jobs, so memory and time are offered as "auto".
template <typename Amount, typename Spell>
std::string sizing_line(std::string_view key, const Recommendation<Amount>& advice, SizedBy present,
                        Spell spell) {
  if (!advice.amount) return toml_comment(fmt::format("{}: {}", key, advice.rule));
  const std::string amount = spell(*advice.amount);
  std::string basis = fmt::format("{}: {}", counted(advice.samples, "job"), advice.rule);
  if (advice.failure_rate > 0)
    basis += fmt::format("; about {:.1f}% may need more", advice.failure_rate * 100);
  if (present == SizedBy::formula)
    return toml_comment(
        fmt::format("{}: keep the profile's formula; history gives {}, from {}", key, amount, basis));
  constexpr bool can_learn = !std::is_same_v<Amount, Count>;
  return fmt::format("{:<16} {}", fmt::format("{} = {}", key, can_learn ? R"("auto")" : amount),
                     toml_comment(can_learn ? fmt::format("now {}, from {}", amount, basis) : basis));
}

}  // namespace

std::vector<ClassSizing> size_classes(AdviceSource& source, const Scope& scope, std::optional<Bytes> input) {
  std::map<Strings, std::string> fixes;
  const Scope own{scope.selector.where("source", {"rq", "imported"}), scope.range, scope.title, scope.now};
  for (WasteGroup& group : waste_by(source, own, {"site", "class"}, WasteOrder::wasted))
    fixes.emplace(std::move(group.keys), std::move(group.fix));
  std::vector<ClassSizing> classes;
  for (const SiteClass& job_class : own_classes(source.ledger(), scope.selector, scope.range)) {
    classes.push_back(size_class(source, job_class, input));
    classes.back().fix = fixes[{job_class.site, job_class.name}];
  }
  std::ranges::stable_sort(classes, std::greater{}, [](const ClassSizing& one) {
    return std::pair{one.saved_gb_hours, one.saved_core_hours};
  });
  return classes;
}

Columns<ClassSizing> sizing_columns() {
  using enum ColumnKind;
  return {{"class", text, "The class", [](const ClassSizing& row) -> Cell { return row.job_class.name; }},
          {"site", text, "Where its jobs ran",
           [](const ClassSizing& row) -> Cell { return row.job_class.site; }, false},
          {"samples", count, "Completed runs whose memory was measured",
           [](const ClassSizing& row) -> Cell { return row.mem.samples; }},
          {"cores", count, "Recommended, per node",
           [](const ClassSizing& row) -> Cell { return row.cores.amount; }},
          {"mem_bytes", bytes, "Recommended, per node: what --mem auto gives",
           [](const ClassSizing& row) -> Cell { return row.mem.amount; }},
          {"time_s", duration, "Recommended: what --time auto gives",
           [](const ClassSizing& row) -> Cell { return row.time.amount; }},
          {"current_cores", count, "What the latest run had", &ClassSizing::current_cores, false},
          {"current_mem_bytes", bytes, "What the latest run had", &ClassSizing::current_mem},
          {"current_time_s", duration, "What the latest run had", &ClassSizing::current_time, false},
          {"failure_rate", ratio, "The expected share of jobs that need more memory",
           [](const ClassSizing& row) -> Cell { return known_failure_rate(row.mem); }},
          {"saved_gb_hours", real, "The memory that recent jobs would have saved, retries included",
           &ClassSizing::saved_gb_hours},
          {"saved_core_hours", real, "The core-hours that they would have saved, if they had run no longer",
           &ClassSizing::saved_core_hours},
          {"rule", text, "How the memory was chosen, or why it was not",
           [](const ClassSizing& row) -> Cell { return row.mem.rule; }},
          {"kills", count, "Runs that were killed for memory",
           [](const ClassSizing& row) -> Cell { return row.mem.kills; }, false},
          {"time_samples", count, "Completed runs",
           [](const ClassSizing& row) -> Cell { return row.time.samples; }, false},
          {"time_kills", count, "Runs that timed out",
           [](const ClassSizing& row) -> Cell { return row.time.kills; }, false},
          {"time_failure_rate", ratio, "The expected share of jobs that need more time",
           [](const ClassSizing& row) -> Cell { return known_failure_rate(row.time); }, false},
          {"time_rule", text, "How the time was chosen, or why it was not",
           [](const ClassSizing& row) -> Cell { return row.time.rule; }, false},
          {"cores_samples", count, "Completed runs whose CPU time was measured",
           [](const ClassSizing& row) -> Cell { return row.cores.samples; }, false},
          {"cores_rule", text, "How the cores were chosen, or why they were not",
           [](const ClassSizing& row) -> Cell { return row.cores.rule; }, false},
          {"at_limit", count, "Samples that peaked at their limit, perhaps only with file cache",
           [](const ClassSizing& row) -> Cell { return row.mem.at_limit; }, false},
          {"fix", text, "What to change, as rq-usage waste says it", &ClassSizing::fix, false}};
}

bool spans_sites(const std::vector<ClassSizing>& classes) {
  return std::ranges::any_of(
      classes, [&](const ClassSizing& one) { return one.job_class.site != classes.front().job_class.site; });
}

std::string class_table(const ClassSizing& sizing, const Profile& profile) {
  const std::string& name = sizing.job_class.name;
  if (!sizing.mem.amount && !sizing.time.amount && !sizing.cores.amount) {
    return toml_comment(fmt::format("{}: {}", name, sizing.time.rule));
  }
  const std::string pattern = pattern_for_only(name);
  std::string text;
  for (const JobClass* present : profile.classes.matching(name)) {
    if (present->glob.pattern() != pattern) continue;
    text += toml_comment(
        fmt::format("Merge with the table at {}:{}, since a file cannot have the same table twice.",
                    present->source.file, present->source.line));
  }
  return text + fmt::format("[class.{}]\n", toml_string(pattern)) +
         sizing_line("cores", sizing.cores, sizing.cores_by,
                     [](Count cores) { return std::to_string(cores); }) +
         sizing_line("mem", sizing.mem, sizing.mem_by, format_bytes) +
         sizing_line("time", sizing.time, sizing.time_by, format_duration);
}

}  // namespace rq
