#include "rq/pools/pilot_room.hpp"

#include <algorithm>

namespace rq {
namespace {

/// No allocation is this wide; it only bounds the memory that a mistake can take.
constexpr Count most_pilot_nodes = 100'000;

double largest_share(const NodeSpace& part, double times, const NodeSpace& whole) {
  const auto share = [&](std::int64_t some, std::int64_t all) {
    return all > 0 ? times * static_cast<double>(some) / static_cast<double>(all) : 0;
  };
  return std::max({share(part.cores, whole.cores), share(part.gpus, whole.gpus),
                   share(part.mem.count(), whole.mem.count())});
}

}  // namespace

PilotRoom::PilotRoom(const Pilot& pilot, std::optional<std::size_t> queue)
    : roomiest_(space_of(pilot.grant())),
      asked_{pilot.job.requested.cores.value_or(1),
             pilot.job.requested.gpus.value_or(0),
             pilot.job.requested.mem.value_or(Bytes{}),
             {}},
      size_(roomiest_),
      pilot_(&pilot),
      queue_(queue) {}

bool PilotRoom::suits(const PoolWork& work) const {
  const Pilot& pilot = *pilot_;
  const Grant& unit = work.unit;
  return may_hold(work) && (queue_ ? work.allowed[*queue_] : work.misfit.empty()) &&
         pilot.grant().nodes >= unit.nodes && (!unit.time || pilot.grant().time >= unit.time) &&
         pilot.job.user == work.user && (work.account.empty() || work.account == pilot.job.account) &&
         (unit.gpu_type.empty() || unit.gpu_type == pilot.grant().gpu_type);
}

Count PilotRoom::load(const PoolWork& work) {
  if (work.left == 0 || !suits(work)) return 0;
  if (nodes_.empty()) nodes_.assign(std::min(pilot_->grant().nodes, most_pilot_nodes), size_);
  const Count taken = work.takes_nodes() ? load_across_nodes(work) : load_single_nodes(work);
  roomiest_ = {};
  for (const NodeSpace& node : nodes_) {
    roomiest_ = {std::max(roomiest_.cores, node.cores), std::max(roomiest_.gpus, node.gpus),
                 std::max(roomiest_.mem, node.mem), std::max(roomiest_.disk, node.disk)};
  }
  return taken;
}

Count PilotRoom::load_single_nodes(const PoolWork& work) {
  Count taken = 0;
  for (NodeSpace& node : nodes_) {
    const Count copies = std::min(node.copies_of(work.space), work.left - taken);
    node.take(work.space, copies);
    taken += copies;
  }
  return taken;
}

Count PilotRoom::load_across_nodes(const PoolWork& work) {
  const auto is_free = [&](const NodeSpace& node) { return node.cores == size_.cores; };
  const Count taken = std::min(std::ranges::count_if(nodes_, is_free) / work.unit.nodes, work.left);
  Count wanted = taken * work.unit.nodes;
  for (NodeSpace& node : nodes_) {
    if (is_free(node) && wanted-- > 0) node = {.disk = node.disk - work.space.disk};
  }
  return taken;
}

double PilotRoom::utilization() const {
  double total = 0;
  for (const NodeSpace& node : nodes_) {
    NodeSpace used = size_;
    used.take(node, 1);
    total += largest_share(used, 1, size_);
  }
  return nodes_.empty() ? 0 : total / static_cast<double>(nodes_.size());
}

double PilotRoom::utilization_by(const PoolWork& work) const {
  const double on_each_node = static_cast<double>(capped_product(work.left, work.unit.nodes)) /
                              static_cast<double>(std::max<Count>(pilot_->grant().nodes, 1));
  return largest_share(work.space, std::min(on_each_node, static_cast<double>(size_.copies_of(work.space))),
                       size_);
}

Bytes PilotRoom::disk_needed(const PoolWork& work) const {
  Bytes most = work.space.disk * (work.takes_nodes() ? 1 : size_.copies_of(work.space));
  for (const NodeSpace& node : nodes_) most = std::max(most, size_.disk - node.disk);
  return most;
}

}  // namespace rq
