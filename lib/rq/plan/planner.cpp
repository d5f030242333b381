#include "rq/plan/planner.hpp"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/format.h>

#include "rq/plan/rank.hpp"
#include "rq/plan/shape.hpp"

namespace rq {
namespace {

std::string_view first_given(std::initializer_list<std::string_view> values) {
  for (const std::string_view value : values) {
    if (!value.empty()) return value;
  }
  return {};
}

// Everything about one queue up to the limits. `reasons` gets why it has no room.
Placement try_queue(const Profile& profile, const ResolvedRequest& resolved, const LimitBook& book,
                    const Queue& queue, Strings* reasons) {
  Placement placement;
  if (!is_eligible(resolved, queue, reasons)) return placement;
  placement.grant = shape(resolved, queue);
  if (!fits(resolved, placement.grant, queue, reasons)) return placement;

  const Request& request = *resolved.request;
  placement.queue = &queue;
  placement.footprint = footprint_of(placement.grant, queue);
  placement.account =
      first_given({request.account, resolved.text(&Layer::account), queue.account, profile.site.account});
  placement.qos = first_given({request.qos, resolved.text(&Layer::qos), queue.qos});
  Room room = book.room_for(placement.labels(request), placement.footprint, reasons);
  if (room == Room::free && !book.pass_allows(queue)) {
    if (reasons != nullptr)
      reasons->push_back(fmt::format("it has had its max_per_pass of {}", *queue.max_per_pass));
    room = Room::full;
  }
  placement.status = room == Room::free ? Placed::yes : room == Room::full ? Placed::full : Placed::no_fit;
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
  const bool pinned = !resolved.request->queues.empty() || !resolved.request->partitions.empty();
  for (const Queue& queue : profile.queues) {
    if (status == Placed::full && try_queue(profile, resolved, book, queue, nullptr).status != Placed::full)
      continue;
    if (pinned && is_passed_over(resolved, queue)) continue;
    const QueueVerdict verdict = judge(profile, resolved, book, queue);
    reasons.push_back(fmt::format("{}: {}", queue.name, verdict.detail));
    details.insert(verdict.detail);
  }
  if (status == Placed::full && reasons.size() > 1 && details.size() == 1) return {*details.begin()};
  if (profile.queues.empty()) reasons.emplace_back("there are no queues; see rq-match --discover");
  return reasons;
}

}  // namespace

const char* name_of(Placed status) {
  constexpr std::array names{"placed", "full", "no_fit"};
  return names.at(static_cast<std::size_t>(status));
}

Placement place(const Profile& profile, const ResolvedRequest& resolved, const LimitBook& book,
                std::vector<QueueVerdict>* verdicts) {
  if (!resolved.refusal.empty()) return {.reasons = {resolved.refusal}};
  std::vector<Placement> candidates;
  candidates.reserve(std::min<std::size_t>(profile.queues.size(), 4));
  Placed best = Placed::no_fit;
  for (const Queue& queue : profile.queues) {
    Placement candidate = try_queue(profile, resolved, book, queue, nullptr);
    if (verdicts != nullptr) verdicts->push_back(judge(profile, resolved, book, queue));
    if (candidate.status == Placed::no_fit || candidate.status > best) continue;
    if (std::exchange(best, candidate.status) != candidate.status) candidates.clear();
    candidates.push_back(std::move(candidate));
  }
  if (candidates.empty()) {
    Placement nowhere{.reasons = reasons_against(profile, resolved, book, best)};
    std::string change = smallest_change(profile, resolved);
    nowhere.suggests_change = !change.empty();
    if (nowhere.suggests_change) nowhere.reasons.push_back(std::move(change));
    return nowhere;
  }

  const auto record_loss = [&](const Queue& loser, const std::string& why) {
    QueueVerdict& verdict = verdicts->at(&loser - profile.queues.data());
    verdict.outcome = QueueVerdict::Outcome::lost;
    verdict.detail = why + ": " + verdict.detail;
  };
  keep_best(candidates, profile.site.rank, resolved, book,
            verdicts != nullptr && best == Placed::yes ? LossListener(record_loss) : nullptr);
  Placement winner = std::move(candidates.front());
  if (best == Placed::full) {
    winner.reasons = reasons_against(profile, resolved, book, best);
  } else if (winner.grant != resolved.padded) {
    shape(resolved, *winner.queue, &winner.reasons);
  }
  return winner;
}

Placement place_in(const Queue& queue, const Profile& profile, const ResolvedRequest& resolved,
                   const LimitBook& book) {
  if (!resolved.refusal.empty()) return {};
  Placement placement = try_queue(profile, resolved, book, queue, nullptr);
  if (placement.status == Placed::yes && placement.grant != resolved.padded)
    shape(resolved, queue, &placement.reasons);
  return placement;
}

void admit(LimitBook& book, const Placement& placement, const Request& request) {
  book.commit(placement.labels(request), amounts_of(placement.footprint));
  book.count_sent(*placement.queue);
}

void check_queue_names(const Profile& profile, const Request& request) {
  for (const std::string& pattern : request.queues) {
    const auto matches = [&](const Queue& queue) { return glob_matches(pattern, queue.name); };
    if (std::ranges::none_of(profile.queues, matches)) {
      throw InputError("there is no queue " + in_quotes(pattern) + suggest(pattern, profile.queue_names()));
    }
  }
  if (!request.queues.empty() || request.partitions.empty()) return;
  Strings known;
  for (const Queue& queue : profile.queues) {
    if (has(request.partitions, queue.partition)) return;
    if (!has(known, queue.partition)) known.push_back(queue.partition);
  }
  throw Error(
      fmt::format("the script asks for the partition {}, which no queue uses{} (--queue overrides it)",
                  in_quotes(join(request.partitions, ",")), suggest(request.partitions.front(), known)),
      Exit::no_fit);
}

}  // namespace rq
