#include "rq/plan/limits.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "rq/plan/shape.hpp"

namespace rq {
namespace {

// Sums of hours carry rounding noise, and six ten-minute jobs must fit one core-hour.
bool exceeds(double amount, double allowed) { return amount > allowed * (1 + 1e-12) + 1e-9; }

// The flag that would make the job countable, if a limit cannot count it as it is.
const char* missing_flag(Measure measure, const Footprint& footprint) {
  if (measure == Measure::mem && !footprint.mem) return "--mem";
  const bool spends = (measure == Measure::core_hours) ||
                      (measure == Measure::gpu_hours && footprint.gpus > 0) ||
                      (measure == Measure::charge && footprint.charge > 0);
  return spends && !footprint.time ? "--time" : nullptr;
}

}  // namespace

Amounts amounts_of(const Footprint& footprint) {
  const auto cores = static_cast<double>(footprint.cores);
  const auto gpus = static_cast<double>(footprint.gpus);
  const double hours = to_hours(footprint.time.value_or(0s));
  return {{cores, static_cast<double>(footprint.mem.value_or(Bytes{}).count()), gpus, 1, 1, cores * hours,
           gpus * hours, footprint.charge * hours}};
}

double hourly_charge(const ChargeRates& rates, Count cores, std::optional<Bytes> mem, Count gpus) {
  const double for_cores = rates.core * static_cast<double>(cores);
  const double for_mem =
      rates.mem_gb * static_cast<double>(mem.value_or(Bytes{}).count()) / static_cast<double>(GiB.count());
  const double for_gpus = rates.gpu * static_cast<double>(gpus);
  return rates.use_max ? std::max({for_cores, for_mem, for_gpus}) : for_cores + for_mem + for_gpus;
}

Footprint larger_of(const Footprint& left, const Footprint& right) {
  return {std::max(left.cores, right.cores), std::max(left.gpus, right.gpus), std::max(left.mem, right.mem),
          std::max(left.time, right.time), std::max(left.charge, right.charge)};
}

Footprint footprint_of(const ResolvedRequest& resolved, const Grant& grant, const Queue& queue) {
  Footprint footprint{.cores = grant.total_cores(),
                      .gpus = grant.total_gpus(),
                      .mem = grant.total_mem(),
                      .time = resolved.all_time ? grant.time : expected_time(grant, queue)};
  // Unlike parts, and GPUs that do not divide evenly, add up to less than their largest on every node.
  if (const Size& script = resolved.request->script; !takes_whole_nodes(grant, queue)) {
    footprint.cores = script.total_cores.value_or(footprint.cores);
    if (script.total_cores && !resolved.all_mem) footprint.mem = script.total_mem;
    if (script.total_gpus && !resolved.decided.gpus && (script.total_cores || !script.gpus))
      footprint.gpus = *script.total_gpus;
  }
  if (!footprint.mem && !resolved.all_mem && queue.default_mem_per_core)
    footprint.mem = *queue.default_mem_per_core * footprint.cores;
  footprint.charge = hourly_charge(queue.charge, footprint.cores, footprint.mem, footprint.gpus);
  return footprint;
}

LimitBook::Tally& LimitBook::Entry::tally(std::string_view user) {
  const std::string_view key = limit->user ? user : "";
  const auto found = tallies.find(key);
  return found != tallies.end() ? found->second : tallies[std::string(key)];
}

LimitBook::Tally LimitBook::Entry::peek(std::string_view user) const {
  const auto found = tallies.find(limit->user ? user : "");
  return found == tallies.end() ? Tally{} : found->second;
}

LimitBook::LimitBook(const Profile& profile, const Conditions& conditions)
    : profile_(&profile), queues_(profile.queues.size() + 1) {
  for (const Limit& limit : profile.limits) {
    bool active = !limit.when || limit.when->contains(conditions.time_of_week);
    if (active && limit.others_waiting && conditions.others_waiting) {
      active = conditions.others_waiting(limit).value_or(max_count) >= *limit.others_waiting;
    }
    entries_.push_back({.limit = &limit, .active = active});
  }
}

Labels LimitBook::completed(Labels labels) const {
  if (entries_.empty()) return labels;
  // A partition that the profile lacks goes by its own name.
  const Queue* const queue = profile_->find_queue(labels.queue);
  labels.partition = queue != nullptr ? queue->partition : labels.queue;
  const Terms terms =
      with_defaults({labels.partition, labels.account, labels.qos.value_or("")}, profile_->policies);
  labels.account = terms.account;
  if (labels.qos) labels.qos = terms.qos;
  return labels;
}

void LimitBook::commit(const Labels& job, const Amounts& amounts, double factor) {
  const Labels labels = completed(job);
  for (Entry& entry : entries_) {
    if (entry.limit->covers(labels))
      entry.tally(labels.user).committed += amounts[entry.limit->measure] * factor;
  }
  if (const Queue* const queue = profile_->find_queue(labels.queue)) {
    Amounts& committed = queues_[position_of(*queue)].committed;
    for (const Measure measure : {Measure::cores, Measure::mem, Measure::gpus})
      committed[measure] += amounts[measure] * factor;
  }
}

void LimitBook::commit_move(const Labels& job, std::string_view to_queue, const Amounts& amounts) {
  Labels moved = job;
  moved.queue = to_queue;
  const Labels from = completed(job);
  const Labels to = completed(moved);
  for (Entry& entry : entries_) {
    const Limit& limit = *entry.limit;
    if (limit.covers(to) && !limit.covers(from)) entry.tally(to.user).committed += amounts[limit.measure];
  }
}

void LimitBook::clear_counts() {
  for (Entry& entry : entries_) {
    for (auto& [user, tally] : entry.tallies) tally.committed = tally.spent = 0;
  }
  for (QueueTally& queue : queues_) queue.committed = {};
}

void LimitBook::spend(const Limit& budget, const Labels& labels, double amount) {
  if (budget.covers(labels))
    entries_.at(&budget - profile_->limits.data()).tally(labels.user).spent += amount;
}

void LimitBook::replace(const Labels& held_labels, const Footprint* held) {
  const Labels labels = completed(held_labels);
  for (Entry& entry : entries_) {
    entry.returned =
        held != nullptr && entry.limit->covers(labels) ? amounts_of(*held)[entry.limit->measure] : 0;
  }
}

Room LimitBook::room_in(const Entry& entry, const Labels& labels, const Footprint& footprint,
                        Strings* reasons) const {
  const Limit& limit = *entry.limit;
  if (!entry.active || !limit.covers(labels)) return Room::free;
  const auto refuse = [&](Room room, auto detail) {
    if (reasons != nullptr)
      reasons->push_back(fmt::format("the limit on {} {}", limit.title(labels.user), detail()));
    return limit.is_conditional() ? Room::full : room;
  };
  if (const char* const flag = missing_flag(limit.measure, footprint)) {
    return refuse(Room::never, [&] { return fmt::format("cannot count a job without {}", flag); });
  }
  const auto text = [&](double amount) { return format_amount(limit.measure, amount); };
  const double wanted = amounts_of(footprint)[limit.measure];
  if (wanted <= entry.returned) return Room::free;
  if (exceeds(wanted, limit.allowed)) {
    return refuse(Room::never, [&] {
      return fmt::format("is {}, and the job alone needs {}", text(limit.allowed), text(wanted));
    });
  }
  const Tally tally = entry.peek(labels.user);
  const double used = tally.committed + tally.spent - entry.returned;
  if (exceeds(used + wanted, limit.allowed)) {
    return refuse(Room::full, [&] {
      return fmt::format("is full: {} of {} taken, and the job needs {}", text(used), text(limit.allowed),
                         text(wanted));
    });
  }
  if (tally.turn_reserved)
    return refuse(Room::full, [] { return "is kept for an older job that waits for it"; });
  return Room::free;
}

Room LimitBook::room_for(const Labels& job, const Footprint& footprint, Strings* reasons) const {
  const Labels labels = completed(job);
  Room room = Room::free;
  for (const Entry& entry : entries_) room = std::max(room, room_in(entry, labels, footprint, reasons));
  return room;
}

const Limit* LimitBook::limit_in_the_way(const Labels& job, const Footprint& footprint) const {
  const Labels labels = completed(job);
  for (const Entry& entry : entries_) {
    if (room_in(entry, labels, footprint, nullptr) != Room::free) return entry.limit;
  }
  return nullptr;
}

const Limit* LimitBook::limit_needing_cores(const Labels& job) const {
  const Labels labels = completed(job);
  for (const Entry& entry : entries_) {
    const Measure measure = entry.limit->measure;
    const bool needs_cores =
        measure == Measure::cores || measure == Measure::core_hours || measure == Measure::charge;
    if (needs_cores && entry.limit->covers(labels)) return entry.limit;
  }
  return nullptr;
}

std::size_t LimitBook::position_of(const Queue& queue) const {
  const std::vector<Queue>& listed = profile_->queues;
  const bool is_listed =
      !std::less{}(&queue, listed.data()) && std::less{}(&queue, listed.data() + listed.size());
  return is_listed ? &queue - listed.data() : listed.size();
}

std::optional<Measure> LimitBook::reserve_turn(const Labels& job, const Footprint& footprint) {
  const Labels labels = completed(job);
  // Room that this job could not use even if nothing else ran is not worth keeping.
  const auto hopeless = [&](const Entry& entry) {
    const Limit& limit = *entry.limit;
    return room_in(entry, labels, footprint, nullptr) != Room::free &&
           (is_budget(limit.measure) || missing_flag(limit.measure, footprint) != nullptr ||
            exceeds(amounts_of(footprint)[limit.measure], limit.allowed));
  };
  if (const auto found = std::ranges::find_if(entries_, hopeless); found != entries_.end())
    return found->limit->measure;
  for (Entry& entry : entries_) {
    if (room_in(entry, labels, footprint, nullptr) == Room::full)
      entry.tally(labels.user).turn_reserved = true;
  }
  return std::nullopt;
}

void LimitBook::count_sent(const Queue& queue) { ++queues_[position_of(queue)].sent; }

bool LimitBook::pass_allows(const Queue& queue) const {
  return !in_pass_ || queues_[position_of(queue)].sent < queue.max_per_pass.value_or(max_count);
}

const Amounts& LimitBook::committed_in(const Queue& queue) const {
  return queues_[position_of(queue)].committed;
}

Amounts LimitBook::queue_limits(const Labels& job) const {
  const Labels labels = completed(job);
  Amounts tightest;
  tightest.values.fill(std::numeric_limits<double>::infinity());
  for (const Entry& entry : entries_) {
    const Limit& limit = *entry.limit;
    if (entry.active && limit.queue && limit.covers(labels))
      tightest[limit.measure] = std::min(limit.allowed, tightest[limit.measure]);
  }
  return tightest;
}

std::vector<LimitUse> LimitBook::uses() const {
  std::vector<LimitUse> all;
  for (const Entry& entry : entries_) {
    if (entry.tallies.empty()) all.push_back({.limit = entry.limit, .active = entry.active});
    for (const auto& [user, tally] : entry.tallies) {
      all.push_back({entry.limit, user, entry.active, tally.committed, tally.spent});
    }
  }
  return all;
}

}  // namespace rq
