#include "rq/jobs/match.hpp"

#include <fmt/format.h>

#include "rq/jobs/commitments.hpp"
#include "rq/jobs/directives.hpp"
#include "rq/jobs/rows/batch.hpp"
#include "rq/jobs/start/cluster_view.hpp"
#include "rq/plan/start/start.hpp"
#include "rq/plan/start/start_advice.hpp"
#include "rq/sizing/advisor.hpp"

namespace rq {
namespace {

Exit exit_status_of(Placed status) {
  return status == Placed::yes ? Exit::done : status == Placed::full ? Exit::full : Exit::no_fit;
}

class Matcher {
 public:
  Matcher(const Site& site, const MatchListener& listener, Strings options, bool is_live)
      : site_(site),
        listener_(listener),
        profile_(site.profile()),
        options_(std::move(options)),
        is_live_(is_live),
        book_(current_book(site, site.now())),
        advisor_(site),
        view_(site) {
    if (is_live) look();
  }

  Exit match_one(const JobOptions& options, bool merge_alike) {
    const ResolvedRequest resolved = resolve_explaining(options);
    if (is_live_ && listener_.seen_live) listener_.seen_live(live_queues_for(resolved, profile_, book_));
    PlacementRow row{.key = options.key};
    Placement last = place_next(resolved, true, row);
    for (Count job = 1; job < options.jobs(); ++job) {
      PlacementRow next_row{.key = options.key};
      Placement next = place_next(resolved, false, next_row);
      if (merge_alike && next.status == last.status && next.queue == last.queue &&
          next.listed_partitions == last.listed_partitions) {
        ++row.count;
        continue;
      }
      tell(std::exchange(row, std::move(next_row)), last);
      last = std::move(next);
    }
    tell(std::move(row), last);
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
  void match_row(const JobOptions& options, Count number) {
    const ResolvedRequest resolved = resolve_explaining(options);
    PlacementRow row{.row = number, .key = options.key, .count = options.jobs()};
    Placement placement = place_next(resolved, true, row);
    for (Count job = 1; job < options.jobs() && placement.status == Placed::yes; ++job) {
      PlacementRow untold;
      if (Placement next = place_next(resolved, false, untold); next.status != Placed::yes)
        placement = std::move(next);
    }
    tell(std::move(row), placement);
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
    ResolvedRequest resolved =
        resolve(profile_, options.request, &advisor_, listener_.explained ? &steps_ : nullptr);
    view_.note_options(resolved, options_);
    resolved.may_be_listed = true;
    is_array_ = options.array.has_value();
    if (is_array_) resolved.copies = std::min(options.jobs(), options.array->throttle.value_or(max_count));
    array_leader_.reset();
    return resolved;
  }

  void look() {
    view_.look();
    view_.enter_into(book_);
    if (!book_.cluster && (is_live_ || listener_.explained))
      site_.note("cannot see what is free on the cluster: " + view_.failure());
  }

  // With --live, `row` gets what would start.
  Placement place_next(const ResolvedRequest& resolved, bool is_first, PlacementRow& row) {
    std::vector<QueueVerdict> verdicts;
    const bool explain = listener_.explained && is_first;
    Placement placement =
        array_leader_ ? place_beside(*array_leader_, profile_, resolved, book_) : Placement{};
    if (placement.status != Placed::yes)
      placement = place(profile_, resolved, book_, explain ? &verdicts : nullptr);
    if (placement.has_choice && !view_.has_looked()) {
      look();
      return place_next(resolved, is_first, row);
    }
    if (is_array_ && placement.has_choice && book_.cluster) array_leader_ = placement;
    if (is_live_) tell_of_room(resolved, is_first, placement, row);
    if (explain) listener_.explained({steps_, verdicts, placement});
    if (placement.status == Placed::yes) admit(book_, placement, *resolved.request);
    if (status_ == Exit::done) status_ = exit_status_of(placement.status);
    return placement;
  }

  void tell_of_room(const ResolvedRequest& resolved, bool is_first, Placement& placement, PlacementRow& row) {
    row.fits_now = placement.status == Placed::yes ? fits_now(placement, book_) : 0;
    if (!is_first) return;
    for (const LiveQueue& live : live_queues_for(resolved, profile_, book_)) {
      if (live.fits_now) row.fits_by_queue.push_back(fmt::format("{}={}", live.queue->name, *live.fits_now));
    }
    if (row.fits_now != 0) return;
    if (std::string advice = advice_to_start(placement, profile_, resolved, book_, &advisor_);
        !advice.empty())
      placement.reasons.push_back(std::move(advice));
  }

  const Site& site_;
  const MatchListener& listener_;
  const Profile& profile_;
  /// The scheduler's own, from the script and the command line.
  Strings options_;
  bool is_live_;
  LimitBook book_;
  LedgerAdvisor advisor_;
  ClusterView view_;
  bool is_array_ = false;
  /// Where a snapshot has put the first task of the array, which the others follow.
  std::optional<Placement> array_leader_;
  Strings steps_;
  Exit status_ = Exit::done;
};

}  // namespace

Exit match(const Site& site, MatchRequest request, const MatchListener& listener) {
  require_scheduler(site);
  JobOptions& options = request.options;
  const auto script = request.script.empty() ? std::nullopt : std::optional{capture_script(request.script)};
  const Directives directives = gather_directives(site, script ? &*script : nullptr, request.directives);
  add_directives(options, directives);
  if (options.name.empty()) options.name = Path(request.script).filename().string();
  if (!request.batch.empty())
    return Matcher(site, listener, directives.options, request.live).match_batch(request.batch, options);
  measure_inputs(options);
  complete_labels(options);
  return Matcher(site, listener, directives.options, request.live).match_one(options, request.merge_alike);
}

}  // namespace rq
