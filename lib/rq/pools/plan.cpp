// Work is placed first-fit, in the order of service, into pilots in the order in which they were sent. A pass
// with unchanged demand therefore repeats the choices of the one before it, and sends and cancels nothing.
#include "rq/pools/plan.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/pools/pilot_room.hpp"

namespace rq {
namespace {

constexpr std::size_t most_misfits_told = 10;
/// A waiting pilot that was sized for other work is kept if today's work fills this much of it.
constexpr double worth_keeping = 0.5;

Pilot as_pilot(const Placement& placement, const Request& request) {
  return {{.user = request.user, .grant = placement.grant, .account = std::string(placement.account)}};
}

class PoolPlanner {
 public:
  PoolPlanner(const Profile& profile, const Pool& pool, const PoolSituation& situation, LimitBook& book,
              Advisor* advisor)
      : profile_(profile), pool_(pool), situation_(situation), book_(book), advisor_(advisor) {}

  PoolPlan run() && {
    read_demand();
    read_pilots();
    // A pilot that has started may have taken its work already, so it must not make a waiting one look spare.
    fill(PilotStage::waiting);
    fill(PilotStage::starting);
    choose_surplus();
    serve_all();
    keep_floor();
    sum_up();
    return std::move(plan_);
  }

  std::vector<Count> hold(PilotStage stage) && {
    std::vector<Count> held(situation_.demand.size());
    read_pilots();
    if ((stage == PilotStage::waiting ? waiting_ : starting_).empty()) return held;
    read_demand();
    fill(stage);
    for (const PoolWork& work : work_) held[work.row] = situation_.demand[work.row].count - work.left;
    return held;
  }

 private:
  void read_demand() {
    work_.reserve(situation_.demand.size());
    for (const DemandRow& row : situation_.demand) {
      plan_.demand += row.count;
      if (row.count == 0) continue;
      work_.push_back(work_for(profile_, pool_, row, situation_.has_launcher, advisor_));
      work_.back().row = &row - situation_.demand.data();
    }
    sort_for_service(work_, pool_.order);
  }

  std::optional<std::size_t> position_of(const Queue* queue) const {
    return queue != nullptr ? std::optional<std::size_t>{queue - profile_.queues.data()} : std::nullopt;
  }

  void read_pilots() {
    for (const Pilot& pilot : situation_.pilots) {
      const bool waits = pilot.job.state != State::running;
      ++allocations_;
      if (waits) ++pending_;
      if (pilot.job.cancel_requested) continue;
      ++staying_;
      if (waits || is_starting(pilot, pool_, situation_.now))
        (waits ? waiting_ : starting_).emplace_back(pilot, position_of(profile_.find_queue(pilot.job.queue)));
    }
  }

  template <typename Accepts>
  void fill_where(std::vector<PilotRoom>& rooms, Accepts accepts) {
    std::size_t first_open = 0;
    for (PoolWork& work : work_) {
      while (first_open < rooms.size() && rooms[first_open].is_full()) ++first_open;
      for (std::size_t at = first_open; at < rooms.size() && work.left > 0; ++at) {
        PilotRoom& room = rooms[at];
        if (room.may_hold(work) && (room.is_used() || accepts(room, work))) work.left -= room.load(work);
      }
    }
  }

  // Work that was passed over for min_utilization must not push out the work that a pilot was sent for.
  void refill_as_sent(std::vector<PilotRoom>& rooms) {
    std::size_t first = 0;
    for (PilotRoom& room : rooms) {
      for (std::size_t tried = 0;; ++tried, first = (first + 1) % work_.size()) {
        if (tried == work_.size()) return;
        if (work_[first].left > 0 && room.was_made_for(work_[first]) && fill_empty(room, work_[first])) break;
      }
    }
  }

  void fill(PilotStage stage) {
    const bool paid_for = stage == PilotStage::starting;
    std::vector<PilotRoom>& rooms = paid_for ? starting_ : waiting_;
    if (!paid_for && pool_.min_utilization) refill_as_sent(rooms);
    fill_where(rooms, [](const PilotRoom& room, const PoolWork& work) { return room.was_made_for(work); });
    fill_where(rooms, [&](const PilotRoom& room, const PoolWork& work) {
      if (paid_for) return true;
      if (room.pilot().job.requested.gpus.value_or(0) > work.asked.gpus && work.space.gpus == 0) return false;
      return pool_.has_fixed_size() || room.utilization_by(work) >= worth_keeping;
    });
  }

