#include "rq/scheduler/pbs/qsub.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/shell.hpp"
#include "rq/scheduler/common/job_files.hpp"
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
std::string saved_variables(const os::Environment& environment, const OptionList& options) {
  Strings set_by_scheduler{"CUDA_VISIBLE_DEVICES", "ENVIRONMENT", "NCPUS", "OMP_NUM_THREADS", "TMPDIR"};
  for (const SubmitOption& option : options) {
    if (option.flag == "-v") set_by_scheduler.emplace_back(split_once(option.value, '=').first);
  }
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

/// For some of the server's refusals, PBS's qsub prints only a number. The numbers for a broken connection
/// are left out, since the job may then exist.
bool names_an_objection(std::string_view errors) {
  const auto start = errors.find("Error (");
  if (start == std::string_view::npos) return false;
  return has(
      {"15001", "15002", "15003", "15004", "15007", "15008", "15014", "15018", "15021", "15022", "15023",
       "15026", "15032", "15035", "15036", "15039", "15045", "15046", "15048", "15049", "15054", "15055"},
      errors.substr(start + 7, 5));
}

bool is_refusal(const os::CommandResult& result, Product product) {
  constexpr int hook_rejection = 32;
  if (contains_any(result.err, {"Failed to recv", "rotocol", "End of File", "timed out"})) return false;
  const std::string words = lower_case(result.err);
  const bool by_qsub =
      contains_any(words, {"illegal", "usage: qsub", "cannot send environment", "can not be used",
                           "cannot be used", "non-rerunable", "multiple max_run_subjobs", "may not mix",
                           "incompatible with", "cannot combine", "malformed piece", "can only be applied",
                           "submit filter returned", "isn't a member"});
  const bool by_server = contains_any(words, {"unknown queue",
                                              "unknown resource",
                                              "unknown attribute",
                                              "undefined attribute",
                                              "violates",
                                              "exceed",
                                              "unauthorized",
                                              "bad uid",
                                              "bad gid",
                                              "is denied",
                                              "not enabled",
                                              "maximum number of jobs",
                                              "no default queue",
                                              "rejected",
                                              "invalid account",
                                              "invalid job dependency",
                                              "unknown job id",
                                              "bad job array request",
                                              "queue does not allow",
                                              "cannot set attribute",
                                              "resource invalid in",
                                              "duplicated resource",
                                              "without \"select\"",
                                              "has to be set on an array",
                                              "did not satisfy dependency"});
  return result.exited_with(hook_rejection) || by_qsub || by_server ||
         (product == Product::pbs && names_an_objection(result.err));
}

std::string sent_name(const Submission& submission, Product product) {
  return plain_job_name(submission.name, product == Product::pbs ? 230 : 15);
}

bool has_own_errors(const OptionList& options) {
  return has_option(options, "-e") && last_value(options, "-j").size() < 2;
}

/// Where the server puts one stream, 'o' or 'e', by that option or by default.
std::string delivered_file(char stream, const Submission& submission, const OptionList& options,
                           Product product) {
  const bool is_pbs = product == Product::pbs;
  std::string_view path = last_value(options, std::string{'-', stream});
  if (contains(path, ":")) path = split_once(path, ':').second;
  const std::string task = !submission.array ? "" : is_pbs ? ".%a" : "-%a";
  std::string usual = fmt::format("{}.{}%A{}", sent_name(submission, product), stream, task);
  if (path.empty()) return usual;
  if (is_pbs) usual = stream == 'o' ? "%J.OU" : "%J.ER";
  const std::string named = is_pbs ? replace_all(literal_pattern(path), "^array_index^", "%a")
                                   : replace_all(literal_pattern(path), "$PBS_JOBID", "%J");
  const std::string file = in_folder_if_one(named, submission.directory, usual);
  return file == named && !is_pbs ? file + task : file;
}

/// qsub takes only the last `-v`, so they are joined into one.
std::string joined_variables(const OptionList& options, const std::string& token) {
  Resources variables;
  variables.set(token_variable, fmt::format("{}={}", token_variable, token));
  for (const SubmitOption& option : options) {
    const std::string_view name = split_once(option.value, '=').first;
    if (option.flag == "-v" && name != token_variable) variables.set(name, option.value);
  }
  Strings elements;
  for (const Resource& variable : variables) elements.push_back(variable.value);
  return join(elements, ",");
}

}  // namespace

Invocation qsub_invocation(Strings command, const Submission& submission, const OptionList& options,
                           Product product) {
  OptionList chosen = options;
  remove_flag(chosen, "-l");
  if (submission.sent.decided.exclusive && product == Product::torque && !has_option(options, "-n"))
    chosen.push_back({"-n"});
  set_option(chosen, "-N", sent_name(submission, product));
  set_option(chosen, "-q", submission.partition);
  set_option(chosen, "-A", submission.account);
  set_option(chosen, "-S", "/bin/bash");
  if (!has_option(options, "-m") && !has_option(options, "-M")) set_option(chosen, "-m", "n");
  if (submission.array && product == Product::pbs) set_option(chosen, "-r", "y");
  // qsub has no patterns for file names, so the job opens its own output.
  const bool keep_errors = has_own_errors(options);
  if (!submission.output.empty()) {
    set_option(chosen, "-o", "/dev/null");
    if (!keep_errors) set_option(chosen, "-e", "/dev/null");
  }
  set_option(chosen, "-v", joined_variables(options, submission.token));

  Invocation invocation{.argv = concat(std::move(command), option_words(chosen)),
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

SubmitAnswer read_qsub_answer(const os::CommandResult& result, Product product) {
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
  if (!result.exited() || result.ok() || !is_refusal(result, product)) return {.message = result.describe()};
  const std::string words = words_of(result);
  return {.status = SendStatus::refused,
          .message = words.substr(0, words.find("\nusage:")),
          .temporary = contains_any(words, {"would exceed", "Maximum number of jobs", "not enabled"}),
          .is_cap = contains_any(words, {"would exceed", "Maximum number of jobs"})};
}

JobFiles job_files(const Submission& submission, const OptionList& options, Product product) {
  const std::string_view joined = last_value(options, "-j");
  const bool by_rq = !submission.output.empty();
  return {.directory = submission.directory,
          .output = by_rq ? files_pattern(submission.output, submission,
                                          replace_all(submission.name, "/", "_"), {"%A_%a"})
                          : delivered_file(joined == "eo" ? 'e' : 'o', submission, options, product),
          .error = (by_rq ? has_own_errors(options) : joined.size() < 2)
                       ? delivered_file('e', submission, options, product)
                       : ""};
}

}  // namespace rq::pbs
