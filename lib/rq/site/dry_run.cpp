#include "rq/site/dry_run.hpp"

#include <map>

#include "rq/ledger/jobs.hpp"
#include "rq/ledger/scratch.hpp"
#include "rq/site/stand_in_scheduler.hpp"

namespace rq {
namespace {

class DryRunScheduler : public StandInScheduler {
 public:
  DryRunScheduler(const Site::Parts& parts, std::function<void(const Invocation&)> preview)
      : StandInScheduler(parts.scheduler, "a dry run does not ask the scheduler"),
        site_name_(parts.name),
        scratch_(parts.ledger),
        preview_(std::move(preview)) {}

  bool forgets_jobs() override { return real().forgets_jobs(); }

  SubmitAnswer submit(const Submission& submission, const Invocation& invocation) override {
    if (preview_) preview_(invocation);
    return {.status = SendStatus::accepted, .base_id = submission.token};
  }

  // Jobs are as the ledger has them, or as they were told to be. An incomplete answer says nothing of the
  // rest.
  Status observe(const StatusQuery& query) override {
    Status status{.complete = false};
    if (query.list_all) return status;
    for (const JobRef& job : query.jobs) {
      const std::vector<Job> known = find_jobs_by_scheduler_id(*scratch_, site_name_, job.job_id);
      if (known.empty() || is_final(known.back().state)) continue;
      Observation& seen = status.jobs.emplace_back(
          Observation{.token = job.token, .base_id = job.base_id, .job_id = job.job_id, .index = job.index});
      seen.state = known.back().cancel_requested ? State::cancelled : State{known.back().state};
      if (const auto found = holds_.find(job.job_id); found != holds_.end()) seen.state = found->second;
      if (const auto found = updates_.find(job.job_id); found != updates_.end()) {
        const Grant& to = found->second.to;
        seen.partition = found->second.to_partition;
        seen.held = {.nodes = to.nodes, .cores = to.cores, .mem = to.mem, .gpus = to.gpus, .time = to.time};
      }
    }
    return status;
  }

  void cancel(std::span<const JobRef> /*jobs*/) override {}

  std::string update(std::span<const JobRef> jobs, const Change& change) override {
    for (const JobRef& job : jobs) updates_[job.job_id] = change;
    return "";
  }

  std::string set_hold(std::span<const JobRef> jobs, bool held) override {
    for (const JobRef& job : jobs) holds_[job.job_id] = held ? State::held : State::pending;
    return "";
  }

  Topology topology() override { throw UnsupportedError("a dry run takes no samples"); }
  QueueSample sample_queue() override { throw UnsupportedError("a dry run takes no samples"); }
  std::vector<LiveLoad> live_load(std::span<const JobRef> /*jobs*/) override { return {}; }

 private:
  std::string site_name_;
  std::shared_ptr<Ledger> scratch_;
  std::function<void(const Invocation&)> preview_;
  std::map<std::string, Change> updates_;
  std::map<std::string, State> holds_;
};

// `parts` has the scratch ledger already.
Site::Parts made_harmless(Site::Parts parts, const std::function<void(const Invocation&)>& preview) {
  // No real scheduler is called, so nothing is rate-limited and no job is adopted.
  Profile profile = *parts.profile;
  profile.site.submit_interval.reset();
  profile.site.adopt = false;
  parts.profile = std::make_shared<Profile>(std::move(profile));
  parts.spool = parts.spool.read_only();
  parts.scheduler = std::make_shared<DryRunScheduler>(parts, preview);
  return parts;
}

}  // namespace

Site dry_run_site(const Site& real, const std::function<void(const Invocation&)>& preview) {
  if (!real.outage().empty()) return real;
  Site::Parts parts = real.parts();
  parts.history = parts.ledger;
  parts.ledger = scratch_copy(*parts.history);
  parts.with_profile = [real_parts = real.parts(), preview](const Site::Parts& own, const std::string& file) {
    Site::Parts other = real_parts.with_profile(real_parts, file);
    other.history = own.history;
    other.ledger = own.ledger;
    return made_harmless(std::move(other), preview);
  };
  return Site(made_harmless(std::move(parts), preview));
}

}  // namespace rq
