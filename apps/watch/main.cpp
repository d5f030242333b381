#include "common/program.hpp"
#include "rq/jobs/waiting/obstacles.hpp"
#include "rq/pools/tend.hpp"
#include "watch/follow.hpp"
#include "watch/listing.hpp"
#include "watch/once.hpp"
#include "watch/selected.hpp"
#include "watch/supervise.hpp"
#include "watch/unattended.hpp"

namespace rq::cli {
namespace {

struct WatchFlags {
  WatchCommand pass;
  FollowCommand following;
  bool resumes = false;
  bool follows = false;
  bool detaches = false;
  bool as_job = false;
  bool waits = false;
  bool shows_log = false;
  Count lines = 10;
  std::optional<Seconds> timeout;
  std::string supervised;

  void add_to(Flags& flags) {
    const auto duration_into = [](auto& target) {
      return [&target](const std::string& text) { target = parse_duration(text); };
    };
    flags.group("One pass");
    flags.add_switch("-q,--quiet", "Print nothing unless something needs attention", pass.quiet);
    flags.add_switch("--status", "Show what the ledger has, without asking the scheduler", pass.status_only);
    flags.add_switch("--dry-run", "Show what a pass would do, and do nothing", pass.dry_run);
    flags.add_switch("--resume",
                     "Try again now what rq has paused after failures: the named pools, or everything",
                     resumes);
    flags.group("Output of jobs");
    flags.add_switch("--log",
                     "Print the end of the selected jobs' output; with --follow, go on until they end",
                     shows_log);
    flags.add("--lines", "N", "How many lines of output to show; 10 by default",
              [this](const std::string& text) { lines = parse_count(text); });
    flags.group("Following");
    flags.add_switch("-f,--follow", "Keep making passes: a live view, or a log if redirected", follows);
    flags.add("--interval", "DURATION", "The time between passes; site.poll_interval by default",
              duration_into(following.interval));
    flags.add("--progress", "DURATION", "How often the log gives the core-hours so far; 10m by default",
              duration_into(following.progress_interval));
    flags.add("--passes", "N", "Stop after this many passes",
              [this](const std::string& text) { following.passes = parse_count(text, 1); });
    flags.group("Unattended");
    flags.add_switch("--detach", "Make passes in the background until nothing is left to do", detaches);
    flags.add_switch("--as-job", "Make them from a small job, which submits the next one before it ends",
                     as_job);
    flags.group("Waiting and supervising");
    flags.add_switch("--wait", "Return when the selected jobs have ended", waits);
    flags.add("--timeout", "DURATION", "Give up waiting after this long", duration_into(timeout));
    flags.add("--supervise", "NAME", "Run COMMAND, and raise an alert if it dies", supervised);
  }
};

void check_combination(const Flags& flags, bool selects) {
  flags.restrict("--log", {},
                 {"--log", "--lines", "--follow", "--status", "--profile", "--ledger", "--color"});
  if (selects && !flags.given("--log")) {
    for (const char* const flag : {"--follow", "--quiet", "--dry-run"}) {
      if (flags.given(flag))
        throw InputError(std::string(flag) + " takes no selector" +
                         (flag == std::string_view("--follow") ? ", except with --log" : ""));
    }
  }
  if (flags.given("--lines") && !selects && !flags.given("--log"))
    throw InputError("--lines goes with --log or a selector");
  flags.restrict("--wait", {common_group}, {"--wait", "--timeout", "--quiet"});
  flags.restrict("--supervise", {}, {"--supervise", "--profile", "--ledger"});
  flags.restrict("--detach", {}, {"--detach", "--interval", "--quiet", "--profile", "--ledger"});
  flags.restrict("--as-job", {}, {"--as-job", "--quiet", "--profile", "--ledger"});
  if (flags.given("--detach")) return;
  flags.exclude("--follow", {"--status", "--dry-run", "--csv", "--parsable", "--columns"});
  flags.exclude("--resume", {"--status", "--dry-run"});
  flags.exclude("--status", {"--dry-run"});
  for (const auto& [flag, mode] : {std::pair{"--timeout", "--wait"},
                                   {"--interval", "--follow"},
                                   {"--progress", "--follow"},
                                   {"--passes", "--follow"}}) {
    if (flags.given(flag) && !flags.given(mode)) throw InputError(std::string(flag) + " goes with " + mode);
  }
}

Exit run_supervised(Program& program, const std::string& name, const Flags::Parsed& parsed) {
  if (!parsed.words.empty() || !parsed.command || parsed.command->empty())
    throw InputError("put the command after --, as in: rq-watch --supervise NAME -- COMMAND [ARG..]");
  const Site site = program.open_site(Writes::ledger, Reach::ledger);
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the status is the command's own
  return static_cast<Exit>(supervise(site, name, *parsed.command));
}

void resume(Program& program, const Strings& pools) {
  const SiteOptions options = program.site_options(Writes::ledger);
  Profile profile = load_profile(options);
  // Discovery is needed only to learn the site's name.
  const Reach reach = profile.site.name.empty() ? Reach::queues : Reach::scheduler;
  const Site site = open_site(options, reach, std::move(profile));
  require_scheduler(site);
  resume_pools(site, pools);
  if (pools.empty()) end_back_offs(site);
}

Exit run(Program& program) {
  Flags flags("rq-watch",
              "Make a pass: ask the scheduler about your jobs, send those that can go, and show the status.",
              "rq-watch [--quiet] [--status | --dry-run | --resume [POOL..]]\n"
              "rq-watch SELECTOR\n"
              "rq-watch --log SELECTOR [--follow] [--lines N]\n"
              "rq-watch --follow [--interval DURATION]\n"
              "rq-watch --detach | --as-job\n"
              "rq-watch --wait SELECTOR [--timeout DURATION]\n"
              "rq-watch --supervise NAME -- COMMAND [ARG..]");
  flags.example("rq-watch");
  flags.example("rq-watch 12");
  flags.example("rq-watch --log 12 --follow");
  WatchFlags asked;
  asked.add_to(flags);
  const Flags::Parsed parsed = program.parse(flags);
  const bool selects = !parsed.words.empty() && !parsed.command && !asked.resumes && !asked.waits &&
                       !asked.detaches && !asked.as_job && asked.supervised.empty();
  check_combination(flags, selects);
  if (asked.shows_log)
    return show_logs(program, parsed.words, asked.pass.status_only, asked.lines, asked.follows);
  if (selects) {
    program.offer_columns(job_list_columns());
    return show_jobs(program, parsed.words, asked.pass.status_only, asked.lines);
  }
  if (flags.given("--list-columns") || flags.given("--columns"))
    program.offer_columns(all_columns(status_sections({}, false)));
  if (!asked.supervised.empty()) return run_supervised(program, asked.supervised, parsed);
  if (asked.waits) return watch_jobs(program, parsed.words, asked.timeout);
  refuse_words(asked.resumes ? Flags::Parsed{.command = parsed.command} : parsed);
  if (asked.detaches || asked.as_job) return watch_unattended(program, asked.following, asked.as_job);
  if (asked.resumes) resume(program, parsed.words);
  if (!asked.follows) return watch(program, asked.pass);
  asked.following.quiet = asked.pass.quiet;
  follow(program, asked.following);
  return Exit::done;
}

}  // namespace
}  // namespace rq::cli

int main(int argc, char** argv) { return rq::cli::run_main(argc, argv, "rq-watch", rq::cli::run); }
