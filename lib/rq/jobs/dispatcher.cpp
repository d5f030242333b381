#include "rq/jobs/dispatcher.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "rq/jobs/commitments.hpp"
#include "rq/jobs/sync.hpp"

namespace rq {

Dispatcher::Dispatcher(const Site& site, DispatchOptions options)
    : site_(site),
      options_(std::move(options)),
      advisor_(site),
      reserver_(site, options_, advisor_),
      sender_(site, options_),
      synced_(options_.in_pass) {
  if (!options_.in_pass) register_site(site);
}

void Dispatcher::dispatch(std::vector<OutgoingJob>& jobs) {
  refresh_if_full(jobs);
  sender_.send_all(reserver_.reserve(jobs, sender_));
  reserver_.answer_twins();
  std::set<std::string> bundles;
  for (const OutgoingJob& outgoing : jobs) {
    if (is_final(outgoing.job.state)) bundles.insert(outgoing.job.bundle);
  }
  forget_environments(site_, bundles);
}

// A stale ledger must not keep anybody out, nor make a key's job look unsent.
void Dispatcher::refresh_if_full(const std::vector<OutgoingJob>& jobs) {
  if (synced_) return;
  const Profile& profile = site_.profile();
  const auto meets_a_limit = [&] {
    LimitBook trial = current_book(site_, site_.now());
    return std::ranges::any_of(jobs, [&](const OutgoingJob& outgoing) {
      const Request& request = outgoing.spec.request;
      const Placement placement = place(profile, resolve(profile, request, &advisor_), trial);
      if (placement.status == Placed::yes) admit(trial, placement, request);
      return placement.status == Placed::full;
    });
  };
  try {
    if (!profile.limits.empty() && meets_a_limit()) {
      synced_ = true;
      sync_site(site_);
    } else if (std::ranges::any_of(jobs,
                                   [](const OutgoingJob& outgoing) { return !outgoing.job.key.empty(); })) {
      settle_submissions(site_);
    }
  } catch (const UnreachableError& error) {
    synced_ = true;
    site_.note(fmt::format("going by the ledger alone: {}", error.what()));
  }
}

}  // namespace rq
