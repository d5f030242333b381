#include "rq/scheduler/script/launcher.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/match.hpp"
#include "rq/base/shell.hpp"
#include "rq/scheduler/script/await_files.hpp"

namespace rq {
namespace {

/// Bash refuses to assign these, ignores the assignment or exports another value.
bool is_kept_by_bash(std::string_view name) {
  static const Strings names{"UID",     "EUID",    "PPID",   "SHELLOPTS", "BASHOPTS", "RANDOM",
                             "SRANDOM", "SECONDS", "LINENO", "GROUPS",    "FUNCNAME", "DIRSTACK",
                             "HISTCMD", "BASHPID", "OPTIND", "PIPESTATUS"};
  return has(names, name) || name.starts_with("BASH_") || name.starts_with("EPOCH");
}

/// One bash word for an output pattern, which names the file only once the job has its number.
std::string output_word(const Submission& submission, const JobExpressions& job) {
  const std::string number = '"' + job.number + '"';
  const std::string index = submission.array ? '"' + job.index + '"' : "0";
  const OutputFields fields{submission.array ? number + "_" + index : number, number, index,
                            shell_quote(replace_all(submission.name, "/", "_"))};
  return expand_output(submission.output, fields, shell_quote);
}

}  // namespace

std::string expand_output(std::string_view pattern, const OutputFields& fields,
                          const std::function<std::string(std::string_view)>& literal) {
  std::string expanded;
  std::string text;
  const auto add = [&](const std::string& field) {
    if (!text.empty()) expanded += literal ? literal(text) : text;
    text.clear();
    expanded += field;
  };
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] != '%' || at + 1 == pattern.size()) {
      text += pattern[at];
      continue;
    }
    switch (pattern[++at]) {
      case 'j': add(fields.job); break;
      case 'A': add(fields.array); break;
      case 'a': add(fields.index); break;
      case 'x': add(fields.name); break;
      case '%': text += '%'; break;
      default: text += pattern.substr(at - 1, 2);
    }
  }
  add("");
  return expanded;
}

bool is_plain_path(std::string_view path) {
  return !path.starts_with('-') && all_alphanumeric(path, "/._-+%");
}

std::string enter_and_redirect(const Submission& submission, const JobExpressions& job, bool keep_errors) {
  std::string text = fmt::format("cd -- {} || exit 1\n", shell_quote(submission.directory.string()));
  if (submission.output.empty()) return text;
  const std::string file = output_word(submission, job);
  // Tasks that share one file must not cut off each other's output.
  const bool shared = submission.array && !contains_any(submission.output, {"%a", "%j"});
  if (!shared && !submission.appends) text += fmt::format(": >{} || exit 1\n", file);
  return text + fmt::format("exec >>{}{} || exit 1\n", file, keep_errors ? "" : " 2>&1");
}

std::string launcher_script(const Submission& submission, const LauncherPlan& plan) {
  std::string steps = plan.preamble.empty() ? "" : fmt::format("  {}\n", plan.preamble);
  if (plan.enter_directory)
    steps += fmt::format("  cd {} || exit\n", shell_quote(submission.directory.string()));
  if (!plan.output.empty()) {
    steps += fmt::format("  exec >>{}{} || exit\n", plan.output, plan.join_streams ? " 2>&1" : "");
  }
  const Path copy = "/" / submission.folder.filename() / environment_script_name;
  const std::string environment =
      plan.sandbox + shell_quote((plan.sandbox.empty() ? environment_file(submission) : copy).string());
  if (plan.sandbox.empty()) steps += await_files({environment_file(submission)});
  return fmt::format(R"(#!/bin/bash
if [[ $1 != --launched ]]; then
{0}  . {1} || exit
  exec /usr/bin/env -- "$@" /bin/bash "$0" --launched
fi
shift
{2})",
                     steps, environment, submission.body);
}

Path environment_file(const Submission& submission) { return submission.folder / environment_script_name; }

std::string environment_script(const os::Environment& environment, const Strings& scheduler_variables) {
  std::string script;
  // Arguments are visible to other users, so only what bash cannot export goes through env.
  Strings for_env;
  for (const std::string& entry : environment.entries()) {
    const std::string_view name = split_once(entry, '=').first;
    if (name.empty() || name.size() == entry.size()) continue;
    const auto names_it = [&](const std::string& pattern) { return glob_matches(pattern, name); };
    if (!is_variable_name(name) || is_kept_by_bash(name)) {
      for_env.push_back(entry);
    } else if (std::ranges::any_of(scheduler_variables, names_it)) {
      script += fmt::format("[[ -v {} ]] || export {}\n", name, shell_quote(entry));
    } else {
      script += fmt::format("export {}\n", shell_quote(entry));
    }
  }
  return script + "set -- " + shell_join(for_env) + "\n";
}

void save_environment(const Submission& submission, const Strings& scheduler_variables) {
  os::write_file(environment_file(submission),
                 environment_script(submission.environment, scheduler_variables));
}

}  // namespace rq
