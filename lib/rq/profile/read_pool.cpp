#include <algorithm>

#include <fmt/format.h>

#include "rq/profile/table_reader.hpp"

namespace rq {
namespace {

std::vector<ServiceKey> service_order(const Setting& value) {
  const Strings names{"gpus", "mem", "cores", "time"};
  std::vector<ServiceKey> order;
  for (const std::string& word : value.texts()) {
    const bool smallest_first = word.starts_with('-');
    const auto found = std::ranges::find(names, word.substr(smallest_first ? 1 : 0));
    if (found == names.end()) {
      throw InputError(
          fmt::format("cannot order by {}; choose from: {} (a - in front puts the smallest first)",
                      in_quotes(word), join(names, ", ")));
    }
    order.push_back({static_cast<ServiceKey::By>(found - names.begin()), smallest_first});
  }
  return order;
}

}  // namespace

void read_pool(TableReader& table, Pool& pool) {
  pool.source = table.source();
  table.read("command", pool.command, &Setting::text);
  table.read("demand", pool.demand, &Setting::text);
  table.read("demand_from", pool.demand_from, &Setting::text);
  table.read("demand_timeout", pool.demand_timeout, &Setting::duration, 1s);
  table.read("cores", pool.size.cores, &Setting::count, 1);
  table.read("mem", pool.size.mem, &Setting::bytes);
  table.read("gpus", pool.size.gpus, &Setting::count, 0);
  table.read("gpu_type", pool.size.gpu_type, &Setting::text);
  table.read("disk", pool.size.disk, &Setting::bytes);
  table.read("whole_node", pool.size.exclusive, &Setting::truth);
  table.read("nodes", pool.size.nodes, &Setting::count, 1);
  table.read("time", pool.size.time, &Setting::duration, 1s);
  table.read("queues", pool.queues, &Setting::texts);
  table.read("class", pool.job_class, &Setting::text);
  table.with("env", [&](const Setting& value) {
    for (const auto& [name, text] : value.variables()) pool.env[name] = text;
  });
  table.with("directory",
             [&](const Setting& value) { pool.directory = resolve_path(value.text(), pool.source.file); });
  table.read("output", pool.output, &Setting::text);
  table.read("files", pool.files, &Setting::texts);
  table.read("max_pending", pool.max_pending, &Setting::count, 0);
  table.read("max_allocations", pool.max_allocations, &Setting::count, 0);
  table.read("max_per_pass", pool.max_per_pass, &Setting::count, 0);
  table.read("min_allocations", pool.min_allocations, &Setting::count, 0);
  table.read("min_utilization", pool.min_utilization, &Setting::fraction);
  table.read("idle_timeout", pool.idle_timeout, &Setting::duration, 1s);
  table.read("order", pool.order, service_order);
  table.read("startup_time", pool.startup_time, &Setting::duration, 0s);
  table.read("cancel_idle", pool.cancel_idle, &Setting::truth);
  table.read("idle_load", pool.idle_load, &Setting::fraction);
  table.read("min_lifetime", pool.min_lifetime, &Setting::duration, 0s);
  table.read("backoff", pool.backoff, &Setting::duration, 0s);
  table.read("max_failures", pool.max_failures, &Setting::count, 1);
  table.read("pause", pool.pause, &Setting::duration, 1s);
}

void check_pool(const Pool& pool, const Profile& profile, std::vector<Problem>& problems) {
  const auto complain = [&](const std::string& message) {
    problems.push_back({pool.source, fmt::format("pool.{}: {}", pool.name, message)});
  };
  if (pool.command.empty()) complain("it needs a 'command' that starts a worker");
  if (pool.cancel_idle && !pool.idle_timeout) complain("'cancel_idle' needs an 'idle_timeout'");
  if (pool.max_allocations && pool.min_allocations > *pool.max_allocations) {
    complain("'min_allocations' is above 'max_allocations'");
  }
  if (!pool.demand_from.empty()) {
    Strings sources;
    for (const Pool& other : profile.pools) {
      if (other.name == pool.name) break;
      if (!other.demand.empty()) sources.push_back(other.name);
    }
    if (!pool.demand.empty()) {
      complain("give either 'demand' or 'demand_from'");
    } else if (!has(sources, pool.demand_from)) {
      complain(fmt::format("'demand_from' must name an earlier pool that has a 'demand', and {} is not one{}",
                           in_quotes(pool.demand_from), suggest(pool.demand_from, sources)));
    }
  }
  for (const std::string& name : pool.queues) {
    if (!profile.queues.empty() && profile.find_queue(name) == nullptr) {
      complain("there is no queue " + in_quotes(name) + suggest(name, profile.queue_names()));
    }
  }
}

}  // namespace rq