  // The youngest go first, since the others are nearer the front of the queue.
  void choose_surplus() {
    if (!situation_.may_cancel) return;
    for (std::size_t at = waiting_.size(); at > 0 && staying_ > pool_.min_allocations; --at) {
      const PilotRoom& room = waiting_[at - 1];
      if (room.is_used() || room.pilot().job.state == State::submitting) continue;
      plan_.cancel.push_back(room.pilot().job.id);
      --staying_;
      --allocations_;
      --pending_;
    }
  }

  /// Nothing if another pilot may be sent.
  std::optional<std::string> cap_reached() const {
    const auto reached = [](const char* name, Count cap) {
      return fmt::format("{} of {} is reached", name, cap);
    };
    const Count sent = std::ssize(plan_.send);
    if (sent >= situation_.allowance) return situation_.allowance_reason;
    if (pool_.max_allocations && allocations_ >= *pool_.max_allocations)
      return reached("max_allocations", *pool_.max_allocations);
    if (pool_.max_pending && pending_ >= *pool_.max_pending)
      return reached("max_pending", *pool_.max_pending);
    if (sent >= pool_.max_per_pass) return reached("max_per_pass", pool_.max_per_pass);
    return std::nullopt;
  }

  void note_obstacle(const std::string& obstacle) {
    constexpr std::size_t most = 3;
    if (obstacles_.size() < most && !has(obstacles_, obstacle)) obstacles_.push_back(obstacle);
  }

  /// Empty when there is no room for its pilot, now or ever.
  std::optional<Placement> find_place(PoolWork& work) {
    if (!work.misfit.empty()) return std::nullopt;
    if (const auto cap = cap_reached()) {
      note_obstacle(*cap);
      plan_.stopped_by_allowance = std::ssize(plan_.send) >= situation_.allowance;
      return std::nullopt;
    }
    Placement placement = place(profile_, resolve(profile_, work.pilot, advisor_), book_);
    if (placement.status == Placed::yes) return placement;
    if (placement.status == Placed::no_fit) {
      work.misfit = join(placement.reasons, "; ");
    } else {
      note_obstacle("full: " + join(placement.reasons, "; "));
    }
    return std::nullopt;
  }

  void send(const PoolWork& work, const Placement& placement, Bytes least_disk = {}) {
    admit(book_, placement, work.pilot);
    plan_.has_choice = plan_.has_choice || placement.has_choice;
    NewPilot& pilot = plan_.send.emplace_back(NewPilot{work.pilot, placement.grant});
    pilot.request.queues = {placement.queue->name};
    if (least_disk > pilot.grant.disk.value_or(Bytes{}))
      pilot.request.flags.disk = pilot.grant.disk = least_disk;
    ++staying_;
    ++allocations_;
    ++pending_;
  }

  /// Gives an empty pilot this work and whatever other work fits beside it, unless that is too little.
  bool fill_empty(PilotRoom& empty, PoolWork& first) {
    PilotRoom room = empty;
    std::vector<std::pair<PoolWork*, Count>> loads;
    const std::size_t start = &first - work_.data();
    // Only min_utilization passes over earlier work that could share the pilot.
    const std::size_t end = pool_.min_utilization ? start + work_.size() : work_.size();
    for (std::size_t at = start; at < end && !room.is_full(); ++at) {
      PoolWork& work = work_[at % work_.size()];
      if (const Count taken = room.load(work); taken > 0) loads.emplace_back(&work, taken);
      if (loads.empty()) return false;
    }
    constexpr double rounding = 1e-9;
    if (loads.empty() || room.utilization() + rounding < pool_.min_utilization.value_or(0)) return false;
    for (const auto& [work, taken] : loads) work->left -= taken;
    empty = std::move(room);
    return true;
  }

