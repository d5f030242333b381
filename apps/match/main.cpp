#include <algorithm>

#include <fmt/format.h>

#include "common/program.hpp"
#include "match/answers.hpp"
#include "rq/jobs/report.hpp"
#include "rq/jobs/start/cluster_view.hpp"
#include "rq/site/check.hpp"
#include "rq/site/discovery.hpp"

namespace rq::cli {
namespace {

void list_queues(Program& program, const Profile& profile) {
  Columns<Queue> columns = queue_columns();
  columns["enabled"].in_text = !std::ranges::all_of(profile.queues, &Queue::enabled);
  print_table(columns, profile.queues, program.output(), program.console());
}

// Aligned text leaves out most of the bounds, to have room for what is free.
Columns<LiveQueue> live_queue_columns() {
  Columns<LiveQueue> columns = Columns<LiveQueue>().append(queue_columns(), &LiveQueue::queue);
  for (Column& column : columns) column.in_text = column.name == "queue" || column.name == "max_time_s";
  return columns.append(free_columns());
}

Exit list_live_queues(Program& program, const Site& site) {
  ClusterView view(site);
  LimitBook book(site.profile());
  view.look();
  view.enter_into(book);
  print_table(live_queue_columns(), live_queues(site.profile(), book), program.output(), program.console());
  if (!book.cluster) throw UnreachableError("cannot see what is free on the cluster: " + view.failure());
  return Exit::done;
}

Exit check(Program& program) {
  const SiteOptions options = program.site_options(Writes::cache);
  const auto path = find_profile(options);
  if (!path)
    throw InputError("there is no profile to check; name one with --profile, or make one with --discover");
  const std::vector<Problem> problems = check_profile(options, *path);
  for (const Problem& problem : problems) program.console().note(problem.text());
  if (!problems.empty())
    throw InputError(fmt::format("{} has {}", path->string(), counted(std::ssize(problems), "problem")));
  program.console().print_line(printable(path->string()) + ": no problems");
  return Exit::done;
}

Exit run(Program& program) {
  Flags flags("rq-match",
              "Show which queue a job would go to, at what size and cost, without submitting it.\n"
              "It also takes the options of the site's own sbatch, qsub or bsub.",
              "rq-match REQUEST [SCRIPT] [--explain] [--live]\nrq-match --batch FILE\nrq-match --queues "
              "[--live] | --check | "
              "--discover");
  flags.example("rq-match --cores 4 --mem 16G --time 2h --explain");
  flags.example("rq-match job.sh");
  flags.example("rq-match --queues --live");
  MatchRequest request;
  bool explain = false;
  bool queues = false;
  bool checks = false;
  bool discovers = false;
  flags.add_switch("--explain", "Show each step, and why each queue won, lost or does not fit", explain);
  flags.add("--batch", "FILE", "Plan each row of a CSV, TSV or JSON Lines file; - is standard input",
            request.batch);
  flags.add_switch("--queues", "List the queues", queues);
  flags.add_switch("--live", "Also show what is free now, and how many such jobs would start at once",
                   request.live);
  flags.add_switch("--check", "Check the profile, and report every mistake in it", checks);
  flags.add_switch("--discover", "Ask the scheduler for its queues, and print them as a profile", discovers);
  add_option_flags(flags, request.options, request.directives, false);
  const Flags::Parsed parsed = program.parse(flags);
  flags.restrict("--queues", {common_group}, {"--live"});
  for (const char* mode : {"--check", "--discover"}) flags.restrict(mode, {common_group}, {});
  flags.exclude("--input", {"--input-size"});
  program.offer_columns(queues
                            ? (request.live ? live_queue_columns().list() : queue_columns().list())
                            : (request.live ? live_placement_columns(true) : placement_columns(true)).list());
  if (queues || checks || discovers) refuse_words(parsed);

  if (checks) return check(program);
  check_consistent(request.options);
  if (!parsed.words.empty()) request.script = parsed.words.front();
  if (parsed.words.size() > 1 && !os::file_exists(request.script)) refuse_words(parsed);

  const Site site = program.open_site(Writes::cache, discovers ? Reach::scheduler : Reach::queues);
  // A profile's own queues can be listed without a scheduler.
  if (!queues || site.profile().queues.empty()) require_scheduler(site);
  if (queues && request.live) return list_live_queues(program, site);
  if (queues) list_queues(program, site.profile());
  if (discovers) program.console().print(discover_profile_text(site));
  if (queues || discovers) return Exit::done;
  return print_match(program, site, std::move(request), explain);
}

}  // namespace
}  // namespace rq::cli

int main(int argc, char** argv) { return rq::cli::run_main(argc, argv, "rq-match", rq::cli::run); }
