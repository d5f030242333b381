#include "rq/sizing/report.hpp"

#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "rq/profile/toml_text.hpp"
#include "rq/sizing/advisor.hpp"

namespace rq {
namespace {

Count node_count(const Run& run) { return std::max<Count>(run.nodes.value_or(1), 1); }

std::vector<CoreSample> core_samples(std::span<const PastAttempt> history) {
  std::vector<CoreSample> samples;
  for (const PastAttempt& past : history) {
    const Run& run = past.run;
    if (run.state != State::completed || !run.cpu || !run.cores) continue;
    samples.push_back({std::chrono::duration<double>(*run.cpu) / static_cast<double>(node_count(run)),
                       run.elapsed, ceil_div(*run.cores, node_count(run))});
  }
  return samples;
}

// A job that the size would have killed is charged for that run and for its retries.
double memory_saved(const Run& run, Bytes granted, Bytes peak, Bytes size, Bytes usual_largest) {
  auto held = static_cast<double>(size.count());
  while (size < Bytes{ceil_div(std::min(peak, max_bytes).count(), node_count(run))}) {
    size = size_after_kill(size, usual_largest);
    held += static_cast<double>(size.count());
  }
  const double saved = static_cast<double>(granted.count()) - held * static_cast<double>(node_count(run));
  return saved / static_cast<double>(GiB.count()) * to_hours(run.elapsed);
}

void add_savings(ClassSizing& sizing, const MemoryLearner& learner, std::span<const PastAttempt> history) {
  const Bytes usual_largest = learner.usual_largest();
  const std::optional<Bytes> size = learner.recommend().amount;
  for (const PastAttempt& past : history.last(std::min(history.size(), sizing_window))) {
    const Run& run = past.run;
    if (run.state != State::completed) continue;
    if (size && run.mem && run.peak_mem) {
      const Bytes its_size = past.input ? learner.recommend(past.input).amount.value_or(*size) : *size;
      sizing.saved_gb_hours = sizing.saved_gb_hours.value_or(0) +
                              memory_saved(run, *run.mem, *run.peak_mem, its_size, usual_largest);
    }
    if (sizing.cores.amount && run.cores) {
      const Count spare =
          std::max<Count>(*run.cores - capped_product(*sizing.cores.amount, node_count(run)), 0);
      sizing.saved_core_hours =
          sizing.saved_core_hours.value_or(0) + static_cast<double>(spare) * to_hours(run.elapsed);
    }
  }
}

ClassSizing size_class(Ledger& ledger, const SizingSettings& settings, const SiteClass& job_class,
                       std::optional<Bytes> input) {
  const std::vector<PastAttempt> history =
      class_history(ledger, job_class.site, job_class.name, 2 * sizing_window);
  ClassLearners learners(settings);
  for (const PastAttempt& past : history) learners.add(past);
  ClassSizing sizing{job_class, learners.mem.recommend(input), learners.time.recommend(input),
                     recommend_cores(core_samples(history))};
  if (history.empty()) return sizing;
  const Run& latest = history.back().run;
  if (latest.mem) sizing.current_mem = Bytes{ceil_div(latest.mem->count(), node_count(latest))};
  if (latest.cores) sizing.current_cores = ceil_div(*latest.cores, node_count(latest));
  sizing.current_time = history.back().time_limit;
  add_savings(sizing, learners.mem, history);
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

template <typename Amount, typename Spell>
std::string sizing_line(std::string_view key, const Recommendation<Amount>& advice, Spell spell) {
  if (!advice.amount) return toml_comment(fmt::format("{}: {}", key, advice.rule));
  std::string basis = fmt::format("{}: {}", counted(advice.samples, "job"), advice.rule);
  if (advice.failure_rate > 0)
    basis += fmt::format("; about {:.1f}% may need more", advice.failure_rate * 100);
  return fmt::format("{:<16} {}", fmt::format("{} = {}", key, spell(*advice.amount)), toml_comment(basis));
}

}  // namespace

std::vector<ClassSizing> size_classes(Ledger& ledger, const SizingSettings& settings, const Scope& scope,
                                      std::optional<Bytes> input) {
  std::vector<ClassSizing> classes;
  for (const SiteClass& job_class : own_classes(ledger, scope.selector, scope.range)) {
    classes.push_back(size_class(ledger, settings, job_class, input));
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
          {"saved_gb_hours", real, "What recent jobs would have held less, retries included",
           &ClassSizing::saved_gb_hours},
          {"saved_core_hours", real, "The same for cores, if they had run no longer",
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
           [](const ClassSizing& row) -> Cell { return row.cores.rule; }, false}};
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
    text += toml_comment(fmt::format("Merge with the table at {}:{}; a file can have it only once.",
                                     present->source.file, present->source.line));
  }
  return text + fmt::format("[class.{}]\n", toml_string(pattern)) +
         sizing_line("cores", sizing.cores, [](Count cores) { return cores; }) +
         sizing_line("mem", sizing.mem, [](Bytes mem) { return toml_string(format_bytes(mem)); }) +
         sizing_line("time", sizing.time, [](Seconds time) { return toml_string(format_duration(time)); });
}

}  // namespace rq
