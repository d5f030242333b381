#include "rq/scheduler/torque/nodes.hpp"

#include <fmt/format.h>

#include "rq/scheduler/common/id_lists.hpp"
#include "rq/scheduler/pbs/qsub.hpp"

namespace rq::torque {
namespace {

void read_nodes(pbs::Resources& resources, Directives& directives) {
  Size& size = directives.size;
  const auto nodes = take(resources, "nodes");
  if (const auto cores = take(resources, "ncpus")) size.cores = cores->count();
  if (const auto processes = take(resources, "procs")) {
    if (nodes && !nodes->value.starts_with(':'))
      processes->option.refuse("rq cannot count this beside nodes=");
    size.tasks = processes->count();
  }
  if (const auto gpus = take(resources, "gpus")) size.gpus = gpus->count(0);
  if (!nodes) return;
  pbs::NodeRequest request = read_node_request(*nodes);
  size.nodes = request.count;
  if (const auto cores = take(request.parts, "ppn")) size.cores = cores->count();
  if (const auto gpus = take(request.parts, "gpus")) size.gpus = gpus->count(0);
  if (!request.parts.empty())
    directives.options.push_back(SubmitOption{"-l", "nodes=" + format_parts(request.parts)}.text());
}

void read_memory(pbs::Resources& resources, Directives& directives) {
  Size& size = directives.size;
  const auto whole = take(resources, "mem");
  const auto each = take(resources, "pmem");
  const Bytes total = whole ? whole->size(directives.warnings) : Bytes{};
  const Bytes per_core = each ? each->size(directives.warnings) : Bytes{};
  const Count cores = size.tasks.value_or(size.nodes.value_or(1) * size.cores.value_or(1));
  if (per_core * cores > total) {
    size.mem_per_core = per_core;
  } else if (total > Bytes{} && size.tasks) {
    size.mem_per_core = Bytes{ceil_div(total.count(), cores)};
  } else if (total > Bytes{}) {
    size.mem = Bytes{ceil_div(total.count(), size.nodes.value_or(1))};
  }
}

void add_memory(const Grant& grant, MemoryForm form, pbs::Resources& resources) {
  const auto total = grant.total_mem();
  if (!total) return;
  // On Linux, mem= is enforced only for a job on one node.
  const bool spread = grant.nodes > 1 || grant.mem_per_core;
  if (form == MemoryForm::per_core || (form == MemoryForm::automatic && spread)) {
    const Bytes each{ceil_div(total->count(), grant.total_cores())};
    resources["pmem"].value = pbs::format_size(each.rounded_up_to(MiB));
  } else {
    resources["mem"].value = pbs::format_size(*total);
  }
}

}  // namespace

Directives read_nodes_options(pbs::Options options) {
  Directives directives;
  pbs::Resources& resources = options.resources;
  if (const auto select = take(resources, "select")) {
    select->option.refuse("this is PBS Pro's form; Torque takes -l nodes=N:ppn=N");
  }
  read_nodes(resources, directives);
  read_memory(resources, directives);
  if (const auto disk = take(resources, "file")) directives.size.disk = disk->size(directives.warnings);
  if (const auto qos = take(resources, "qos")) directives.qos = qos->value;
  const auto policy = resources.find("naccesspolicy");
  directives.size.exclusive =
      policy != resources.end() && equal_ignoring_case(policy->second.value, "singlejob");
  read_common_options(std::move(options), pbs::Product::torque, directives);
  return directives;
}

Strings nodes_arguments(const Grant& grant, const std::string& qos, pbs::Resources others, MemoryForm form) {
  for (const std::string& word : {grant.gpu_type, qos}) {
    if (word.find_first_of(":+,=#'\" \n") != std::string::npos) {
      throw InputError(in_quotes(word) + " cannot be a GPU type or a QOS in Torque");
    }
  }
  const auto nodes = take(others, "nodes");
  pbs::Resources properties = nodes ? read_node_request(*nodes).parts : pbs::Resources{};
  if (!grant.gpu_type.empty()) properties.try_emplace(grant.gpu_type);
  Strings groups;
  for (const pbs::LikeNodes& group : pbs::node_groups(grant)) {
    groups.push_back(fmt::format("{}:ppn={}{}{}", group.nodes, group.cores,
                                 group.gpus > 0 ? fmt::format(":gpus={}", group.gpus) : "",
                                 format_parts(properties)));
  }
  others["nodes"].value = join(groups, "+");
  add_memory(grant, form, others);
  if (grant.disk) others["file"].value = pbs::format_size(*grant.disk);
  if (grant.time) others["walltime"].value = format_clock_duration(*grant.time);
  if (!qos.empty()) others["qos"].value = qos;
  return resource_arguments(others);
}

std::string format_array(const Array& array) {
  // Torque's ranges have no step.
  const Strings parts = consecutive_ranges({array.indices.begin(), array.indices.end()});
  return join(parts, ",") + (array.throttle ? fmt::format("%{}", *array.throttle) : "");
}

}  // namespace rq::torque
