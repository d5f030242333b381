#include <fmt/format.h>

#include "common/program.hpp"
#include "rq/jobs/match.hpp"
#include "rq/jobs/placements.hpp"
#include "rq/site/discovery.hpp"

namespace rq::cli {
namespace {

Exit check(const Site& site) {
  const auto path = site.profile_path();
  if (!path)
    throw InputError("there is no profile to check; name one with --profile, or make one with --discover");
  const std::vector<Problem> problems = check_profile(site, *path);
  for (const Problem& problem : problems) site.note(problem.text());
  if (!problems.empty())
    throw InputError(fmt::format("{} has {}", path->string(), counted(std::ssize(problems), "problem")));
  site.console().print_line(printable(path->string()) + ": no problems");
  return Exit::done;
}

Exit run(Program& program) {
  Flags flags("rq-match", "Plan a job: which queue, what size, what cost, and why not the others.",
              "rq-match REQUEST [SCRIPT] [--explain]\nrq-match --batch FILE\nrq-match --queues | --check | "
              "--discover");
  MatchCommand command;
  bool queues = false;
  bool checks = false;
  bool discovers = false;
  flags.add_switch("--explain", "Show each step, and why each queue won, lost or does not fit",
                   command.explain);
  flags.add("--batch", "FILE", "Plan each row of a CSV, TSV or JSON Lines file; - is standard input",
            command.batch);
  flags.add_switch("--queues", "List the queues", queues);
  flags.add_switch("--check", "Report all of the profile's mistakes", checks);
  flags.add_switch("--discover", "Print a profile of the live scheduler", discovers);
  add_option_flags(flags, command.options, command.directives, false);
  const Flags::Parsed parsed = program.parse(flags);
  for (const char* mode : {"--queues", "--check", "--discover"}) flags.restrict(mode, {common_group}, {});
  flags.exclude("--input", {"--input-size"});
  program.offer_columns(queues ? queue_columns() : placement_columns(true));
  if (queues || checks || discovers) refuse_words(parsed);

  Site site = program.site(Writes::cache);
  if (checks) return check(site);
  if (queues) list_queues(site.profile(), program.output(), program.console());
  if (discovers) program.console().print(discover_profile_text(site));
  if (queues || discovers) return Exit::done;
  check_consistent(command.options);
  if (!parsed.words.empty()) command.script = parsed.words.front();
  if (parsed.words.size() > 1 && !os::file_exists(command.script)) refuse_words(parsed);
  command.output = program.output();
  return match(site, std::move(command));
}

}  // namespace
}  // namespace rq::cli

int main(int argc, char** argv) { return rq::cli::run_main(argc, argv, "rq-match", rq::cli::run); }
