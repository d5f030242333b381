#include "rq/jobs/why/why.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/jobs/why/outlook.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/sites.hpp"
#include "rq/scheduler/registry.hpp"

namespace rq {
namespace {

// What a deferred job waits for. Empty if it is stuck until somebody acts.
std::string awaited_in_ledger(const Reason& reason) {
  using enum Reason::Kind;
  switch (reason.kind) {
    case limit_full: return reason.detail.empty() ? "room under a limit" : "the limit on " + reason.detail;
    case awaits_parents:
    case awaits_input: return "the jobs named in --after";
    case throttle_full: return "room under the array's throttle";
    case site_cap: return "room under the site's cap on queued jobs";
    case unanswered: return "the scheduler's answer";
    case on_hold: return "--release";
    case awaits_pack: return reason.detail.empty() ? "a pack" : "a pack (" + one_line(reason.detail) + ")";
    case in_pack: return "a turn in a pack";
    case no_fit:
    case blocked: return "";
    default: return "the next pass of rq-watch";
  }
}

Why on_hold_by_user(const Job& job) {
  return {Standing::on_hold, "on hold",
          fmt::format("It is on hold; rq-submit --release {} lets it go on.", job.id)};
}

Why why_deferred(const Job& job) {
  const Reason& reason = job.reason;
  if (job.wants_hold == true) return on_hold_by_user(job);
  if (reason.kind == Reason::Kind::no_fit) {
    return {Standing::stuck, "fits no queue",
            reason.detail.empty()
                ? fmt::format("It can never start as it is, since it fits no queue of its profile. Correct "
                              "the profile, or change the job with rq-submit --update {}.",
                              job.id)
                : fmt::format("It can never start as it is, since it fits no queue of its profile. This "
                              "would help: rq-submit --update {} {}",
                              job.id, reason.detail)};
  }
  if (reason.kind == Reason::Kind::blocked) {
    return {Standing::stuck, "cannot be sent: " + one_line(reason.detail),
            fmt::format("It cannot be sent for now ({}). rq keeps trying; when the cause is fixed, rq-watch "
                        "--resume tries at once.",
                        one_line(reason.detail))};
  }
  const std::string awaited = awaited_in_ledger(reason);
  const std::string after =
      reason.kind == Reason::Kind::retry     ? fmt::format(", to be retried after {}", reason.detail)
      : reason.kind == Reason::Kind::goes_on ? fmt::format(", to go on after {}", reason.detail)
                                             : "";
  const std::string next =
      reason.kind == Reason::Kind::limit_full
          ? fmt::format(" It is sent when there is room; rq-submit --update {} --priority {} moves it ahead.",
                        job.id, job.priority + 1)
          : " It needs nothing from you, as long as rq-watch runs regularly.";
  return {Standing::waiting, "waits for " + awaited,
          fmt::format("Not yet: it waits in the ledger for {}{}.{}", awaited, after, next)};
}

Why why_in_pack(const Job& task, const std::optional<Job>& pack) {
  if (pack && pack->state == State::running)
    return {Standing::waiting, "waits for a free slot",
            fmt::format("Not yet: it waits for a free slot in its pack, job {}.", pack->id)};
  return {Standing::waiting, "waits for its pack to start",
          fmt::format("Not yet: it waits for its pack to start; rq-watch {} says why the pack waits.",
                      *task.pack)};
}

Why never_starts(const Job& job, const WaitCause& cause, const Outlook& outlook) {
  const std::string fault = cause.kind == WaitCause::Kind::impossible ? "asks for " + cause.words
                                                                      : "is by itself over " + cause.words;
  const std::string rule = outlook.rule.empty() ? "" : fmt::format(" ({})", outlook.rule);
  const std::string next =
      outlook.fix.empty() ? fmt::format("Change it with rq-submit --update {}, or cancel it.", job.id)
                          : fmt::format("This would help: rq-submit --update {} {}", job.id, outlook.fix);
  return {Standing::stuck, "never: " + fault,
          fmt::format("It can never start as it is, since it {}{}. {}", fault, rule, next)};
}

Why waits_for_maintenance(const Job& job, const Outlook& outlook, Instant now) {
  const auto [start, end] = *outlook.maintenance;
  const std::string until = end < distant_future ? " until " + format_instant(end) : "";
  if (start <= now)
    return {Standing::waiting, "waits for a maintenance to end",
            fmt::format("Not yet: its nodes are under maintenance{}.", until)};
  return {
      Standing::waiting, "too long to end before a maintenance",
      fmt::format("Not yet: it could not end before the maintenance from {}{}, so it starts after that. {}",
                  format_instant(start), until,
                  outlook.fix.empty()
                      ? "Only a shorter job could start before the maintenance."
                      : fmt::format("If it needs less time, it can start before: rq-submit --update {} {}",
                                    job.id, outlook.fix))};
}

}  // namespace

WaitCause Explainer::cause_of(const std::string& site, const Reason& reason) {
  const auto [entry, is_new] = backends_.try_emplace(site);
  if (const auto record = is_new ? find_site(ledger_, site) : std::nullopt) {
    const auto found = std::ranges::find(backends(), record->scheduler, &Backend::name);
    if (found != backends().end()) entry->second = &*found;
  }
  const Backend* const backend = entry->second;
  const std::string words = one_line(reason.detail);
  return backend != nullptr && backend->explain_wait != nullptr ? backend->explain_wait(words)
                                                                : WaitCause{.words = words};
}

Why Explainer::why_queued(const Job& job) {
  using enum WaitCause::Kind;
  const WaitCause cause = cause_of(job.site, job.reason);
  if (cause.kind == staff_hold)
    return {Standing::stuck, "held by the site",
            "The site has put it on hold, and only its staff can release it; ask them why."};
  if (job.state == State::held || job.wants_hold == true) {
    Why why = on_hold_by_user(job);
    if (cause.kind == untranslated && !cause.words.empty())
      why.sentence += " The scheduler says: " + cause.words;
    return why;
  }
  const Outlook outlook = stored_outlook(ledger_, job, now_).value_or(Outlook{});
  if (cause.kind == broken_dependency) {
    return {Standing::stuck, "never: a job that it depends on failed",
            fmt::format("It can never start, since a job that it depends on did not end in the state that it "
                        "waits for. Cancel "
                        "it: rq-submit --cancel {}",
                        job.id)};
  }
  if (cause.kind == impossible || outlook.never) return never_starts(job, cause, outlook);
  if (outlook.maintenance && outlook.maintenance->until > now_)
    return waits_for_maintenance(job, outlook, now_);
  if (cause.kind == allocation) {
    return {Standing::stuck, cause.words + " are used up",
            fmt::format("It cannot start until {} are renewed, since it could use more than are left. Give "
                        "it a shorter --time or another --account with rq-submit --update {}.",
                        cause.words, job.id)};
  }
  if (cause.kind == untranslated && !cause.words.empty())
    return {Standing::waiting, cause.words, "It waits, and the scheduler says: " + cause.words};
  if (cause.kind == untranslated)
    return {Standing::waiting, "waits for its turn", "It waits for its turn; the scheduler gives no reason."};
  return {Standing::waiting, "waits for " + cause.words,
          fmt::format("Not yet: it waits for {}. {}", cause.words,
                      cause.kind == limit ? "It can start when other jobs under that limit have ended."
                                          : "It needs nothing from you.")};
}

Why Explainer::why(const Job& job, const std::vector<Attempt>& attempts) {
  if (is_final(job.state)) return why_ended(job, attempts);
  if (job.cancel_requested)
    return {Standing::waiting, "being cancelled",
            "It is being cancelled; the next pass of rq-watch sees to that."};
  if (job.state == State::running) return {Standing::running};
  if (job.state == State::deferred) return why_deferred(job);
  if (job.pack > 0) return why_in_pack(job, find_job(ledger_, *job.pack));
  if (job.state == State::submitting) {
    return {Standing::waiting, "waits for the scheduler's answer",
            "It is not known yet whether the scheduler has it. Do not submit it again: the next pass of "
            "rq-watch looks for it."};
  }
  return why_queued(job);
}

std::string Explainer::count_waiting(const std::string& site, const Reason& reason, Count jobs) {
  using enum WaitCause::Kind;
  const auto doing = [&](std::string_view verb, const std::string& what) {
    return fmt::format("{} {}{} for {}", jobs, verb, jobs == 1 ? "s" : "", what);
  };
  if (reason.kind != Reason::Kind::quoted) {
    const std::string awaited = awaited_in_ledger(reason);
    return awaited.empty() ? fmt::format("{}: {}", jobs, describe(reason)) : doing("wait", awaited);
  }
  const WaitCause cause = cause_of(site, reason);
  if (cause.kind == untranslated) return fmt::format("{}: {}", jobs, cause.words);
  if (cause.kind == broken_dependency) return doing("wait", "a job that has failed");
  if (cause.words.empty())
    return doing("wait", cause.kind == staff_hold ? "the site to lift a hold" : "--release");
  return doing(cause.kind == impossible ? "ask" : "wait",
               cause.kind == allocation ? cause.words + " to be renewed" : cause.words);
}

}  // namespace rq
