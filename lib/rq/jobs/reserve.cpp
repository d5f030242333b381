// The Dispatcher up to the commit that reserves; send.cpp has the rest.
#include <algorithm>

#include <fmt/format.h>

#include "rq/jobs/directives.hpp"
#include "rq/jobs/dispatcher.hpp"
#include "rq/jobs/sync.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/submissions.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/identity.hpp"

namespace rq {

using OutcomeKind = Outcome::Kind;

Dispatcher::Dispatcher(const Site& site, DispatchOptions options)
    : site_(site), options_(std::move(options)), advisor_(site), book_(empty_book(site, os::now())) {
  if (options_.in_pass) book_.begin_pass();
  synced_ = options_.in_pass || site.is_dry_run();
}

std::vector<Outcome> Dispatcher::dispatch(std::vector<Order> orders) {
  std::vector<Outcome> outcomes;
  outcomes.reserve(orders.size());
  for (Order& order : orders) outcomes.push_back({std::move(order)});
  orders = {};
  refresh_if_full(outcomes);
  std::vector<SubmitGroup> parcels = reserve(outcomes);
  for (SubmitGroup& parcel : parcels) {
    send(parcel);
    if (options_.on_sent) options_.on_sent(std::ssize(parcel.members));
  }
  for (const auto& [twin, first] : twins_) {
    *twin = *first;
    if (twin->exit_status() == Exit::done) twin->kind = OutcomeKind::existing;
  }
  std::set<std::string> folders;
  for (const Outcome& outcome : outcomes) {
    if (is_final(outcome.job.state)) folders.insert(outcome.job.bundle);
  }
  if (!site_.is_dry_run()) forget_environments(site_, folders);
  return outcomes;
}

// A stale ledger must not keep anybody out, nor make a key's job look unsent.
void Dispatcher::refresh_if_full(const std::vector<Outcome>& outcomes) {
  if (synced_) return;
  const Profile& profile = site_.profile();
  const auto meets_a_limit = [&] {
    LimitBook trial = current_book(site_, os::now());
    return std::ranges::any_of(outcomes, [&](const Outcome& outcome) {
      const Request& request = outcome.spec.request;
      const ResolvedRequest resolved = resolve(profile, request, &advisor_);
      const Placement placement = place(profile, resolved, trial);
      if (placement.status == Placed::yes) admit(trial, placement, request);
      return placement.status == Placed::full;
    });
  };
  try {
    site_.site_ledger();
    if (!profile.limits.empty() && meets_a_limit()) {
      synced_ = true;
      sync_site(site_);
    } else if (std::ranges::any_of(outcomes,
                                   [](const Outcome& outcome) { return !outcome.job.key.empty(); })) {
      settle_submissions(site_);
    }
  } catch (const UnreachableError& error) {
    synced_ = true;
    site_.note(fmt::format("going by the ledger alone: {}", error.what()));
  }
}

std::vector<SubmitGroup> Dispatcher::reserve(std::vector<Outcome>& outcomes) {
  Ledger& ledger = site_.site_ledger();
  const SiteSettings& settings = site_.profile().site;
  const bool recorded = site_.scheduler().forgets_jobs();
  std::vector<SubmitGroup> parcels;
  gates_.clear();
  revisions_.clear();
  new_keys_.clear();
  twins_.clear();
  to_store_.clear();
  ledger.transact([&] {
    now_ = os::now();
    if (options_.guard) options_.guard();
    // A dry run adds nothing to the ledger, so its book is the only memory of the earlier orders.
    if (!std::exchange(counted_, true) || !site_.is_dry_run()) {
      count_commitments(site_, book_, now_);
      const bool may_wait = !outcomes.empty() && outcomes.front().spec.defer;
      if (may_wait && !options_.in_pass) keep_room_for_deferred(site_, book_);
    }
    GroupBuilder packer(site_, options_.arrays);
    for (Outcome& outcome : outcomes) plan(outcome, packer);
    parcels = std::move(packer).finish();
    for (SubmitGroup& parcel : parcels) {
      profile_directives(site_.scheduler(), parcel.profile_directives);
      // The first call follows at once, which saves a commit for the usual single job.
      const bool at_once = &parcel == parcels.data() && !settings.submit_interval && !stopped_by_;
      parcel.record = {.site = site_.name(),
                       .token = os::random_token(),
                       .status = at_once ? SendStatus::sending : SendStatus::reserved,
                       .created = now_,
                       .deadline = now_ + settings.command_timeout + (at_once ? 1s : 2min),
                       .owner = os::process_identity(),
                       .recorded = recorded};
      if (!site_.is_dry_run()) insert_submission(ledger, parcel.record);
      for (const SubmitGroup::Member& member : parcel.members)
        member.order->job.submission = parcel.record.id;
    }
    for (Outcome* outcome : to_store_) store(*outcome);
    if (site_.is_dry_run() || options_.bundle == nullptr || to_store_.empty()) return;
    const auto may_go_later = [](const Outcome* outcome) {
      return outcome->spec.defer || outcome->job.retries_left > 0;
    };
    if (std::ranges::any_of(to_store_, may_go_later)) options_.bundle->keep_for_later();
    options_.bundle->keep_script();
    add_dependencies(ledger, options_.bundle->name(), options_.parents);
  });
  return parcels;
}

bool Dispatcher::find_twin(Outcome& outcome) {
  Job& job = outcome.job;
  if (job.key.empty()) return false;
  if (auto earlier = find_job_by_key(site_.ledger(), job.site, job.key, *job.key_part)) {
    job = std::move(*earlier);
    outcome.kind = OutcomeKind::existing;
    const auto submission =
        job.state == State::submitting ? find_submission(site_.ledger(), *job.submission) : std::nullopt;
    if (submission && (submission->status == SendStatus::unknown ||
                       os::liveness_of(submission->owner) == os::Liveness::dead)) {
      outcome.kind = OutcomeKind::unknown;
      outcome.reasons = {"its earlier submission has had no answer yet"};
    }
    return true;
  }
  const auto [first, is_new] = new_keys_.emplace(std::pair{job.key, *job.key_part}, &outcome);
  if (!is_new) twins_.emplace_back(&outcome, first->second);
  return !is_new;
}

const Dispatcher::GateState& Dispatcher::gate_of(const Job& job) {
  const auto [entry, is_new] = gates_.try_emplace(job.bundle);
  GateState& state = entry->second;
  if (!is_new) return state;
  std::vector<ParentState> parents;
  if (job.id != 0) parents = parents_of(site_.ledger(), job.bundle);
  for (const Dependency& dependency : options_.parents) {
    parents.push_back({dependency, find_job(site_.ledger(), dependency.parent).value().state});
  }
  for (const auto& [dependency, parent_state] : parents) {
    if (!is_final(parent_state) && state.gate == Gate::open) {
      state = {Gate::waiting, "waits for other jobs"};
    } else if (is_final(parent_state) && dependency.needs_success && parent_state != State::completed) {
      return state = {Gate::failed, fmt::format("it waited for job {}, which ended: {}", dependency.parent,
                                                name_of(parent_state))};
    }
  }
  return state;
}

void Dispatcher::hold_back(Outcome& outcome, State state, const std::string& reason) {
  Job& job = outcome.job;
  JobSpec& spec = outcome.spec;
  const bool changed = job.id == 0 || job.state != state || job.reason != reason;
  job.reason = reason;
  if (state == State::deferred) {
    spec.defer = true;
    outcome.kind = OutcomeKind::deferred;
  } else {
    give_back(job, false, reason, now_);
    job.state = state;
  }
  if (changed) to_store_.push_back(&outcome);
}

void Dispatcher::plan(Outcome& outcome, GroupBuilder& packer) {
  Job& job = outcome.job;
  JobSpec& spec = outcome.spec;
  const Profile& profile = site_.profile();
  const bool is_new = job.id == 0;
  if (is_new) {
    job.site = site_.name();
    job.submitted = now_;
    if (options_.bundle != nullptr) job.bundle = options_.bundle->name();
    if (!job.key.empty() && !job.key_part) job.key_part = 0;
    if (find_twin(outcome)) return;
  } else if (job_version(site_.ledger(), job.id) != job.version) {
    // Somebody has sent, changed or cancelled it since it was read.
    outcome.kind = OutcomeKind::existing;
    return;
  }
  const GateState& gate = gate_of(job);
  if (!is_new && gate.gate == Gate::waiting) return hold_back(outcome, State::deferred, gate.reason);

  ResolvedRequest resolved;
  Placement placement;
  try {
    resolved = resolve(profile, spec.request, &advisor_);
    placement = place(profile, resolved, book_);
    apply_plan(job, resolved, placement);
  } catch (const InputError& error) {
    if (is_new) throw;
    placement.reasons = {error.what()};
  }
  outcome.reasons = std::move(placement.reasons);
  if (is_new) job.retries_left = spec.retries.value_or(resolved.value(&Layer::retry).value_or(0));
  if (options_.bundle == nullptr && is_new) job.retries_left = 0;

  if (placement.status == Placed::no_fit && (is_new || gate.gate != Gate::failed)) {
    outcome.kind = OutcomeKind::no_fit;
    // A slip in the profile must not wipe out a campaign, so the job waits to be updated or cancelled.
    if (!is_new) hold_back(outcome, State::deferred, "fits no queue now");
  } else if (gate.gate != Gate::open) {
    outcome.kind = OutcomeKind::cancelled;
    outcome.reasons = {gate.reason};
    hold_back(outcome, gate.gate == Gate::failed ? State::cancelled : State::deferred, gate.reason);
  } else if (placement.status == Placed::full) {
    outcome.kind = OutcomeKind::full;
    if (!spec.defer) return;
    book_.reserve_turn(placement.labels(spec.request), placement.footprint);
    hold_back(outcome, State::deferred, waits_for_room);
  } else {
    admit(book_, placement, spec.request);
    outcome.kind = OutcomeKind::submitted;
    job.state = State::submitting;
    job.reason.clear();
    Strings directives = placement.queue->directives;
    for (std::string& directive : resolved.list(&Layer::directives))
      directives.push_back(std::move(directive));
    packer.add(outcome, setting_of(resolved, placement.queue, placement.grant, spec), std::move(directives));
    to_store_.push_back(&outcome);
  }
}

void Dispatcher::store(Outcome& outcome) {
  Job& job = outcome.job;
  JobSpec& spec = outcome.spec;
  Ledger& ledger = site_.ledger();
  if (site_.is_dry_run()) {
    if (next_preview_id_ == 0) next_preview_id_ = next_job_id(ledger);
    if (job.id == 0) job.id = next_preview_id_++;
    return;
  }
  if (!job.job_class.empty()) {
    const auto [revision, is_new] = revisions_.try_emplace(job.job_class);
    if (is_new) {
      revision->second = record_revision(ledger, job.site, job.job_class,
                                         class_definition(site_.profile(), job.job_class), now_);
    }
    job.revision = revision->second;
  }
  if (job.id == 0) {
    job.encoded_spec = encode(spec);
    insert_job(ledger, job);
    job.encoded_spec.clear();
  } else {
    save_job(ledger, job);
    report_end(ledger, job, now_);
  }
}

}  // namespace rq
