#include "rq/plan/planner.hpp"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/format.h>

#include "rq/plan/fit.hpp"
#include "rq/plan/open_choices.hpp"
#include "rq/plan/rank.hpp"
#include "rq/plan/shape.hpp"
#include "rq/plan/smallest_change.hpp"
#include "rq/plan/start/start.hpp"

namespace rq {
namespace {

enum class Bounded { strictly, by_scheduler };

// Steps 3 to 5 for one queue: shape, fit and limits. `reasons` gets why the job cannot go there.
Placement try_queue(const Profile& profile, const ResolvedRequest& resolved, const LimitBook& book,
                    const Queue& queue, Strings* reasons, Bounded bounded = Bounded::strictly) {
  Placement placement;
  if (!is_eligible(resolved, queue, reasons)) return placement;
  placement.grant = shape(resolved, queue);
  placement.footprint = footprint_of(resolved, placement.grant, queue);
  const Fit fit = fit_of(profile, resolved, placement.grant, placement.footprint, queue, reasons);
  if (fit == Fit::never_starts || (fit == Fit::out_of_bounds && bounded == Bounded::strictly))
    return placement;

  const Request& request = *resolved.request;
  placement.queue = &queue;
  placement.account = account_in(queue, profile, resolved);
  placement.qos = qos_in(queue, resolved);
  if (takes_whole_nodes(placement.grant, queue) && !queue.cores.max) {
    if (const Limit* const limit = book.limit_needing_cores(placement.labels(request))) {
      tell(reasons, [&] {
        return fmt::format(
            "a whole node cannot be counted for the limit on {}, since the queue sets no max_cores",
            limit->title(request.user));
      });
      return placement;
    }
  }
  Room room = book.room_for(placement.labels(request), placement.footprint, reasons);
  if (room == Room::free && !book.pass_allows(queue)) {
    tell(reasons, [&] { return fmt::format("it has had its max_per_pass of {}", *queue.max_per_pass); });
    room = Room::full;
  }
  placement.status = room == Room::free ? Placed::yes : room == Room::full ? Placed::full : Placed::no_fit;
  if (book.cluster && placement.status == Placed::yes)
    placement.need = need_of(placement, resolved, *book.cluster);
  return placement;
}

QueueVerdict judge(const Profile& profile, const ResolvedRequest& resolved, const LimitBook& book,
                   const Queue& queue) {
  Strings reasons;
  const Placement placement = try_queue(profile, resolved, book, queue, &reasons);
  Strings notes;
  if (is_eligible(resolved, queue)) shape(resolved, queue, &notes);
  if (placement.status == Placed::yes) {
    reasons.push_back(fmt::format("{}; charge {} an hour", describe(placement.grant),
                                  format_amount(Measure::charge, placement.footprint.charge)));
  }
  std::string detail = join(reasons, "; ");
  if (!notes.empty()) detail += " (" + join(notes, "; ") + ")";
  return {&queue,
          placement.status == Placed::yes    ? QueueVerdict::Outcome::won
          : placement.status == Placed::full ? QueueVerdict::Outcome::full
                                             : QueueVerdict::Outcome::no_fit,
          detail};
}

Strings reasons_against(const Profile& profile, const ResolvedRequest& resolved, const LimitBook& book,
                        Placed status) {
  Strings reasons;
  std::set<std::string> details;
  const bool is_pinned = user_names_queue(*resolved.request);
  for (const Queue& queue : profile.queues) {
    if (status == Placed::full && try_queue(profile, resolved, book, queue, nullptr).status != Placed::full)
      continue;
    if (is_pinned && is_passed_over(resolved, queue)) continue;
    const QueueVerdict verdict = judge(profile, resolved, book, queue);
    reasons.push_back(fmt::format("{}: {}", queue.name, verdict.detail));
    details.insert(verdict.detail);
  }
  if (status == Placed::full && reasons.size() > 1 && details.size() == 1) return {*details.begin()};
  if (profile.queues.empty()) reasons.emplace_back("there are no queues; see rq-match --discover");
  return reasons;
}

// For a job that no discovered queue fits: where the scheduler's own command would send it.
Placement place_beyond_bounds(const Profile& profile, const ResolvedRequest& resolved,
                              const LimitBook& book) {
  const Request& request = *resolved.request;
  const bool is_pinned = resolved.names_its_queue();
  ResolvedRequest untyped = resolved;
  untyped.padded.gpu_type.clear();
  Placement best;
  for (const Queue& queue : profile.queues) {
    if (!is_pinned && !queue.is_default) continue;
    Placement candidate = try_queue(profile, untyped, book, queue, nullptr, Bounded::by_scheduler);
    if (candidate.status == Placed::no_fit) continue;
    // A job beyond all of a partition's nodes is nearest to the largest.
    if (best.queue == nullptr || looseness(queue) > looseness(*best.queue)) best = std::move(candidate);
  }
  if (best.queue == nullptr) return best;
  best.grant.gpu_type = resolved.padded.gpu_type;
  Strings against;
  try_queue(profile, resolved, book, *best.queue, &against);
  best.reasons = {
      fmt::format("the job does not seem to fit queue {} ({}), but the scheduler has the last word",
                  best.queue->name, join(against, "; "))};
  if (best.status == Placed::full) book.room_for(best.labels(request), best.footprint, &best.reasons);
  return best;
}

Placement place_unlisted(const Profile& profile, const ResolvedRequest& resolved, const LimitBook& book) {
  Strings reasons;
  Placement placement =
      try_queue(profile, resolved, book, *resolved.unlisted_queue, &reasons, Bounded::by_scheduler);
  if (placement.status == Placed::yes) {
    reasons = {fmt::format("rq found no partition {}, but the scheduler has the last word{}",
                           in_quotes(placement.queue->name),
                           suggest(placement.queue->name, profile.queue_names()))};
  }
  placement.reasons = std::move(reasons);
  return placement;
}

void explain_choice(Placement& placement, const ResolvedRequest& resolved) {
  const Queue& queue = *placement.queue;
  const Request& request = *resolved.request;
  placement.reasons.insert(placement.reasons.end(), resolved.notes.begin(), resolved.notes.end());
  if (placement.grant != resolved.padded) shape(resolved, queue, &placement.reasons);
  if (queue.preemptible && !user_names_queue(request))
    placement.reasons.push_back(
        fmt::format("queue {} is pre-emptible: other jobs may stop this one", queue.name));
  if (!queue.discovered) return;
  if (!queue.account.empty() && request.account.empty() && placement.account == queue.account)
    placement.reasons.push_back(
        fmt::format("charged to the account {}, since your usual account may not use queue {}", queue.account,
                    queue.name));
  if (!queue.qos.empty() && request.qos.empty() && placement.qos == queue.qos)
    placement.reasons.push_back(fmt::format("runs with the QOS {}, since your usual QOS may not use queue {}",
                                            queue.qos, queue.name));
}

// A job that names no queue waits for the default one, rather than take nodes that are kept for others.
bool has_full_default(const Profile& profile, const ResolvedRequest& resolved, const LimitBook& book) {
  return !user_names_queue(*resolved.request) && std::ranges::any_of(profile.queues, [&](const Queue& queue) {
    return queue.is_default && try_queue(profile, resolved, book, queue, nullptr).status == Placed::full;
  });
}

Placement place_in_listed(const Profile& profile, const ResolvedRequest& resolved, const LimitBook& book,
                          std::vector<QueueVerdict>* verdicts) {
  std::vector<Placement> candidates;
  candidates.reserve(std::min<std::size_t>(profile.queues.size(), 4));
  Placed best = Placed::no_fit;
  Fingerprint fitting;
  for (const Queue& queue : profile.queues) {
    Placement candidate = try_queue(profile, resolved, book, queue, nullptr);
    if (candidate.status != Placed::no_fit) fitting.add(&queue - profile.queues.data());
    if (verdicts != nullptr) verdicts->push_back(judge(profile, resolved, book, queue));
    if (candidate.status == Placed::yes && queue.priority < 0 && !queue.is_default &&
        has_full_default(profile, resolved, book)) {
      if (verdicts != nullptr)
        verdicts->back() = {&queue, QueueVerdict::Outcome::lost, "the job waits for the default queue"};
      continue;
    }
    if (candidate.status == Placed::no_fit || candidate.status > best) continue;
    if (std::exchange(best, candidate.status) != candidate.status) candidates.clear();
    candidates.push_back(std::move(candidate));
  }
  if (candidates.empty()) {
    if (resolved.scheduler_has_last_word) {
      if (Placement sent = place_beyond_bounds(profile, resolved, book); sent.queue != nullptr) return sent;
    }
    Placement nowhere{.reasons = reasons_against(profile, resolved, book, best)};
    if (const auto change = smallest_change(profile, resolved)) {
      nowhere.suggested_flags = change->flags;
      nowhere.reasons.push_back(fmt::format("{} would fit queue {}", change->flags, change->queue));
    }
    return nowhere;
  }

  const auto record_loss = [&](const Queue& loser, const std::string& why) {
    QueueVerdict& verdict = verdicts->at(&loser - profile.queues.data());
    verdict.outcome = QueueVerdict::Outcome::lost;
    verdict.detail = why + ": " + verdict.detail;
  };
  const Ranking ranking =
      rank(candidates, profile.site.rank, resolved, book,
           verdicts != nullptr && best == Placed::yes ? LossListener(record_loss) : nullptr);
  Placement winner = best == Placed::yes && has_choice(candidates, profile, resolved)
                         ? choose_by_start(ranking, candidates, profile, resolved, book)
                         : std::move(*ranking.winner);
  if (verdicts != nullptr) {
    for (QueueVerdict& verdict : *verdicts) {
      if (has(winner.listed_queues, verdict.queue->name) && verdict.outcome == QueueVerdict::Outcome::lost)
        verdict = judge(profile, resolved, book, *verdict.queue);
    }
  }
  winner.fitting_queues = fitting.value();
  if (best == Placed::full) {
    winner.reasons = reasons_against(profile, resolved, book, best);
  } else {
    explain_choice(winner, resolved);
  }
  return winner;
}

}  // namespace

const char* name_of(Placed status) {
  constexpr std::array names{"placed", "full", "no_fit"};
  return names.at(static_cast<std::size_t>(status));
}

Placement place(const Profile& profile, const ResolvedRequest& resolved, const LimitBook& book,
                std::vector<QueueVerdict>* verdicts) {
  if (!resolved.refusal.empty()) return {.reasons = {resolved.refusal}};
  Placement placement = resolved.unlisted_queue ? place_unlisted(profile, resolved, book)
                                                : place_in_listed(profile, resolved, book, verdicts);
  if (placement.status == Placed::yes) count_open_choices(placement, profile, resolved, book);
  return placement;
}

Placement place_in(const Queue& queue, const Profile& profile, const ResolvedRequest& resolved,
                   const LimitBook& book) {
  if (!resolved.refusal.empty()) return {};
  Placement placement = try_queue(profile, resolved, book, queue, nullptr);
  if (placement.status == Placed::yes) explain_choice(placement, resolved);
  return placement;
}

Placement place_beside(const Placement& first, const Profile& profile, const ResolvedRequest& resolved,
                       const LimitBook& book) {
  Placement placement = place_in(*first.queue, profile, resolved, book);
  if (placement.status != Placed::yes) return placement;
  if (!first.listed_partitions.empty())
    widen_to_list(placement, word_list(first.listed_partitions, ","), profile, resolved, book);
  count_open_choices(placement, profile, resolved, book);
  if (placement.listed_partitions != first.listed_partitions) return {};
  placement.reasons = first.reasons;
  placement.fitting_queues = first.fitting_queues;
  placement.fallback = first.fallback;
  return placement;
}

void admit(LimitBook& book, const Placement& placement, const Request& request) {
  book.commit(placement.labels(request), amounts_of(placement.footprint));
  book.count_sent(*placement.queue);
  if (book.cluster && placement.need) book.cluster->vacancies.add({*placement.need});
}

void check_queue_names(const Profile& profile, const Request& request) {
  for (const std::string& pattern : request.queues) {
    const auto matches = [&](const Queue& queue) { return glob_matches(pattern, queue.name); };
    if (std::ranges::none_of(profile.queues, matches)) {
      throw InputError("there is no queue " + in_quotes(pattern) + suggest(pattern, profile.queue_names()));
    }
  }
  if (!request.queues.empty() || request.partitions.empty() || profile.has_discovered_queues()) return;
  Strings known;
  for (const Queue& queue : profile.queues) {
    if (has(request.partitions, queue.partition)) return;
    if (!has(known, queue.partition)) known.push_back(queue.partition);
  }
  throw Error(
      fmt::format("the job asks for the partition {}, which no queue uses{} (--queue overrides it)",
                  in_quotes(join(request.partitions, ",")), suggest(request.partitions.front(), known)),
      Exit::no_fit);
}

}  // namespace rq
