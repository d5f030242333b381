#include "rq/profile/policy.hpp"
#include "rq/profile/table_reader.hpp"

namespace rq {
namespace {

Strings lifted_keys(const Setting& value) {
  Strings keys = value.texts();
  for (const std::string& key : keys)
    position_among({"max_time", "max_nodes", "min_nodes"}, key, "cannot lift");
  return keys;
}

}  // namespace

void read_policy(TableReader& table, Policy& policy) {
  table.read("name", policy.name, &Setting::text);
  table.read("partition", policy.scope.partitions, &Setting::texts);
  table.read("account", policy.scope.accounts, &Setting::texts);
  table.read("qos", policy.scope.qos, &Setting::texts);
  table.read("gpu_type", policy.gpu_type, &Setting::text);

  table.read("default_account", policy.default_account, &Setting::text);
  table.read("default_qos", policy.default_qos, &Setting::text);
  table.read("lifts", policy.lifts, lifted_keys);

  table.read("checked", policy.checked, &Setting::truth);
  table.read("closed", policy.closed, &Setting::truth);
  table.read("max_time", policy.max_time, &Setting::duration, 1s);
  table.read("min_nodes", policy.nodes.min, &Setting::count, 0);
  table.read("max_nodes", policy.nodes.max, &Setting::count, 0);
  table.read("min_total_cores", policy.total_cores.min, &Setting::count, 0);
  table.read("max_total_cores", policy.total_cores.max, &Setting::count, 0);
  table.read("min_total_mem", policy.total_mem.min, &Setting::bytes);
  table.read("max_total_mem", policy.total_mem.max, &Setting::bytes);
  table.read("min_total_gpus", policy.total_gpus.min, &Setting::count, 0);
  table.read("max_total_gpus", policy.total_gpus.max, &Setting::count, 0);
  table.read("max_cores", policy.max_cores, &Setting::count, 0);
  table.read("max_mem", policy.max_mem, &Setting::bytes);
  table.read("max_gpus", policy.max_gpus, &Setting::count, 0);
}

}  // namespace rq
