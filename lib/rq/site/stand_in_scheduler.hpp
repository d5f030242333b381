#pragma once

#include <memory>
#include <string>
#include <utility>

#include "rq/base/error.hpp"
#include "rq/scheduler/scheduler.hpp"

namespace rq {

/// A scheduler that never reaches the cluster: each such call throws UnreachableError with `excuse`. What
/// changes nothing, such as reading a script, is left to `real` if there is one.
class StandInScheduler : public Scheduler {
 public:
  StandInScheduler(std::shared_ptr<Scheduler> real, std::string excuse)
      : real_(std::move(real)), excuse_(std::move(excuse)) {}

  Traits traits() const override { return real().traits(); }
  Directives read_script(std::string_view script) const override { return real().read_script(script); }
  Directives read_directives(const Strings& directives) const override {
    return real().read_directives(directives);
  }
  Directives read_environment(const os::Environment& environment) const override {
    return real().read_environment(environment);
  }
  Invocation prepare(const Submission& submission) const override { return real().prepare(submission); }
  JobFiles files_of(const Submission& submission) const override { return real().files_of(submission); }
  bool can_edit(const std::string& option, bool removes) const override {
    return real().can_edit(option, removes);
  }
  std::string job_id(std::string_view base_id, std::optional<Count> index) const override {
    return real().job_id(base_id, index);
  }

  bool forgets_jobs() override { refuse(); }
  Discovery discover() override { refuse(); }
  SubmitAnswer submit(const Submission& /*submission*/, const Invocation& /*invocation*/) override {
    refuse();
  }
  Status observe(const StatusQuery& /*query*/) override { refuse(); }
  void cancel(std::span<const JobRef> /*jobs*/) override { refuse(); }
  std::string update(std::span<const JobRef> /*jobs*/, const Change& /*change*/) override { refuse(); }
  std::string set_hold(std::span<const JobRef> /*jobs*/, bool /*held*/) override { refuse(); }
  void read_history(const HistoryQuery& /*query*/, const HistorySink& /*sink*/) override { refuse(); }
  Topology topology() override { refuse(); }
  QueueSample sample_queue() override { refuse(); }
  ClusterSnapshot snapshot() override { refuse(); }
  std::vector<LiveLoad> live_load(std::span<const JobRef> /*jobs*/) override { refuse(); }

 protected:
  Scheduler& real() const {
    if (!real_) refuse();
    return *real_;
  }

 private:
  [[noreturn]] void refuse() const { throw UnreachableError(excuse_); }

  std::shared_ptr<Scheduler> real_;
  std::string excuse_;
};

}  // namespace rq
