#include <algorithm>

#include <fmt/format.h>

#include "rq/os/files.hpp"
#include "rq/sizing/replay_report.hpp"
#include "rq/sizing/report.hpp"
#include "usage/reports.hpp"

namespace rq::cli {
namespace {

bool names_a_trace(const std::string& word) {
  if (word == "all" || word.find_first_not_of("0123456789, \t\n") == std::string::npos) return false;
  return !contains(word, "=") || os::file_exists(word);
}

ReplayReport replay_words(const ReportInput& input, const Flags::Parsed& parsed, const RangeFlags& range,
                          const std::string& job_class) {
  if (parsed.words.empty() || !names_a_trace(parsed.words.front())) {
    if (!job_class.empty())
      throw InputError("--class is for files; to choose your own jobs, write class=NAME");
    return replay_history(input.ledger(), input.profile().sizing, input.scope_of(parsed, range),
                          start_progress);
  }
  if (!std::ranges::all_of(parsed.words, names_a_trace) || range.given()) {
    throw InputError("--replay reads the whole of each file, so give no selector and no range with files");
  }
  return replay_traces(parsed.words, job_class, input.profile().sizing, start_progress);
}

void print_replay(Program& program, const ReplayReport& report, bool by_class) {
  Console& console = program.console();
  if (report.unmeasured > 0)
    console.note(fmt::format("{}: left out {} whose task did not complete or has no peak memory",
                             report.title, counted(report.unmeasured, "row")));
  ReplayScore total;
  for (const auto& [name, score] : report.classes) total += score;
  if (total.scored == 0) {
    console.note(fmt::format("too few samples: no class has more than {} measured jobs", min_sizing_samples));
  }
  print_heading(program, "Replay of --mem auto over " + printable(report.title));
  Table table(replay_columns(by_class), program.output(), console);
  if (by_class) {
    for (const ClassScore& row : report.classes) table.add(row);
  } else {
    table.add({"", total});
  }
  table.finish();
}

void print_sizing(Program& program, const std::vector<ClassSizing>& classes, const Scope& scope) {
  print_heading(program, "Sizing for the classes of " + scope.title);
  if (classes.empty() && has_heading(program.output())) {
    program.console().print_line(
        "No job has a class: submit with --class, run rq-usage import, or try --since all.");
  }
  Columns<ClassSizing> columns = sizing_columns();
  columns["site"].in_text = spans_sites(classes);
  print_table(columns, classes, program.output(), program.console());
}

std::string name_of_this_site(ReportInput& input) {
  if (!input.profile().site.name.empty()) return input.profile().site.name;
  const Site& site = input.open_site();
  require_scheduler(site);
  return site.name();
}

// A profile is for one site, so of several sites only this one's classes are printed.
void print_class_tables(ReportInput& input, std::vector<ClassSizing> classes, Console& console) {
  if (spans_sites(classes)) {
    const std::string here = name_of_this_site(input);
    std::erase_if(classes, [&](const ClassSizing& one) { return one.job_class.site != here; });
    if (classes.empty()) throw InputError("these classes ran at several sites; choose one with site=NAME");
    console.note(fmt::format("only the classes of {} are shown; site=NAME chooses another", here));
  }
  if (classes.empty()) console.note("no job in the range has a class; try --since all");
  std::ranges::sort(classes, {}, [](const ClassSizing& one) { return std::string_view(one.job_class.name); });
  for (const ClassSizing& one : classes) console.print_line(class_table(one, input.profile()));
}

}  // namespace

Exit run_sizing(Program& program) {
  Flags flags("rq-usage sizing", "Recommend memory, time and cores for each class, from its history.",
              "rq-usage sizing [--toml] [--input-size SIZE] [SELECTOR]\n"
              "rq-usage sizing --replay [FILE.. | SELECTOR] [--by class]");
  bool toml = false;
  bool replay = false;
  bool by_class = false;
  std::optional<Bytes> input_size;
  RangeFlags range;
  flags.add_switch("--toml", "Print class tables to paste into the profile", toml);
  flags.add("--input-size", "SIZE", "Recommend for a job with this much input",
            [&](const std::string& text) { input_size = parse_bytes(text); });
  flags.add_switch("--replay", "Show how --mem auto would have done on a workflow's trace or your past jobs",
                   replay);
  flags.add("--by", "class", "With --replay, print a row for each class", [&](const std::string& key) {
    if (key != "class") throw InputError("sizing can only be grouped by class, not by " + in_quotes(key));
    by_class = true;
  });
  std::string job_class;
  flags.add("--class", "NAME", "With --replay, the class of every row in the files", job_class);
  add_range_flags(flags, range);
  const Flags::Parsed parsed = program.parse(flags);
  flags.exclude("--toml", {"--replay", "--json", "--csv", "--parsable", "--columns"});
  flags.exclude("--replay", {"--input-size"});
  if (!replay && !job_class.empty())
    throw InputError("--class is for --replay; to choose a class, write class=NAME");
  program.offer_columns(replay ? replay_columns(by_class).list() : sizing_columns().list());

  ReportInput input(program);
  if (replay) {
    print_replay(program, replay_words(input, parsed, range, job_class), by_class);
    return Exit::done;
  }
  const Scope scope = input.scope_of(parsed, range);
  AdviceSource advice = input.advice();
  std::vector<ClassSizing> classes = size_classes(advice, scope, input_size);
  if (toml) {
    print_class_tables(input, std::move(classes), program.console());
  } else {
    print_sizing(program, classes, scope);
  }
  return Exit::done;
}

}  // namespace rq::cli
