#include "rq/intercept/managers.hpp"

#include <nlohmann/json.hpp>

#include "rq/base/error.hpp"
#include "rq/base/shell.hpp"
#include "rq/model/class_name.hpp"

namespace rq {
namespace {

// The rest of the first line after the script's first that starts so.
std::optional<std::string_view> line_after(std::string_view script, std::string_view start) {
  const std::size_t found = script.find("\n" + std::string(start));
  if (found == std::string_view::npos) return std::nullopt;
  return split_once(script.substr(found + 1 + start.size()), '\n').first;
}

void read_snakemake_properties(std::string_view text, ManagerJob& job) {
  const auto properties = nlohmann::json::parse(text, nullptr, false);
  if (!properties.is_object()) return;
  for (const char* const key : {"groupid", "rule"}) {
    if (const auto name = properties.find(key); name != properties.end() && name->is_string())
      job.job_class = *name;
  }
  const auto inputs = properties.find("input");
  if (inputs == properties.end() || !inputs->is_array()) return;
  for (const nlohmann::json& input : *inputs) {
    if (input.is_string()) job.inputs.push_back(input);
  }
}

// Nextflow links or copies each input into the task's folder.
Strings nextflow_inputs(std::string_view script) {
  const std::size_t start = script.find("\nnxf_stage() {\n");
  if (start == std::string_view::npos) return {};
  Strings inputs;
  for (const std::string_view line : split_lines(script.substr(start, script.find("\n}\n", start) - start))) {
    if (!trim(line).starts_with("ln ") && !trim(line).starts_with("cp ")) continue;
    try {
      const Strings words = split_shell_words(line);
      if (words.size() < 3 || !words[words.size() - 2].starts_with('/')) return {};
      inputs.push_back(words[words.size() - 2]);
    } catch (const InputError&) {
      return {};
    }
  }
  return inputs;
}

}  // namespace

ManagerJob recognise_manager(std::string_view script) {
  ManagerJob job{.needs_real_id = line_after(script, "export SUBMITIT_EXECUTOR=slurm").has_value(),
                 .is_impatient = line_after(script, "#SBATCH --job-name=parsl.").has_value()};
  if (const auto properties = line_after(script, "# properties = ")) {
    read_snakemake_properties(*properties, job);
    job.reports_by_file = contains(script, ".jobfailed");
  } else if (line_after(script, "#SBATCH -J nf-") || line_after(script, "NXF_ENTRY=")) {
    // A task is called "PROCESS (tag)".
    const auto task = line_after(script, "### name: '") ? line_after(script, "### name: '")
                                                        : line_after(script, "# NEXTFLOW TASK: ");
    if (task) job.job_class = task->substr(0, task->find_first_of(" '"));
    job.inputs = nextflow_inputs(script);
    job.reports_by_file = true;
  } else if (contains(script, "batchtools::doJobCollection")) {
    // Its jobs are named by a hash.
    job.job_class = "batchtools";
  }
  // Cromwell's own script, which this one runs, writes the exit status to a file.
  if (contains(script, "/execution/script")) job.reports_by_file = true;
  return job;
}

std::string class_from_manager_labels(std::string_view name, std::string_view comment) {
  std::string job_class = class_from_labels(name, comment);
  for (const std::string_view mark : {"snakejob.", "snakejob_", "nf-", "cromwell_"}) {
    if (job_class.starts_with(mark) && job_class != mark) return job_class.substr(mark.size());
  }
  return job_class;
}

}  // namespace rq
