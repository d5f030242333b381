#include "rq/site/check.hpp"

#include <fmt/format.h>

#include "rq/plan/lint.hpp"
#include "rq/scheduler/registry.hpp"

namespace rq {
namespace {

void check_directives(const Site& site, std::vector<Problem>& problems) {
  const auto check = [&](const Strings& directives, const Source& source) {
    try {
      if (!directives.empty()) profile_directives(site.scheduler(), directives);
    } catch (const InputError& error) {
      problems.push_back({source, error.what()});
    }
  };
  const Profile& profile = site.profile();
  check(profile.defaults.directives, {});
  for (const Queue& queue : profile.queues) check(queue.directives, queue.source);
  for (const JobClass& job_class : profile.classes.all()) {
    check(job_class.layer.directives, job_class.source);
    for (const Rule& rule : job_class.rules) check(rule.layer.directives, rule.source);
  }
}

// A site may have its own words for memory, disk, GPUs or time. Takes those out of `size`, as far as they ask
// for no more than the job is counted as.
void drop_restated_parts(Size& size, const Grant& grant) {
  const auto drop_if = [](auto& part, bool within) {
    if (within) part = {};
  };
  drop_if(size.mem, size.mem <= grant.mem);
  drop_if(size.mem_per_core, size.mem_per_core.value_or(Bytes{}) * grant.cores <= grant.mem);
  drop_if(size.disk, size.disk <= grant.disk);
  drop_if(size.time, size.time <= grant.time);
  drop_if(size.gpus, size.gpus <= grant.gpus);
  drop_if(size.total_gpus, size.total_gpus <= grant.total_gpus());
  drop_if(size.gpu_type, true);
}

}  // namespace

std::vector<Problem> check_profile(const SiteOptions& options, const Path& file) {
  ProfileReading reading = read_profile(file, known_dialects());
  std::vector<Problem> problems = std::move(reading.problems);
  const Site site = open_site(options, Reach::scheduler, std::move(reading.profile));
  const auto add = [&problems](const std::vector<Problem>& more) {
    problems.insert(problems.end(), more.begin(), more.end());
  };
  if (!site.profile().queues.empty()) add(find_dead_settings(site.profile()));
  try {
    check_directives(site, problems);
    std::vector<Queue> live;
    for (DiscoveredQueue& found : site.scheduler().discover().queues) live.push_back(std::move(found.queue));
    // This machine runs whatever queues a profile describes.
    if (&site.backend() != &backends().back()) add(find_contradictions(site.profile(), live));
  } catch (const UnreachableError& error) {
    site.note(fmt::format("the bounds were not compared with the scheduler's: {}", error.what()));
  }
  return problems;
}

Directives profile_directives(const Scheduler& scheduler, const Strings& written, const Placeholders& job) {
  Directives read = scheduler.read_directives(job.fill_each(written));
  Strings constant = written;
  const bool has_placeholders =
      std::erase_if(constant, [&](const std::string& text) { return job.fill(text) != text; }) > 0;
  if (has_placeholders) {
    profile_directives(scheduler, constant);
    drop_restated_parts(read.size, job.grant);
  }
  // A hint about threads is part of how a site runs jobs, and the ledger takes the billed cores once they
  // start.
  read.size.one_thread_per_core = false;
  if (read.size != Size{} || read.array || !read.partitions.empty() || !read.directory.empty() || read.wait) {
    throw InputError(
        fmt::format("the profile's directives {} would change the job in ways that rq cannot plan for; "
                    "use keys such as cores, mem, gpus, exclusive or partition instead",
                    in_quotes(join(written, " "))));
  }
  return read;
}

}  // namespace rq
