#include "rq/plan/request.hpp"

namespace rq {

bool states_cores(const Size& size) { return size.cores || size.cores_per_task || size.cores_per_gpu; }

bool states_mem(const Size& size) {
  return size.mem || size.mem_per_core || size.mem_per_gpu || size.all_mem;
}

bool states_gpus(const Size& size) { return size.gpus || size.total_gpus || size.gpus_per_task; }

void overlay(Size& base, const Size& top) {
  if (top.nodes) {
    base.nodes = top.nodes;
    base.min_nodes = top.min_nodes;
    base.chunks_share_nodes = top.chunks_share_nodes;
  }
  if (states_cores(top)) {
    base.cores = top.cores;
    base.min_cores = top.min_cores;
    base.cores_per_task = top.cores_per_task;
    base.cores_per_gpu = top.cores_per_gpu;
  }
  if (top.tasks) base.tasks = top.tasks;
  if (top.tasks_per_node) base.tasks_per_node = top.tasks_per_node;
  if (states_mem(top)) {
    base.mem = top.mem;
    base.mem_per_core = top.mem_per_core;
    base.mem_per_gpu = top.mem_per_gpu;
    base.all_mem = top.all_mem;
  }
  base.auto_mem = top.auto_mem || (base.auto_mem && !states_mem(top));
  if (states_gpus(top)) {
    base.gpus = top.gpus;
    base.total_gpus = top.total_gpus;
    base.gpus_per_task = top.gpus_per_task;
  }
  if (!top.gpu_type.empty()) base.gpu_type = top.gpu_type;
  if (top.disk) base.disk = top.disk;
  if (top.time || top.all_time) {
    base.time = top.time;
    base.all_time = top.all_time;
  }
  if (top.min_time) base.min_time = top.min_time;
  base.auto_time = top.auto_time || (base.auto_time && !top.time);
  base.exclusive = base.exclusive || top.exclusive;
  base.one_thread_per_core = base.one_thread_per_core || top.one_thread_per_core;
  if (top.total_cores) {
    base.total_cores = top.total_cores;
    base.total_mem = top.total_mem;
  }
}

}  // namespace rq
