#include "rq/scheduler/slurm/requests.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "rq/base/shell.hpp"
#include "rq/scheduler/common/id_lists.hpp"
#include "rq/scheduler/script/await_files.hpp"
#include "rq/scheduler/slurm/files.hpp"
#include "rq/scheduler/slurm/options.hpp"
#include "rq/scheduler/slurm/values.hpp"

namespace rq::slurm {
namespace {

// From Slurm 23.11 to 24.11.0, an update of the cores leaves the old number in SLURM_TRES_PER_TASK, and srun
// fails because it differs from SLURM_CPUS_PER_TASK.
constexpr std::string_view refresh_task_cores =
    R"sh([[ ${SLURM_CPUS_PER_TASK-} && ${SLURM_TRES_PER_TASK-} =~ ^((.*,)?cpu[:=])[0-9]+(.*) ]] &&
  SLURM_TRES_PER_TASK=${BASH_REMATCH[1]}$SLURM_CPUS_PER_TASK${BASH_REMATCH[3]}
)sh";

std::string array_expression(const Array& array) {
  return format_indices(array.indices) + (array.throttle ? fmt::format("%{}", *array.throttle) : "");
}

// Slurm would expand a % in the name of the working folder too.
std::string output_pattern(const Submission& submission) {
  const std::string folder = submission.directory.string();
  const auto changes_folder = [](const std::string& directive) { return directive.starts_with("--chdir="); };
  if (!contains(folder, "%") || submission.output.starts_with('/') ||
      std::ranges::any_of(submission.directives, changes_folder)) {
    return submission.output;
  }
  return fmt::format("{}/{}", replace_all(folder, "%", "%%"), output_or_default(submission));
}

// Slurm does not reset what a job inherits from the job that submitted it, and srun would obey it.
void forget_enclosing_job(os::Environment& environment) {
  if (!environment.get("SLURM_JOB_ID")) return;
  for (const std::string_view stem : split_words(
           "ARRAY_ CPU_BIND CPUS_ DISTRIBUTION EXPORT_ENV GET_USER_ENV GPUS GTIDS HET_ JOB LAUNCH_NODE "
           "LOCALID MEM_ NNODES NODE NPROCS NTASKS OVERCOMMIT PMI PROCID PTY_ RESTART_COUNT SRUN_COMM "
           "STEP TASK THREADS_PER_CORE TRES_")) {
    environment.erase_prefix(fmt::format("SLURM_{}", stem));
  }
}

// Whether --export lets the variable through.
bool reaches_job(std::string_view variable, const Submission& submission) {
  std::string_view list = submission.environment.get("SBATCH_EXPORT").value_or("ALL");
  for (const std::string& directive : submission.directives) {
    if (directive.starts_with("--export=")) list = split_once(directive, '=').second;
  }
  return std::ranges::any_of(split(list, ','), [&](std::string_view item) {
    return equal_ignoring_case(item, "ALL") || item == variable;
  });
}

// Takes variables away from sbatch, and returns the lines of bash that give them back to the job.
std::string withhold_variables(const Submission& submission, os::Environment& environment) {
  std::string lines;
  for (const OptionVariable& entry : option_variables()) {
    const auto value = entry.withheld ? submission.environment.get(entry.variable) : std::nullopt;
    if (!value) continue;
    if (reaches_job(entry.variable, submission)) {
      lines += fmt::format("export {}={}\n", entry.variable, shell_quote(*value));
    }
    environment.erase(entry.variable);
  }
  return lines;
}

// The id on a line of sbatch's output. A site's wrapper may have dropped --parsable.
std::string_view submitted_id(std::string_view line) {
  constexpr std::string_view sentence = "Submitted batch job ";
  line = trim(line);
  std::string_view id = split_once(line, ';').first;
  if (line.starts_with(sentence)) {
    id = split_once(line.substr(sentence.size()), ' ').first;
  } else if (contains(line, " ")) {
    return {};
  }
  return all_digits(id) && id.front() != '0' ? id : std::string_view{};
}

SendStatus failure_outcome(const os::CommandResult& result) {
  using enum SendStatus;
  if (!result.started()) return not_sent;
  if (!result.exited()) return unknown;
  // A site's wrapper may print sbatch's refusal on the other stream, and lose its status.
  const std::string said = lower_case(result.out + result.err);
  if (contains_any(said, {"timed out", "zero bytes", "send failure", "receive failure", "shutdown failure",
                          "connection reset", "broken pipe", "unexpected message", "insane message",
                          "communication connection failure", "authentication error"})) {
    return unknown;
  }
  if (contains_any(said, {"unable to contact slurm controller", "could not establish a configuration source",
                          "unable to process configuration file", "in standby mode"})) {
    return not_sent;
  }
  // sbatch exits with 255 over an option that it cannot read, before it sends anything.
  const bool bad_option = result.status == 255 && contains(said, "sbatch");
  const bool said_no =
      contains_any(said, {"job submission failed", "sbatch: fatal:", "sbatch: error: invalid",
                          "unrecognized option", "sbatch: error: batch script", "cli_filter"});
  if (result.ok()) return contains(said, "job submission failed") ? refused : unknown;
  return bad_option || said_no ? refused : unknown;
}

void add_option(Strings& argv, std::string_view option, const std::string& value) {
  if (!value.empty()) argv.push_back(fmt::format("--{}={}", option, value));
}

// What sbatch and srun are both told.
Strings job_command(std::string program, JobArguments& arguments, const Submission& submission,
                    TokenPlace token_place, const Strings& fixed) {
  Strings argv{std::move(program)};
  if (token_place == TokenPlace::comment) {
    // The token comes first, where no user's text can pose as it in the command line that accounting keeps.
    const std::string own = arguments.value_of("comment").value_or("");
    argv.push_back(
        fmt::format("--comment={}{}{}{}", token_mark, submission.token, own.empty() ? "" : " ", own));
    std::erase_if(arguments.options, [](const Option& option) { return option.name == "comment"; });
  }
  argv = concat(std::move(argv), fixed);
  add_option(argv, "job-name", submission.name);
  add_option(argv, "partition", submission.partition);
  add_option(argv, "account", submission.account);
  add_option(argv, "qos", submission.qos);
  for (const Option& option : arguments.options) argv.push_back(option.word());
  return argv;
}

}  // namespace

