#include "rq/jobs/dispatch/reserve.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/agent/packs/shape.hpp"
#include "rq/jobs/endings.hpp"
#include "rq/jobs/update/directives.hpp"
#include "rq/ledger/history.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/submissions.hpp"
#include "rq/model/lifecycle.hpp"
#include "rq/plan/open_choices.hpp"
#include "rq/plan/shape.hpp"
#include "rq/site/check.hpp"

namespace rq {
namespace {

// A key that a batch has taken is also taken for a single job.
std::optional<Job> holder_of_key(Ledger& ledger, const Job& job) {
  const Count part =
      job.key_part == 0 ? first_key_part(ledger, job.site, job.key).value_or(0) : *job.key_part;
  return find_job_by_key(ledger, job.site, job.key,
                         job.key_part == 0 && part < Fingerprint::least ? 0 : part);
}

// What decides whether a placed job can move, but for its size. With the profile in it, an edit gives every
// job a new line, and so a new look.
Fingerprint likeness_of(const OutgoingJob& outgoing, const Profile& profile, const Placement& placement) {
  const Job& job = outgoing.job;
  const Footprint& size = placement.footprint;
  if (outgoing.spec.throttle)
    return Fingerprint::of(profile.fingerprint.value(), job.bundle, outgoing.spec.array_row.value_or(0));
  return Fingerprint::of(profile.fingerprint.value(), job.profile, placement.fitting_queues, job.job_class,
                         job.user, outgoing.spec.request.account, outgoing.spec.request.qos, size.gpus > 0,
                         size.mem.has_value(), size.time.has_value());
}

}  // namespace

Reserver::Reserver(const Site& site, const DispatchOptions& options, LedgerAdvisor& advisor)
    : site_(site),
      options_(options),
      advisor_(advisor),
      traits_(site.scheduler().traits()),
      book_(empty_book(site, site.now())),
      view_(site) {
  if (options.in_pass) book_.begin_pass();
}

void Reserver::look_ahead(const std::vector<OutgoingJob>& jobs) {
  const JobSpec* checked = nullptr;
  for (const OutgoingJob& outgoing : jobs) {
    const JobSpec& spec = outgoing.spec;
    if (spec.lacks_input() || outgoing.job.wants_hold == true ||
        (checked != nullptr && checked->request == spec.request))
      continue;
    checked = &spec;
    if (view_.has_choice(spec.request, spec.directives, &advisor_)) return view_.look();
  }
}

void Reserver::look_on_demand() {
  looks_on_demand_ = true;
  if (wants_snapshot_) view_.look();
  wants_snapshot_ = false;
}

std::vector<SubmitGroup> Reserver::reserve(const Supply& supply, bool recorded, bool at_once,
                                           std::optional<LimitBook> counted) {
  std::vector<SubmitGroup> groups;
  site_.ledger().transact([&] {
    Round& round = round_.emplace(site_);
    if (options_.guard) options_.guard();
    if (counted) {
      book_ = std::move(*counted);
    } else {
      count_commitments(site_, book_, round.now);
    }
    view_.enter_into(book_);
    supply(*this);
    groups = std::move(round.builder).finish();
    for (SubmitGroup& group : groups)
      open_submission(site_, group, recorded, at_once && &group == groups.data());
    // Ids follow the rows, whichever was planned first.
    std::ranges::stable_sort(round.to_store, {}, &OutgoingJob::row);
    for (OutgoingJob* outgoing : round.to_store) store(*outgoing);
    for (const SubmitGroup& group : groups) record_files(site_, group);
  });
  return groups;
}

void Reserver::answer_twins() {
  for (const auto& [twin, first] : round_->twins) {
    const Count row = twin->row;
    *twin = *first;
    twin->row = row;
    if (twin->exit_status() == Exit::done) twin->decision = Decision::existing;
  }
}

bool Reserver::find_twin(OutgoingJob& outgoing) {
  Job& job = outgoing.job;
  if (job.key.empty()) return false;
  std::optional<Job> earlier = holder_of_key(site_.ledger(), job);
  // A scratch ledger lacks the jobs that ended before it was made.
  if (!earlier && &site_.history() != &site_.ledger()) earlier = holder_of_key(site_.history(), job);
  if (!earlier) {
    const auto [first, is_new] = round_->new_keys.emplace(std::pair{job.key, *job.key_part}, &outgoing);
    if (!is_new) round_->twins.emplace_back(&outgoing, first->second);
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

void Reserver::defer(OutgoingJob& outgoing, Reason reason, const Fingerprint& likeness) {
  Job& job = outgoing.job;
  const std::optional<Job>& stored = round_->stored;
  // Which of two equal queues is best changes all the time, and must not set a whole line moving.
  const bool stays = stored && stored->line == line_for(likeness, stored->queue);
  if (stays) job = *stored;
  if (!stays || job.reason != reason) round_->to_store.push_back(&outgoing);
  job.line = line_for(likeness, job.queue);
  job.reason = std::move(reason);
  outgoing.spec.defer = true;
  outgoing.decision = Decision::deferred;
}

void Reserver::keep_on_hold(OutgoingJob& outgoing) {
  defer(outgoing, {Reason::Kind::on_hold}, Fingerprint::of("on hold"));
  outgoing.reasons = {describe(outgoing.job.reason)};
}

void Reserver::set_aside(OutgoingJob& outgoing, const Fingerprint& likeness, const std::string& cause,
                         const std::string& fault) {
  round_->stored = outgoing.job;
  outgoing.reasons = {fault};
  defer(outgoing, {Reason::Kind::blocked, fault}, likeness);
  options_.obstacles->raise_unplanned(likeness, outgoing.job, cause, describe(outgoing.job.reason));
}

Placement Reserver::place_job(OutgoingJob& outgoing, ResolvedRequest& resolved, const ThrottledArray* array) {
  const Profile& profile = site_.profile();
  const JobSpec& spec = outgoing.spec;
  Placement placement;
  try {
    resolved = resolve(profile, spec.request, &advisor_);
    if (outgoing.job.pool.empty()) outgoing.agent = agent_options_of(spec, resolved);
    outgoing.job.warning_lead = outgoing.agent.warning_lead;
    if (outgoing.agent.pack > 0s && why_not_packed(spec, resolved, traits_).empty()) {
      // A task needs no room under the limits; its pack does.
      placement = place(profile, resolved, LimitBook(profile));
      placement.grant = resolved.padded;
      placement.footprint = {resolved.padded.cores, resolved.padded.gpus, resolved.padded.mem,
                             resolved.padded.time};
      apply_plan(outgoing.job, resolved, placement);
      return placement;
    }
    if (spec.is_pack || (spec.defer && !options_.in_pass))
      round_->room.keep_room(site_, book_, priority_of(resolved));
    view_.note_options(resolved, spec.directives);
    if (outgoing.job.wants_hold == true) resolved.is_beyond_snapshot = true;
    resolved.copies = outgoing.copies;
    resolved.may_be_listed = true;
    const OutgoingJob* const leader = spec.array_index ? round_->array_leader : nullptr;
    const bool follows = leader != nullptr && leader->job.bundle == outgoing.job.bundle &&
                         leader->row == outgoing.row && leader->spec.request == spec.request;
    if (follows) placement = place_beside(round_->leader_placement, profile, resolved, book_);
    // A throttled array stays in one queue while that has room, so that it can go out whole.
    if (const Queue* const usual = array != nullptr ? array->only_queue() : nullptr;
        usual != nullptr && placement.status != Placed::yes) {
      placement = place_in(*usual, profile, resolved, book_);
      if (placement.status == Placed::yes) count_open_choices(placement, profile, resolved, book_);
    }
    if (placement.status != Placed::yes) placement = place(profile, resolved, book_);
    if (spec.array_index && placement.has_choice && book_.cluster) {
      round_->array_leader = &outgoing;
      round_->leader_placement = placement;
    }
    apply_plan(outgoing.job, resolved, placement);
  } catch (const InputError& error) {
    if (!outgoing.has_waited && !spec.lacks_input()) throw;
    placement.reasons = {error.what()};
    outgoing.job.job_class = spec.request.job_class;
    outgoing.job.user = spec.request.user;
    outgoing.job.priority = spec.request.priority.value_or(outgoing.job.priority);
  }
  return placement;
}

void Reserver::follow_parents(OutgoingJob& outgoing, const Reason& verdict) {
  using enum Reason::Kind;
  if (verdict.blames_parent()) {
    outgoing.decision = Decision::cancelled;
    change_state(outgoing.job, {Trigger::withdrawn, State::cancelled, verdict, round_->now});
    round_->to_store.push_back(&outgoing);
  } else if (verdict.kind == awaits_parents) {
    const Reason reason{outgoing.spec.inputs.empty() ? awaits_parents : awaits_input};
    defer(outgoing, reason, Fingerprint::of(describe(reason)));
  } else {
    defer(outgoing, {blocked, "its input is not there yet"}, {});
    outgoing.job.line = unmeasured_line;
  }
  outgoing.reasons = {describe(outgoing.job.reason)};
}

void Reserver::plan(OutgoingJob& outgoing) {
  Job& job = outgoing.job;
  const JobSpec& spec = outgoing.spec;
  const bool is_new = job.id == 0;
  outgoing.has_waited = !is_new;
  round_->stored = is_new ? std::nullopt : std::optional{job};
  if (is_new) {
    job.site = site_.name();
    job.profile = site_.profile_file();
    job.submitted = round_->now;
    if (options_.bundle != nullptr) job.bundle = options_.bundle->name();
    if (outgoing.parents) job.gate = outgoing.parents->gate;
    if (!job.key.empty() && !job.key_part) job.key_part = 0;
    if (find_twin(outgoing)) return;
    round_->parents.add_new(outgoing);
  } else if (job_version(site_.ledger(), job.id) != job.version) {
    // Somebody has sent, changed or cancelled it since it was read.
    outgoing.decision = Decision::existing;
    return;
  }
  const std::optional<Reason>& parents = round_->parents.verdict_for(outgoing);
  if (!parents) {
    outgoing.reasons = {"an earlier row that it waits for was not submitted"};
    return;
  }
  const bool must_follow = parents != Reason{} || spec.lacks_input();
  if (!is_new && must_follow) return follow_parents(outgoing, *parents);
  if (!is_new && job.wants_hold == true) return keep_on_hold(outgoing);

  ThrottledArray* const array = round_->arrays.array_of(site_.ledger(), outgoing);
  ResolvedRequest resolved;
  Placement placement = place_job(outgoing, resolved, array);
  outgoing.reasons = std::move(placement.reasons);
  if (is_new && options_.bundle != nullptr) allow_further_runs(job, spec, resolved);

  // Without its input, a job's size may not be known yet.
  const bool is_unsized = resolved.request == nullptr && spec.lacks_input();
  if (placement.status == Placed::no_fit && !is_unsized) {
    outgoing.decision = Decision::no_fit;
    if (is_new) return;
    // A slip in the profile must not wipe out a campaign, so the job waits to be updated or cancelled.
    const Fingerprint likeness =
        Fingerprint::of("no fit", site_.profile().fingerprint.value(), job.profile, spec.request.job_class);
    defer(outgoing, {Reason::Kind::no_fit, placement.suggested_flags}, likeness);
    options_.obstacles->raise_unplanned(likeness, job, "no fit",
                                        describe(job.reason) + ": " + join(outgoing.reasons, "; "));
  } else if (must_follow) {
    follow_parents(outgoing, *parents);
  } else if (outgoing.agent.pack.value_or(0s) == 0s) {
    admit_or_defer(outgoing, resolved, placement, array);
  } else if (const std::string why = why_not_packed(spec, resolved, traits_); !why.empty()) {
    outgoing.reasons.push_back("not packed, since " + why);
    admit_or_defer(outgoing, resolved, placement, array);
  } else {
    leave_for_pack(outgoing, resolved);
  }
}

const std::string& Reserver::saved_environment() {
  if (round_->environment.empty()) round_->environment = options_.bundle->keep_environment();
  return round_->environment;
}

void Reserver::leave_for_pack(OutgoingJob& outgoing, const ResolvedRequest& resolved) {
  Job& job = outgoing.job;
  if (job.wants_hold == true) return keep_on_hold(outgoing);
  if (job.id == 0) job.environment = saved_environment();
  const bool has_waited = job.reason.kind == Reason::Kind::awaits_pack;
  defer(outgoing, has_waited ? job.reason : Reason{Reason::Kind::awaits_pack},
        pack_likeness(site_.profile(), job, outgoing.spec, resolved, traits_));
  outgoing.reasons = {describe(job.reason)};
}

void Reserver::admit_or_defer(OutgoingJob& outgoing, const ResolvedRequest& resolved,
                              const Placement& placement, ThrottledArray* array) {
  const Profile& profile = site_.profile();
  const JobSpec& spec = outgoing.spec;
  const Fingerprint likeness = likeness_of(outgoing, profile, placement);
  if (placement.status == Placed::full) {
    outgoing.decision = Decision::full;
    if (!spec.defer) return;
    if (outgoing.job.wants_hold == true) return keep_on_hold(outgoing);
    const Labels labels = placement.labels(spec.request);
    const Limit* const limit = book_.limit_in_the_way(labels, placement.footprint);
    outgoing.too_large = book_.reserve_turn(labels, placement.footprint);
    return defer(outgoing,
                 {Reason::Kind::limit_full, limit == nullptr
                                                ? ""
                                                : fmt::format("{} ({})", limit->title(labels.user),
                                                              format_amount(limit->measure, limit->allowed))},
                 likeness);
  }
  const Strings written = written_directives(resolved, *placement.queue);
  const Placeholders told = size_as_told(resolved, placement.queue, placement.grant);
  Strings directives = told.fill_each(written);
  outgoing.size_to_send = size_to_send(profile, resolved, *placement.queue);
  outgoing.fallback = spec.interactive ? nullptr : placement.fallback;
  const std::size_t group = round_->builder.group_for(outgoing, directives);
  try {
    if (round_->builder.is_new(group)) profile_directives(site_.scheduler(), written, told);
  } catch (const InputError& error) {
    if (!outgoing.has_waited) throw;
    outgoing.job = *round_->stored;
    return set_aside(outgoing, Fingerprint::of(profile.fingerprint.value(), join(directives, "\n")),
                     "directive", error.what());
  }
  if (array != nullptr && !array->has_room(group)) {
    outgoing.reasons = {describe(Reason{Reason::Kind::throttle_full})};
    return defer(outgoing, {Reason::Kind::throttle_full}, likeness);
  }
  if (placement.has_choice && looks_on_demand_ && !view_.has_looked()) {
    wants_snapshot_ = true;
    outgoing.decision = Decision::undecided;
    return;
  }
  const Obstacles::Verdict way =
      options_.in_pass ? options_.obstacles->admit(outgoing, profile) : Obstacles::Verdict{};
  if (way.reason) return defer(outgoing, *way.reason, way.likeness.value_or(likeness));
  outgoing.decision = way.undecided ? Decision::undecided : Decision::send;
  if (way.undecided) return;

  if (array != nullptr) array->admit(*placement.queue, group);
  admit(book_, placement, spec.request);

  outgoing.line = line_for(likeness, outgoing.job.queue);
  outgoing.job.sent_directives = directives_record(written);
  change_state(outgoing.job, {Trigger::reserved, State::submitting});
  round_->builder.add(group, {&outgoing, setting_of(resolved, placement.queue, placement.grant, spec)},
                      std::move(directives));
  round_->to_store.push_back(&outgoing);
}

void Reserver::store(OutgoingJob& outgoing) {
  Job& job = outgoing.job;
  Ledger& ledger = site_.ledger();
  Round& round = *round_;
  if (!job.job_class.empty() && !job.is_pack()) {
    const auto [revision, is_new] = round.revision_by_class.try_emplace(job.job_class);
    if (is_new) {
      revision->second = record_revision(ledger, job.site, job.job_class,
                                         class_definition(site_.profile(), job.job_class), round.now);
    }
    job.revision = revision->second;
  }
  if (job.id != 0) {
    save_job(ledger, job);
    return report_end(ledger, job, round.now);
  }
  if (options_.bundle != nullptr) {
    job.script = round.script = round.script ? round.script : options_.bundle->keep_script();
    const bool may_go_later =
        outgoing.spec.defer || job.may_run_again() || job.reason.kind == Reason::Kind::parent_lost;
    if (may_go_later) job.environment = saved_environment();
  }
  if (outgoing.parents) round.parents.store_gate(*outgoing.parents);
  job.encoded_spec = encode(outgoing.spec);
  insert_job(ledger, job);
  job.encoded_spec.clear();
  if (options_.on_added) options_.on_added(job);
}

}  // namespace rq
