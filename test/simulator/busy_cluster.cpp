#include "simulator/busy_cluster.hpp"

#include <algorithm>

namespace rq::simulator {

Count BusyCluster::idle_cores(std::size_t partition) const {
  Count idle = cores_;
  for (const Running& running : running_.at(partition)) idle -= running.job.cores;
  return idle;
}

std::pair<Instant, Count> BusyCluster::room_for(Count cores, std::size_t partition) const {
  std::pair room{now_, idle_cores(partition) - cores};
  for (const auto& [job, started] : running_.at(partition)) {
    if (room.second >= 0 && started + job.limit > room.first) break;
    room = {started + job.limit, room.second + job.cores};
  }
  return room;
}

void BusyCluster::schedule(std::size_t partition) {
  std::vector<Running>& running = running_.at(partition);
  Count idle = idle_cores(partition);
  std::optional<std::pair<Instant, Count>> promise;
  std::erase_if(waiting_, [&](const LoggedJob& job) {
    if (!job.may_use.at(partition)) return false;
    if (job.cores > idle) {
      if (!promise) promise = room_for(job.cores, partition);
      return false;
    }
    if (promise && now_ + job.limit > promise->first) {
      if (job.cores > promise->second) return false;
      promise->second -= job.cores;
    }
    idle -= job.cores;
    const auto end_of_limit = [](const Running& other) { return other.started + other.job.limit; };
    running.insert(std::ranges::upper_bound(running, now_ + job.limit, {}, end_of_limit), {job, now_});
    if (job.own) own_waits.push_back(now_ - job.submitted);
    return true;
  });
}

void BusyCluster::step(Instant end) {
  now_ = others_.empty() ? end : std::min(end, others_.front().submitted);
  for (const std::vector<Running>& jobs : running_) {
    for (const auto& [job, started] : jobs) now_ = std::min(now_, started + job.run);
  }
  for (std::vector<Running>& jobs : running_)
    std::erase_if(jobs, [&](const Running& each) { return each.started + each.job.run <= now_; });
  for (; !others_.empty() && others_.front().submitted <= now_; others_ = others_.subspan(1))
    waiting_.push_back(others_.front());
  schedule(0);
  schedule(1);
}

void BusyCluster::run_until(Instant end) {
  while (now_ < end) step(end);
}

void BusyCluster::submit(const LoggedJob& job) {
  waiting_.push_back(job);
  step(now_);
}

// As in Slurm, only the first job in line has an estimate, and without other people's jobs a node still shows
// that it is kept for one of them.
ClusterSnapshot BusyCluster::snapshot(bool hides_others) const {
  ClusterSnapshot seen{.others_hidden = hides_others};
  const auto need_of = [](const LoggedJob& job, Strings partitions, Seconds time) {
    return NodeNeed{.partitions = std::move(partitions), .each = {job.cores}, .time = time};
  };
  for (std::size_t at = 0; at < names.size(); ++at) {
    const bool is_kept = hides_others && std::ranges::any_of(waiting_, [&](const LoggedJob& job) {
                           return job.may_use.at(at);
                         });
    seen.nodes.push_back({{.partitions = {names.at(at)}, .size = {cores_}, .counts_mem = false},
                          true,
                          {is_kept ? 0 : idle_cores(at)}});
    for (const auto& [job, started] : running_.at(at)) {
      if (job.own || !hides_others)
        seen.running.push_back({need_of(job, {names.at(at)}, started + job.limit - now_)});
    }
  }
  std::array<std::optional<Instant>, 2> first_start;
  for (const LoggedJob& job : waiting_) {
    Strings partitions;
    std::optional<Instant> expected;
    for (std::size_t at = 0; at < names.size(); ++at) {
      if (!job.may_use.at(at)) continue;
      partitions.emplace_back(names.at(at));
      if (!first_start.at(at)) expected = first_start.at(at) = room_for(job.cores, at).first;
    }
    if (job.own || !hides_others)
      seen.waiting.push_back({need_of(job, std::move(partitions), job.limit), 1, expected});
  }
  return seen;
}

Count BusyCluster::own_cores_in(std::size_t partition) const {
  Count cores = 0;
  for (const Running& running : running_.at(partition)) cores += running.job.own ? running.job.cores : 0;
  for (const LoggedJob& job : waiting_) cores += job.own && job.may_use.at(partition) ? job.cores : 0;
  return cores;
}

bool BusyCluster::has_own_job_waiting(std::optional<std::size_t> number) const {
  return std::ranges::any_of(waiting_,
                             [&](const LoggedJob& job) { return job.own && (!number || job.own == number); });
}

}  // namespace rq::simulator
