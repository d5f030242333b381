#include "rq/sizing/replay_report.hpp"
#include "rq/sizing/report.hpp"
#include "usage/reports.hpp"

namespace rq::cli {
namespace {

bool names_a_trace(const std::string& word) {
  if (word == "all" || word.find_first_not_of("0123456789, \t\n") == std::string::npos) return false;
  return !contains(word, "=") || os::file_exists(word);
}

ReplayReport replay_words(const Site& site, const Flags::Parsed& parsed, const RangeFlags& range) {
  if (parsed.words.empty() || !names_a_trace(parsed.words.front())) {
    return replay_history(site, scope_of(site, parsed, range));
  }
  if (parsed.words.size() > 1 || range.given()) {
    throw InputError("--replay takes one file, and replays it whole: give no selector and no range with it");
  }
  return replay_trace(site, parsed.words.front());
}

}  // namespace

Exit run_sizing(Program& program) {
  Flags flags("rq-usage sizing", "Recommend memory, time and cores for each class, from its history.",
              "rq-usage sizing [--toml] [--input-size SIZE] [SELECTOR]\n"
              "rq-usage sizing --replay [FILE.csv | SELECTOR] [--by class]");
  bool toml = false;
  bool replay = false;
  bool by_class = false;
  std::optional<Bytes> input;
  RangeFlags range;
  flags.add_switch("--toml", "Print class tables to paste into the profile", toml);
  flags.add("--input-size", "SIZE", "Recommend for a job with this much input",
            [&](const std::string& text) { input = parse_bytes(text); });
  flags.add_switch("--replay", "Back-test --mem auto on a trace, or on your own history", replay);
  flags.add("--by", "class", "With --replay, a record for each class", [&](const std::string& key) {
    if (key != "class") throw InputError("sizing goes only by class, not by " + in_quotes(key));
    by_class = true;
  });
  add_range_flags(flags, range);
  const Flags::Parsed parsed = program.parse(flags);
  flags.exclude("--toml", {"--replay", "--json", "--csv", "--parsable", "--columns"});
  flags.exclude("--replay", {"--input-size"});
  program.offer_columns(replay ? replay_columns(by_class) : sizing_columns());

  Site site = program.site(Writes::cache);
  if (replay) {
    print_replay(replay_words(site, parsed, range), by_class, program.output(), program.console());
    return Exit::done;
  }
  const Scope scope = scope_of(site, parsed, range);
  if (toml) {
    print_sizing_toml(size_classes(site, scope, input), site);
  } else {
    print_sizing(size_classes(site, scope, input), scope, program.output(), program.console());
  }
  return Exit::done;
}

}  // namespace rq::cli
