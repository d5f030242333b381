#include "rq/friction/sample_store.hpp"

#include <array>

namespace rq {
namespace {

// Once samples are this old, the first of each step stands for them all.
struct Downsampling {
  Seconds age;
  Seconds step;
};
constexpr std::array downsamplings{Downsampling{1h, sample_interval}, Downsampling{35 * one_day, 1h}};
constexpr Seconds sample_life = 3 * 366 * one_day;

void downsample(Ledger& ledger, const std::string& site, Instant last_call, Instant now, Downsampling rule) {
  const auto edge = [&](Instant time) {
    return time - rule.age - (time - rule.age).time_since_epoch() % rule.step;
  };
  if (edge(last_call) >= edge(now)) return;
  struct Step {
    std::string partition;
    Instant first;
    Instant last;
    Seconds span{};
  };
  std::vector<Step> steps;
  {
    Query rows = ledger.query(
        "SELECT partition, min(time), max(time), sum(span_s) FROM queue_sample"
        " WHERE site = ? AND time >= ? AND time < ? GROUP BY partition, time / ? HAVING count(*) > 1",
        site, edge(last_call), edge(now), rule.step);
    while (rows.next()) {
      Step& step = steps.emplace_back();
      rows.read(step.partition, step.first, step.last, step.span);
    }
  }
  for (const Step& step : steps) {
    ledger.run(
        "DELETE FROM queue_sample WHERE site = ? AND time > ? AND time <= ? AND partition = coalesce(?, '')",
        site, step.first, step.last, step.partition);
    ledger.run(
        "UPDATE queue_sample SET span_s = ? WHERE site = ? AND time = ? AND partition = coalesce(?, '')",
        step.span, site, step.first, step.partition);
  }
}

std::optional<Instant> last_sample_time(Ledger& ledger, const std::string& site, TimeRange range) {
  return ledger.value<Instant>("SELECT max(time) FROM queue_sample WHERE site = ? AND time >= ? AND time < ?",
                               site, range.since, range.until);
}

}  // namespace

std::optional<Topology> remembered_topology(Ledger& ledger, const std::string& site, TimeRange asked) {
  std::optional<Topology> topology;
  std::optional<Count> last_group;
  Query rows = ledger.query(
      "SELECT others_hidden, pool, partition, cores FROM survey LEFT JOIN node_pool USING (site)"
      " WHERE site = ? AND surveyed >= ? AND surveyed < ? ORDER BY node_pool.rowid",
      site, asked.since, asked.until);
  while (rows.next()) {
    if (!topology) topology.emplace();
    rows.read(topology->others_hidden);
    const auto group = rows.get<std::optional<Count>>();
    if (!group) break;
    if (group != std::exchange(last_group, group)) topology->node_groups.emplace_back();
    rows.read(topology->node_groups.back().partitions.emplace_back(), topology->node_groups.back().cores);
  }
  return topology;
}

void remember_topology(Ledger& ledger, const std::string& site, const Topology& topology, Instant now) {
  ledger.transact([&] {
    ledger.run("INSERT OR IGNORE INTO survey (site) VALUES (?)", site);
    ledger.run("UPDATE survey SET surveyed = ?, others_hidden = ? WHERE site = ?", now,
               topology.others_hidden, site);
    ledger.run("DELETE FROM node_pool WHERE site = ?", site);
    Count number = 0;
    for (const NodeGroup& group : topology.node_groups) {
      ++number;
      for (const std::string& partition : group.partitions)
        ledger.run("INSERT INTO node_pool VALUES (?, ?, ?, ?)", site, number, partition, group.cores);
    }
  });
}

bool claim_sample(Ledger& ledger, const std::string& site, Instant now, Seconds interval) {
  bool due = false;
  ledger.transact([&] {
    const auto last = ledger.value<Instant>("SELECT sampled FROM survey WHERE site = ?", site);
    due = !last || std::chrono::abs(now - *last) >= interval;
    if (!due) return;
    ledger.run("INSERT OR IGNORE INTO survey (site) VALUES (?)", site);
    ledger.run("UPDATE survey SET sampled = ? WHERE site = ?", now, site);
  });
  return due;
}

void add_sample(Ledger& ledger, const std::string& site, Instant now, const SampleByGroup& groups) {
  ledger.transact([&] {
    const auto last = last_sample_time(ledger, site, {.until = now});
    // Until the next sample says otherwise, this one is taken to last as long as the one before.
    const bool follows = last && now - *last <= longest_sample_span;
    const Seconds span = follows ? now - *last : sample_interval;
    if (follows)
      ledger.run("UPDATE queue_sample SET span_s = ? WHERE site = ? AND time = ?", span, site, last);
    ledger.run("DELETE FROM queue_sample WHERE site = ? AND time = ?", site, now);
    for (const auto& [partition, group] : groups) {
      ledger.run("INSERT INTO queue_sample VALUES (?, ?, coalesce(?, ''), ?, ?, ?, ?, ?, ?, ?, ?)", site, now,
                 partition, span, group.capacity, group.busy_cores, group.my_cores, group.my_waiting,
                 group.others_waiting, group.others_blocked, group.my_held_back_cores);
    }
    if (!last) return;
    for (const Downsampling rule : downsamplings) downsample(ledger, site, *last, now, rule);
    ledger.run("DELETE FROM queue_sample WHERE site = ? AND time < ?", site, now - sample_life);
  });
}

SamplesByGroup samples_in(Ledger& ledger, const std::string& site, TimeRange range) {
  SamplesByGroup groups;
  Query rows = ledger.query(
      "SELECT partition, time, span_s, capacity, busy_cores, my_cores, my_waiting, others_waiting,"
      " others_blocked, my_held_back_cores FROM queue_sample"
      " WHERE site = ? AND time >= ? AND time < ? AND time + span_s > ? ORDER BY time",
      site, range.since - downsamplings.back().step - longest_sample_span, range.until, range.since);
  while (rows.next()) {
    NodeGroupSample& group = groups[rows.get<std::string>()].emplace_back();
    rows.read(group.time, group.span, group.capacity, group.busy_cores, group.my_cores, group.my_waiting,
              group.others_waiting, group.others_blocked, group.my_held_back_cores);
  }
  return groups;
}

SampleByGroup latest_sample(Ledger& ledger, const std::string& site, TimeRange range) {
  SampleByGroup groups;
  const auto time = last_sample_time(ledger, site, range);
  if (!time) return groups;
  for (const auto& [partition, samples] : samples_in(ledger, site, {*time, *time + 1s})) {
    if (samples.back().time == *time) groups[partition] = samples.back();
  }
  return groups;
}

}  // namespace rq
