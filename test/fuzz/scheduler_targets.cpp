// Each back end's parsers, reached through the interface that the rest of rq uses.
#include "rq/input/text_reader.hpp"
#include "rq/plan/start/vacancies.hpp"
#include "rq/profile/toml_text.hpp"
#include "rq/scheduler/registry.hpp"
#include "rq/site/snapshots.hpp"
#include "targets.hpp"

namespace rq::fuzz {
namespace {

// No real command is within its reach, even apart from the transcript.
std::unique_ptr<Scheduler> connect_to(const Backend& backend) {
  SiteSettings site{.command_dir = scratch_folder()};
  if (backend.name == "slurm") site.dialect["accounting"] = "true";
  return backend.connect({.site = site, .state_folder = scratch_folder(), .read_only = true});
}

Submission submission_with(const Strings& directives) {
  return {.token = "0123456789abcdef",
          .name = "job",
          .directives = directives,
          .directory = scratch_folder(),
          .folder = scratch_folder()};
}

HistorySink counting_sink(Count& jobs) {
  return {.job = [&jobs](Observation&&) { ++jobs; }, .bad_row = [](std::size_t, const std::string&) {}};
}

bool read_script(const Backend& backend, std::string_view input) {
  use_transcript("");
  const auto scheduler = connect_to(backend);
  const Directives directives = scheduler->read_script(input);
  scheduler->prepare(submission_with(directives.options));
  return directives.size != Size{};
}

bool read_dump(const Backend& backend, std::string_view input) {
  TextReader dump = TextReader::from_bytes(std::string(input), "input");
  if (!backend.recognises_dump(dump.peek())) return false;
  Count jobs = 0;
  backend.read_dump(dump, counting_sink(jobs));
  return jobs > 0;
}

bool discover(Scheduler& scheduler) {
  const Discovery discovery = scheduler.discover();
  for (const DiscoveredQueue& found : discovery.queues) toml_table(found.queue);
  return !discovery.queues.empty();
}

bool take_snapshot(Scheduler& scheduler) {
  const Instant now = from_epoch(1'798'171'643);
  const auto shared =
      decode_snapshot(encode(SharedSnapshot{.cluster = Vacancies(scheduler.snapshot(), now).cluster()}));
  require(shared != nullptr, "a snapshot reads back");
  return Vacancies(shared->cluster, now).fits({.partitions = {""}, .each = {1}, .time = 1h}).has_value();
}

// The first line is a call and a job's id, and the rest the transcript of what the commands then print.
bool read_commands(const Backend& backend, std::string_view input) {
  use_transcript(input);
  const auto [call, id] = split_once(split_once(input, '\n').first, ' ');
  const auto scheduler = connect_to(backend);
  const std::vector<JobRef> jobs{{.base_id = std::string(id), .job_id = std::string(id)}};
  if (call == "discover") return discover(*scheduler);
  if (call == "topology") return !scheduler->topology().node_groups.empty();
  if (call == "snapshot") return take_snapshot(*scheduler);
  if (call == "sample") return !scheduler->sample_queue().jobs.empty();
  if (call == "load") return !scheduler->live_load(jobs).empty();
  if (call == "observe") return !scheduler->observe({.jobs = jobs, .list_all = true}).jobs.empty();
  if (call == "submit") {
    return scheduler->submit(submission_with({}), {.argv = {"submit"}}).status != SendStatus::unknown;
  }
  Count found = 0;
  if (call == "history") scheduler->read_history({.all_users = true}, counting_sink(found));
  return found > 0;
}

}  // namespace

Targets scheduler_targets() {
  Targets targets;
  for (const Backend& backend : backends()) {
    // It reads Slurm's directives and runs no command; its files have a target of their own.
    if (backend.name == "local") continue;
    targets[backend.name + "-script"] = std::bind_front(read_script, std::cref(backend));
    targets[backend.name + "-commands"] = std::bind_front(read_commands, std::cref(backend));
    if (backend.read_dump) targets[backend.name + "-dump"] = std::bind_front(read_dump, std::cref(backend));
  }
  return targets;
}

}  // namespace rq::fuzz
