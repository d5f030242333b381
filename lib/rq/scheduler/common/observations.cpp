#include "rq/scheduler/common/observations.hpp"

namespace rq {

void FetchedHistory::deliver(const HistoryQuery& next, const HistorySink& sink) const {
  for (const Observation& job : jobs) {
    if (next.covers(job)) sink.job(Observation(job));
  }
}

void add_to_sample(QueueSample& sample, QueueSample::Jobs jobs) {
  if (!sample.jobs.empty()) {
    QueueSample::Jobs& last = sample.jobs.back();
    if (last.mine == jobs.mine && last.activity == jobs.activity && last.partition == jobs.partition &&
        last.cores_each == jobs.cores_each) {
      last.count += jobs.count;
      return;
    }
  }
  sample.jobs.push_back(std::move(jobs));
}

}  // namespace rq
