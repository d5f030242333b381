#include "common/program.hpp"
#include "rq/command/watch.hpp"
#include "rq/dispatch/wait.hpp"
#include "rq/ledger/jobs.hpp"

namespace rq::cli {
namespace {

// A bare "all" means what is unfinished now: last year's failures are not this wait's.
std::vector<JobId> awaited_jobs(Session& session, const Strings& words) {
  Selector selector = read_selector(words);
  const bool all = selector.ids.empty() && selector.terms.empty();
  if (selector.ids.empty()) selector = selector.where("site", {session.site()});
  if (all) selector = selector.where("state", {"deferred", "submitting", "pending", "held", "running"});
  std::vector<JobId> ids = selected_ids(session.ledger(), selector);
  if (ids.empty() && !all) throw InputError("no job matches " + in_quotes(join(words, " ")));
  return ids;
}

Exit run(Program& program) {
  Flags flags("rq-watch", "Bring the ledger up to date, act on it, and show where things stand.",
              "rq-watch [--quiet] [--status] [--dry-run]\nrq-watch --wait SELECTOR");
  WatchCommand command;
  bool waits = false;
  bool dry_run = false;
  std::optional<Seconds> timeout;
  flags.add_switch("-q,--quiet", "Print nothing unless something needs attention", command.quiet);
  flags.add_switch("--status", "Only read the ledger", command.status_only);
  flags.add_switch("--dry-run", "Show what a pass would do, and do nothing", dry_run);
  flags.add_switch("--wait", "Return when the selected jobs have ended", waits);
  flags.add("--timeout", "DURATION", "Give up waiting after this long",
            [&](const std::string& text) { timeout = parse_duration(text); });
  const Flags::Parsed parsed = program.parse(flags);
  flags.restrict("--wait", {common_group}, {"--timeout", "--quiet"});
  if (timeout && !waits) throw InputError("--timeout goes with --wait");

  using Writes = SessionOptions::Writes;
  if (flags.given("--list-columns") || flags.given("--columns")) {
    Session reader = program.session(Writes::nothing);
    program.offer_columns(watch_columns(reader));
  }
  Session session = program.session(dry_run || command.status_only ? Writes::nothing : Writes::ledger);
  if (waits) return wait_for_jobs(session, awaited_jobs(session, parsed.words), timeout);
  refuse_words(parsed);
  command.output = program.output();
  return watch(session, command);
}

}  // namespace
}  // namespace rq::cli

int main(int argc, char** argv) { return rq::cli::run_main(argc, argv, "rq-watch", rq::cli::run); }
