#include "rq/jobs/update/placement.hpp"

#include <fmt/format.h>

#include "rq/plan/fit.hpp"
#include "rq/plan/shape.hpp"
#include "rq/plan/start/start.hpp"

namespace rq {

Placement place_waiting(const Site& site, const Job& job, const Request& request, ResolvedRequest& resolved,
                        const LimitBook& book) {
  const Profile& profile = site.profile();
  // Schedulers check less at an update than at a submission, and would keep a job that can never start.
  resolved.scheduler_has_last_word = false;

  const Queue* const current = profile.find_queue(job.queue);
  Request pinned = request;
  const auto place_among = [&](Strings queues, Strings partitions = {}) {
    pinned.queues = std::move(queues);
    pinned.partitions = std::move(partitions);
    pinned.account = request.account;
    ResolvedRequest restricted = resolved;
    restricted.request = &pinned;
    Placement placement = place(profile, restricted, book);
    // These views would point into `pinned`.
    if (!request.account.empty()) placement.account = request.account;
    if (!request.qos.empty()) placement.qos = request.qos;
    return placement;
  };
  // A list of partitions may shrink, but never gains one that the job is not counted in meanwhile.
  Strings listed = word_list(job.partition, ",");
  const bool is_list = listed.size() > 1;
  if (!request.partitions.empty())
    std::erase_if(listed, [&](const std::string& name) { return !has(request.partitions, name); });
  if (request.queues.empty() && is_list && !listed.empty()) return place_among({}, std::move(listed));
  if (current != nullptr && is_eligible(resolved, *current)) {
    if (Placement stay = place_among({current->name}); stay.status == Placed::yes) return stay;
  }
  Placement best = place(profile, resolved, book);
  best.listed_partitions.clear();
  best.listed_queues.clear();
  const auto reachable = [&](const Queue& queue) {
    return site.scheduler().traits().updates_directives ||
           queue.directives == (current != nullptr ? current->directives : Strings{});
  };
  if (best.status != Placed::yes || reachable(*best.queue)) return best;
  Strings others;
  for (const Queue& queue : profile.queues) {
    if (reachable(queue) && is_eligible(resolved, queue)) others.push_back(queue.name);
  }
  if (Placement second = others.empty() ? Placement{} : place_among(others); second.status == Placed::yes)
    return second;
  return {.reasons = {
              fmt::format("it would fit queue {}, but a waiting job cannot be given that queue's directives; "
                          "cancel it and submit it again",
                          best.queue->name)}};
}

bool is_movable(const Job& job) {
  return job.source == JobSource::rq && job.state == State::pending && job.pool.empty() &&
         !contains(job.partition, ",");
}

std::optional<Placement> place_sooner(const Site& site, const Job& job, const ResolvedRequest& resolved,
                                      const LimitBook& book) {
  const Profile& profile = site.profile();
  const Queue* const current = profile.find_queue(job.queue);
  if (!book.cluster || !is_movable(job) || current == nullptr) return std::nullopt;
  const Placement here = place_in(*current, profile, resolved, book);
  if (fits_now(here, book, 1) != 0) return std::nullopt;
  Placement best = place(profile, resolved, book);
  if (!best.has_choice || fits_now(best, book, 1) != 1) return std::nullopt;
  const bool is_equal = best.queue->priority >= current->priority &&
                        best.footprint.charge <= here.footprint.charge * (1 + 1e-6) &&
                        gives_as_much(best, here);
  if (!is_equal ||
      (best.queue->directives != current->directives && !site.scheduler().traits().updates_directives))
    return std::nullopt;
  best.reasons = {fmt::format("queue {} can start it now", best.queue->name)};
  return best;
}

void keep_site_defaults(Placement& placement, const ResolvedRequest& resolved, const Job& job) {
  Grant& grant = placement.grant;
  const Grant planned = grant;
  if (resolved.origins.cores == Origin::none && job.origins.cores == Origin::none && !grant.mem &&
      grant.layout == job.grant->layout && !takes_whole_nodes(grant, *placement.queue))
    grant.cores = job.grant->cores;
  if (!grant.mem && job.grant->cores == grant.cores) grant.mem = job.grant->mem;
  if (!grant.time && job.grant->time <= placement.queue->time.max.value_or(max_duration))
    grant.time = job.grant->time;
  if (grant == planned) return;
  Footprint kept = footprint_of(resolved, grant, *placement.queue);
  if (!placement.listed_queues.empty()) kept = larger_of(kept, placement.footprint);
  placement.footprint = kept;
}

}  // namespace rq
