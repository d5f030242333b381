#include "rq/scheduler/torque/counting.hpp"

#include <algorithm>

#include "rq/scheduler/pbs/chunks.hpp"

namespace rq::torque {
namespace {

/// From each `-L tasks=2:lprocs=4:memory=8gb:place=socket`.
Size size_of_tasks(const pbs::OptionList& options, Strings& warnings) {
  std::vector<pbs::Share> shares;
  bool takes_nodes = false;
  bool takes_parts_of_nodes = false;
  for (const SubmitOption& option : options) {
    if (option.flag != "-L") continue;
    const pbs::Resources parts = pbs::Chunks::parse({"-L", option.value, option}).groups.front().parts;
    if (!parts.has("tasks")) option.refuse("this must start with tasks=");
    const std::string_view place = parts.value_of("place");
    const bool all_cores = parts.value_of("lprocs") == "all";
    const bool whole = place.starts_with("node") || (all_cores && place.empty());
    takes_nodes = takes_nodes || whole;
    takes_parts_of_nodes = takes_parts_of_nodes || place.starts_with("socket") || place.starts_with("numa");
    pbs::Share& share = shares.emplace_back(pbs::Share{.count = *parts.count_of("tasks"),
                                                       .cores = all_cores ? 1 : parts.count_of("lprocs"),
                                                       .mem = parts.size_of("memory", warnings),
                                                       .gpus = parts.count_of("gpus", 0),
                                                       .disk = parts.size_of("disk", warnings)});
    // "place=core=4" holds four cores, however few of them the task uses.
    const auto [unit, held] = split_once(place, '=');
    if (!held.empty() && (unit == "core" || unit == "thread"))
      share.cores = std::max(share.cores.value_or(1), option.count(held));
  }
  const bool apart = takes_nodes && shares.size() == 1;
  Size size = size_of_fixed_parts(shares, apart ? pbs::Arrangement::one_to_a_host : pbs::Arrangement::free);
  size.exclusive = takes_nodes || takes_parts_of_nodes;
  if (takes_parts_of_nodes)
    warnings.emplace_back("a task that takes a socket or a NUMA node is counted as a whole node");
  return size;
}

/// From `nodes=`, and from a `procs=` beside it, which adds single cores anywhere.
Size size_of_nodes(const pbs::ResourceRequest& request) {
  const pbs::Resources& resources = request.resources;
  const pbs::Resource* const nodes = resources.find("nodes");
  std::vector<pbs::Share> shares;
  for (auto [count, parts] : (nodes != nullptr ? pbs::Chunks::parse(*nodes) : pbs::Chunks::one()).groups) {
    parts.set_all(request.properties);
    shares.push_back({.count = count.value_or(1),
                      .cores = parts.has("ppn") ? parts.count_of("ppn") : resources.count_of("ncpus"),
                      .gpus = (parts.has("gpus") ? parts : resources).count_of("gpus", 0)});
  }
  Size size = size_of_chunks(shares, pbs::Arrangement::one_to_a_host);
  if (nodes == nullptr) size.nodes.reset();
  if (const auto processes = resources.count_of("procs"); processes && nodes != nullptr) {
    const std::optional<Count> named = size.nodes;
    shares.push_back({.count = *processes});
    size = size_of_fixed_parts(shares, pbs::Arrangement::free);
    size.min_nodes = named;
  }
  return size;
}

/// `procs=`, and Cray's `mppwidth=` and `size=`, count processes on any number of nodes.
void count_processes(const pbs::Resources& resources, Size& size) {
  for (const char* name : {"procs", "size", "mppwidth"}) {
    if (const auto tasks = resources.count_of(name, 0); tasks > 0) size.tasks = tasks;
  }
  if (!size.tasks) return;
  size.cores.reset();
  size.cores_per_task = resources.count_of("mppdepth");
  if (const auto per_node = resources.count_of("mppnppn", 0); per_node > 0) size.tasks_per_node = per_node;
}

void count_memory(const pbs::Resources& resources, Directives& directives) {
  Size& size = directives.size;
  const auto amount = [&](const char* name) {
    return resources.size_of(name, directives.warnings).value_or(Bytes{});
  };
  const Count cores_each = size.cores_per_task.value_or(1);
  Bytes total = amount("mem");
  Bytes per_core = std::max(amount("pmem"), Bytes{ceil_div(amount("mppmem").count(), cores_each)});
  // Many sites have jobs ask for virtual memory alone.
  if (total == Bytes{} && per_core == Bytes{}) {
    total = amount("vmem");
    per_core = amount("pvmem");
  }
  const Count nodes = size.nodes.value_or(1);
  const Count cores =
      size.total_cores.value_or(size.tasks ? *size.tasks * cores_each : nodes * size.cores.value_or(1));
  if (total == Bytes{} && per_core == Bytes{}) return;
  if (size.total_cores) {
    size.total_mem = std::min(std::max(total, per_core * cores), max_bytes);
    size.mem = Bytes{ceil_div(size.total_mem->count(), cores)} * size.cores.value_or(1);
  } else if (per_core * cores > total) {
    size.mem_per_core = per_core;
  } else if (size.tasks) {
    size.mem_per_core = Bytes{ceil_div(total.count(), cores)};
  } else {
    size.mem = Bytes{ceil_div(total.count(), nodes)};
  }
}

bool keeps_others_off(const pbs::OptionList& options) {
  return std::ranges::any_of(options, [](const SubmitOption& option) {
    return option.flag == "-n" ||
           (has({"-l", "-W"}, option.flag) &&
            contains_any(lower_case(option.value), {"naccesspolicy=singlejob", "naccesspolicy:singlejob"}));
  });
}

}  // namespace

void count_request(const pbs::OptionList& options, Directives& directives) {
  const pbs::ResourceRequest request = pbs::resources_in(options);
  const pbs::Resources& resources = request.resources;
  Size& size = directives.size;
  if (has_option(options, "-L")) {
    size = size_of_tasks(options, directives.warnings);
  } else {
    size = size_of_nodes(request);
    if (!resources.has("nodes")) count_processes(resources, size);
    count_memory(resources, directives);
  }
  if (resources.has("select"))
    directives.warnings.emplace_back(
        "select= is PBS Pro's form, and sizes no job in Torque; use nodes=N:ppn=N");
  if (resources.has("file")) size.disk = resources.size_of("file", directives.warnings);
  size.exclusive = size.exclusive || keeps_others_off(options);
  directives.qos = resources.value_of("qos");
}

}  // namespace rq::torque
