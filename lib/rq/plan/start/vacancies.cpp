#include "rq/plan/start/vacancies.hpp"

#include <algorithm>
#include <limits>

namespace rq {
namespace {

/// Stands in for a missing time limit when lines are compared.
constexpr Seconds nominal_run_time = 1h;

NodeAmounts least_of(const NodeAmounts& left, const NodeAmounts& right) {
  return {std::min(left.cores, right.cores), std::min(left.mem, right.mem), std::min(left.gpus, right.gpus)};
}

NodeAmounts times(const NodeAmounts& amounts, Count factor) {
  return {amounts.cores * factor, amounts.mem * factor, amounts.gpus * factor};
}

Count how_many_in(const NodeAmounts& room, const NodeAmounts& part) {
  if (!room.covers(part)) return 0;
  Count most = room.cores / part.cores;
  if (part.mem > Bytes{}) most = std::min(most, room.mem.count() / part.mem.count());
  return part.gpus > 0 ? std::min(most, room.gpus / part.gpus) : most;
}

bool has_features(const NodeKind& kind, const Strings& alternatives) {
  return alternatives.empty() || std::ranges::any_of(alternatives, [&](const std::string& alternative) {
           return std::ranges::all_of(split(alternative, '&'),
                                      [&](std::string_view part) { return has(kind.features, part); });
         });
}

bool is_in_any(const NodeKind& kind, const Strings& partitions) {
  return kind.partitions.empty() ||
         std::ranges::any_of(partitions, [&](const std::string& name) { return has(kind.partitions, name); });
}

NodeAmounts counted_part(const NodeKind& kind, NodeAmounts part) {
  part.cores = std::max<Count>(part.cores, 1);
  if (!kind.counts_mem) part.mem = {};
  return part;
}

bool could_hold(const NodeKind& kind, const NodeNeed& need) {
  return is_in_any(kind, need.partitions) && kind.size.covers(counted_part(kind, need.each)) &&
         kind.size.covers(need.least_node) && has_features(kind, need.features) &&
         (need.gpu_type.empty() || kind.gpu_types.empty() || has(kind.gpu_types, need.gpu_type));
}

}  // namespace

Vacancies::Vacancies(const ClusterSnapshot& snapshot, Instant now)
    : cluster_{.others_hidden = snapshot.others_hidden, .queues_are_sizes = snapshot.queues_are_sizes},
      now_(now) {
  std::map<NodeKind, std::size_t> positions;
  for (const ClusterSnapshot::Node& node : snapshot.nodes) {
    const auto [entry, is_new] = positions.try_emplace(node.kind, positions.size());
    if (is_new) cluster_.kinds.push_back({node.kind});
    if (!node.in_service) continue;
    ++cluster_.kinds[entry->second].in_service;
    NodeAmounts free = least_of(node.free, node.kind.size);
    free = {free.cores, std::max(free.mem, Bytes{}), std::max<Count>(free.gpus, 0)};
    if (free.cores > 0) cluster_.nodes.push_back({entry->second, free});
  }
  std::ranges::stable_sort(cluster_.nodes, {}, &Node::free);
  for (const ClusterSnapshot::Jobs& jobs : snapshot.running) add_backlog(jobs);
  for (const ClusterSnapshot::Jobs& jobs : snapshot.waiting) add(jobs);
}

Vacancies::Search& Vacancies::search_for(const NodeNeed& need) const {
  const auto [entry, is_new] = searches_.try_emplace(need);
  Search& search = entry->second;
  if (!is_new) return search;
  for (const SettledCluster::Kind& kind : cluster_.kinds) {
    search.suits_kind.push_back(could_hold(kind.node, need) &&
                                (need.each.gpus == 0 || kind.node.counts_gpus));
    search.is_known = search.is_known || search.suits_kind.back();
  }
  return search;
}

bool Vacancies::ends_by(const NodeNeed& need, Instant deadline) const {
  return deadline == distant_future || (need.time && now_ + *need.time <= deadline);
}

bool Vacancies::may_use(const Node& node, const NodeNeed& need, const Search& search) const {
  return search.suits_kind[node.kind] && ends_by(need, cluster_.kinds[node.kind].node.reservation.since);
}

NodeAmounts Vacancies::part_on(const NodeKind& kind, const NodeNeed& need) const {
  NodeAmounts part = counted_part(kind, need.each);
  if (need.whole_nodes) part.cores = kind.size.cores;
  return part;
}

Count Vacancies::parts_fitting(const Node& node, const NodeNeed& need, const Search& search) const {
  if (!may_use(node, need, search)) return 0;
  return how_many_in(ends_by(need, node.kept_until) ? node.free + node.kept : node.free,
                     part_on(cluster_.kinds[node.kind].node, need));
}

std::optional<Count> Vacancies::fits(const NodeNeed& need, Count most) const {
  Search& search = search_for(need);
  if (!search.is_known) return std::nullopt;
  const Count parts = std::max<Count>(need.parts, 1);
  const Count wanted = capped_product(most, parts);
  const bool needs_own_nodes = parts > 1 && !need.parts_share_nodes;
  std::vector<Count> places;
  Count total = 0;
  for (std::size_t at = search.first_roomy; at < cluster_.nodes.size() && total < wanted; ++at) {
    const Count here = parts_fitting(cluster_.nodes[at], need, search);
    if (here == 0 && at == search.first_roomy) ++search.first_roomy;
    if (here > 0 && needs_own_nodes) places.push_back(here);
    total += needs_own_nodes ? std::min(here, most) : here;
  }
  Count jobs = std::min(total / parts, most);
  // A node holds at most one part of each job.
  while (needs_own_nodes && jobs > 0) {
    total = 0;
    for (const Count here : places) total += std::min(here, jobs);
    if (total / parts >= jobs) break;
    jobs = total / parts;
  }
  return jobs;
}

double Vacancies::line(const NodeNeed& need) const {
  const Search& search = search_for(need);
  Count nodes = 0;
  double sum = 0;
  for (std::size_t at = 0; at < cluster_.kinds.size(); ++at) {
    if (!search.suits_kind[at]) continue;
    const auto& [node, in_service, backlog] = cluster_.kinds[at];
    const Seconds closed =
        ends_by(need, node.reservation.since) ? 0s : std::min(node.reservation.until - now_, 365 * one_day);
    nodes += in_service;
    sum += static_cast<double>(in_service) * (backlog + static_cast<double>(closed.count()));
  }
  if (nodes < (need.parts_share_nodes ? 1 : need.parts)) return std::numeric_limits<double>::infinity();
  return sum / static_cast<double>(nodes);
}

std::optional<NodeReservation> Vacancies::next_reservation(const NodeNeed& need) const {
  const Search& search = search_for(need);
  NodeReservation first;
  for (std::size_t at = 0; at < cluster_.kinds.size(); ++at) {
    const NodeReservation& next = cluster_.kinds[at].node.reservation;
    if (search.suits_kind[at] && next.since > now_) first = std::min(first, next);
  }
  return first.since < distant_future ? std::optional{first} : std::nullopt;
}

FreeAmounts Vacancies::free_for(const NodeNeed& need) const {
  const Search& search = search_for(need);
  if (!search.is_known) return {};
  NodeAmounts sum;
  for (const Node& node : cluster_.nodes) {
    // Nothing of a node can be had without a core and some memory.
    if (parts_fitting({node.kind, node.free}, need, search) > 0) sum = sum + node.free;
  }
  FreeAmounts free{sum.cores, sum.mem, sum.gpus};
  for (std::size_t at = 0; at < cluster_.kinds.size(); ++at) {
    if (search.suits_kind[at] && !cluster_.kinds[at].node.counts_mem) free.mem.reset();
    if (search.suits_kind[at] && !cluster_.kinds[at].node.counts_gpus) free.gpus.reset();
  }
  return free;
}

std::optional<Count> Vacancies::waiting_in(const std::string& partition) const {
  if (cluster_.others_hidden) return std::nullopt;
  const auto serves_all = [](const SettledCluster::Kind& kind) { return kind.node.partitions.empty(); };
  const bool is_one_line = partition.empty() || std::ranges::all_of(cluster_.kinds, serves_all);
  Count jobs = 0;
  for (const auto& [names, count] : cluster_.waiting_by_partition) {
    if (is_one_line || names.empty() || has(word_list(names, ","), partition)) jobs += count;
  }
  return jobs;
}

void Vacancies::add(const ClusterSnapshot::Jobs& jobs) {
  cluster_.waiting_by_partition[join(jobs.need.partitions, ",")] += jobs.count;
  if (jobs.expected_start) expected_start_ = jobs.expected_start;
  add_backlog(jobs);
  const Count starting = fits(jobs.need, jobs.count).value_or(0);
  take(jobs.need, starting);
  keep_for(jobs.need, jobs.count - starting);
}

// The work is spread over all nodes that could do it, so partitions that share nodes share a line.
void Vacancies::add_backlog(const ClusterSnapshot::Jobs& jobs) {
  const NodeNeed& need = jobs.need;
  const Search& search = search_for(need);
  const auto ratio = [](Count whole, Count part) {
    return part > 0 ? static_cast<double>(whole) / static_cast<double>(part) : double{max_count};
  };
  double parts_at_a_time = 0;
  for (std::size_t at = 0; at < cluster_.kinds.size(); ++at) {
    if (!search.suits_kind[at]) continue;
    const NodeKind& node = cluster_.kinds[at].node;
    const NodeAmounts part = part_on(node, need);
    parts_at_a_time += static_cast<double>(cluster_.kinds[at].in_service) *
                       std::min({ratio(node.size.cores, part.cores), ratio(node.size.gpus, part.gpus),
                                 ratio(node.size.mem.count(), part.mem.count())});
  }
  if (parts_at_a_time == 0) return;
  const auto work = static_cast<double>(
      capped_product(capped_product(jobs.count, need.parts), need.time.value_or(nominal_run_time).count()));
  for (std::size_t at = 0; at < cluster_.kinds.size(); ++at) {
    if (search.suits_kind[at]) cluster_.kinds[at].backlog += work / parts_at_a_time;
  }
}

void Vacancies::take(const NodeNeed& need, Count jobs) {
  const Search& search = search_for(need);
  Count left = capped_product(jobs, need.parts);
  for (std::size_t at = search.first_roomy; at < cluster_.nodes.size() && left > 0; ++at) {
    Node& node = cluster_.nodes[at];
    const Count here =
        std::min({parts_fitting(node, need, search), left, need.parts_share_nodes ? left : jobs});
    const NodeAmounts taken = times(part_on(cluster_.kinds[node.kind].node, need), here);
    const NodeAmounts borrowed = ends_by(need, node.kept_until) ? least_of(node.kept, taken) : NodeAmounts{};
    node.kept = node.kept - borrowed;
    node.free = node.free - (taken - borrowed);
    left -= here;
  }
}

// The emptiest nodes are the likeliest to be ready for them first.
void Vacancies::keep_for(const NodeNeed& need, Count jobs) {
  Search& search = search_for(need);
  Count left = capped_product(jobs, need.parts);
  for (std::size_t at = search.first_unpromised; at < cluster_.nodes.size() && left > 0; ++at) {
    Node& node = cluster_.nodes[cluster_.nodes.size() - 1 - at];
    const NodeKind& kind = cluster_.kinds[node.kind].node;
    const NodeAmounts part = part_on(kind, need);
    const Count room = may_use(node, need, search) ? how_many_in(kind.size - node.promised, part) : 0;
    if (room == 0 && at == search.first_unpromised) ++search.first_unpromised;
    const Count here = std::min({room, left, need.parts_share_nodes ? left : jobs});
    const NodeAmounts kept = least_of(node.free, times(part, here));
    node.promised = node.promised + times(part, here);
    node.free = node.free - kept;
    left -= here;
    if (!expected_start_ || kept == NodeAmounts{}) continue;
    node.kept = node.kept + kept;
    node.kept_until = std::min(node.kept_until, *expected_start_);
  }
}

}  // namespace rq
