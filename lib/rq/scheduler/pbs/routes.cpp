#include "rq/scheduler/pbs/routes.hpp"

#include <algorithm>

namespace rq::pbs {
namespace {

const Record* queue_named(const Cluster& cluster, std::string_view name) {
  if (name.empty()) name = cluster.server.text("default_queue");
  const auto found = std::ranges::find(cluster.queues, split_once(name, '@').first, &Record::name);
  return found == cluster.queues.end() ? nullptr : &*found;
}

bool is_route(const Record* queue) { return equal_ignoring_case(queue->text("queue_type"), "route"); }

template <typename Value>
bool allows(const Record& queue, const std::string& resource, const std::optional<Value>& amount,
            std::optional<Value> (Record::*read)(std::string_view) const) {
  const auto most = (queue.*read)("resources_max." + resource);
  return !amount || ((!most || amount <= most) && amount >= (queue.*read)("resources_min." + resource));
}

}  // namespace

const Record* routing_queue(const Cluster& cluster, std::string_view name) {
  const Record* const queue = queue_named(cluster, name);
  return queue != nullptr && is_route(queue) ? queue : nullptr;
}

std::vector<const Record*> destinations(const Cluster& cluster, const Record& queue) {
  std::vector<const Record*> reached{&queue};
  for (std::size_t at = 0; at < reached.size(); ++at) {
    for (const std::string_view name : split_words(reached[at]->text("route_destinations"), ", ")) {
      const Record* const next = queue_named(cluster, name);
      if (next != nullptr && next->is_true("enabled") && std::ranges::count(reached, next) == 0)
        reached.push_back(next);
    }
  }
  std::erase_if(reached, is_route);
  return reached;
}

bool leads_to(const Cluster& cluster, const Record& route, std::string_view name) {
  const Record* const queue = queue_named(cluster, name);
  return queue == &route || std::ranges::count(destinations(cluster, route), queue) > 0;
}

const Record* destination_for(const Cluster& cluster, const Record& route, const Grant& size) {
  for (const Record* queue : destinations(cluster, route)) {
    if (allows<Count>(*queue, cluster.dialect.cores_resource(), size.total_cores(), &Record::count) &&
        allows<Count>(*queue, cluster.dialect.gpu_resource, size.total_gpus(), &Record::count) &&
        allows<Count>(*queue, "nodect", size.nodes, &Record::count) &&
        allows(*queue, "mem", size.total_mem(), &Record::size) &&
        allows(*queue, "walltime", size.time, &Record::duration)) {
      return queue;
    }
  }
  return nullptr;
}

}  // namespace rq::pbs
