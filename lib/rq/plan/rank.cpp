#include "rq/plan/rank.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include <fmt/format.h>

#include "rq/plan/queue_load.hpp"

namespace rq {
namespace {

double preferred_tags(const ResolvedRequest& resolved, const Queue& queue) {
  const auto is_preferred = [&](const std::string& tag) {
    return has(resolved.request->prefer, tag) ||
           std::ranges::any_of(resolved.layers, [&](const Layer* layer) { return has(layer->prefer, tag); });
  };
  const auto only_required = [&](const std::string& tag) {
    return is_preferred(tag) && !has(queue.tags, tag);
  };
  return static_cast<double>(std::ranges::count_if(queue.tags, is_preferred) +
                             std::ranges::count_if(queue.require, only_required));
}

Score score(RankKey key, const Placement& candidate, const ResolvedRequest& resolved,
            const LoadScale& scale) {
  const Queue& queue = *candidate.queue;
  switch (key) {
    case RankKey::priority: return {-static_cast<double>(queue.priority)};
    case RankKey::prefer: return {-preferred_tags(resolved, queue)};
    case RankKey::default_queue: return {queue.is_default ? 0.0 : 1.0};
    // As a float, so that rates which differ only by rounding tie.
    case RankKey::charge: return {static_cast<float>(candidate.footprint.charge)};
    case RankKey::fit: return looseness(queue);
    case RankKey::load: break;
  }
  return scale.weigh(candidate);
}

std::string why_it_lost(RankKey key, const Queue& better) {
  constexpr std::array phrases{"has a higher priority", "has more of the preferred tags",
                               "is the default queue",  "has a lower charge",
                               "has a tighter fit",     "has a lower load"};
  return fmt::format("{} {}", better.name, phrases.at(static_cast<std::size_t>(key)));
}

}  // namespace

Score looseness(const Queue& queue) {
  constexpr double unlimited = std::numeric_limits<double>::infinity();
  return {queue.gpus.max ? static_cast<double>(*queue.gpus.max) : unlimited,
          queue.mem.max ? static_cast<double>(queue.mem.max->count()) : unlimited,
          queue.cores.max ? static_cast<double>(*queue.cores.max) : unlimited,
          queue.time.max ? static_cast<double>(queue.time.max->count()) : unlimited};
}

bool load_can_decide(const Profile& profile) {
  const std::vector<RankKey>& keys = profile.site.rank;
  const auto load = std::ranges::find(keys, RankKey::load);
  if (load == keys.end()) return false;
  const auto comes_first = [&](RankKey key) { return std::find(keys.begin(), load, key) != load; };
  std::set<std::pair<Count, Score>> standings;
  return std::ranges::any_of(profile.queues, [&](const Queue& queue) {
    return !standings
                .emplace(comes_first(RankKey::priority) ? queue.priority : 0,
                         comes_first(RankKey::fit) ? looseness(queue) : Score{})
                .second;
  });
}

Placement& best_of(std::vector<Placement>& candidates, const std::vector<RankKey>& keys,
                   const ResolvedRequest& resolved, const LimitBook& book, const LossListener& on_loss) {
  if (candidates.size() == 1) return candidates.front();
  // A placement is too large to move about for each key.
  struct Contender {
    Placement* placement;
    Score score;
  };
  std::vector<Contender> left;
  left.reserve(candidates.size());
  for (Placement& candidate : candidates) left.push_back({&candidate});
  const Request& request = *resolved.request;
  std::vector<std::pair<const Queue*, RankKey>> losses;
  for (const RankKey key : keys) {
    if (left.size() == 1) break;
    // A list of partitions is sent whole, so taking turns among them would only split an array.
    if (key == RankKey::load && request.queues.empty() && request.partitions.size() > 1) continue;
    LoadScale scale(book, request);
    if (key == RankKey::load) {
      for (const Contender& contender : left) scale.add(*contender.placement);
    }
    for (Contender& contender : left) contender.score = score(key, *contender.placement, resolved, scale);
    const auto differs = [&](const Contender& contender) { return contender.score != left.front().score; };
    if (std::none_of(left.begin() + 1, left.end(), differs)) continue;
    const Score best = std::ranges::min_element(left, {}, &Contender::score)->score;
    std::erase_if(left, [&](const Contender& contender) {
      if (contender.score == best) return false;
      if (on_loss) losses.emplace_back(contender.placement->queue, key);
      return true;
    });
  }
  Placement& winner = *left.front().placement;
  // The winner had the best score for every key, so it is what each of the others lost to.
  for (const auto& [loser, key] : losses) on_loss(*loser, why_it_lost(key, *winner.queue));
  for (; on_loss && left.size() > 1; left.pop_back())
    on_loss(*left.back().placement->queue, winner.queue->name + " comes first in the profile");
  return winner;
}

}  // namespace rq
