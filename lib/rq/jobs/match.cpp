#include "rq/jobs/match.hpp"

#include <fmt/format.h>

#include "rq/jobs/commitments.hpp"
#include "rq/jobs/directives.hpp"
#include "rq/jobs/placements.hpp"
#include "rq/os/clock.hpp"

namespace rq {
namespace {

Exit exit_status_of(Placed status) {
  return status == Placed::yes ? Exit::done : status == Placed::full ? Exit::full : Exit::no_fit;
}

class Matcher {
 public:
  Matcher(const Site& site, const MatchCommand& command)
      : site_(site),
        command_(command),
        profile_(site.profile()),
        book_(current_book(site, site.now())),
        advisor_(site),
        table_(placement_columns(!command.batch.empty()), command.output, site.console()) {}

  /// One record for each job, but in aligned text one for each run of like answers.
  void match_one(const JobOptions& options) {
    check_queue_names(profile_, options.request);
    const ResolvedRequest resolved = resolve_explaining(options);
    PlacementRow run{.row = 1, .key = options.key, .count = 0};
    Placement last;
    const auto flush = [&] {
      if (run.count == 0) return;
      add_placement(table_, run, last);
      if (command_.output.format == Format::text && !command_.explain)
        notes_.insert(notes_.end(), last.reasons.begin(), last.reasons.end());
      run.count = 0;
    };
    for (Count job = 0; job < options.jobs(); ++job) {
      Placement placement = place_next(resolved, job == 0);
      if (command_.output.format != Format::text || placement.status != last.status ||
          placement.queue != last.queue)
        flush();
      last = std::move(placement);
      ++run.count;
    }
    flush();
  }

  /// One record, which tells of the row's first job that is not placed, if there is one.
  void match_row(const JobOptions& options, Count row) {
    const ResolvedRequest resolved = resolve_explaining(options);
    Placement placement = place_next(resolved, true);
    for (Count job = 1; job < options.jobs() && placement.status == Placed::yes; ++job) {
      if (Placement next = place_next(resolved, false); next.status != Placed::yes)
        placement = std::move(next);
    }
    add_placement(table_, {.row = row, .key = options.key, .count = options.jobs()}, placement);
  }

  void match_batch() {
    TextReader text = TextReader::open(command_.batch);
    text.before_waiting([&] { site_.console().flush(); });
    BatchReader rows(std::move(text), command_.options);
    rows.read_all(site_.console(), [&](const JobOptions& options) {
      check_queue_names(profile_, options.request);
      match_row(options, rows.row());
    });
    if (rows.malformed() > 0) status_ = Exit::bad_input;
  }

  Exit finish() {
    table_.finish();
    for (const std::string& note : notes_) site_.note(note);
    return status_;
  }

 private:
  ResolvedRequest resolve_explaining(const JobOptions& options) {
    steps_.clear();
    return resolve(profile_, options.request, &advisor_, command_.explain ? &steps_ : nullptr);
  }

  Placement place_next(const ResolvedRequest& resolved, bool is_first) {
    std::vector<QueueVerdict> verdicts;
    const bool explain = command_.explain && is_first;
    Placement placement = place(profile_, resolved, book_, explain ? &verdicts : nullptr);
    if (explain) print_explanation(steps_, verdicts, placement, command_.output.format, site_.console());
    if (placement.status == Placed::yes) admit(book_, placement, *resolved.request);
    if (status_ == Exit::done) status_ = exit_status_of(placement.status);
    return placement;
  }

  const Site& site_;
  const MatchCommand& command_;
  const Profile& profile_;
  LimitBook book_;
  LedgerAdvisor advisor_;
  Table table_;
  Strings steps_;
  Strings notes_;
  Exit status_ = Exit::done;
};

}  // namespace

Exit match(const Site& site, MatchCommand command) {
  site.profile();
  JobOptions& options = command.options;
  const auto script = command.script.empty() ? std::nullopt : std::optional{capture_script(command.script)};
  add_directives(options, gather_directives(site, script ? &*script : nullptr, command.directives));
  if (options.name.empty()) options.name = Path(command.script).filename().string();
  if (command.batch.empty()) complete_labels(options);
  Matcher matcher(site, command);
  if (command.batch.empty()) {
    matcher.match_one(options);
  } else {
    matcher.match_batch();
  }
  return matcher.finish();
}

}  // namespace rq
