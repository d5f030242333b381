#include "rq/plan/queue_load.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "rq/plan/shape.hpp"

namespace rq {
namespace {

constexpr std::array weighed_measures{Measure::cores, Measure::mem, Measure::gpus};

/// A usual node's memory and GPUs for each core, for queues that do not describe theirs.
constexpr Bytes usual_mem_per_core = GiB * 4;
constexpr double usual_gpus_per_core = 1.0 / 8;

}  // namespace

void LoadScale::add(const Placement& candidate) {
  const Queue& queue = *candidate.queue;
  const Triple node{static_cast<double>(queue.cores.max.value_or(0)),
                    static_cast<double>(node_memory(queue).value_or(Bytes{}).count()),
                    static_cast<double>(queue.gpus.max.value_or(0))};
  const Amounts limits = book_.queue_limits(candidate.labels(request_));
  for (std::size_t at = 0; at < node.size(); ++at) {
    largest_node_.at(at) = std::max(largest_node_.at(at), node.at(at));
    all_limited_.at(at) = all_limited_.at(at) && std::isfinite(limits[weighed_measures.at(at)]);
  }
}

LoadScale::Triple LoadScale::per_core() const {
  const auto [cores, mem, gpus] = largest_node_;
  return {1, cores > 0 && mem > 0 ? mem / cores : static_cast<double>(usual_mem_per_core.count()),
          cores > 0 && gpus > 0 ? gpus / cores : usual_gpus_per_core};
}

Score LoadScale::weigh(const Placement& candidate) const {
  const Triple rate = per_core();
  const Amounts& committed = book_.committed_in(*candidate.queue);
  const bool any_limited = std::ranges::any_of(all_limited_, std::identity{});
  const Amounts limits = any_limited ? book_.queue_limits(candidate.labels(request_)) : Amounts{};
  // All in cores. A resource that not every queue limits is held against the tightest of the other limits.
  Triple room{};
  std::optional<double> tightest;
  for (std::size_t at = 0; at < room.size(); ++at) {
    if (!all_limited_.at(at)) continue;
    room.at(at) = std::max(limits[weighed_measures.at(at)], 1.0) / rate.at(at);
    tightest = std::min(room.at(at), tightest.value_or(room.at(at)));
  }
  Score load{};
  for (std::size_t at = 0; at < room.size(); ++at) {
    const double in_cores = committed[weighed_measures.at(at)] / rate.at(at);
    // As a float, so that shares which differ only by rounding tie.
    load.at(at) = static_cast<float>(in_cores / (all_limited_.at(at) ? room.at(at) : tightest.value_or(1)));
  }
  std::ranges::sort(load, std::greater{});
  return load;
}

}  // namespace rq
