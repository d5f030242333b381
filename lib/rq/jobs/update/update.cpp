#include "rq/jobs/update/update.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/jobs/cancel.hpp"
#include "rq/jobs/commitments.hpp"
#include "rq/jobs/dispatch/outgoing.hpp"
#include "rq/jobs/setting_publisher.hpp"
#include "rq/jobs/start/cluster_view.hpp"
#include "rq/jobs/sync.hpp"
#include "rq/jobs/update/change.hpp"
#include "rq/jobs/update/directives.hpp"
#include "rq/jobs/update/placement.hpp"
#include "rq/jobs/update/sending.hpp"
#include "rq/ledger/history.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/submissions.hpp"
#include "rq/plan/fit.hpp"
#include "rq/plan/open_choices.hpp"
#include "rq/plan/shape.hpp"
#include "rq/plan/start/start.hpp"
#include "rq/site/check.hpp"
#include "rq/site/profile_sites.hpp"
#include "rq/sizing/advisor.hpp"

namespace rq {
namespace {

using UpdateKind = UpdateOutcome::Kind;

// A job that another tool submitted has no spec, so its grant stands in for its request.
JobSpec spec_of(const Job& job) {
  if (!job.encoded_spec.empty()) return decode_spec(job.encoded_spec);
  const Grant grant = job.grant.value_or(Grant{});
  return {.request = {.flags = {.nodes = grant.nodes,
                                .cores = grant.cores,
                                .mem = grant.mem,
                                .gpus = grant.gpus,
                                .time = grant.time},
                      .job_class = job.job_class,
                      .account = job.account,
                      .user = job.user,
                      .without_margin = true}};
}

Strings values_given_by_user(const Origins& origins) {
  Strings kept;
  for (const auto& [name, origin] : {std::pair{"cores", origins.cores},
                                     {"memory", origins.mem},
                                     {"GPUs", origins.gpus},
                                     {"time", origins.time}}) {
    if (origin == Origin::flag) kept.push_back(fmt::format("{} (by flag)", name));
    if (origin == Origin::script) kept.push_back(fmt::format("{} (in the script)", name));
  }
  return kept;
}

// What a job gives up is not free until the scheduler has agreed, so no other job of this update may take it.
void count_change(LimitBook& book, const Labels& labels, const Job& before, const Job& after) {
  const Amounts reserved = amounts_of(larger_of(before.footprint, after.footprint));
  book.commit(labels, amounts_of(before.footprint), -1);
  book.commit(labels, reserved);
  if (after.account == before.account && after.qos == before.qos)
    return book.commit_move(labels, after.queue, reserved);
  book.commit({after.queue, after.job_class, after.account, after.user, nullptr, after.qos}, reserved);
}

// Whether the job has a new size, place or terms, as against only a new priority or profile.
bool changes_allocation(const UpdateOutcome& outcome, const Queue& queue) {
  const Job& before = outcome.before;
  const Job& after = outcome.after;
  // A whole node has the same grant whatever is asked of it, so only the request shows a change.
  if (takes_whole_nodes(*after.grant, queue) && after.requested != before.requested) return true;
  return after.grant != before.grant || after.queue != before.queue || after.partition != before.partition ||
         after.account != before.account || after.qos != before.qos || !outcome.edited.empty();
}

// Drops all that was planned for the job.
void give_up_update(UpdateOutcome& outcome, std::string reason) {
  outcome = {UpdateKind::no_fit, outcome.before, outcome.before, {std::move(reason)}};
}

class Updater {
 public:
  Updater(const Site& site, const UpdateRequest& amendment, const std::set<JobId>& unlisted)
      : site_(site),
        ledger_(site.ledger()),
        profile_(site.profile()),
        amendment_(amendment),
        unlisted_(unlisted),
        advisor_(site),
        publisher_(site),
        view_(site) {}

