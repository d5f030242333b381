#include "rq/jobs/dispatch/dispatcher.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/jobs/commitments.hpp"
#include "rq/jobs/sync.hpp"
#include "rq/ledger/jobs.hpp"

namespace rq {
namespace {

// The highest priority goes first, but a row that waits for other rows comes after them.
void plan_by_priority(Reserver& reserver, std::vector<OutgoingJob>& jobs) {
  std::vector<OutgoingJob*> order;
  order.reserve(jobs.size());
  for (OutgoingJob& outgoing : jobs) order.push_back(&outgoing);
  std::ranges::stable_sort(order, std::greater{}, [](const OutgoingJob* outgoing) {
    const bool waits_for_rows = outgoing->parents && !outgoing->parents->keys.empty();
    return waits_for_rows ? -max_count - 1 : outgoing->spec.request.priority.value_or(0);
  });
  for (OutgoingJob* outgoing : order) reserver.plan(*outgoing);
}

}  // namespace

Dispatcher::Dispatcher(const Site& site, DispatchOptions options)
    : site_(site),
      options_(std::move(options)),
      own_obstacles_(site),
      advisor_(site),
      reserver_(site, options_, advisor_),
      sender_(site, options_),
      synced_(options_.in_pass || options_.is_fresh) {
  if (options_.obstacles == nullptr) options_.obstacles = &own_obstacles_;
}

void Dispatcher::dispatch(std::vector<OutgoingJob>& jobs) {
  const bool recorded = site_.scheduler().forgets_jobs();
  reserver_.look_ahead(jobs);
  std::vector<SubmitGroup> groups;
  const auto plan = [&](Reserver& reserver) {
    if (options_.before_planning) options_.before_planning(jobs);
    plan_by_priority(reserver, jobs);
    if (options_.after_planning) options_.after_planning(jobs);
  };
  const auto reserve = [&](std::optional<LimitBook> counted) {
    groups = reserver_.reserve(plan, recorded, sender_.calls_at_once(), std::move(counted));
  };
  // The usual submission needs no refresh, and then takes the ledger's lock only once before its call.
  Refresh needed = Refresh::nothing;
  site_.ledger().transact([&] {
    if (!options_.in_pass) register_site(site_);
    std::optional<LimitBook> book;
    if (!synced_ && !site_.profile().limits.empty()) book = current_book(site_, site_.now());
    needed = refresh_needed(jobs, book);
    if (needed != Refresh::nothing) return;
    reserve(std::move(book));
    sender_.warm_up(groups);
  });
  if (needed != Refresh::nothing) {
    refresh(needed);
    reserve(std::nullopt);
  }
  sender_.send_all(std::move(groups));
  reserver_.answer_twins();
}

void Dispatcher::dispatch_each(const Reserver::Supply& supply) {
  reserver_.look_on_demand();
  sender_.send_all(reserver_.reserve(supply, site_.scheduler().forgets_jobs(), sender_.calls_at_once()));
}

// A stale ledger must not keep anybody out, nor make a key's job look unsent.
Dispatcher::Refresh Dispatcher::refresh_needed(const std::vector<OutgoingJob>& jobs,
                                               const std::optional<LimitBook>& book) {
  if (synced_) return Refresh::nothing;
  const Profile& profile = site_.profile();
  const auto meets_a_limit = [&](LimitBook trial) {
    return std::ranges::any_of(jobs, [&](const OutgoingJob& outgoing) {
      const Request& request = outgoing.spec.request;
      if (outgoing.spec.lacks_input() || outgoing.job.id != 0) return false;
      const Placement placement = place(profile, resolve(profile, request, &advisor_), trial);
      if (placement.status == Placed::yes) admit(trial, placement, request);
      return placement.status == Placed::full;
    });
  };
  if (book && meets_a_limit(*book)) return Refresh::all_jobs;
  const auto has_key = [](const OutgoingJob& outgoing) { return !outgoing.job.key.empty(); };
  return std::ranges::any_of(jobs, has_key) && !unconfirmed_jobs(site_.ledger(), site_.name()).empty()
             ? Refresh::unanswered_submissions
             : Refresh::nothing;
}

void Dispatcher::refresh(Refresh needed) {
  try {
    synced_ = needed == Refresh::all_jobs;
    synced_ ? void(sync_site(site_)) : settle_submissions(site_);
  } catch (const UnreachableError& error) {
    synced_ = true;
    site_.note(fmt::format("going by the ledger alone, which may be out of date: {}", error.what()));
  }
}

}  // namespace rq