Invocation srun_invocation(std::string program, const Submission& submission, MemoryStyle style,
                           TokenPlace token_place) {
  JobArguments arguments = job_arguments(submission.directives, submission.sent, style);
  // A queue's directives are written for sbatch, and srun lacks these.
  std::erase_if(arguments.options, [](const Option& option) {
    return has({"batch", "export-file", "get-user-env", "kill-on-invalid-dep", "no-requeue", "requeue",
                "wait-all-nodes"},
               option.name);
  });
  if (!arguments.later_components.empty())
    throw UnsupportedError("an interactive job cannot be heterogeneous");
  const Path file = submission.folder / fmt::format("{}{}", token_mark, submission.token);
  Strings argv = job_command(std::move(program), arguments, submission, token_place,
                             submission.on_terminal ? Strings{"--pty"} : Strings{});
  // Slurm shows only the first word as the job's command, which may have to carry the token.
  if (token_place == TokenPlace::comment)
    argv = concat(std::move(argv), {"/bin/bash", "-c", await_files({file}) + R"(exec /bin/bash "$0")"});
  Invocation invocation{.argv = concat(std::move(argv), {file.string()}),
                        .files = {{file, "#!/bin/bash\n" + submission.body}},
                        .environment = submission.environment,
                        .directory = submission.directory};
  forget_enclosing_job(invocation.environment);
  return invocation;
}

