#include "rq/pools/orders.hpp"

#include <fmt/format.h>

#include "rq/base/shell.hpp"
#include "rq/os/clock.hpp"
#include "rq/pools/demand.hpp"

namespace rq {
namespace {

constexpr Seconds pilot_output_kept = 30 * one_day;

// The job's script has become this process, so its age includes the prologue.
constexpr std::string_view pilot_opening = R"sh(if [[ $RQ_TIME_S ]]; then
  _rq_age=$(command -p ps -o etimes= -p $$ 2>/dev/null)
  ((_rq_age < RQ_TIME_S)) || _rq_age=0
  export RQ_TIME_LEFT_S=$((RQ_TIME_S - _rq_age))
fi
)sh";

// Some launchers pass on neither variables nor the working directory.
constexpr std::string_view pilot_launch = R"sh(_rq_variables=()
for _rq_name in "${{!RQ_@}}" {names}; do
  [[ ${{!_rq_name+set}} ]] && _rq_variables+=("$_rq_name=${{!_rq_name}}")
done
exec {launcher} /usr/bin/env "${{_rq_variables[@]}}" /bin/bash -c 'cd "$1" && exec /bin/bash -c -- "$2"' rq "$PWD" "$1"
)sh";

Strings pilot_command(const Pool& pool, Count nodes, const Strings& launcher) {
  std::string script(pilot_opening);
  if (nodes == 1) {
    script += R"(exec /bin/bash -c -- "$1")";
  } else {
    Strings names{"PATH"};
    for (const auto& [name, value] : pool.env) names.push_back(name);
    script += fmt::format(pilot_launch, fmt::arg("names", shell_join(names)),
                          fmt::arg("launcher", shell_join(launcher)));
  }
  return {"/bin/bash", "-c", script, "rq-pilot", pool.command};
}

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
  JobSpec spec{.directory = pool_directory(pool), .output = pool.output, .variables = pool.env};
  if (spec.output.empty()) {
    const Path folder = site.spool().root() / "pilots";
    site.spool().change([&] { prepare_output_folder(folder, site.now()); });
    const Path stem = folder / replace_all(pool.name, "/", "_");
    spec.output = replace_all(stem.string(), "%", "%%") + "-%j.out";
  }
  spec.variables["RQ_POOL"] = pool.name;
  if (pool.idle_timeout) spec.variables["RQ_IDLE_TIMEOUT_S"] = std::to_string(pool.idle_timeout->count());
  const Strings launcher = site.scheduler().traits().per_node_launcher;
  std::vector<OutgoingJob> orders;
  orders.reserve(pilots.size());
  for (NewPilot& pilot : pilots) {
    spec.request = std::move(pilot.request);
    spec.arguments = pilot_command(pool, pilot.grant.nodes, launcher);
    orders.push_back({{.name = pool.name, .pool = pool.name}, spec});
  }
  return orders;
}

}  // namespace rq
