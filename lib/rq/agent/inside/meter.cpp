#include "rq/agent/inside/meter.hpp"

#include <algorithm>
#include <ctime>

namespace rq {
namespace {

/// So much of the files that a job has mapped counts as its memory, since it cannot run without its own code.
constexpr Bytes room_for_programs = MiB * 8;

std::chrono::nanoseconds own_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return Seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

}  // namespace

Milliseconds rest_after(const std::function<void()>& work) {
  const auto before = own_cpu_time();
  work();
  return std::chrono::ceil<Milliseconds>((own_cpu_time() - before) * rest_for_each_sample);
}

void Meter::sample(Milliseconds age, const std::function<os::ProcessTree()>& find) {
  os::ProcessTree tree;
  os::ProcessMemory memory;
  const Milliseconds rest = rest_after([&] {
    tree = find();
    memory = os::memory_of(tree.members);
  });
  used_.cpu = std::max(used_.cpu.value_or(0ms), tree.cpu);
  const Bytes programs = std::min(memory.most_mapped, room_for_programs);
  if (memory.held > Bytes{}) used_.mem = memory.held + programs;
  used_.peak_mem = std::max(used_.peak_mem, used_.mem);
  most_mapped_ = std::max(most_mapped_, memory.most_mapped - programs);
  next_sample_ = age + std::max(std::clamp<Milliseconds>(age / 5, 50ms, 1s), rest);
}

void Meter::take_end(const EndedChild& child, Milliseconds cpu) {
  used_.cpu = std::max(used_.cpu.value_or(0ms), cpu);
  // The kernel's peak includes the files that the process had mapped.
  if (child.largest_resident > most_mapped_)
    used_.peak_mem = std::max(used_.peak_mem.value_or(Bytes{}), child.largest_resident - most_mapped_);
}

Reading Meter::reading(Milliseconds age) const {
  Reading all = used_;
  gpus.fill(all, age);
  return all;
}

bool Meter::take_turn_to_record(Milliseconds age) {
  if (age < next_record_) return false;
  next_record_ = age + std::clamp<Milliseconds>(age / 20, 1s, 1min);
  return true;
}

}  // namespace rq
