#include "rq/plan/start/start.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/shell.hpp"
#include "rq/plan/open_choices.hpp"

namespace rq {
namespace {

bool is_same_place(const Placement& left, const Placement& right) {
  return left.queue->partition == right.queue->partition &&
         left.queue->directives == right.queue->directives &&
         (left.grant.gpus == 0 || left.queue->gpu_types == right.queue->gpu_types);
}

// A job that names no time or memory must get the same whichever partition starts it.
bool takes_same_request(const Placement& left, const Placement& right, const Profile& profile,
                        const ResolvedRequest& resolved) {
  return left.footprint == right.footprint && !left.queue->partition.empty() &&
         !right.queue->partition.empty() && can_share_a_call(left, right, profile, resolved);
}

// The list is in file order, and starts with the queue that the job is filed under, so that like jobs
// travel together.
std::optional<Placement> list_of_equals(const Ranking& ranking, const Profile& profile,
                                        const ResolvedRequest& resolved, const LimitBook& book) {
  const Placement* first = nullptr;
  const Queue* fallback = nullptr;
  Strings partitions;
  for (const Placement* equal : ranking.equals) {
    if (has(partitions, equal->queue->partition) ||
        !takes_same_request(*ranking.winner, *equal, profile, resolved))
      continue;
    if (first == nullptr) first = equal;
    if (fallback == nullptr || equal->queue->is_default) fallback = equal->queue;
    partitions.push_back(equal->queue->partition);
  }
  if (partitions.size() < 2) return std::nullopt;
  Placement listed = *first;
  widen_to_list(listed, partitions, profile, resolved, book);
  if (listed.listed_partitions != join(partitions, ",")) return std::nullopt;
  listed.fallback = fallback;
  listed.reasons = {fmt::format("no queue can start {} now, so it waits in {} for whichever is first",
                                resolved.copies > 1 ? "all of it" : "it", join(partitions, " and "))};
  return listed;
}

// Whether a job could be sent to `usual` after all, although it was counted for `chosen`.
bool can_fall_back(const Placement& chosen, const Placement& usual, const Profile& profile,
                   const ResolvedRequest& resolved) {
  const auto tells_them_apart = [&](const Limit& limit) {
    const Strings& partitions = limit.terms.partitions;
    return (limit.queue && limit.queue->matches(usual.queue->name) &&
            !limit.queue->matches(chosen.queue->name)) ||
           (has(partitions, usual.queue->partition) && !has(partitions, chosen.queue->partition));
  };
  return usual.queue->is_default && !usual.queue->max_per_pass &&
         takes_same_request(chosen, usual, profile, resolved) &&
         std::ranges::none_of(profile.limits, tells_them_apart);
}

std::string drawback_of(const Placement& other, const Placement& chosen) {
  if (other.queue->preemptible) return "it is pre-emptible";
  if (other.footprint.charge > chosen.footprint.charge) return "it costs more";
  if (other.queue->priority < chosen.queue->priority) return "it has a lower priority";
  return gives_as_much(other, chosen) ? "it ranks lower" : "it would give the job less time or memory";
}

void tell_of_idle_queue(Placement& chosen, const std::vector<Placement>& candidates, const LimitBook& book,
                        Count copies) {
  const Placement* best = nullptr;
  for (const Placement& other : candidates) {
    if (fits_now(other, book, copies) == copies &&
        (best == nullptr || other.queue->priority > best->queue->priority))
      best = &other;
  }
  if (best == nullptr) return;
  chosen.reasons.push_back(fmt::format("queue {} could start it now, but {}; --queue {} sends it there",
                                       best->queue->name, drawback_of(*best, chosen),
                                       shell_quote(best->queue->name)));
}

}  // namespace

bool ranks_by_start(const Profile& profile) {
  return std::ranges::count(profile.site.rank, RankKey::start) > 0;
}

bool has_choice(const std::vector<Placement>& candidates, const Profile& profile,
                const ResolvedRequest& resolved) {
  return candidates.size() > 1 && ranks_by_start(profile) && !resolved.is_beyond_snapshot &&
         !has_own_list(*resolved.request) && std::ranges::any_of(candidates, [&](const Placement& other) {
           return !is_same_place(other, candidates.front());
         });
}

std::shared_ptr<const NodeNeed> need_of(const Placement& placement, const ResolvedRequest& resolved,
                                        const LiveCluster& cluster) {
  if (resolved.is_beyond_snapshot) return nullptr;
  const Grant& asked = resolved.padded;
  return std::make_shared<NodeNeed>(cluster.need_in(
      *placement.queue, placement.grant, {.cores = asked.cores, .mem = asked.mem, .gpus = asked.gpus},
      resolved.request->features));
}

std::optional<Count> fits_now(const Placement& placement, const LimitBook& book, Count most) {
  return book.cluster && placement.need ? book.cluster->vacancies.fits(*placement.need, most) : std::nullopt;
}

bool gives_as_much(const Placement& other, const Placement& usual) {
  const Footprint& given = other.footprint;
  return given.cores >= usual.footprint.cores && given.gpus >= usual.footprint.gpus &&
         given.mem.value_or(max_bytes) >= usual.footprint.mem.value_or(max_bytes) &&
         given.time.value_or(max_duration) >= usual.footprint.time.value_or(max_duration);
}

Placement choose_by_start(const Ranking& ranking, const std::vector<Placement>& candidates,
                          const Profile& profile, const ResolvedRequest& resolved, const LimitBook& book) {
  Placement chosen = *ranking.winner;
  const std::optional<Count> starting = fits_now(chosen, book, resolved.copies);
  const bool has_to_wait = starting && *starting < resolved.copies;
  if (has_to_wait && resolved.may_be_listed && book.cluster->takes_partition_lists) {
    if (auto listed = list_of_equals(ranking, profile, resolved, book)) chosen = std::move(*listed);
  }
  if (const Placement& usual = *ranking.usual;
      chosen.listed_partitions.empty() && chosen.queue != usual.queue) {
    chosen.reasons.push_back(starting > 0
                                 ? fmt::format("queue {} can start it sooner than {}: it has room now",
                                               chosen.queue->name, usual.queue->name)
                                 : fmt::format("queue {} has less work ahead of this job than {}",
                                               chosen.queue->name, usual.queue->name));
    if (can_fall_back(chosen, usual, profile, resolved)) chosen.fallback = usual.queue;
  }
  if (has_to_wait) tell_of_idle_queue(chosen, candidates, book, resolved.copies);
  chosen.has_choice = true;
  return chosen;
}

}  // namespace rq
