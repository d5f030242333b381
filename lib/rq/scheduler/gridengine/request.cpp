#include "rq/scheduler/gridengine/request.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/shell.hpp"
#include "rq/scheduler/script/launcher.hpp"

namespace rq::gridengine {
namespace {

constexpr std::size_t max_name_length = 200;

/// The last value of each use of an option.
Strings values_of(const Strings& directives, std::string_view option) {
  Strings values;
  for (const std::string& directive : directives) {
    const Strings words = split_shell_words(directive);
    if (words.size() > 1 && words[0] == option) values.push_back(words[1]);
  }
  return values;
}

void add_options(Strings& argv, const Strings& words) { argv.insert(argv.end(), words.begin(), words.end()); }

std::string allowed_name(std::string_view name) {
  std::string allowed = to_alphanumeric(name.substr(0, max_name_length), '_', "._+-");
  const bool reserved = has({"none", "all", "template"}, lower_case(allowed));
  if (allowed.empty() || reserved || (!is_letter(allowed[0]) && allowed[0] != '_')) allowed.insert(0, "_");
  return allowed;
}

/// Adds the directives' resources and then the grant's, so that the later wins.
void add_request(Resources& resources, const Grant& grant, const Strings& directives,
                 const Dialect& dialect) {
  for (const std::string& list : values_of(directives, "-l")) add_resources(resources, list);
  if (!grant.gpu_type.empty() && resources.empty()) {
    throw UnsupportedError(
        "Grid Engine has no standard way to ask for a type of GPU; name the site's resource for it in the "
        "queue's "
        "directives, as in \"-l gpu_type=a100\"");
  }
  const Count slots = grant.total_cores();
  if (grant.time) resources["h_rt"] = std::to_string(grant.time->count());
  if (grant.mem && !dialect.memory_resource.empty()) {
    const Bytes per_slot =
        grant.mem_per_core.value_or(Bytes{ceil_div(grant.mem->count(), std::min(grant.cores, slots))});
    const Count mebibytes = (dialect.memory_per_slot ? per_slot : *grant.mem).in(MiB);
    resources[dialect.memory_resource] = fmt::format("{}M", mebibytes);
  }
  if (grant.gpus == 0) return;
  // Rounded down, so that the slots' shares never add up to more than the GPUs.
  const double share =
      std::floor(1e6 * static_cast<double>(grant.total_gpus()) / static_cast<double>(slots)) / 1e6;
  resources[dialect.gpu_resource] =
      dialect.gpus_per_slot ? fmt::format("{}", share) : std::to_string(grant.gpus);
}

void add_placement(Strings& argv, const std::string& queue, const std::string& project,
                   std::string_view qos) {
  if (!qos.empty()) throw UnsupportedError("Grid Engine has no QOS; leave it out");
  if (!queue.empty()) add_options(argv, {"-q", queue});
  if (!project.empty()) add_options(argv, {"-P", project});
}

/// Grid Engine splits a path at commas and colons, and expands variables in it.
LauncherPlan add_paths(Strings& argv, const Submission& submission, const std::string& name) {
  LauncherPlan plan{.enter_directory = !is_plain_path(submission.directory.string())};
  const Strings joins = values_of(submission.directives, "-j");
  plan.join_streams = joins.empty() ? values_of(submission.directives, "-e").empty()
                                    : lower_case(joins.back()).starts_with('y');
  add_options(argv, {"-wd", plan.enter_directory ? "/" : submission.directory.string()});
  if (joins.empty()) add_options(argv, {"-j", plan.join_streams ? "y" : "n"});

  const bool is_array = submission.array.has_value();
  std::string pattern = submission.output;
  if (pattern.empty() && plan.enter_directory) pattern = "%x.o%j";
  if (pattern.empty()) return plan;
  if (!plan.enter_directory && is_plain_path(pattern)) {
    const OutputFields variables{is_array ? "$JOB_ID.$TASK_ID" : "$JOB_ID", "$JOB_ID", "$TASK_ID", name};
    add_options(argv, {"-o", expand_output(pattern, variables)});
  } else {
    const OutputFields words{is_array ? R"("$JOB_ID.$SGE_TASK_ID")" : R"("$JOB_ID")", R"("$JOB_ID")",
                             R"("$SGE_TASK_ID")", name};
    plan.output = expand_output(pattern, words, shell_quote);
    add_options(argv, {"-o", "/dev/null"});
  }
  return plan;
}

void add_array(Strings& argv, const Array& array) {
  const auto ranges = index_ranges(array.indices);
  if (ranges.size() != 1 || ranges[0].first < 1) {
    throw UnsupportedError("a Grid Engine array is one range that starts at 1 or later, such as 1-99:2");
  }
  add_options(argv, {"-t", fmt::format("{}-{}:{}", ranges[0].first, ranges[0].last, ranges[0].step)});
  if (array.throttle) add_options(argv, {"-tc", std::to_string(*array.throttle)});
}

/// "4", or "5.1-3:1" for an array.
std::optional<std::string_view> job_number_in(std::string_view line) {
  const auto [number, tasks] = split_once(trim(line), '.');
  const bool is_range =
      contains(tasks, "-") && tasks.find_first_not_of("0123456789-:") == std::string_view::npos;
  return all_digits(number) && (tasks.empty() || is_range) ? std::optional{number} : std::nullopt;
}

SendStatus outcome_of_failure(const os::CommandResult& result) {
  if (!result.started()) return SendStatus::not_sent;
  if (!result.exited() || result.ok()) return SendStatus::unknown;
  if (contains_any(result.err, {"failed receiving", "timeout", "read error"})) return SendStatus::unknown;
  if (contains_any(result.err, {"unable to send message", "unable to contact qmaster", "Unable to initialize",
                                "SGE_ROOT"})) {
    return SendStatus::not_sent;
  }
  const bool refusal =
      contains_any(result.err, {"Unable to run job", "qsub: "}) && !contains_any(result.err, {"commlib"});
  return refusal ? SendStatus::refused : SendStatus::unknown;
}

}  // namespace

std::string named_environment(const Strings& directives) {
  const Strings names = values_of(directives, "-pe");
  return names.empty() ? "" : names.back();
}

Invocation qsub_invocation(const Submission& submission, const Dialect& dialect,
                           const std::string& environment) {
  // Many sites ignore #!. The empty prefix keeps the body's comments from being read as options.
  Strings argv{"-terse", "-S", "/bin/bash", "-C", "", "-b", "n"};
  if (dialect.verify) add_options(argv, {"-w", "e"});
  for (const std::string& directive : submission.directives) {
    const Strings words = split_shell_words(directive);
    if (!words.empty() && words[0] != "-l" && words[0] != "-pe") add_options(argv, words);
  }
  const std::string name = allowed_name(submission.name);
  const std::string tag = token_tag(submission.token);
  const bool account_taken = dialect.token_in_name || !values_of(submission.directives, "-A").empty();
  add_options(argv, account_taken ? Strings{"-N", name + "." + tag} : Strings{"-N", name, "-A", tag});
  const LauncherPlan plan = add_paths(argv, submission, name);
  add_placement(argv, submission.partition, submission.account, submission.qos);
  if (!environment.empty())
    add_options(argv, {"-pe", environment, std::to_string(submission.grant.total_cores())});
  Resources resources;
  add_request(resources, submission.grant, submission.directives, dialect);
  if (!resources.empty()) add_options(argv, {"-l", format_resources(resources)});
  if (submission.array) add_array(argv, *submission.array);
  return {.argv = std::move(argv), .input = launcher_script(submission, plan)};
}

Strings scheduler_variables(const Strings& directives) {
  Strings names{"SGE_*",     "JOB_ID",   "JOB_NAME",    "JOB_SCRIPT", "NSLOTS",  "NHOSTS",
                "NQUEUES",   "PE",       "PE_HOSTFILE", "QUEUE",      "REQUEST", "REQNAME",
                "RESTARTED", "HOSTNAME", "TMPDIR",      "TMP",        "PWD",     "*_VISIBLE_DEVICES"};
  for (const std::string& list : values_of(directives, "-v")) {
    for (const std::string_view item : split(list, ',')) {
      if (contains(item, "=")) names.emplace_back(split_once(item, '=').first);
    }
  }
  return names;
}

SubmitAnswer read_answer(const os::CommandResult& result) {
  Strings numbers;
  Strings notices;
  for (const std::string_view line : split_lines(result.out)) {
    if (const auto number = job_number_in(line)) {
      numbers.emplace_back(*number);
    } else if (!trim(line).empty()) {
      notices.emplace_back(line);
    }
  }
  for (const std::string_view line : split_lines(result.err)) {
    if (!trim(line).empty() && line != "Exiting.") notices.emplace_back(line);
  }
  if (result.ok() && numbers.size() == 1) {
    return {.status = SendStatus::accepted, .base_id = numbers[0], .message = join(notices, "\n")};
  }
  const SendStatus outcome = outcome_of_failure(result);
  if (outcome != SendStatus::refused) return {.status = outcome, .message = result.describe()};
  // Status 25 is Grid Engine's "try again later", as at max_u_jobs.
  return {.status = outcome, .message = join(notices, "\n"), .temporary = result.exited_with(25)};
}

Strings qalter_options(const Change& change, Resources current, const Dialect& dialect,
                       const std::string& environment) {
  // -l replaces the whole list. What the site added stays, unless it may have been for the old queue.
  if (change.to_partition != change.from_partition) {
    std::erase_if(current, [&](const auto& entry) {
      return entry.first != "h_rt" && entry.first != dialect.memory_resource;
    });
  }
  std::erase_if(current, [&](const auto& entry) { return is_gpu_resource(entry.first, dialect); });
  add_request(current, change.to, change.directives, dialect);
  Strings options{"-l", current.empty() ? "NONE" : format_resources(current)};
  add_placement(options, change.to_partition, change.account, change.qos);
  if (!environment.empty())
    add_options(options, {"-pe", environment, std::to_string(change.to.total_cores())});
  return options;
}

}  // namespace rq::gridengine