  void serve(PoolWork& work) {
    const Strings queues = work.pilot.queues;
    while (work.left > 0) {
      const auto placement = find_place(work);
      if (!placement) break;
      Pilot pilot = as_pilot(*placement, work.pilot);
      // Unless the pool fixes it, work may fill all the disk that the queue allows, and the pilot then
      // asks for what it needs.
      if (!pool_.has_fixed_size() || !pool_.size.disk)
        pilot.job.grant->disk = placement->queue->disk.max.value_or(max_bytes);
      if (PilotRoom room(pilot, position_of(placement->queue)); fill_empty(room, work)) {
        send(work, *placement, room.disk_needed(work));
        continue;
      }
      // Another queue may have smaller nodes.
      std::erase(work.pilot.queues, placement->queue->name);
      if (!work.pilot.queues.empty()) continue;
      note_obstacle(fmt::format("the rest would fill less than min_utilization of {:g}% of a pilot",
                                pool_.min_utilization.value_or(0) * 100));
      break;
    }
    work.pilot.queues = queues;
  }

  // Work that was passed over may fill a pilot together with what the later pilots leave.
  void serve_all() {
    for (bool again = true; again;) {
      const std::size_t sent = plan_.send.size();
      obstacles_.clear();
      for (PoolWork& work : work_) serve(work);
      again = pool_.min_utilization && plan_.send.size() > sent;
    }
  }

  void keep_floor() {
    if (staying_ >= pool_.min_allocations) return;
    PoolWork work =
        work_for(profile_, pool_, floor_row(pool_, situation_.user), situation_.has_launcher, advisor_);
    while (staying_ < pool_.min_allocations) {
      const auto placement = find_place(work);
      if (!placement) break;
      send(work, *placement);
    }
    if (!work.misfit.empty()) note_obstacle("the pool's pilot fits nowhere: " + work.misfit);
  }

  void sum_up() {
    plan_.covered = plan_.demand;
    for (const PoolWork& work : work_) {
      plan_.covered -= work.left;
      if (work.left == 0 || work.misfit.empty()) continue;
      plan_.no_fit += work.left;
      if (plan_.misfits.size() < most_misfits_told)
        plan_.misfits.push_back(fmt::format("{} x {}: {}", work.left, describe(work.unit), work.misfit));
    }
    if (plan_.no_fit > 0)
      obstacles_.push_back(fmt::format("{} of the demand can fit no pilot", plan_.no_fit));
    if (!obstacles_.empty()) {
      plan_.reason = join(obstacles_, "; ");
    } else if (plan_.demand > 0) {
      plan_.reason = "all demand is covered";
    } else {
      plan_.reason = pool_.has_demand() ? "no demand" : "no demand command";
      if (pool_.min_allocations > 0)
        plan_.reason += fmt::format("; min_allocations of {} is met", pool_.min_allocations);
    }
  }

  const Profile& profile_;
  const Pool& pool_;
  const PoolSituation& situation_;
  LimitBook& book_;
  Advisor* advisor_;

  std::vector<PoolWork> work_;
  std::vector<PilotRoom> waiting_;
  std::vector<PilotRoom> starting_;
  // What the caps count, which includes pilots that are on their way out.
  Count allocations_ = 0;
  Count pending_ = 0;
  // What the floor counts, which does not.
  Count staying_ = 0;
  Strings obstacles_;
  PoolPlan plan_;
};

}  // namespace

PoolPlan plan_pool(const Profile& profile, const Pool& pool, const PoolSituation& situation, LimitBook& book,
                   Advisor* advisor) {
  return PoolPlanner(profile, pool, situation, book, advisor).run();
}

std::vector<Count> units_held(const Profile& profile, const Pool& pool, const PoolSituation& situation,
                              PilotStage stage, Advisor* advisor) {
  LimitBook unused(profile);
  return PoolPlanner(profile, pool, situation, unused, advisor).hold(stage);
}

bool is_starting(const Pilot& pilot, const Pool& pool, Instant now) {
  return pilot.job.state == State::running && now - pilot.job.started.value_or(now) < pool.startup_time;
}

}  // namespace rq
