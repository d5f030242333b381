#include "rq/scheduler/pbs/qsub.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/shell.hpp"
#include "rq/scheduler/common/replies.hpp"
#include "rq/scheduler/pbs/jobs.hpp"
#include "rq/scheduler/script/await_files.hpp"
#include "rq/scheduler/script/launcher.hpp"

namespace rq::pbs {
namespace {

constexpr std::string_view body_file = "wrapper.sh";

/// What would describe the submitting shell, or the job that it runs in, and not the new job.
bool is_left_behind(std::string_view name) {
  static const Strings settings{"PBS_CONF_FILE", "PBS_DEFAULT", "PBS_EXEC", "PBS_HOME", "PBS_SERVER"};
  static const Strings local{"", "_", "PWD", "OLDPWD", "SHLVL", "HOSTNAME", std::string(token_variable)};
  return has(local, name) || (name.starts_with("PBS_") && !has(settings, name));
}

/// `qsub -V` would show the environment to anyone who runs qstat, and odd values spoil its listings.
std::string saved_variables(const os::Environment& environment, const Options& options) {
  Strings set_by_scheduler{"CUDA_VISIBLE_DEVICES", "ENVIRONMENT", "NCPUS", "OMP_NUM_THREADS", "TMPDIR"};
  for (const auto& [name, element] : options.variables) set_by_scheduler.push_back(name);
  Strings entries = environment.entries();
  std::erase_if(entries,
                [](const std::string& entry) { return is_left_behind(split_once(entry, '=').first); });
  return environment_script(os::Environment(std::move(entries)), set_by_scheduler);
}

std::string launch_script(const Submission& submission, Product product, bool keep_errors) {
  const JobExpressions job{"${PBS_JOBID%%[!0-9]*}",
                           product == Product::pbs ? "$PBS_ARRAY_INDEX" : "$PBS_ARRAYID"};
  const Path environment = environment_file(submission);
  const Path body = submission.folder / body_file;
  return fmt::format("#!/bin/bash\n{}{}unset {}\n. {} || exit 1\nexec /usr/bin/env -- \"$@\" /bin/bash {}\n",
                     enter_and_redirect(submission, job, keep_errors), await_files({environment, body}),
                     token_variable, shell_quote(environment.string()), shell_quote(body.string()));
}

bool is_refusal(const os::CommandResult& result) {
  constexpr int hook_rejection = 32;
  if (contains_any(result.err, {"Failed to recv", "rotocol", "End of File", "timed out"})) return false;
  return result.exited_with(hook_rejection) ||
         contains_any(lower_case(result.err),
                      {"unknown queue", "unknown resource", "unknown attribute", "violates", "exceed",
                       "illegal", "cannot be used with", "unauthorized", "bad uid", "bad gid", "is denied",
                       "not enabled", "maximum number of jobs", "no default queue", "rejected", "usage: qsub",
                       "invalid account", "invalid job dependency", "unknown job id"});
}

}  // namespace

std::vector<LikeNodes> node_groups(const Grant& grant) {
  const TaskLayout& layout = grant.layout;
  if (!layout.tasks) return {{grant.nodes, grant.cores, grant.gpus, layout.tasks_per_node, grant.mem}};
  std::vector<LikeNodes> groups;
  const Count fuller = *layout.tasks % grant.nodes;
  for (const Count extra : {1, 0}) {
    const Count tasks = *layout.tasks / grant.nodes + extra;
    LikeNodes group{extra == 1 ? fuller : grant.nodes - fuller, grant.cores, grant.gpus, tasks, grant.mem};
    if (!grant.exclusive) {
      group.cores = capped_product(tasks, layout.cores_per_task.value_or(1));
      if (layout.gpus_per_task) group.gpus = capped_product(tasks, *layout.gpus_per_task);
      if (grant.mem_per_core) group.mem = *grant.mem_per_core * group.cores;
    }
    if (group.nodes > 0 && tasks > 0) groups.push_back(group);
  }
  return groups;
}

Invocation qsub_invocation(Strings command, const Submission& submission, const Options& options,
                           Product product) {
  std::map<std::string, SubmitOption, std::less<>> chosen = options.others;
  const auto set = [&](const std::string& flag, const std::string& value) {
    if (!value.empty()) chosen[flag] = {flag, value};
  };
  set("-N", plain_job_name(submission.name, product == Product::pbs ? 230 : 15));
  set("-q", submission.partition);
  set("-A", submission.account);
  set("-S", "/bin/bash");
  if (!chosen.contains("-m") && !chosen.contains("-M")) set("-m", "n");
  if (submission.array && product == Product::pbs) set("-r", "y");
  if (submission.grant.exclusive && product == Product::torque) chosen["-n"] = {"-n"};
  // qsub has no patterns for file names, so the job opens its own output.
  const bool keep_errors = chosen.contains("-e") && options.value_of("-j").size() < 2;
  if (!submission.output.empty()) {
    set("-o", "/dev/null");
    if (!keep_errors) set("-e", "/dev/null");
  }
  Strings variables{fmt::format("{}={}", token_variable, submission.token)};
  for (const auto& [name, element] : options.variables) {
    if (name != token_variable) variables.push_back(element);
  }
  set("-v", join(variables, ","));
  for (const auto& [key, option] : chosen) {
    command.push_back(option.flag);
    if (!option.value.empty()) command.push_back(option.value);
  }

  Invocation invocation{.argv = std::move(command),
                        .input = launch_script(submission, product, keep_errors),
                        .environment = submission.environment,
                        .directory = submission.directory};
  invocation.files[environment_file(submission)] = saved_variables(submission.environment, options);
  invocation.files[submission.folder / body_file] = submission.body;
  // qsub trusts PWD for PBS_O_WORKDIR and for the place of its default output files.
  invocation.environment.set("PWD", submission.directory.string());
  invocation.environment.erase("PBS_DPREFIX");
  return invocation;
}

SubmitAnswer read_qsub_answer(const os::CommandResult& result) {
  std::string id;
  for (const std::string_view line : split_lines(result.out)) {
    const auto parsed = JobId::parse(trim(line));
    // A banner's "12.5" is not an id, and a bare number is one only where nothing else is printed.
    const bool plausible =
        parsed && (std::ranges::any_of(parsed->server, is_letter) || trim(line) == trim(result.out));
    if (plausible && !parsed->index && result.ok()) id = trim(line);
  }
  if (!id.empty()) return {.status = SendStatus::accepted, .base_id = id, .message = words_of(result, id)};
  if (!result.started() || (result.exited() && contains(result.err, "cannot connect to server"))) {
    return {.status = SendStatus::not_sent, .message = result.describe()};
  }
  if (!result.exited() || result.ok() || !is_refusal(result)) return {.message = result.describe()};
  const std::string words = words_of(result);
  return {.status = SendStatus::refused,
          .message = words.substr(0, words.find("\nusage:")),
          .temporary = contains_any(words, {"would exceed", "Maximum number of jobs", "not enabled"})};
}

}  // namespace rq::pbs
