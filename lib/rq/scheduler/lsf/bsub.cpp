#include "rq/scheduler/lsf/bsub.hpp"

#include <fmt/format.h>

#include "rq/base/shell.hpp"
#include "rq/scheduler/common/job_files.hpp"
#include "rq/scheduler/common/replies.hpp"
#include "rq/scheduler/lsf/resizing.hpp"
#include "rq/scheduler/script/await_files.hpp"
#include "rq/scheduler/script/launcher.hpp"

namespace rq::lsf {
namespace {

const char* usual_output(const Submission& submission) {
  return submission.array ? "lsf-%J_%I.out" : "lsf-%J.out";
}

std::string job_name(const Submission& submission) {
  std::string name = plain_job_name(submission.name, 200);
  if (!submission.array) return name;
  const Array& array = *submission.array;
  if (array.indices.empty() || array.indices.front() < 1)
    throw UnsupportedError("LSF's array indices start at 1");
  return fmt::format("{}[{}]{}", name, format_indices(array.indices),
                     array.throttle ? fmt::format("%{}", *array.throttle) : "");
}

}  // namespace

Invocation bsub_invocation(const std::string& program, const Submission& submission, const Dialect& dialect) {
  if (!submission.qos.empty()) {
    throw UnsupportedError("LSF has no QOS; for a service class, ask with --directive '-sla NAME'");
  }
  Options options = resized(read_options(split_directives(submission.directives)), submission.sent, dialect);
  set_option(options, "-J", job_name(submission));
  const std::string description = has_option(options, "-Jd") ? " " + last_use(options, "-Jd")->value : "";
  set_option(options, "-Jd", fmt::format("{}{}{}", token_label, submission.token, description));
  set_option(options, "-q", replace_all(submission.partition, ",", " "));
  set_option(options, "-P", submission.account);
  if (!submission.output.empty()) {
    // LSF would add its report to the file, and has no way to write a percent sign in its name.
    remove_flag(options, "-oo");
    set_option(options, "-o", "/dev/null");
  } else if (!has_option(options, "-o") && !has_option(options, "-oo")) {
    // Otherwise every job's output is mailed.
    set_option(options, "-o", usual_output(submission));
  }

  Invocation invocation{.argv = concat({program}, option_words(options)),
                        .environment = submission.environment,
                        .directory = submission.directory};

  // In a file, the body is out of reach of bsub's search for directives, and of bjobs, which shows the
  // script.
  const Path body = submission.folder / "wrapper.sh";
  const bool keep_errors = has_option(options, "-e") || has_option(options, "-eo");
  // A -cwd that is still among the options has a pattern, which LSF fills in and enters.
  const Submission start{.name = submission.name,
                         .array = submission.array,
                         .output = submission.output,
                         .directory = has_option(options, "-cwd") ? "." : submission.directory,
                         .appends = submission.appends};
  invocation.files[body] = submission.body;
  invocation.input = fmt::format("#!/bin/bash\n{}{}exec /bin/bash {}\n",
                                 enter_and_redirect(start, {"$LSB_JOBID", "$LSB_JOBINDEX"}, keep_errors),
                                 await_files({body}), shell_quote(body.string()));
  // These hide the answer or wait for the job; and by default bsub tries for ever.
  for (const char* name : {"BSUB_BLOCK", "BSUB_QUIET", "BSUB_QUIET2", "BSUB_CHK_RESREQ"})
    invocation.environment.erase(name);
  invocation.environment.set("LSB_NTRIES", "1");
  invocation.environment.set("PWD", submission.directory.string());
  return invocation;
}

JobFiles job_files(const Submission& submission) {
  const Options options = read_options(split_directives(submission.directives));
  // Only LSF knows what a -cwd with a pattern comes to.
  if (has_option(options, "-cwd")) return {};
  const auto file = [&](const std::string& flag, std::string_view path, std::string_view in_folder) {
    for (const SubmitOption& option : options)
      path = option.flag == flag || option.flag == flag + "o" ? option.value : path;
    const std::string pattern =
        replace_all(replace_all(literal_pattern(path), "%%J", "%A"), "%%I", submission.array ? "%a" : "0");
    return path.empty() ? "" : in_folder_if_one(pattern, submission.directory, in_folder);
  };
  return {.directory = submission.directory,
          .output = submission.output.empty()
                        ? file("-o", usual_output(submission), "%A.out")
                        : files_pattern(submission.output, submission, replace_all(submission.name, "/", "_"),
                                        {"%A_%a"}),
          .error = file("-e", "", "%A.err")};
}

SubmitAnswer read_bsub_answer(const os::CommandResult& result) {
  const std::string words = words_of(result);
  for (const std::string_view line : split_lines(words)) {
    if (!line.starts_with("Job <")) continue;
    const auto [id, rest] = split_once(line.substr(5), '>');
    if (!is_job_number(id) || !rest.starts_with(" is submitted to")) continue;
    return {
        .status = SendStatus::accepted, .base_id = std::string(id), .message = words_of(result, trim(line))};
  }
  if (!result.started()) return {.status = SendStatus::not_sent, .message = result.describe()};
  // bsub adds "Job not submitted" to every failure, also to one that came after the request had gone out.
  const std::string lowered = lower_case(words);
  const bool in_transit = contains_any(
      lowered, {"library call", "timeout", "timed out", "xdr", "internal", "end of file", "not responding"});
  // A site's wrapper or esub may refuse a job and still exit with 0.
  const bool says_no = contains(lowered, "job not submitted");
  if (!result.exited() || (result.ok() && !says_no)) return {.message = result.describe()};
  if (contains_any(lowered,
                   {"lsf is down", "lim is down", "unable to open file lsf.conf", "cannot connect to lsf"})) {
    return {.status = SendStatus::not_sent, .message = result.describe()};
  }
  if (in_transit || !says_no) return {.message = result.describe()};
  return {.status = SendStatus::refused,
          .message = words,
          .temporary = contains_any(lowered, {"threshold reached", "has been closed"}),
          .is_cap = contains(lowered, "threshold reached")};
}

bool is_job_number(std::string_view text) {
  return all_digits(text) && text.find_first_not_of('0') != std::string_view::npos;
}

}  // namespace rq::lsf
