#include "rq/agent/measurements.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/agent/packs/store.hpp"
#include "rq/alerts/store.hpp"
#include "rq/jobs/endings.hpp"
#include "rq/ledger/events.hpp"
#include "rq/ledger/submissions.hpp"

namespace rq {
namespace {

/// How far the clocks of a node and of the scheduler may differ.
constexpr Seconds node_clock_slack = 1min;

// For the whole run, from what was sampled of a part of it.
std::optional<Milliseconds> scaled_to(const Run& run, const Run& measured,
                                      std::optional<Milliseconds> amount) {
  if (!amount || measured.ended || measured.elapsed <= 0s) return amount;
  const double share = std::min(to_hours(run.elapsed) / to_hours(measured.elapsed), 2.0);
  return std::chrono::round<Milliseconds>(*amount * share);
}

}  // namespace

std::vector<Run> measured_runs(const std::vector<AgentRecord>& records) {
  using enum AgentRecord::Kind;
  std::vector<Run> runs;
  for (const AgentRecord& record : records) {
    if (record.kind == opened) runs.push_back({.started = record.time(), .measured_node = record.text});
    if (runs.empty() || (record.kind != sampled && record.kind != ended)) continue;
    Run& run = runs.back();
    run.elapsed = record.time() - run.started;
    if (record.kind == ended) run.ended = record.time();
    run.cpu = record.reading.cpu;
    run.peak_mem = record.reading.peak_mem;
    run.gpu_time = record.reading.gpu_time;
    run.peak_gpu_mem = record.reading.peak_gpu_mem;
  }
  return runs;
}

void take_measurement(Run& run, std::span<const Run> measured) {
  const auto nearest = std::ranges::min_element(
      measured, {}, [&](const Run& one) { return std::chrono::abs(one.started - run.started); });
  if (nearest == measured.end() || !run.ended || nearest->started < run.started - node_clock_slack ||
      nearest->started > *run.ended + node_clock_slack)
    return;
  run.measured_node = nearest->measured_node;
  if (nearest->peak_gpu_mem) run.peak_gpu_mem = nearest->peak_gpu_mem;
  // One node's figures are no totals.
  if (run.nodes > 1) return;
  if (nearest->gpu_time) run.gpu_time = scaled_to(run, *nearest, nearest->gpu_time);
  const auto cpu = scaled_to(run, *nearest, nearest->cpu);
  const bool missed_processes = !cpu || run.cpu > *cpu + *cpu / 4 + 2s;
  if (missed_processes) return;
  run.cpu = std::max(run.cpu, nearest->cpu);
  // What a job was killed for can come and go between two samples.
  if (!nearest->peak_mem || (run.state == State::out_of_memory && run.peak_mem > nearest->peak_mem)) return;
  run.peak_mem = nearest->peak_mem;
  run.node_peak_mem = run.even_node_peak_mem = std::nullopt;
}

std::vector<AgentRecord> latest_samples(Ledger& ledger, const Job& job) {
  Path file;
  if (const auto pack = job.pack ? find_pack(ledger, *job.pack) : std::nullopt) {
    file = records_in(pack->folder);
  } else if (const auto sent = job.submission ? find_submission(ledger, *job.submission) : std::nullopt;
             sent && !sent->measured_in.empty()) {
    file = records_of(sent->measured_in, job.id);
  }
  std::vector<AgentRecord> samples;
  std::string node;
  for (AgentRecord& record : decode_records(file.empty() ? "" : os::read_from(file, 0))) {
    if (record.kind == AgentRecord::Kind::opened) node = record.text;
    if (record.job != job.id || record.kind == AgentRecord::Kind::dropped) continue;
    if (record.kind == AgentRecord::Kind::started) samples.clear();
    samples.emplace_back(std::move(record)).text = node;
  }
  return samples;
}

std::optional<AgentRecord> last_sample(const Path& records) {
  constexpr std::size_t a_few_lines = 1024;
  const std::string tail = os::read_tail(records, a_few_lines);
  const std::vector<AgentRecord> last = decode_records(split_once(tail, '\n').second);
  return !last.empty() && last.back().kind == AgentRecord::Kind::sampled ? std::optional{last.back()}
                                                                         : std::nullopt;
}

void check_gpu_use(const Site& site, const Job& job, const AgentRecord& sample) {
  if (sample.reading.gpu_idle < site.profile().notify.gpu_idle_after) return;
  const Instant now = site.now();
  const Notice notice{fmt::format("gpu idle:{}:{}", job.id, job.attempts), now, now + 60 * one_day};
  if (!post_notice(site.ledger(), job.site, notice)) return;
  add_event(site.ledger(), job.site,
            {.time = now,
             .kind = "gpu_idle",
             .subject = std::to_string(job.id),
             .message = fmt::format("{} has left a GPU idle for {}; rq-watch {} shows its use",
                                    job_title(job), approximate_duration(*sample.reading.gpu_idle), job.id)});
}

void Measurements::read(const Job& job, const SubmissionRecord* submission, const Observation* seen) {
  if (submission == nullptr || submission->measured_in.empty()) return;
  const Path file = records_of(submission->measured_in, job.id);
  if (seen == nullptr || is_final(seen->state)) {
    runs_[job.id] = measured_runs(decode_records(os::read_from(file, 0)));
  } else if (job.state == State::running && job.footprint.gpus > 0) {
    if (auto sample = last_sample(file); sample && sample->time() >= job.started)
      latest_.emplace_back(&job, std::move(*sample));
  }
}

std::span<const Run> Measurements::runs_of(JobId job) const {
  const auto found = runs_.find(job);
  return found != runs_.end() ? std::span{found->second} : std::span<const Run>{};
}

void Measurements::check_gpus(ProfileSites& sites) const {
  for (const auto& [job, sample] : latest_) check_gpu_use(sites.of(job->profile), *job, sample);
}

}  // namespace rq
