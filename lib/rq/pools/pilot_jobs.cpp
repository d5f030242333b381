#include "rq/pools/pilot_jobs.hpp"

#include "rq/os/clock.hpp"
#include "rq/pools/demand.hpp"
#include "rq/pools/pilot_command.hpp"

namespace rq {
namespace {

constexpr Seconds pilot_output_kept = 30 * one_day;

void prepare_output_folder(const Path& folder, Instant now) {
  os::make_folders(folder);
  // Pilots come and go for years, and nobody else tidies up after them.
  const Path stamp = folder / ".swept";
  if (std::chrono::abs(now - os::modified_at(stamp).value_or(distant_past)) < one_day) return;
  os::write_file(stamp, "");
  for (const std::string& name : os::list_folder(folder)) {
    if (now - os::modified_at(folder / name).value_or(now) > pilot_output_kept)
      os::remove_tree(folder / name);
  }
}

}  // namespace

std::vector<OutgoingJob> pilot_jobs(const Site& site, const Pool& pool, std::vector<NewPilot> pilots) {
  JobSpec spec{
      .directory = pool_directory(pool), .files = pool.files, .output = pool.output, .variables = pool.env};
  const Path folder = site.spool().root() / "pilots";
  site.spool().change([&] { prepare_output_folder(folder, site.now()); });
  if (spec.output.empty()) {
    const Path stem = folder / replace_all(pool.name, "/", "_");
    spec.output = replace_all(stem.string(), "%", "%%") + "-%j.out";
  }
  spec.variables["RQ_POOL"] = pool.name;
  if (pool.idle_timeout) spec.variables["RQ_IDLE_TIMEOUT_S"] = std::to_string(pool.idle_timeout->count());
  const Traits traits = site.scheduler().traits();
  std::vector<OutgoingJob> jobs;
  jobs.reserve(pilots.size());
  for (NewPilot& pilot : pilots) {
    spec.request = std::move(pilot.request);
    spec.arguments = pilot_command(pool, pilot.grant.nodes, traits, folder);
    jobs.push_back({{.name = pool.name, .pool = pool.name}, spec});
  }
  return jobs;
}

}  // namespace rq
