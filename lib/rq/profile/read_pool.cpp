#include <fmt/format.h>

#include "rq/profile/table_reader.hpp"

namespace rq {

void read_pool(TableReader& table, Pool& pool) {
  pool.source = table.source();
  table.read("command", pool.command, &Setting::text);
  table.read("demand", pool.demand, &Setting::text);
  table.read("cores", pool.size.cores, &Setting::count, 1);
  table.read("mem", pool.size.mem, &Setting::bytes);
  table.read("gpus", pool.size.gpus, &Setting::count, 0);
  table.read("nodes", pool.size.nodes, &Setting::count, 1);
  table.read("time", pool.size.time, &Setting::duration, 1s);
  table.read("queues", pool.queues, &Setting::texts);
  table.read("class", pool.job_class, &Setting::text);
  table.with("env", [&](const Setting& value) {
    for (const auto& [name, text] : value.variables()) pool.env[name] = text;
  });
  table.read("max_pending", pool.max_pending, &Setting::count, 0);
  table.read("max_allocations", pool.max_allocations, &Setting::count, 0);
  table.read("max_per_pass", pool.max_per_pass, &Setting::count, 0);
  table.read("min_allocations", pool.min_allocations, &Setting::count, 0);
  table.read("min_utilization", pool.min_utilization, &Setting::fraction);
  table.read("idle_timeout", pool.idle_timeout, &Setting::duration, 1s);
}

void check_pool(const Pool& pool, const Profile& profile, std::vector<Problem>& problems) {
  const auto complain = [&](const std::string& message) {
    problems.push_back({pool.source, fmt::format("pool.{}: {}", pool.name, message)});
  };
  if (pool.command.empty()) complain("it needs a 'command' that starts a worker");
  for (const std::string& name : pool.queues) {
    if (!profile.queues.empty() && profile.find_queue(name) == nullptr) {
      complain("there is no queue " + in_quotes(name) + suggest(name, profile.queue_names()));
    }
  }
}

}  // namespace rq
