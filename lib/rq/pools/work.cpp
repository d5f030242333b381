#include "rq/pools/work.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/bisect.hpp"
#include "rq/base/error.hpp"
#include "rq/plan/fit.hpp"
#include "rq/plan/limits.hpp"
#include "rq/plan/shape.hpp"

namespace rq {
namespace {

// A class or [defaults] may size jobs in general; only what is said of this work can outweigh the pool.
Grant unit_of_work(const ResolvedRequest& resolved, const Pool& pool) {
  Grant unit = resolved.padded;
  unit.layout = {};
  unit.mem_per_core.reset();
  if (pool.size.time && resolved.origins.time == Origin::defaults) unit.time.reset();
  if (pool.size.mem && resolved.origins.mem == Origin::defaults) unit.mem = std::min(unit.mem, pool.size.mem);
  return unit;
}

Size pilot_size(const Size& fixed, const Grant& unit) {
  return {.nodes = std::max(fixed.nodes.value_or(1), unit.nodes),
          .cores = unit.cores,
          .mem = unit.mem,
          .gpus = std::max(fixed.gpus.value_or(0), unit.gpus),
          .gpu_type = fixed.gpu_type.empty() ? unit.gpu_type : fixed.gpu_type,
          .disk = std::max(fixed.disk, unit.disk),
          .time = std::max(fixed.time, unit.time),
          .exclusive = fixed.exclusive || unit.exclusive};
}

// How many units fill a pilot whose pool fixes only one of cores and memory; otherwise 1.
Count units_to_fill(const Size& fixed, const Grant& unit) {
  if (!unit.mem || fixed.cores.has_value() == fixed.mem.has_value()) return 1;
  const Count copies = fixed.cores ? *fixed.cores / unit.cores : fixed.mem->count() / unit.mem->count();
  return std::clamp<Count>(copies, 1, max_count);
}

// Of cores and memory, one that the pool leaves open is what `copies` units need.
Size fixed_pilot_size(const Size& fixed, const Grant& unit, Count copies) {
  Size size = pilot_size(fixed, unit);
  if (fixed.time) size.time = fixed.time;
  if (fixed.nodes) size.nodes = fixed.nodes;
  if (fixed.disk) size.disk = fixed.disk;
  if (fixed.gpus || !fixed.exclusive) size.gpus = fixed.gpus.value_or(0);
  size.cores = fixed.cores.value_or(std::min(capped_product(unit.cores, copies), max_count));
  if (unit.mem) size.mem = std::min(*unit.mem * copies, max_bytes);
  if (fixed.mem) size.mem = fixed.mem;
  return size;
}

bool grant_holds(const Grant& grant, const PoolWork& work) {
  const Grant& unit = work.unit;
  return space_of(grant).holds(work.space) && grant.nodes >= unit.nodes &&
         (!unit.time || grant.time >= unit.time) &&
         (unit.gpu_type.empty() || unit.gpu_type == grant.gpu_type);
}

// The planner would let a queue's `clamp` shrink the pilot, so the queues are sifted first.
Strings roomy_queues(const Profile& profile, const ResolvedRequest& unit, const ResolvedRequest& pilot,
                     const PoolWork& work, Strings* reasons) {
  Strings names;
  for (const Queue& queue : profile.queues) {
    Strings against;
    Strings* const listener = reasons != nullptr ? &against : nullptr;
    if (!is_eligible(pilot, queue, listener) || !is_eligible(unit, queue, listener)) {
      if (reasons == nullptr || is_passed_over(is_eligible(pilot, queue) ? unit : pilot, queue)) continue;
    } else if (const Grant grant = shape(pilot, queue); !grant_holds(grant, work)) {
      if (reasons != nullptr) against.push_back("a pilot would have only " + describe(grant));
    } else if (fit_of(profile, pilot, grant, footprint_of(pilot, grant, queue), queue, listener) ==
               Fit::yes) {
      names.push_back(queue.name);
    }
    if (reasons != nullptr) reasons->push_back(fmt::format("{}: {}", queue.name, join(against, ", ")));
  }
  return names;
}

// Sets the size of the work's pilot, and gives the queues that would grant it.
Strings try_pilot_size(PoolWork& work, const Profile& profile, const Pool& pool, const ResolvedRequest& unit,
                       Count copies, Advisor* advisor, Strings* reasons = nullptr) {
  work.pilot.flags = pool.has_fixed_size() ? fixed_pilot_size(pool.size, work.unit, copies)
                                           : pilot_size(pool.size, work.unit);
  work.pilot.flags.all_mem = unit.all_mem && !work.pilot.flags.mem;
  const ResolvedRequest pilot = resolve(profile, work.pilot, advisor);
  work.asked = space_of(pilot.requested);
  return roomy_queues(profile, unit, pilot, work, reasons);
}

void size_pilot(PoolWork& work, const Profile& profile, const Pool& pool, const DemandRow& row,
                Advisor* advisor) {
  Request request = row.request;
  if (request.job_class.empty()) request.job_class = pool.job_class;
  const ResolvedRequest unit = resolve(profile, request, advisor);
  work.unit = unit_of_work(unit, pool);
  work.space = space_of(work.unit);
  work.misfit = unit.refusal;
  if (!work.misfit.empty()) return;
  for (std::size_t at = 0; at < profile.queues.size(); ++at)
    work.allowed[at] = is_eligible(unit, profile.queues[at]);
  if (pool.size.gpus > 0 && work.unit.gpus == 0 && row.tells_gpus) {
    work.misfit = fmt::format("it needs no GPU, and the pool's pilots have {}", *pool.size.gpus);
    return;
  }

  work.pilot = request;
  work.pilot.without_margin = true;
  work.pilot.fills_nodes = true;
  if (!pool.queues.empty()) work.pilot.queues = pool.queues;
  const auto queues_for = [&](Count copies, Strings* reasons = nullptr) {
    return try_pilot_size(work, profile, pool, unit, copies, advisor, reasons);
  };
  const Count too_many = units_to_fill(pool.size, work.unit);
  Strings queues = queues_for(too_many);
  if (queues.empty() && too_many > 1 && !queues_for(1).empty()) {
    // No queue has the memory or the cores for a full pilot, so it gets the most that one has.
    const auto fits = [&](Count copies) { return !queues_for(copies).empty(); };
    queues = queues_for(largest_passing(1, too_many - 1, fits));
  }
  if (queues.empty()) {
    Strings reasons;
    queues_for(1, &reasons);
    work.misfit = reasons.empty() ? "no queue is open to both the pool and this work" : join(reasons, "; ");
  }
  work.pilot.queues = std::move(queues);
}

std::int64_t service_amount(const PoolWork& work, ServiceKey::By by) {
  switch (by) {
    case ServiceKey::By::gpus: return work.space.gpus;
    case ServiceKey::By::mem: return work.space.mem.count();
    case ServiceKey::By::cores: return work.space.cores;
    case ServiceKey::By::time: break;
  }
  return work.unit.time.value_or(0s).count();
}

}  // namespace

Count NodeSpace::copies_of(const NodeSpace& need) const {
  if (!holds(need)) return 0;
  Count copies = cores / need.cores;
  if (need.gpus > 0) copies = std::min(copies, gpus / need.gpus);
  if (need.mem > Bytes{}) copies = std::min(copies, mem.count() / need.mem.count());
  if (need.disk > Bytes{}) copies = std::min(copies, disk.count() / need.disk.count());
  return copies;
}

void NodeSpace::take(const NodeSpace& need, Count copies) {
  *this = {cores - need.cores * copies, gpus - need.gpus * copies, mem - need.mem * copies,
           disk - need.disk * copies};
}

NodeSpace space_of(const Grant& grant) {
  return {grant.cores, grant.gpus, grant.mem.value_or(Bytes{}), grant.disk.value_or(Bytes{})};
}

PoolWork work_for(const Profile& profile, const Pool& pool, const DemandRow& row, bool has_launcher,
                  Advisor* advisor) {
  PoolWork work{.left = row.count,
                .space = {.cores = 1},
                .account = row.request.account,
                .user = row.request.user,
                .allowed = std::vector<bool>(profile.queues.size())};
  try {
    size_pilot(work, profile, pool, row, advisor);
  } catch (const InputError& error) {
    work.misfit = error.what();
  }
  if (work.misfit.empty() && !has_launcher && work.pilot.flags.nodes > 1) {
    work.misfit = "this scheduler cannot start a worker on each of several nodes";
  }
  return work;
}

DemandRow floor_row(const Pool& pool, const std::string& user) {
  return {{.flags = pool.size, .user = user, .without_margin = true}};
}

void sort_for_service(std::vector<PoolWork>& work, const std::vector<ServiceKey>& order) {
  std::ranges::stable_sort(work, [&](const PoolWork& left, const PoolWork& right) {
    for (const ServiceKey& key : order) {
      const std::int64_t ours = service_amount(left, key.by);
      const std::int64_t theirs = service_amount(right, key.by);
      if (ours != theirs) return key.smallest_first ? ours < theirs : ours > theirs;
    }
    return false;
  });
}

}  // namespace rq
