#include "rq/sizing/workload.hpp"

#include <algorithm>

namespace rq {

void Workload::add(Bytes peak, std::chrono::duration<double> runtime) {
  if (peak <= Bytes{}) return;
  if (jobs_.size() == workload_window) jobs_.pop_front();
  jobs_.push_back({static_cast<double>(peak.count()) * std::max(runtime.count(), 1.0)});
}

std::optional<MemoryTime> Workload::typical_job() const {
  if (jobs_.size() < 2) return std::nullopt;
  double largest = 0;
  double next = 0;
  double sum_of_rest = 0;
  for (const MemoryTime job : jobs_) {
    const double smaller = std::min(largest, job.byte_seconds);
    largest = std::max(largest, job.byte_seconds);
    next = std::max(next, smaller);
    sum_of_rest += smaller;
  }
  return MemoryTime{(sum_of_rest + next) / static_cast<double>(jobs_.size())};
}

}  // namespace rq
