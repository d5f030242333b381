#include "rq/scheduler/lsf/bsub.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/shell.hpp"
#include "rq/scheduler/common/replies.hpp"
#include "rq/scheduler/script/await_files.hpp"

namespace rq::lsf {
namespace {

/// An amount for each host, as LSF wants it written for a scope.
std::string scoped_amount(Bytes per_host, Scope scope, const Grant& grant, Bytes bare_unit,
                          const Dialect& dialect) {
  Bytes amount = per_host;
  if (scope == Scope::task) amount = Bytes{ceil_div(per_host.count(), grant.cores)};
  if (scope == Scope::job) amount = per_host * grant.nodes;
  return dialect.unit_suffix ? fmt::format("{}MB", amount.in(MiB)) : std::to_string(amount.in(bare_unit));
}

void add_gpus(const Grant& grant, const Dialect& dialect, Options& options) {
  if (grant.gpus == 0) {
    options.gpu.clear();
    return;
  }
  if (grant.gpu_type.find_first_of(":[]=\"' \n") != std::string::npos) {
    throw InputError(in_quotes(grant.gpu_type) + " cannot be a GPU type in LSF");
  }
  if (!dialect.gpu_resource.empty()) {
    if (!grant.gpu_type.empty()) {
      throw UnsupportedError(
          "with gpu_resource set, LSF cannot be asked for a type of GPU; select one with a queue's "
          "directives");
    }
    options.requirement.usage[dialect.gpu_resource] = std::to_string(grant.gpus);
    return;
  }
  const TaskLayout& layout = grant.layout;
  const bool per_slot = layout.gpus_per_task && layout.cores_per_task.value_or(1) == 1 && !grant.exclusive;
  options.gpu["num"] = per_slot ? fmt::format("{}/task", *layout.gpus_per_task) : std::to_string(grant.gpus);
  if (!grant.gpu_type.empty()) options.gpu["gmodel"] = grant.gpu_type;
}

void add_span(const Grant& grant, Requirement& requirement) {
  // Slots may land anywhere, which suits only tasks of one core.
  if (grant.layout.free_nodes && grant.layout.cores_per_task.value_or(1) == 1 && !grant.layout.tasks_per_node)
    return;
  requirement.sections["span"] = grant.nodes == 1 ? "hosts=1" : fmt::format("ptile={}", grant.cores);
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

Strings size_arguments(const Grant& grant, Options options, const Dialect& dialect) {
  Strings words{"-n", std::to_string(grant.total_cores())};
  Requirement& requirement = options.requirement;
  add_span(grant, requirement);
  add_gpus(grant, dialect, options);
  const auto reserve = [&](Bytes amount) {
    return scoped_amount(amount, dialect.reserve_scope, grant, dialect.reserve_unit, dialect);
  };
  if (grant.disk) requirement.usage["tmp"] = reserve(*grant.disk);
  if (grant.mem) requirement.usage["mem"] = reserve(*grant.mem);
  if (const std::string text = requirement.text(); !text.empty()) words.insert(words.end(), {"-R", text});
  if (grant.mem && dialect.limit_scope) {
    words.insert(words.end(),
                 {"-M", scoped_amount(*grant.mem, *dialect.limit_scope, grant, dialect.limit_unit, dialect)});
  }
  if (grant.time) {
    const Count minutes = std::max<Count>(ceil_div(grant.time->count(), 60), 1);
    words.insert(words.end(), {"-W", fmt::format("{}:{:02}", minutes / 60, minutes % 60)});
  }
  if (!options.gpu.empty()) words.insert(words.end(), {"-gpu", options.gpu_text()});
  if (grant.exclusive) words.emplace_back("-x");
  return words;
}

Invocation bsub_invocation(const std::string& program, const Submission& submission, const Dialect& dialect) {
  if (!submission.qos.empty()) {
    throw UnsupportedError("LSF has no QOS; for a service class, ask with --directive '-sla NAME'");
  }
  const Options options = read_options(split_directives(submission.directives));
  auto chosen = options.others;
  const auto set = [&](const std::string& flag, const std::string& value) {
    if (!value.empty()) chosen[flag] = {flag, value};
  };
  set("-J", job_name(submission));
  set("-Jd", std::string(trim(fmt::format("{}{} {}", token_label, submission.token, chosen["-Jd"].value))));
  set("-q", submission.partition);
  set("-P", submission.account);
  if (!submission.output.empty()) {
    // LSF would add its report to the file, and has no way to write a percent sign in its name.
    chosen.erase("-oo");
    set("-o", "/dev/null");
  } else if (!chosen.contains("-o") && !chosen.contains("-oo")) {
    // Otherwise every job's output is mailed.
    set("-o", submission.array ? "lsf-%J_%I.out" : "lsf-%J.out");
  }

  Invocation invocation{.argv = concat({program}, size_arguments(submission.grant, options, dialect)),
                        .environment = submission.environment,
                        .directory = submission.directory};
  for (const auto& [key, option] : chosen) {
    invocation.argv.push_back(option.flag);
    if (!option.value.empty()) invocation.argv.push_back(option.value);
  }
  // In a file, the body is out of reach of bsub's search for directives, and of bjobs, which shows the
  // script.
  const Path body = submission.folder / "wrapper.sh";
  const bool keep_errors = chosen.contains("-e") || chosen.contains("-eo");
  invocation.files[body] = submission.body;
  invocation.input = fmt::format("#!/bin/bash\n{}{}exec /bin/bash {}\n",
                                 enter_and_redirect(submission, {"$LSB_JOBID", "$LSB_JOBINDEX"}, keep_errors),
                                 await_files({body}), shell_quote(body.string()));
  // These hide the answer or wait for the job; and by default bsub tries for ever.
  for (const char* name : {"BSUB_BLOCK", "BSUB_QUIET", "BSUB_QUIET2", "BSUB_CHK_RESREQ"})
    invocation.environment.erase(name);
  invocation.environment.set("LSB_NTRIES", "1");
  invocation.environment.set("PWD", submission.directory.string());
  return invocation;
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
  if (!result.exited() || result.ok()) return {.message = result.describe()};
  if (contains_any(lowered,
                   {"lsf is down", "lim is down", "unable to open file lsf.conf", "cannot connect to lsf"})) {
    return {.status = SendStatus::not_sent, .message = result.describe()};
  }
  if (in_transit || !contains(words, "Job not submitted")) return {.message = result.describe()};
  return {.status = SendStatus::refused,
          .message = words,
          .temporary = contains_any(lowered, {"threshold reached", "has been closed"})};
}

bool is_job_number(std::string_view text) {
  return all_digits(text) && text.find_first_not_of('0') != std::string_view::npos;
}

}  // namespace rq::lsf
