#include "rq/agent/packs/task_orders.hpp"

#include <fmt/format.h>

#include "rq/jobs/bundle.hpp"
#include "rq/jobs/dispatch/outgoing.hpp"
#include "rq/jobs/logs/files.hpp"
#include "rq/jobs/output_pattern.hpp"
#include "rq/scheduler/common/job_files.hpp"

namespace rq {

template <typename Text>
Path OrderWriter::shared_file(const std::string& name, Text text) {
  Path path = folder_ / name;
  if (written_.insert(name).second && !os::file_exists(path))
    site_.spool().change([&] { os::write_file(path, text()); });
  return path;
}

// A task has no id of the scheduler's, so the ledger's stands in for that.
JobFiles OrderWriter::files_of(const Job& job, const JobSpec& spec) const {
  const std::string id = std::to_string(job.id);
  const std::string usual = "rq-" + id + ".out";
  const std::optional<Count> index = spec.array_index ? spec.array_index : spec.ordinal;
  std::string output =
      spec.own_output.empty() ? with_own_fields(job, spec) : literal_pattern(spec.own_output);
  // Tasks that shared one file would overwrite each other.
  if (spec.own_output.empty() && has_shared_output(spec) && !has_field(output, 'a')) output += ".%j";
  output = fill_field(fill_field(output, 'j', id), 'a', std::to_string(index.value_or(0)));

  // The scheduler would give a job of its own these files. Its default name has no meaning for a task.
  Submission alone{.name = job.name, .output = output, .directory = spec.directory};
  const std::string schedulers_usual = output.empty() ? site_.scheduler().files_of(alone).output : "";
  alone.directives = spec.directives;
  JobFiles patterns = site_.scheduler().files_of(alone);
  if (patterns.output == schedulers_usual) {
    alone.output = usual;
    patterns = site_.scheduler().files_of(alone);
  }
  if (patterns.directory.empty()) patterns = {spec.directory, output.empty() ? usual : output};
  JobFiles files = expand_files(patterns, {.task_index = index, .job_id = id}, {id, "pack"});
  if (files.output.empty()) files.output = Path(files.directory) / usual;
  return files;
}

Order OrderWriter::order_for(const Job& job, const JobSpec& spec, const PackLoad& load) {
  const ResolvedRequest resolved = resolve(site_.profile(), spec.request);
  const AgentOptions options = resolved.agent();
  const Grant& grant = job.grant.value();
  const JobSetting setting = setting_of(resolved, nullptr, grant, spec);
  Order order{.ticket = job.task_index.value(),
              .job = job.id,
              .attempt = job.attempts + 1,
              .time_limit = grant.time,
              .time_needed = load.time_needed(grant.time),
              .mem = grant.mem,
              .gpus = grant.gpus,
              // Planning has left out a warning for which the job is too short.
              .warning_signal = job.warning_lead ? options.warning_signal : std::nullopt,
              .warning_lead = job.warning_lead.value_or(0s),
              .measure = options.measure.value_or(false),
              .files = files_of(job, spec),
              .variables = {fmt::format("RQ_ID={}", job.id)}};
  if (spec.ordinal) order.variables.push_back(fmt::format("RQ_INDEX={}", *spec.ordinal));
  if (spec.array_index)
    order.variables.push_back(fmt::format("{}={}", traits_.index_variable, *spec.array_index));
  for (const std::string& name : traits_.core_variables)
    order.variables.push_back(fmt::format("{}={}", name, grant.cores));
  if (!traits_.submit_folder_variable.empty())
    order.variables.push_back(fmt::format("{}={}", traits_.submit_folder_variable, spec.directory));
  order.variables = concat(std::move(order.variables), setting_variables(setting));

  if (!setting.prologue.empty() || !setting.epilogues.empty()) {
    const auto name = Fingerprint::of(setting.prologue, join(setting.epilogues, {"\0", 1})).value();
    order.argv = {"/bin/bash",
                  shared_file(fmt::format("wrapper-{:x}", name), [&] { return task_wrapper(setting); })};
  }
  if (!spec.interpreter.empty()) {
    order.argv = concat(std::move(order.argv), spec.interpreter);
    const std::string name = job.script ? std::to_string(*job.script) : job.bundle;
    order.argv.push_back(shared_file("script-" + name, [&] { return saved_script(site_, job); }));
  }
  order.argv = concat(std::move(order.argv), spec.arguments);
  return order;
}

}  // namespace rq
