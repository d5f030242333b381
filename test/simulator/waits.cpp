#include "simulator/waits.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "rq/input/swf.hpp"
#include "rq/plan/planner.hpp"
#include "simulator/busy_cluster.hpp"
#include "simulator/dice.hpp"

namespace rq::simulator {
namespace {

constexpr Count partition_cores = 240;
constexpr Seconds simulated_time = 300 * one_day;
constexpr std::uint64_t streams = 3;

using Burst = std::vector<LoggedJob>;

// Its jobs are scaled to the partition's cores, and it is repeated or cut to the simulated time.
void add_log(std::vector<LoggedJob>& others, const std::string& path, std::size_t partition,
             bool from_middle) {
  SwfReader reader(TextReader::open(path));
  const Count capacity = reader.header().capacity().value();
  std::vector<LoggedJob> jobs;
  while (const auto job = reader.next()) {
    if (!job->submitted || !job->wait || job->run.value_or(0s) <= 0s || job->processors < 1 ||
        job->is_partial())
      continue;
    jobs.push_back({*job->submitted,
                    *job->run,
                    std::max(*job->run, job->requested_time.value_or(0s)),
                    std::clamp<Count>((*job->processors * partition_cores + capacity / 2) / capacity, 1,
                                      partition_cores),
                    {partition == 0, partition == 1}});
  }
  const Instant first = jobs.at(0).submitted;
  const Seconds length = jobs.back().submitted - first + 1h;
  for (Seconds offset = from_middle ? -length / 2 : 0s; offset < simulated_time; offset += length) {
    for (LoggedJob job : jobs) {
      job.submitted = distant_past + (job.submitted - first) + offset;
      if (job.submitted > distant_past && job.submitted < distant_past + simulated_time)
        others.push_back(job);
    }
  }
}

// One every four hours on average. A fifth are bursts of like jobs.
std::vector<Burst> own_stream(std::uint64_t seed) {
  Dice dice(seed, 0);
  std::vector<Burst> stream;
  std::size_t number = 0;
  for (Instant now = distant_past + one_day; now < distant_past + simulated_time;
       now += Seconds{dice.between(60, Seconds{8h}.count())}) {
    const Seconds run{std::lround(300 * std::pow(96, static_cast<double>(dice.between(0, 1000)) / 1000))};
    LoggedJob job{now, run, run * dice.between(12, 30) / 10, dice.pick<Count>({1, 2, 4, 8, 16, 32})};
    Burst& burst = stream.emplace_back();
    for (Count left = dice.one_in(5) ? dice.between(2, 10) : 1; left > 0; --left) {
      job.own = number++;
      burst.push_back(job);
    }
  }
  return stream;
}

struct Way {
  const char* name;
  /// For the profile; empty for hindsight.
  std::string rank;
  bool has_default = false;
  bool takes_lists = false;
  bool hides_others = false;
};

// The partition in which the job would start first, given all that other people are going to submit.
std::array<bool, 2> with_hindsight(const BusyCluster& cluster, LoggedJob job) {
  std::array<Instant, 2> starts;
  for (std::size_t at = 0; at < starts.size(); ++at) {
    BusyCluster future = cluster;
    job.may_use = {at == 0, at == 1};
    for (future.submit(job); future.has_own_job_waiting(job.own);) future.step();
    starts.at(at) = future.now();
  }
  return {starts[0] <= starts[1], starts[0] > starts[1]};
}

// The real planner decides. One snapshot serves a whole burst.
void plan_and_submit(BusyCluster& cluster, const Profile& profile, const Way& way, const Burst& jobs) {
  LimitBook book(profile);
  for (std::size_t at = 0; at < BusyCluster::names.size(); ++at)
    book.commit({.queue = BusyCluster::names.at(at)}, amounts_of({.cores = cluster.own_cores_in(at)}));
  book.cluster = {.vacancies = {cluster.snapshot(way.hides_others), cluster.now()},
                  .takes_partition_lists = way.takes_lists};
  for (LoggedJob job : jobs) {
    const Request request{.flags = {.cores = job.cores, .time = job.limit}};
    ResolvedRequest resolved = resolve(profile, request);
    resolved.may_be_listed = true;
    const Placement placement = place(profile, resolved, book);
    admit(book, placement, request);
    job.may_use = {contains(placement.partition(), "a"), contains(placement.partition(), "b")};
    cluster.submit(job);
  }
}

std::vector<Seconds> waits_with(const Way& way, std::span<const LoggedJob> others, std::uint64_t seed) {
  const Profile profile = parse_profile(fmt::format("[site]\nrank = [{}]\n[queue.a]\ndefault = {}\n[queue.b]",
                                                    way.rank, way.has_default),
                                        "waits.toml", {})
                              .checked();
  BusyCluster cluster(partition_cores, others);
  std::vector<Seconds> waits;
  // Kept out of the cluster, of which hindsight makes many copies.
  const auto collect = [&] {
    std::ranges::move(std::exchange(cluster.own_waits, {}), std::back_inserter(waits));
  };
  for (const Burst& jobs : own_stream(seed)) {
    cluster.run_until(jobs.front().submitted);
    collect();
    if (!way.rank.empty()) plan_and_submit(cluster, profile, way, jobs);
    for (LoggedJob job : way.rank.empty() ? jobs : Burst{}) {
      job.may_use = with_hindsight(cluster, job);
      cluster.submit(job);
    }
  }
  while (cluster.has_own_job_waiting()) cluster.step();
  collect();
  return waits;
}

}  // namespace

std::string compare_waits(const std::string& first_log, const std::string& second_log) {
  const std::string by_start = "'priority', 'prefer', 'charge', 'start', 'fit', 'load'";
  const std::vector<Way> ways{{"default", "'default'", true},
                              {"0.1.0", "'priority', 'prefer', 'charge', 'fit', 'load'"},
                              {"start", by_start, true},
                              {"start, lists", by_start, true, true},
                              {"start, hidden", by_start, true, false, true},
                              {"start, lists, hidden", by_start, true, true, true},
                              {"hindsight"}};
  std::string lines;
  for (const auto& [usual, other] : {std::pair{first_log, second_log},
                                     {second_log, first_log},
                                     {first_log, first_log},
                                     {second_log, second_log}}) {
    std::vector<LoggedJob> others;
    add_log(others, usual, 0, false);
    add_log(others, other, 1, usual == other);
    std::ranges::stable_sort(others, {}, &LoggedJob::submitted);
    for (const Way& way : ways) {
      std::vector<Seconds> waits;
      for (std::uint64_t seed = 1; seed <= streams; ++seed)
        std::ranges::move(waits_with(way, others, seed), std::back_inserter(waits));
      std::ranges::sort(waits);
      lines += fmt::format(
          R"({{"default": "{}", "other": "{}", "way": "{}", "jobs": {}, "mean_s": {}, "p90_s": {}}})"
          "\n",
          Path(usual).filename().string(), Path(other).filename().string(), way.name, waits.size(),
          std::accumulate(waits.begin(), waits.end(), 0s).count() / std::ssize(waits),
          waits[waits.size() * 9 / 10].count());
    }
  }
  return lines;
}

}  // namespace rq::simulator