  std::vector<UpdateOutcome> run(const Selector& selector) {
    if (amendment_.may_move && any_could_move(selector)) view_.look();
    ledger_.transact([&] {
      now_ = site_.now();
      LimitBook book = current_book(site_, now_);
      view_.enter_into(book);
      for (Job& job : live_jobs(ledger_, selector)) {
        UpdateOutcome& outcome = outcomes_.emplace_back(UpdateOutcome{.before = job, .after = job});
        plan(outcome, book);
      }
    });
    // A job that starts in between must not be told of more than it has.
    for (const PendingChange& pending : pending_) {
      const UpdateOutcome& outcome = outcomes_[pending.outcome];
      if (outcome.after.grant->mem < outcome.before.grant->mem)
        publisher_.add(outcome.after, pending.setting);
    }
    publisher_.publish();
    if (!pending_.empty()) send_and_read_back(site_, now_, pending_, outcomes_);
    if (const auto& snapshots = site_.parts().snapshots; snapshots && !pending_.empty())
      snapshots->forget(site_);
    return std::move(outcomes_);
  }

 private:
  bool any_could_move(const Selector& selector) {
    if (!ranks_by_start(profile_)) return false;
    return std::ranges::any_of(live_jobs(ledger_, selector), [&](const Job& job) {
      const auto spec = is_movable(job) ? readable_spec(job.encoded_spec) : std::nullopt;
      return spec && view_.has_choice(spec->request, spec->directives, &advisor_);
    });
  }

  /// One job, planned anew. `resolved` points into `spec`, so this must not be copied.
  struct NewPlan {
    JobSpec spec;
    ResolvedRequest resolved;
    Placement placement;
  };

  bool can_be_updated(const Job& job) const {
    const bool waits = job.state == State::deferred || (is_waiting(job.state) && job.grant);
    const bool is_busy = job.cancel_requested || job.update_deadline >= now_;
    return waits && !is_busy && !job.pack && !job.is_pack();
  }

  void plan(UpdateOutcome& outcome, LimitBook& book) {
    const Job& before = outcome.before;
    if (!can_be_updated(before)) {
      outcome.kind = UpdateKind::left_alone;
      return;
    }
    if (unlisted_.contains(before.id)) {
      outcome.kind = UpdateKind::unknown;
      outcome.reasons = {UpdateOutcome::not_listed};
      return;
    }
    const bool deferred = before.state == State::deferred;
    const Strings listed = queues_using(profile_, contains(before.partition, ",") ? before.partition : "");
    const Labels old_labels{before.queue, before.job_class, before.account, before.user, &listed, before.qos};
    NewPlan planned;
    if (amendment_.takes_profile) outcome.after.profile = site_.profile_file();
    try {
      planned.spec = amended_spec(outcome);
      if (deferred && planned.spec.lacks_input()) return amend_unsized(outcome, planned.spec);
      planned.resolved = resolve(profile_, planned.spec.request, &advisor_);
      book.replace(old_labels, deferred ? nullptr : &before.footprint);
      choose_queue(planned, before, book);
    } catch (const InputError& error) {
      planned.placement.reasons = {error.what()};
    }
    outcome.reasons = planned.placement.reasons;
    if (planned.placement.status == Placed::no_fit) {
      outcome.kind = UpdateKind::no_fit;
    } else if (planned.placement.status == Placed::full && !deferred) {
      outcome.kind = UpdateKind::full;
    } else {
      carry_out(outcome, planned, old_labels, book);
    }
  }

  // The job's spec with as much of the amendment as it can be given. The outcome lists the rest.
  JobSpec amended_spec(UpdateOutcome& outcome) const {
    JobSpec spec = spec_of(outcome.before);
    UpdateRequest possible = amendment_;
    const auto is_new = [&](const std::string& option) { return !has(spec.directives, option); };
    if (outcome.before.state != State::deferred) {
      DirectiveEdits own = own_edits(site_.scheduler(), spec, amendment_.options);
      outcome.edited = possible.options = std::move(own.possible);
      outcome.impossible = std::move(own.impossible);
      if (!site_.scheduler().traits().updates_account && !std::exchange(possible.account, "").empty())
        outcome.impossible.emplace_back("the account");
    } else if (std::ranges::any_of(possible.options, is_new)) {
      outcome.edited = possible.options;
    }
    amend(spec, possible);
    return spec;
  }

  // A deferred job holds no room, so it is placed against an empty book.
  void choose_queue(NewPlan& planned, const Job& job, LimitBook& book) {
    auto& [spec, resolved, placement] = planned;
    placement = job.state == State::deferred ? place(profile_, resolved, LimitBook(profile_))
                                             : place_waiting(site_, job, spec.request, resolved, book);
    view_.note_options(resolved, spec.directives);
    if (auto sooner = place_sooner(site_, job, resolved, book)) {
      placement = std::move(*sooner);
      book.cluster->vacancies.add({*placement.need});
    }
  }

