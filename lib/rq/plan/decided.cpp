#include "rq/plan/decided.hpp"

#include <fmt/format.h>

#include "rq/base/error.hpp"

namespace rq {

Decided decided_by_rq(const ResolvedRequest& resolved, const Size& size) {
  static const Size nothing;
  const Request& request = *resolved.request;
  const Size& flags = request.flags;
  const Size& written = request.script_is_sent ? request.script : nothing;
  const Origins& origins = resolved.origins;
  const Grant& asked = resolved.requested;
  const auto by_rq = [&](Origin origin) {
    return origin != Origin::none && (origin != Origin::script || !request.script_is_sent);
  };
  // Rounding to a whole megabyte is no margin.
  const bool mem_is_padded =
      asked.mem && resolved.padded.mem > asked.mem->rounded_up_to(MiB) &&
      (!asked.mem_per_core || resolved.padded.mem_per_core > asked.mem_per_core->rounded_up_to(MiB));
  Decided decided{.nodes = by_rq(origins.nodes),
                  .tasks = flags.tasks || (size.tasks && !written.tasks),
                  .tasks_per_node = flags.tasks_per_node || (size.tasks_per_node && !written.tasks_per_node),
                  .cores = states_cores(flags) || (states_cores(size) && !states_cores(written)),
                  .mem = by_rq(origins.mem) || mem_is_padded,
                  .gpus = states_gpus(flags) || (states_gpus(size) && !states_gpus(written)),
                  .gpu_type = !asked.gpu_type.empty() && asked.gpu_type != written.gpu_type,
                  .disk = flags.disk || (size.disk && !written.disk) || resolved.padded.disk != asked.disk,
                  .time = by_rq(origins.time) || resolved.padded.time != asked.time,
                  .exclusive = size.exclusive && (flags.exclusive || !written.exclusive)};
  // Cores for each node, or GPUs on one, also say how the tasks are spread.
  if (size.tasks > 1 && ((decided.cores && size.cores) || (decided.gpus && size.total_gpus > 0))) {
    decided.nodes = decided.nodes || !size.nodes;
    decided.tasks_per_node = decided.tasks_per_node || asked.layout.tasks_per_node != size.tasks_per_node;
  }
  return decided;
}

void check_resizable(const Request& request) {
  const Size& flags = request.flags;
  if (!request.script.total_cores || flags == Size{.time = flags.time, .auto_time = flags.auto_time}) return;
  throw InputError(
      "the job has parts of different sizes, so only its time can be set by a flag; change the other sizes "
      "in its script");
}

void check_gpus_are_clear(const ResolvedRequest& resolved, const Size& size) {
  const Count nodes = resolved.requested.nodes;
  if (!resolved.decided.gpus || size.gpus || size.total_gpus.value_or(0) == 0 || nodes == 1) return;
  throw InputError(
      fmt::format("--gpus {} on {} could mean that many in all or on each node; give --gpus-per-node instead",
                  *size.total_gpus, counted(nodes, "node")));
}

}  // namespace rq
