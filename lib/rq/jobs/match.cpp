#include "rq/jobs/match.hpp"

#include "rq/jobs/commitments.hpp"
#include "rq/jobs/directives.hpp"
#include "rq/jobs/rows/batch.hpp"
#include "rq/sizing/advisor.hpp"

namespace rq {
namespace {

Exit exit_status_of(Placed status) {
  return status == Placed::yes ? Exit::done : status == Placed::full ? Exit::full : Exit::no_fit;
}

class Matcher {
 public:
  Matcher(const Site& site, const MatchListener& listener)
      : site_(site),
        listener_(listener),
        profile_(site.profile()),
        book_(current_book(site, site.now())),
        advisor_(site) {}

  Exit match_one(const JobOptions& options, bool merge_alike) {
    const ResolvedRequest resolved = resolve_explaining(options);
    Placement last = place_next(resolved, true);
    Count alike = 1;
    for (Count job = 1; job < options.jobs(); ++job, ++alike) {
      Placement next = place_next(resolved, false);
      if (!merge_alike || next.status != last.status || next.queue != last.queue)
        tell({.key = options.key, .count = std::exchange(alike, 0)}, last);
      last = std::move(next);
    }
    tell({.key = options.key, .count = alike}, last);
    return status_;
  }

  Exit match_batch(const std::string& path, const JobOptions& defaults) {
    TextReader text = TextReader::open(path);
    if (listener_.before_waiting) text.before_waiting(listener_.before_waiting);
    BatchReader rows(std::move(text), defaults);
    rows.read_all([&](const std::string& note) { site_.note(note); }, listener_.reading,
                  [&](const JobOptions& options) { match_row(options, rows.row()); });
    return rows.malformed() > 0 ? Exit::bad_input : status_;
  }

 private:
  // One record, which tells of the row's first job that is not placed, if there is one.
  void match_row(const JobOptions& options, Count row) {
    const ResolvedRequest resolved = resolve_explaining(options);
    Placement placement = place_next(resolved, true);
    for (Count job = 1; job < options.jobs() && placement.status == Placed::yes; ++job) {
      if (Placement next = place_next(resolved, false); next.status != Placed::yes)
        placement = std::move(next);
    }
    tell({.row = row, .key = options.key, .count = options.jobs()}, placement);
  }

  void tell(PlacementRow row, const Placement& placement) const {
    row.status = placement.status;
    row.reasons = &placement.reasons;
    if (row.status == Placed::yes)
      row.set_grant(placement.queue->name, placement.grant, placement.footprint.charge);
    listener_.placed(row);
  }

  ResolvedRequest resolve_explaining(const JobOptions& options) {
    check_queue_names(profile_, options.request);
    steps_.clear();
    return resolve(profile_, options.request, &advisor_, listener_.explained ? &steps_ : nullptr);
  }

  Placement place_next(const ResolvedRequest& resolved, bool is_first) {
    std::vector<QueueVerdict> verdicts;
    const bool explain = listener_.explained && is_first;
    Placement placement = place(profile_, resolved, book_, explain ? &verdicts : nullptr);
    if (explain) listener_.explained({steps_, verdicts, placement});
    if (placement.status == Placed::yes) admit(book_, placement, *resolved.request);
    if (status_ == Exit::done) status_ = exit_status_of(placement.status);
    return placement;
  }

  const Site& site_;
  const MatchListener& listener_;
  const Profile& profile_;
  LimitBook book_;
  LedgerAdvisor advisor_;
  Strings steps_;
  Exit status_ = Exit::done;
};

}  // namespace

Exit match(const Site& site, MatchRequest request, const MatchListener& listener) {
  require_scheduler(site);
  JobOptions& options = request.options;
  const auto script = request.script.empty() ? std::nullopt : std::optional{capture_script(request.script)};
  add_directives(options, gather_directives(site, script ? &*script : nullptr, request.directives));
  if (options.name.empty()) options.name = Path(request.script).filename().string();
  if (!request.batch.empty()) return Matcher(site, listener).match_batch(request.batch, options);
  measure_inputs(options);
  complete_labels(options);
  return Matcher(site, listener).match_one(options, request.merge_alike);
}

}  // namespace rq