  // Writes the plan into the job, and stores it or reserves room for the scheduler's change.
  void carry_out(UpdateOutcome& outcome, NewPlan& planned, const Labels& old_labels, LimitBook& book) {
    auto& [spec, resolved, placement] = planned;
    const Job& before = outcome.before;
    Job& after = outcome.after;
    const bool deferred = before.state == State::deferred;
    if (amendment_.size == Size{} && !before.encoded_spec.empty())
      outcome.kept = values_given_by_user(resolved.origins);
    if (!deferred) keep_site_defaults(placement, resolved, before);
    apply_plan(after, resolved, placement);
    bool is_current = true;
    try {
      is_current = deferred || take_terms(outcome, resolved, *placement.queue, spec);
    } catch (const InputError& error) {
      return give_up_update(outcome, error.what());
    }
    if (after.account.empty()) after.account = before.account;
    if (is_current && !after.job_class.empty() && !after.encoded_spec.empty())
      after.revision = current_revision(after);
    if (!before.encoded_spec.empty()) after.encoded_spec = encode(spec);

    const bool resized = changes_allocation(outcome, *placement.queue);
    const bool reordered = deferred && (after.priority != before.priority || after.profile != before.profile);
    outcome.kind = resized || reordered ? UpdateKind::changed : UpdateKind::unchanged;
    if (resized && !deferred) {
      std::string fault = directive_fault(site_, before, after, resolved, *placement.queue);
      if (!fault.empty()) return give_up_update(outcome, std::move(fault));
      count_change(book, old_labels, before, after);
    }
    store(outcome, resolved, placement, spec);
    if (!outcome.impossible.empty()) report_impossible(outcome);
  }

  void report_impossible(UpdateOutcome& outcome) const {
    outcome.reasons.push_back(
        fmt::format("{} cannot be changed on {} while a job waits; cancel it and submit it again",
                    join(outcome.impossible, ", "), site_.backend().name));
    if (outcome.kind == UpdateKind::unchanged) outcome.kind = UpdateKind::refused;
  }

  std::int64_t current_revision(const Job& job) {
    return record_revision(ledger_, job.site, job.job_class, class_definition(profile_, job.job_class), now_);
  }

  // Settles the account, QOS and profile directives of a job that the scheduler holds. False if its class
  // asks for one that it cannot be given, so that it stays stale.
  bool take_terms(UpdateOutcome& outcome, const ResolvedRequest& resolved, const Queue& queue,
                  const JobSpec& spec) {
    const Job& before = outcome.before;
    Job& after = outcome.after;
    const Strings written = written_directives(resolved, queue);
    const Directives extra =
        profile_directives(site_.scheduler(), written, size_as_told(resolved, &queue, *after.grant));
    // The site may have replaced what the job was sent with, and a new size is no reason to undo that.
    const bool has_cause = after.queue != before.queue || after.profile != before.profile ||
                           (before.revision && before.revision != current_revision(before));
    const auto settle_term = [&](std::string Job::* term, const std::string& asked,
                                 const std::string& directed) {
      if ((after.*term).empty()) after.*term = directed;
      if ((after.*term).empty() || equal_ignoring_case(after.*term, before.*term) ||
          (asked.empty() && !has_cause))
        after.*term = before.*term;
    };
    settle_term(&Job::account, amendment_.account, extra.account);
    settle_term(&Job::qos, amendment_.qos, extra.qos);
    DirectiveEdits edits = profile_edits(site_, before, after, resolved, queue, spec);
    if (after.account != before.account && !site_.scheduler().traits().updates_account) {
      after.account = before.account;
      edits.impossible.emplace_back("the account");
    }
    if (!edits.impossible.empty()) {
      outcome.impossible = concat(std::move(outcome.impossible), edits.impossible);
      return false;
    }
    outcome.edited = concat(std::move(edits.possible), outcome.edited);
    if (!after.sent_directives.empty()) after.sent_directives = directives_record(written);
    return true;
  }