Invocation sbatch_invocation(std::string program, const Submission& submission, MemoryStyle style,
                             TokenPlace token_place) {
  JobArguments arguments = job_arguments(submission.directives, submission.sent, style);
  const std::string mark = fmt::format("{}{}", token_mark, submission.token);
  Strings argv =
      job_command(std::move(program), arguments, submission, token_place, {"--parsable", "--ignore-pbs"});

  if (submission.array) add_option(argv, "array", array_expression(*submission.array));
  add_option(argv, "output", output_pattern(submission));
  if (submission.appends && !arguments.value_of("open-mode")) add_option(argv, "open-mode", "append");

  Invocation invocation{.argv = concat(argv, arguments.later_components),
                        .environment = submission.environment,
                        .directory = submission.directory,
                        // With the controller at its MaxJobCount, sbatch would go on for two minutes.
                        .stop_on = submission.may_wait ? "sleeping and retrying" : ""};
  forget_enclosing_job(invocation.environment);
  std::string script =
      fmt::format("#!/bin/bash\n{}{}{}", withhold_variables(submission, invocation.environment),
                  refresh_task_cores, submission.body);
  if (token_place == TokenPlace::comment && submission.script_folder.empty()) {
    invocation.input = std::move(script);
  } else {
    const Path file =
        submission.script_folder.empty() ? submission.folder / mark : submission.script_folder / ("." + mark);
    invocation.argv.push_back(file.string());
    invocation.files[file] = std::move(script);
  }
  return invocation;
}

bool may_be_refused_for_comment(const SubmitAnswer& answer, const Submission& submission) {
  const auto is_comment = [](const std::string& directive) { return directive.starts_with("--comment="); };
  return answer.status == SendStatus::refused && !answer.temporary &&
         (contains(lower_case(answer.message), "comment") ||
          std::ranges::any_of(submission.directives, is_comment));
}

SubmitAnswer read_sbatch_answer(const os::CommandResult& result) {
  std::set<std::string_view> ids;
  Strings notices;
  for (const std::string_view line : split_lines(result.out)) {
    if (const std::string_view id = submitted_id(line); !id.empty()) {
      ids.insert(id);
    } else if (!trim(line).empty()) {
      notices.emplace_back(line);
    }
  }
  if (!trim(result.err).empty()) notices.emplace_back(trim(result.err));
  SubmitAnswer answer{.message = join(notices, "\n")};
  // If sbatch prints two ids, or one with no newline, trust neither: the next pass finds the job by its
  // token.
  const bool cut = !ids.empty() && result.out.ends_with(*ids.begin());
  if (result.ok() && ids.size() == 1 && !cut) {
    answer.status = SendStatus::accepted;
    answer.base_id = *ids.begin();
    return answer;
  }
  if (ids.empty()) answer.status = failure_outcome(result);
  if (result.ok() && answer.status == SendStatus::unknown) {
    answer.message = "sbatch printed no clear job id" + (notices.empty() ? "" : ": " + answer.message);
  } else if (answer.status == SendStatus::unknown || notices.empty() || !result.exited()) {
    answer.message = result.describe();
  }
  if (answer.status != SendStatus::refused) return answer;
  answer.is_cap = contains_any(answer.message, {"MaxSubmit", "GrpSubmit"});
  answer.temporary =
      answer.is_cap || contains_any(answer.message, {"temporarily", "try again", "inactive or drain",
                                                     "not available now", "submissions disabled"});
  return answer;
}

Strings id_expressions(std::span<const JobRef> jobs) {
  // Keeps each word far below the length that the kernel and Slurm accept.
  constexpr std::size_t most_indices = 1000;
  Strings words;
  std::map<std::string_view, std::set<Count>> arrays;
  for (const JobRef& job : jobs) {
    const auto [base_id, index] = split_once(job.job_id, '_');
    if (const auto number = to_count(index)) {
      arrays[base_id].insert(*number);
    } else if (!job.job_id.empty()) {
      words.push_back(job.job_id);
    }
  }
  for (const auto& [base_id, indices] : arrays) {
    for (const std::string& list : id_lists(consecutive_ranges(indices), ",", most_indices))
      words.push_back(fmt::format("{}_[{}]", base_id, list));
  }
  return words;
}

}  // namespace rq::slurm
