#include "rq/jobs/waiting/release.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include "rq/agent/packs/packer.hpp"
#include "rq/jobs/dispatch/dispatcher.hpp"
#include "rq/jobs/waiting/gates.hpp"
#include "rq/jobs/waiting/obstacles.hpp"
#include "rq/jobs/waiting/sent_list.hpp"
#include "rq/jobs/waiting/turns.hpp"
#include "rq/ledger/jobs.hpp"

namespace rq {
namespace {

constexpr Count deferred_per_transaction = 2000;

class Releaser {
 public:
  Releaser(const Site& site, ProfileSites& sites)
      : site_(site), ledger_(site.ledger()), sites_(sites), obstacles_(site) {}

  Release run() && {
    ledger_.transact([&] {
      catch_up_with_sent_list(site_);
      obstacles_.load();
    });
    settle_gates(site_);
    measure_inputs();
    Turns turns(ledger_, site_.name());
    bool stopped = false;
    while (!stopped) {
      const std::optional<Job> first = turns.current();
      if (!first) break;
      stopped = !send_round(turns, first->profile);
    }
    if (!stopped) obstacles_.forget_cleared();
    if (!stopped && has_tasks_) sent_ += send_packs(site_, sites_);
    return {sent_, dispatcher_for(site_).book()};
  }

 private:
  Dispatcher& dispatcher_for(const Site& site) {
    return dispatchers_.try_emplace(&site, site, DispatchOptions{.in_pass = true, .obstacles = &obstacles_})
        .first->second;
  }

  // Takes jobs in turn for as long as they have this profile. False if the scheduler has stopped answering.
  bool send_round(Turns& turns, const std::string& profile) {
    const std::string fault = sites_.fault(profile);
    Dispatcher& dispatcher = dispatcher_for(sites_.of(profile));
    std::deque<OutgoingJob> jobs;
    dispatcher.dispatch_each([&](Reserver& reserver) {
      for (Count left = deferred_per_transaction; left > 0; --left) {
        std::optional<Job> job = turns.current();
        if (!job || job->profile != profile) return;
        const LineId line = job->line;
        OutgoingJob& outgoing = jobs.emplace_back(OutgoingJob{.job = std::move(*job)});
        fault.empty() ? plan(reserver, outgoing)
                      : reserver.set_aside(outgoing, Fingerprint::of(profile), "profile", fault);
        if (outgoing.decision == Decision::undecided) return;
        has_tasks_ = has_tasks_ || outgoing.job.reason.kind == Reason::Kind::awaits_pack;
        const bool stays = outgoing.decision == Decision::deferred && outgoing.job.line == line;
        stays ? turns.close_line(outgoing.job, outgoing.too_large) : turns.advance();
      }
    });
    obstacles_.next_round();
    sent_ += std::ranges::count_if(
        jobs, [](const OutgoingJob& outgoing) { return outgoing.was(SendStatus::accepted); });
    return !dispatcher.is_stopped();
  }

  static void plan(Reserver& reserver, OutgoingJob& outgoing) {
    try {
      outgoing.spec = decode_spec(std::exchange(outgoing.job.encoded_spec, {}));
    } catch (const InputError& error) {
      return reserver.set_aside(outgoing, Fingerprint::of(outgoing.job.id), "damaged", error.what());
    }
    outgoing.spec.defer = true;
    reserver.plan(outgoing);
  }

  // A folder can take long to measure, so this is outside any transaction.
  void measure_inputs() {
    for (Turn after;;) {
      std::vector<Job> jobs;
      ledger_.transact([&] {
        for (const Turn turn :
             turns_in_line(ledger_, site_.name(), unmeasured_line, after, deferred_per_transaction))
          jobs.push_back(existing_job(ledger_, (after = turn).job));
      });
      if (jobs.empty()) return;
      std::vector<Job> measured = jobs;
      for (Job& job : measured) measure_input(job);
      ledger_.transact([&] {
        for (std::size_t at = 0; at < jobs.size(); ++at) {
          Job& job = measured[at];
          if (job != jobs[at]) save_job(ledger_, job);
          if (job.line == unmeasured_line)
            obstacles_.raise_unplanned(Fingerprint::of(job.id), job, "input", describe(job.reason));
        }
      });
    }
  }

  static void measure_input(Job& job) {
    try {
      JobSpec spec = decode_spec(job.encoded_spec);
      job.input = spec.request.input = total_size(spec.inputs, spec.directory);
      job.encoded_spec = encode(spec);
      job.line = unsorted_line;
      job.reason = {};
    } catch (const InputError& error) {
      job.reason = {Reason::Kind::blocked, error.what()};
    }
  }

  const Site& site_;
  Ledger& ledger_;
  ProfileSites& sites_;
  Obstacles obstacles_;
  /// Each profile has its own limits.
  std::map<const Site*, Dispatcher> dispatchers_;
  Count sent_ = 0;
  bool has_tasks_ = false;
};

}  // namespace

Release release_deferred(const Site& site, ProfileSites& sites) { return Releaser(site, sites).run(); }

}  // namespace rq