  // Only the request is stored: the job is planned once its parents have written its input.
  void amend_unsized(UpdateOutcome& outcome, const JobSpec& spec) {
    Job& after = outcome.after;
    after.encoded_spec = encode(spec);
    after.priority = spec.request.priority.value_or(after.priority);
    if (after == outcome.before) return;
    outcome.kind = UpdateKind::changed;
    add_change(ledger_, after.id, now_, "request changed before its input was there");
    save_job(ledger_, after);
  }

  void store(UpdateOutcome& outcome, const ResolvedRequest& resolved, const Placement& placement,
             const JobSpec& spec) {
    const Job& before = outcome.before;
    Job& after = outcome.after;
    JobSetting setting = setting_of(resolved, placement.queue, placement.grant, spec);
    if (before.state == State::deferred || outcome.kind == UpdateKind::unchanged) {
      // The class's env may have changed even so.
      if (after.revision != before.revision) publisher_.add(after, setting);
      if (outcome.kind == UpdateKind::changed) add_change(ledger_, after.id, now_, describe_change(outcome));
      if (after == before) return;
      if (after.line != unmeasured_line) after.line = unsorted_line;
      save_job(ledger_, after);
      return;
    }
    Job reserved = before;
    reserved.footprint = larger_of(before.footprint, after.footprint);
    reserved.update_deadline = now_ + 4 * profile_.site.command_timeout;
    reserved.update_queue = after.queue;
    save_job(ledger_, reserved);

    const auto submission = before.submission ? find_submission(ledger_, *before.submission) : std::nullopt;
    Change change = change_between(site_, before, after, resolved, *placement.queue, spec);
    change.edited = outcome.edited;
    pending_.push_back({outcomes_.size() - 1, std::move(setting), std::move(change),
                        ref_of(before, submission ? &*submission : nullptr)});
  }

  const Site& site_;
  Ledger& ledger_;
  const Profile& profile_;
  const UpdateRequest& amendment_;
  const std::set<JobId>& unlisted_;
  LedgerAdvisor advisor_;
  SettingPublisher publisher_;
  ClusterView view_;
  Instant now_;
  std::vector<UpdateOutcome> outcomes_;
  std::vector<PendingChange> pending_;
};

}  // namespace

std::vector<UpdateOutcome> update_by_profile(const Site& site, const Selector& selector,
                                             const UpdateRequest& amendment,
                                             const std::set<JobId>& unlisted) {
  ProfileSites sites(site);
  std::vector<UpdateOutcome> outcomes;
  std::map<const Site*, std::vector<JobId>> ids_by_site;
  for (const Job& job : live_jobs(site.ledger(), selector)) {
    const std::string& profile = amendment.takes_profile ? site.profile_file() : job.profile;
    if (std::string fault = sites.fault(profile); !fault.empty()) {
      outcomes.push_back({UpdateKind::no_fit, job, job, {std::move(fault)}});
    } else {
      ids_by_site[&sites.of(profile)].push_back(job.id);
    }
  }
  if (ids_by_site.empty()) check_queue_names(site.profile(), {.queues = amendment.queues});
  for (const auto& [own, ids] : ids_by_site) check_queue_names(own->profile(), {.queues = amendment.queues});
  for (const auto& [own, ids] : ids_by_site) {
    std::ranges::move(Updater(*own, amendment, unlisted).run({ids, selector.terms}),
                      std::back_inserter(outcomes));
  }
  std::ranges::sort(outcomes, {}, [](const UpdateOutcome& outcome) { return outcome.before.id; });
  return outcomes;
}

std::vector<UpdateOutcome> update_jobs(const Site& site, const Selector& selector,
                                       const UpdateRequest& amendment) {
  require_scheduler(site);
  std::vector<Job> jobs = live_jobs(site.ledger(), selector);
  require_own_site(site, jobs);
  // The ledger may be minutes old, and an id may have passed to another job.
  std::erase_if(jobs, [](const Job& job) { return job.state == State::running; });
  const SyncReport synced = look_up_jobs(site, std::move(jobs));
  withdraw_tasks(site, live_jobs(site.ledger(), selector));
  UpdateRequest request = amendment;
  request.may_move = amendment.size == Size{} && amendment.queues.empty() && amendment.partitions.empty() &&
                     amendment.features.empty() && amendment.options.empty() && amendment.account.empty() &&
                     amendment.qos.empty();
  return update_by_profile(site, selector, request, synced.unlisted);
}

}  // namespace rq
