#include "rq/model/sent_size.hpp"

namespace rq {

SentSize SentSize::for_all_of(const Grant& size) {
  const TaskLayout& layout = size.layout;
  return {.size = size,
          .decided = {.nodes = !layout.free_nodes && size.nodes > 1,
                      .tasks = layout.tasks.has_value(),
                      .tasks_per_node = layout.tasks_per_node.has_value(),
                      .cores = layout.cores_per_task || (!layout.has_tasks() && size.cores > 1),
                      .mem = size.mem.has_value(),
                      .gpus = size.gpus > 0,
                      .gpu_type = !size.gpu_type.empty(),
                      .disk = size.disk.has_value(),
                      .time = size.time.has_value(),
                      .exclusive = size.exclusive}};
}

}  // namespace rq
