#include "rq/jobs/start/past_waits.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace rq {
namespace {

bool is_about(Count left, Count right) { return left <= 2 * right && right <= 2 * left; }

}  // namespace

// A wait starts when nothing but the scheduler holds the job back, so time in the ledger is no part of it.
void PastWaits::load() {
  started_.emplace();
  Query rows = ledger_.query(
      "SELECT j.site, queue, partition, total_cores, total_gpus, expected_time_s,"
      " max(started - coalesce(eligible, s.created, submitted), 0)"
      " FROM job j LEFT JOIN submission s ON s.id = j.submission"
      " WHERE j.id > (SELECT max(id) FROM job) - 20000 AND started NOT NULL AND pack IS NULL AND source != "
      "'others'"
      " AND state NOT IN ('deferred', 'submitting', 'pending', 'held') ORDER BY started DESC LIMIT 2000");
  while (rows.next()) {
    Started& job = started_->emplace_back();
    rows.read(job.site, job.queue, job.partition, job.size.cores, job.size.gpus, job.size.time, job.wait);
  }
}

const std::vector<Seconds>& PastWaits::like(const Job& job) {
  constexpr std::size_t most = 5;
  const Footprint& size = job.footprint;
  const Count time = size.time.value_or(0s).count();
  const bool waits_there = job.state == State::pending;
  const auto [entry, is_new] =
      known_.try_emplace(waits_there ? fmt::format("{}/{}/{}/{}/{}/{}", job.site, job.queue, job.partition,
                                                   size.cores, size.gpus, time)
                                     : "");
  std::vector<Seconds>& waits = entry->second;
  if (!is_new || !waits_there) return waits;
  if (!started_) load();
  const Strings listed = contains(job.partition, ",") ? word_list(job.partition, ",") : Strings{};
  for (const Started& other : *started_) {
    if (other.site == job.site && (other.queue == job.queue || has(listed, other.partition)) &&
        is_about(other.size.cores, size.cores) && is_about(other.size.gpus, size.gpus) &&
        is_about(other.size.time.value_or(0s).count(), time))
      waits.push_back(other.wait);
    if (waits.size() == most) break;
  }
  std::ranges::sort(waits);
  return waits;
}

std::optional<Seconds> PastWaits::median_like(const Job& job) {
  const std::vector<Seconds>& waits = like(job);
  return waits.empty() ? std::nullopt : std::optional{waits[waits.size() / 2]};
}

std::string describe_waits(const std::vector<Seconds>& waits) {
  if (waits.empty()) return "";
  const std::string least = approximate_duration(waits.front());
  const std::string most = approximate_duration(waits.back());
  return fmt::format("Your last {} there waited {}.",
                     waits.size() == 1 ? "similar job" : fmt::format("{} similar jobs", waits.size()),
                     least == most ? least : least + " to " + most);
}

}  // namespace rq
