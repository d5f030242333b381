#include "rq/jobs/waiting/again.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "rq/agent/packs/packer.hpp"
#include "rq/jobs/cancel.hpp"
#include "rq/jobs/dispatch/dispatcher.hpp"
#include "rq/jobs/sync.hpp"
#include "rq/jobs/waiting/gates.hpp"
#include "rq/ledger/history.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/site/profile_sites.hpp"

namespace rq {
namespace {

// Empty if it can run again.
std::string why_not_again(const Job& job, Instant now) {
  if (!is_final(job.state) || job.state == State::completed)
    return fmt::format("it is {}", name_of(job.state));
  if (job.source != JobSource::rq) return "rq did not submit it";
  if (job.is_pack()) return "it is a pack, which only ran other jobs; select its tasks instead";
  if (!job.pool.empty()) return "it is a pool's pilot";
  return now - *job.ended > script_kept ? "it ended more than 30 days ago" : "";
}

class Repeater {
 public:
  Repeater(const Site& site, const UpdateRequest& amendment)
      : site_(site),
        ledger_(site.ledger()),
        amendment_(amendment),
        sites_(site),
        advisor_(site),
        bundle_(site, std::nullopt) {}

  std::vector<OutgoingJob> run(const Selector& selector) && {
    std::vector<OutgoingJob> ready;
    for (Job& job : candidates(selector)) prepare(std::move(job), ready);
    if (ready.empty()) return std::move(results_);
    std::vector<JobId> ids;
    Strings notes;
    ledger_.transact([&] {
      // Children that no pass has cancelled yet are cancelled first, so that all take today's environment.
      settle_gates(site_);
      const std::string environment = bundle_.keep_environment();
      for (OutgoingJob& outgoing : ready) {
        Job& job = outgoing.job;
        const State ended_as = job.state;
        if (const auto holder = revive(ledger_, job, outgoing.spec)) {
          notes.push_back(left_alone(job, fmt::format("its key now belongs to job {}", *holder)));
          continue;
        }
        job.environment = environment;
        if (!save_job(ledger_, job)) continue;
        add_change(ledger_, job.id, site_.now(), fmt::format("run again after {}", name_of(ended_as)));
        ids.push_back(job.id);
      }
      for (const JobId child : settle_gates(site_, environment)) ids.push_back(child);
    });
    for (const std::string& note : notes) site_.note(note);
    if (!ids.empty()) send(std::move(ids));
    std::ranges::sort(results_, {}, [](const OutgoingJob& outgoing) { return outgoing.job.id; });
    return std::move(results_);
  }

 private:
  static std::string left_alone(const Job& job, const std::string& why) {
    return fmt::format("job {} is left as it is: {}", job.id, why);
  }

  // The ledger may not know yet that a job has failed, and a lost one may turn up.
  std::vector<Job> candidates(const Selector& selector) {
    Strings states = state_names();
    std::erase_if(states,
                  [](const std::string& state) { return state == "completed" || state == "deferred"; });
    std::vector<Job> jobs = selected_jobs(
        ledger_, selector.ids.empty() ? selector.where("source", {"rq"}).where("state", states) : selector);
    require_own_site(site_, jobs);
    if (!std::ranges::all_of(jobs, &Job::settled)) {
      std::vector<Job> unsettled = jobs;
      std::erase_if(unsettled, [](const Job& job) { return job.settled; });
      look_up_jobs(site_, std::move(unsettled));
      for (Job& job : jobs) {
        if (!job.settled) job = existing_job(ledger_, job.id);
      }
    }
    std::erase_if(jobs, [&](const Job& job) {
      const std::string why = why_not_again(job, site_.now());
      if (!why.empty() && !selector.ids.empty()) site_.note(left_alone(job, why));
      return !why.empty();
    });
    return jobs;
  }

  void prepare(Job job, std::vector<OutgoingJob>& ready) {
    OutgoingJob outgoing{.job = std::move(job)};
    if (amendment_.takes_profile) outgoing.job.profile = site_.profile_file();
    try {
      outgoing.reasons = plan_anew(outgoing);
    } catch (const InputError& error) {
      outgoing.reasons = {error.what()};
    }
    (outgoing.reasons.empty() ? ready : results_).push_back(std::move(outgoing));
  }

  // Returns why the job cannot run again, or nothing if it can.
  Strings plan_anew(OutgoingJob& outgoing) {
    Job& job = outgoing.job;
    if (std::string fault = sites_.fault(job.profile); !fault.empty()) return {std::move(fault)};
    const Site& site = sites_.of(job.profile);
    JobSpec& spec = outgoing.spec = decode_spec(job.encoded_spec);
    if (spec.interactive) return {"it was interactive; use --interactive again"};
    if (!spec.interpreter.empty()) saved_script(site, job);
    amend(spec, amendment_);
    job.retries_left = spec.retries.value_or(job.retries_left);
    job.continues_left = spec.request.agent.continues.value_or(job.continues_left);
    // Its parents may write its input anew.
    if (!spec.inputs.empty()) spec.request.input.reset();
    measure_if_there(spec.request, spec.inputs, spec.directory);
    if (spec.lacks_input()) return {};
    check_queue_names(site.profile(), {.queues = amendment_.queues});
    const ResolvedRequest resolved = resolve(site.profile(), spec.request, &advisor_);
    allow_further_runs(job, spec, resolved);
    agent_options_of(spec, resolved);
    Placement placement = place(site.profile(), resolved, LimitBook(site.profile()));
    return placement.status == Placed::no_fit ? std::move(placement.reasons) : Strings{};
  }

  void send(std::vector<JobId> ids) {
    std::ranges::sort(ids);
    std::map<std::string, std::vector<OutgoingJob>> by_profile;
    for (Job& job : selected_jobs(ledger_, {.ids = ids})) {
      JobSpec spec = decode_spec(std::exchange(job.encoded_spec, {}));
      std::vector<OutgoingJob>& jobs = by_profile[job.profile];
      jobs.push_back({.job = std::move(job), .spec = std::move(spec), .decision = Decision::deferred});
    }
    for (auto& [profile, jobs] : by_profile) {
      if (sites_.fault(profile).empty()) {
        Dispatcher(sites_.of(profile), {.bundle = &bundle_}).dispatch(jobs);
        pack_at_once(sites_.of(profile), jobs, &bundle_);
      }
      std::ranges::move(jobs, std::back_inserter(results_));
    }
  }

  const Site& site_;
  Ledger& ledger_;
  const UpdateRequest& amendment_;
  ProfileSites sites_;
  LedgerAdvisor advisor_;
  Bundle bundle_;
  std::vector<OutgoingJob> results_;
};

}  // namespace

std::vector<OutgoingJob> run_again(const Site& site, const Selector& selector,
                                   const UpdateRequest& amendment) {
  require_scheduler(site);
  return Repeater(site, amendment).run(selector);
}

}  // namespace rq
