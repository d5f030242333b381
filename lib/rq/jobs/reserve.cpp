#include "rq/jobs/reserve.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/jobs/commitments.hpp"
#include "rq/jobs/endings.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/submissions.hpp"
#include "rq/model/lifecycle.hpp"
#include "rq/plan/open_choices.hpp"
#include "rq/plan/shape.hpp"
#include "rq/site/check.hpp"

namespace rq {
namespace {

// A scratch ledger lacks the jobs that ended before it was made.
template <typename Find>
std::optional<Job> find_or_recall(const Site& site, Find find) {
  std::optional<Job> job = find(site.ledger());
  return job || &site.history() == &site.ledger() ? std::move(job) : find(site.history());
}

}  // namespace

Reserver::Reserver(const Site& site, const DispatchOptions& options, LedgerAdvisor& advisor)
    : site_(site), options_(options), advisor_(advisor), book_(empty_book(site, site.now())) {
  if (options.in_pass) book_.begin_pass();
}

std::vector<SubmitGroup> Reserver::reserve(std::vector<OutgoingJob>& jobs, const Sender& sender) {
  Ledger& ledger = site_.ledger();
  const bool recorded = site_.scheduler().forgets_jobs();
  std::vector<SubmitGroup> groups;
  ledger.transact([&] {
    round_ = {.now = site_.now()};
    if (options_.guard) options_.guard();
    count_commitments(site_, book_, round_.now);
    const bool may_wait = !jobs.empty() && jobs.front().spec.defer;
    if (may_wait && !options_.in_pass) keep_room_for_deferred(site_, book_);

    GroupBuilder builder(site_);
    for (OutgoingJob& outgoing : jobs) plan(outgoing, builder);
    groups = std::move(builder).finish();
    for (SubmitGroup& group : groups) {
      profile_directives(site_.scheduler(), group.profile_directives);
      open_submission(site_, group, recorded, &group == groups.data() && sender.calls_at_once());
    }
    for (OutgoingJob* outgoing : round_.to_store) store(*outgoing);

    if (options_.bundle == nullptr || round_.to_store.empty()) return;
    const auto may_go_later = [](const OutgoingJob* outgoing) {
      return outgoing->spec.defer || outgoing->job.retries_left > 0;
    };
    if (std::ranges::any_of(round_.to_store, may_go_later)) options_.bundle->keep_for_later();
    options_.bundle->keep_script();
    add_dependencies(ledger, options_.bundle->name(), options_.parents);
  });
  return groups;
}

void Reserver::answer_twins() {
  for (const auto& [twin, first] : round_.twins) {
    const Count row = twin->row;
    *twin = *first;
    twin->row = row;
    if (twin->exit_status() == Exit::done) twin->decision = Decision::existing;
  }
}

bool Reserver::find_twin(OutgoingJob& outgoing) {
  Job& job = outgoing.job;
  if (job.key.empty()) return false;
  auto earlier = find_or_recall(
      site_, [&](Ledger& ledger) { return find_job_by_key(ledger, job.site, job.key, *job.key_part); });
  if (!earlier) {
    const auto [first, is_new] = round_.new_keys.emplace(std::pair{job.key, *job.key_part}, &outgoing);
    if (!is_new) round_.twins.emplace_back(&outgoing, first->second);
    return !is_new;
  }
  job = std::move(*earlier);
  outgoing.decision = Decision::existing;
  const auto submission =
      job.state == State::submitting ? find_submission(site_.ledger(), *job.submission) : std::nullopt;
  if (submission && (submission->status == SendStatus::unknown ||
                     site_.processes().liveness_of(submission->owner) == os::Liveness::dead)) {
    outgoing.decision = Decision::send;
    outgoing.sent = SendStatus::unknown;
    outgoing.reasons = {"its earlier submission has had no answer yet"};
  }
  return true;
}

// `awaits_parents`, `parent_failed` or no reason.
const Reason& Reserver::held_by_parents(const Job& job) {
  const auto [entry, is_new] = round_.parents_by_bundle.try_emplace(job.bundle);
  Reason& reason = entry->second;
  if (!is_new) return reason;
  std::vector<ParentState> parents;
  if (job.id != 0) parents = parents_of(site_.ledger(), job.bundle);
  for (const Dependency& dependency : options_.parents) {
    const auto parent =
        find_or_recall(site_, [&](Ledger& ledger) { return find_job(ledger, dependency.parent); });
    parents.push_back({dependency, parent.value().state});
  }
  for (const auto& [dependency, state] : parents) {
    if (!is_final(state)) {
      reason = {Reason::Kind::awaits_parents};
    } else if (dependency.needs_success && state != State::completed) {
      return reason = {Reason::Kind::parent_failed, fmt::format("{} {}", dependency.parent, name_of(state))};
    }
  }
  return reason;
}

void Reserver::defer(OutgoingJob& outgoing, Reason reason) {
  Job& job = outgoing.job;
  if (job.id == 0 || job.reason != reason) round_.to_store.push_back(&outgoing);
  job.reason = std::move(reason);
  outgoing.spec.defer = true;
  outgoing.decision = Decision::deferred;
}

void Reserver::plan(OutgoingJob& outgoing, GroupBuilder& builder) {
  Job& job = outgoing.job;
  const JobSpec& spec = outgoing.spec;
  const Profile& profile = site_.profile();
  const bool is_new = job.id == 0;
  if (is_new) {
    job.site = site_.name();
    job.submitted = round_.now;
    if (options_.bundle != nullptr) job.bundle = options_.bundle->name();
    if (!job.key.empty() && !job.key_part) job.key_part = 0;
    if (find_twin(outgoing)) return;
  } else if (job_version(site_.ledger(), job.id) != job.version) {
    // Somebody has sent, changed or cancelled it since it was read.
    outgoing.decision = Decision::existing;
    return;
  }
  const Reason& parents = held_by_parents(job);
  const bool parent_failed = parents.kind == Reason::Kind::parent_failed;
  if (!is_new && parents.kind == Reason::Kind::awaits_parents) return defer(outgoing, parents);

  ThrottledArray* const array = round_.arrays.array_of(site_.ledger(), outgoing);
  ResolvedRequest resolved;
  Placement placement;
  try {
    resolved = resolve(profile, spec.request, &advisor_);
    // A throttled array stays in one queue while that has room, so that it can go out whole.
    const Queue* const usual_queue = array != nullptr ? array->only_queue() : nullptr;
    if (usual_queue != nullptr) placement = place_in(*usual_queue, profile, resolved, book_);
    if (placement.status == Placed::yes) count_open_choices(placement, profile, resolved, book_);
    if (placement.status != Placed::yes) placement = place(profile, resolved, book_);
    apply_plan(job, resolved, placement);
  } catch (const InputError& error) {
    if (is_new) throw;
    placement.reasons = {error.what()};
  }
  outgoing.reasons = std::move(placement.reasons);
  if (is_new && options_.bundle != nullptr)
    job.retries_left = spec.retries.value_or(resolved.value(&Layer::retry).value_or(0));

  if (placement.status == Placed::no_fit && (is_new || !parent_failed)) {
    outgoing.decision = Decision::no_fit;
    // A slip in the profile must not wipe out a campaign, so the job waits to be updated or cancelled.
    if (!is_new) defer(outgoing, {Reason::Kind::no_fit});
  } else if (parent_failed) {
    outgoing.decision = Decision::cancelled;
    outgoing.reasons = {describe(parents)};
    change_state(job, {Trigger::withdrawn, State::cancelled, parents, round_.now});
    round_.to_store.push_back(&outgoing);
  } else if (parents != Reason{}) {
    outgoing.reasons = {describe(parents)};
    defer(outgoing, parents);
  } else if (placement.status == Placed::full) {
    outgoing.decision = Decision::full;
    if (!spec.defer) return;
    book_.reserve_turn(placement.labels(spec.request), placement.footprint);
    defer(outgoing, {Reason::Kind::limit_full});
  } else {
    Strings directives = written_directives(resolved, *placement.queue);
    outgoing.size_to_send = size_to_send(profile, resolved, *placement.queue);
    const std::size_t group = builder.group_for(outgoing, directives);
    if (array != nullptr && !array->admit(*placement.queue, group)) {
      outgoing.reasons = {describe(Reason{Reason::Kind::throttle_full})};
      return defer(outgoing, {Reason::Kind::throttle_full});
    }
    admit(book_, placement, spec.request);
    outgoing.decision = Decision::send;
    change_state(job, {Trigger::reserved, State::submitting});
    builder.add(group, {&outgoing, setting_of(resolved, placement.queue, placement.grant, spec)},
                std::move(directives));
    round_.to_store.push_back(&outgoing);
  }
}

void Reserver::store(OutgoingJob& outgoing) {
  Job& job = outgoing.job;
  Ledger& ledger = site_.ledger();
  if (!job.job_class.empty()) {
    const auto [revision, is_new] = round_.revision_by_class.try_emplace(job.job_class);
    if (is_new) {
      revision->second = record_revision(ledger, job.site, job.job_class,
                                         class_definition(site_.profile(), job.job_class), round_.now);
    }
    job.revision = revision->second;
  }
  if (job.id == 0) {
    job.encoded_spec = encode(outgoing.spec);
    insert_job(ledger, job);
    job.encoded_spec.clear();
    if (options_.on_added) options_.on_added(job);
  } else {
    save_job(ledger, job);
    report_end(ledger, job, round_.now);
  }
}

}  // namespace rq
