#include "rq/plan/rank.hpp"

#include <algorithm>
#include <limits>
#include <set>
#include <span>

#include <fmt/format.h>

#include "rq/plan/queue_load.hpp"
#include "rq/plan/start/start.hpp"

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

// Narrows the candidates down, key by key.
class Contest {
 public:
  Contest(std::vector<Placement>& candidates, const ResolvedRequest& resolved, const LimitBook& book)
      : resolved_(resolved), book_(book) {
    left_.reserve(candidates.size());
    for (Placement& candidate : candidates) left_.push_back({&candidate});
  }

  Ranking run(std::span<const RankKey> keys, const LossListener& on_loss) && {
    Ranking ranking;
    keeps_losses_ = on_loss != nullptr;
    for (std::size_t at = 0; at < keys.size() && left_.size() > 1; ++at) {
      const std::span<const RankKey> later = keys.subspan(at + 1);
      switch (keys[at]) {
        case RankKey::priority:
          keep_best("has a higher priority",
                    [](const Placement& each) { return Score{-static_cast<double>(each.queue->priority)}; });
          break;
        case RankKey::prefer:
          keep_best("has more of the preferred tags",
                    [&](const Placement& each) { return Score{-preferred_tags(resolved_, *each.queue)}; });
          break;
        case RankKey::default_queue: keep_default(); break;
        case RankKey::charge: keep_cheapest(std::ranges::count(later, RankKey::start) > 0); break;
        case RankKey::fit:
          keep_best("has a tighter fit", [](const Placement& each) { return looseness(*each.queue); });
          break;
        case RankKey::load: keep_least_loaded(); break;
        case RankKey::start:
          if (knows_a_start()) keep_soonest(keys.subspan(at), ranking);
          keep_default();
          if (std::exchange(has_spared_default_, false)) keep_cheapest(false);
          break;
      }
    }
    ranking.winner = left_.front().placement;
    if (ranking.usual == nullptr) ranking.usual = ranking.winner;
    // The winner had the best score for every key, so it is what each of the others lost to.
    const std::string& name = ranking.winner->queue->name;
    for (const auto& [loser, why] : losses_) on_loss(*loser, fmt::format("{} {}", name, why));
    for (; on_loss && left_.size() > 1; left_.pop_back())
      on_loss(*left_.back().placement->queue, name + " comes first in the profile");
    return ranking;
  }

 private:
  // A placement is too large to move about for each key.
  struct Contender {
    Placement* placement;
    Score score;
  };

  template <typename Scorer>
  void keep_best(const char* why, Scorer score_of) {
    for (Contender& contender : left_) contender.score = score_of(*contender.placement);
    const Score best = std::ranges::min_element(left_, {}, &Contender::score)->score;
    std::erase_if(left_, [&](const Contender& contender) {
      if (contender.score == best) return false;
      if (keeps_losses_) losses_.emplace_back(contender.placement->queue, why);
      return true;
    });
  }

  void keep_default() {
    keep_best("is the default queue",
              [](const Placement& each) { return Score{each.queue->is_default ? 0.0 : 1.0}; });
  }

  // A job must not wait in a cheaper queue while the scheduler's own command would have started it.
  void keep_cheapest(bool start_follows) {
    double affordable = 0;
    for (const Contender& contender : left_) {
      const Placement& each = *contender.placement;
      if (!start_follows || !each.queue->is_default) continue;
      affordable = has_spared_default_ ? std::min(affordable, each.footprint.charge) : each.footprint.charge;
      has_spared_default_ = true;
    }
    // As a float, so that rates which differ only by rounding tie.
    keep_best("has a lower charge", [&](const Placement& each) {
      return Score{static_cast<float>(std::max(each.footprint.charge, affordable))};
    });
  }

  void keep_least_loaded() {
    // Taking turns among the partitions of a list would only split an array.
    if (has_own_list(*resolved_.request)) return;
    LoadScale scale(book_, *resolved_.request);
    for (const Contender& contender : left_) scale.add(*contender.placement);
    keep_best("has a lower load", [&](const Placement& each) { return scale.weigh(each); });
  }

  bool knows_a_start() const {
    return sees_cluster_ && book_.cluster && !has_own_list(*resolved_.request) &&
           std::ranges::any_of(
               left_, [&](const Contender& each) { return fits_now(*each.placement, book_, 1).has_value(); });
  }

  // `keys` start with `start` itself. A job leaves its usual queue only for one that is known to be better.
  void keep_soonest(std::span<const RankKey> keys, Ranking& ranking) {
    Contest blind = *this;
    blind.sees_cluster_ = false;
    blind.losses_.clear();
    const Placement& usual = *std::move(blind).run(keys, nullptr).winner;
    if (!fits_now(usual, book_, 1)) return;
    ranking.usual = &usual;
    keep_best("gives it more time or memory",
              [&](const Placement& each) { return Score{gives_as_much(each, usual) ? 0.0 : 1.0}; });
    keep_best("is known to have nodes for it",
              [&](const Placement& each) { return Score{fits_now(each, book_, 1) ? 0.0 : 1.0}; });
    for (const Contender& contender : left_) ranking.equals.push_back(contender.placement);
    const Count copies = resolved_.copies;
    keep_best("can start it now", [&](const Placement& each) {
      return Score{-static_cast<double>(fits_now(each, book_, copies).value_or(0))};
    });
    if (fits_now(*left_.front().placement, book_, copies) == copies) return;
    keep_best("has less work ahead of it", [&](const Placement& each) {
      return Score{static_cast<float>(book_.cluster->vacancies.line(*each.need))};
    });
  }

  const ResolvedRequest& resolved_;
  const LimitBook& book_;
  std::vector<Contender> left_;
  std::vector<std::pair<const Queue*, const char*>> losses_;
  bool keeps_losses_ = false;
  bool sees_cluster_ = true;
  /// `charge` has let all through that cost no more than the default queue.
  bool has_spared_default_ = false;
};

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

Ranking rank(std::vector<Placement>& candidates, const std::vector<RankKey>& keys,
             const ResolvedRequest& resolved, const LimitBook& book, const LossListener& on_loss) {
  if (candidates.size() == 1) return {candidates.data(), candidates.data()};
  return Contest(candidates, resolved, book).run(keys, on_loss);
}

}  // namespace rq
