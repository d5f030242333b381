#include "rq/plan/open_choices.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/plan/shape.hpp"

namespace rq {
namespace {

// Why the job may not wait in this partition too; null if it may, and `most` then covers it.
const char* admit_partition(const std::string& partition, const Placement& chosen, Footprint& most,
                            const Profile& profile, const ResolvedRequest& resolved, const LimitBook& book) {
  const char* objection =
      chosen.queue->discovered ? nullptr : "no queue of the profile that uses it fits the job";
  for (const Queue& queue : profile.queues) {
    if (queue.partition != partition) continue;
    const Placement other = place_in(queue, profile, resolved, book);
    if (other.status == Placed::yes &&
        (chosen.queue->discovered || can_share_a_call(chosen, other, profile, resolved))) {
      most = larger_of(most, other.footprint);
      return nullptr;
    }
    if (other.queue != nullptr)
      objection = other.status == Placed::yes
                      ? "its queue needs other options, and one submission has only one set"
                      : "a limit has no room there";
  }
  return objection;
}

// Discovery gives a partition a queue for each shape of node, and nothing holds the job to one of them.
void count_largest_node(Placement& placement, const Profile& profile, const ResolvedRequest& resolved,
                        const LimitBook& book) {
  Footprint most = placement.footprint;
  for (const Queue& queue : profile.queues) {
    if (queue.partition != placement.queue->partition || &queue == placement.queue) continue;
    if (const Placement other = place_in(queue, profile, resolved, book); other.queue != nullptr)
      most = larger_of(most, other.footprint);
  }
  Strings against;
  const Room room = book.room_for(placement.labels(*resolved.request), most, &against);
  placement.footprint = most;
  if (room == Room::free) return;
  placement.status = room == Room::full ? Placed::full : Placed::no_fit;
  placement.reasons = std::move(against);
}

}  // namespace

bool can_share_a_call(const Placement& left, const Placement& right, const Profile& profile,
                      const ResolvedRequest& resolved) {
  const SentSize ours = size_to_send(profile, resolved, *left.queue);
  const SentSize theirs = size_to_send(profile, resolved, *right.queue);
  return left.account == right.account && left.qos == right.qos &&
         left.queue->directives == right.queue->directives && left.queue->prologue == right.queue->prologue &&
         left.queue->epilogue == right.queue->epilogue && ours.decided == theirs.decided &&
         ours.queue_gpu_type == theirs.queue_gpu_type &&
         (ours.decided == resolved.decided || ours.size == theirs.size);
}

void widen_to_list(Placement& placement, const Strings& partitions, const Profile& profile,
                   const ResolvedRequest& resolved, const LimitBook& book) {
  const Request& request = *resolved.request;
  Placement widened = placement;
  Strings kept;
  for (const std::string& partition : partitions) {
    const char* const objection =
        partition == placement.queue->partition
            ? nullptr
            : admit_partition(partition, placement, widened.footprint, profile, resolved, book);
    if (objection == nullptr) {
      kept.push_back(partition);
    } else {
      widened.reasons.push_back(fmt::format("left out the partition {}: {}", partition, objection));
    }
  }
  if (kept.size() > 1) {
    widened.listed_partitions = join(kept, ",");
    widened.listed_queues = queues_using(profile, widened.listed_partitions);
    if (widened.need) {
      NodeNeed anywhere = *widened.need;
      anywhere.partitions = kept;
      widened.need = std::make_shared<NodeNeed>(std::move(anywhere));
    }
  }
  if (book.room_for(widened.labels(request), widened.footprint) == Room::free) {
    placement = std::move(widened);
  } else {
    placement.reasons.push_back(
        fmt::format("sent to the partition {} alone: a limit has no room for all of {}",
                    placement.queue->partition, join(kept, ",")));
  }
}

void count_open_choices(Placement& placement, const Profile& profile, const ResolvedRequest& resolved,
                        const LimitBook& book) {
  const Request& request = *resolved.request;
  if (has_own_list(request)) widen_to_list(placement, request.partitions, profile, resolved, book);
  if (placement.queue->discovered &&
      (resolved.all_mem || takes_whole_nodes(placement.grant, *placement.queue)))
    count_largest_node(placement, profile, resolved, book);
}

Strings queues_using(const Profile& profile, std::string_view partitions) {
  const Strings listed = word_list(partitions, ",");
  Strings names;
  for (const Queue& queue : profile.queues) {
    if (has(listed, queue.partition)) names.push_back(queue.name);
  }
  return names;
}

}  // namespace rq
