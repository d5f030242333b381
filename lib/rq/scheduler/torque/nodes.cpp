#include "rq/scheduler/torque/nodes.hpp"

#include <fmt/format.h>

#include "rq/scheduler/common/id_lists.hpp"
#include "rq/scheduler/pbs/chunks.hpp"

namespace rq::torque {
namespace {

Bytes per_core(const Grant& size) {
  return Bytes{ceil_div(size.total_mem()->count(), size.total_cores())}.rounded_up_to(MiB);
}

/// In the user's own spelling, unless the profile names a form.
void write_memory(const Grant& size, MemoryForm form, pbs::Resources& resources) {
  if (!size.mem) return;
  if (form.empty() && !resources.has_any({"mem", "pmem", "mppmem", "vmem", "pvmem"})) {
    // On Linux, mem= is enforced only for a job on one node.
    form = {size.nodes > 1 || size.mem_per_core ? "pmem" : "mem"};
  }
  const auto names_real_memory = [&] { return resources.has_any({"mem", "pmem"}); };
  const bool only_virtual_written = !names_real_memory();
  for (const char* name : {"mem", "pmem"}) {
    if (!form.empty() && !has(form, name)) resources.take(name);
  }
  for (const std::string& name : form) {
    if (!resources.has(name)) resources.set(name, Bytes{});
  }
  const bool only_virtual = only_virtual_written || !names_real_memory();
  const Bytes per_task = per_core(size) * size.layout.cores_per_task.value_or(1);
  for (const auto& [name, amount] : {std::pair{"mem", *size.total_mem()},
                                     {"pmem", per_core(size)},
                                     {"mppmem", per_task},
                                     {"vmem", *size.total_mem()},
                                     {"pvmem", per_core(size)}}) {
    // Beside real memory, a limit on virtual memory is only raised so as not to be below it.
    const bool is_ceiling = contains(name, "vmem") && !only_virtual;
    if (resources.has(name) && (!is_ceiling || pbs::to_size(resources.value_of(name)) < amount))
      resources.set(name, amount);
  }
}

void write_gpus(Count gpus, pbs::Resources& parts) {
  if (gpus > 0) return parts.set("gpus", gpus);
  if (!parts.take("gpus")) return;
  for (const char* mode :
       {"default", "exclusive", "exclusive_process", "exclusive_thread", "reseterr", "shared"})
    parts.take(mode);
}

void write_nodes(const SentSize& sent, const pbs::Resources& properties, pbs::Resources& resources) {
  const pbs::Resource* const written = resources.find("nodes");
  pbs::Chunks nodes = written != nullptr ? pbs::Chunks::parse(*written) : pbs::Chunks::one();
  const bool is_stated = written != nullptr;
  SentSize wanted = sent;
  // Torque takes neither of these beside nodes=, so their cores move into it.
  if (!is_stated && resources.take("procs")) wanted.decided.tasks = true;
  if (!is_stated && resources.take("ncpus")) wanted.decided.cores = true;
  if (sent.decided.gpus) resources.take("gpus");
  const std::vector<pbs::Share> shares = regroup(nodes, wanted);
  for (std::size_t at = 0; at < shares.size(); ++at) {
    pbs::Resources& parts = nodes.groups[at].parts;
    if (shares[at].cores) parts.set("ppn", *shares[at].cores);
    if (shares[at].gpus) write_gpus(*shares[at].gpus, parts);
    parts.set_all(properties);
  }
  if (is_stated || nodes.text() != pbs::Chunks::one().text()) resources.set("nodes", nodes.text());
}

/// For a request that cannot have nodes= beside it: Cray's mppwidth= or size=, or -L.
void write_beside_nodes(const SentSize& sent, const pbs::Resources& properties, pbs::Resources& resources) {
  const Grant& size = sent.size;
  const Count cores_each = size.layout.cores_per_task.value_or(1);
  if (sent.decided.any_layout() && resources.has("size")) resources.set("size", size.total_cores());
  if (sent.decided.any_layout() && resources.has("mppwidth")) {
    resources.set("mppwidth", size.total_cores() / cores_each);
    if (cores_each > 1 || resources.has("mppdepth")) resources.set("mppdepth", cores_each);
    if (!size.layout.free_nodes) resources.set("mppnppn", size.cores / cores_each);
  }
  if (sent.decided.gpus) write_gpus(size.gpus, resources);
  Strings features = word_list(resources.value_of("feature"), ":");
  for (const pbs::Resource& property : properties) features.push_back(property.text());
  if (!properties.empty()) resources.set("feature", join(features, ":"));
}

}  // namespace

pbs::Resources resized_nodes(const pbs::OptionList& options, const SentSize& sent, const MemoryForm& form) {
  auto [resources, properties] = pbs::resources_in(options);
  const Decided& decided = sent.decided;
  const Grant& size = sent.size;
  // A queue's type is a name in the profile, which need not be a property of its nodes.
  if (decided.gpu_type && !size.gpu_type.empty()) {
    if (size.gpu_type.find_first_of(":+,=#'\" \n") != std::string::npos)
      throw InputError(in_quotes(size.gpu_type) + " cannot be a GPU type in Torque");
    properties.set(size.gpu_type, "");
  }
  const bool has_nodes = resources.has("nodes");
  const bool changes_nodes = !properties.empty() || (decided.gpus && (size.gpus > 0 || has_nodes));
  if (resources.has_any({"mppwidth", "size"}) || has_option(options, "-L")) {
    write_beside_nodes(sent, properties, resources);
  } else if (!changes_nodes && !has_nodes && resources.has("procs") && size.layout.free_nodes) {
    if (decided.any_layout()) resources.set("procs", size.total_cores());
  } else if (!changes_nodes && !has_nodes && resources.has("ncpus") && size.nodes == 1) {
    if (decided.any_layout()) resources.set("ncpus", size.cores);
  } else if (changes_nodes || decided.any_layout()) {
    write_nodes(sent, properties, resources);
  }
  // What was written for the whole job is counted for each node or task, so it follows their number.
  const bool is_resized = decided.nodes || (decided.any_layout() && size.mem_per_core);
  if (decided.mem || (is_resized && resources.has_any({"mem", "vmem"}))) write_memory(size, form, resources);
  if (decided.disk && size.disk) resources.set("file", *size.disk);
  return resources;
}

std::string format_array(const Array& array) {
  // Torque's ranges have no step.
  const Strings parts = consecutive_ranges({array.indices.begin(), array.indices.end()});
  return join(parts, ",") + (array.throttle ? fmt::format("%{}", *array.throttle) : "");
}

}  // namespace rq::torque
