#include "rq/scheduler/gridengine/request.hpp"

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/shell.hpp"
#include "rq/os/identity.hpp"
#include "rq/scheduler/common/job_files.hpp"
#include "rq/scheduler/common/replies.hpp"
#include "rq/scheduler/gridengine/resizing.hpp"
#include "rq/scheduler/script/launcher.hpp"

namespace rq::gridengine {
namespace {

constexpr std::size_t max_name_length = 200;

void add_options(Strings& argv, const Strings& words) { argv.insert(argv.end(), words.begin(), words.end()); }

std::string allowed_name(std::string_view name) {
  std::string allowed = to_alphanumeric(name.substr(0, max_name_length), '_', "._+-");
  const bool reserved = has({"none", "all", "template"}, lower_case(allowed));
  if (allowed.empty() || reserved || (!is_letter(allowed[0]) && allowed[0] != '_')) allowed.insert(0, "_");
  return allowed;
}

void add_placement(Strings& argv, const std::string& queue, const std::string& project,
                   std::string_view qos) {
  if (!qos.empty()) throw UnsupportedError("Grid Engine has no QOS; leave it out");
  if (!queue.empty()) add_options(argv, {"-q", queue});
  if (!project.empty()) add_options(argv, {"-P", project});
}

// The token goes into the name where the user's own -A has taken its place.
bool has_token_in_name(const Submission& submission, const Dialect& dialect) {
  return dialect.token_in_name || !values_of(submission.directives, "-A").empty();
}

bool joins_streams(const Strings& directives) {
  const Strings joins = values_of(directives, "-j");
  return joins.empty() ? values_of(directives, "-e").empty() : lower_case(joins.back()).starts_with('y');
}

/// Grid Engine splits a path at commas and colons, and expands variables in it.
LauncherPlan add_paths(Strings& argv, const Submission& submission, const std::string& name) {
  LauncherPlan plan{.enter_directory = !is_plain_path(submission.directory.string())};
  plan.join_streams = joins_streams(submission.directives);
  add_options(argv, {"-wd", plan.enter_directory ? "/" : submission.directory.string()});
  if (values_of(submission.directives, "-j").empty())
    add_options(argv, {"-j", plan.join_streams ? "y" : "n"});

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

/// A site's wrapper may say no on either stream, and still exit with 0.
SendStatus outcome_of_failure(const os::CommandResult& result) {
  if (!result.started()) return SendStatus::not_sent;
  const std::string said = words_of(result);
  if (!result.exited() ||
      contains_any(said, {"failed receiving", "timeout", "read error", "has been submitted"}))
    return SendStatus::unknown;
  const bool says_no = contains_any(lower_case(said), {"unable to run job", "job rejected", "not submitted"});
  if (result.ok() && !says_no) return SendStatus::unknown;
  if (contains_any(said, {"unable to send message", "unable to contact qmaster", "Unable to initialize",
                          "SGE_ROOT"})) {
    return SendStatus::not_sent;
  }
  const bool refusal = (says_no || contains(result.err, "qsub: ")) && !contains(said, "commlib");
  return refusal ? SendStatus::refused : SendStatus::unknown;
}

}  // namespace

Invocation qsub_invocation(const Submission& submission, const Dialect& dialect,
                           const std::string& environment) {
  // Many sites ignore #!. The empty prefix keeps the body's comments from being read as options.
  Strings argv{"-terse", "-S", "/bin/bash", "-C", "", "-b", "n"};
  // -clear drops the site's default options, and would drop rq's too if it came after them.
  if (has(submission.directives, "-clear")) argv.insert(argv.begin(), "-clear");
  // -w e refuses a job that no queue suits. It knows no measured values, so it would wrongly refuse a user's
  // -l mem_free.
  if (dialect.verify.value_or(values_of(submission.directives, "-l").empty())) add_options(argv, {"-w", "e"});
  for (const std::string& directive : submission.directives) {
    const Strings words = split_shell_words(directive);
    if (!words.empty() && !has({"-l", "-pe", "-q", "-clear"}, words[0])) add_options(argv, words);
  }
  const std::string name = allowed_name(submission.name);
  const std::string tag = token_tag(submission.token);
  add_options(argv, has_token_in_name(submission, dialect) ? Strings{"-N", name + "." + tag}
                                                           : Strings{"-N", name, "-A", tag});
  const LauncherPlan plan = add_paths(argv, submission, name);
  add_placement(argv, queue_list(submission.directives, submission.partition), submission.account,
                submission.qos);
  const SentSize sent = size_to_ask(submission);
  add_options(argv, parallel_option(submission.directives, sent, environment));
  for (const std::string& list : resource_lists(submission.directives, sent, dialect))
    add_options(argv, {"-l", list});
  if (submission.array) add_array(argv, *submission.array);
  return {.argv = std::move(argv), .input = launcher_script(submission, plan)};
}

JobFiles job_files(const Submission& submission, const Dialect& dialect) {
  const std::string name = allowed_name(submission.name);
  const std::string known_as =
      has_token_in_name(submission, dialect) ? name + "." + token_tag(submission.token) : name;
  const FieldRules rules{.task = "%A.%a", .no_index = "undefined"};
  // A stream, 'o' or 'e', by Grid Engine's own rules.
  const auto file = [&](char stream, std::string pattern) {
    const Strings given = values_of(submission.directives, std::string{'-', stream});
    if (pattern.empty() && !given.empty()) {
      pattern = literal_pattern(given.back().substr(given.back().rfind(':') + 1));
      if (pattern.starts_with("~/")) pattern.replace(0, 1, "$HOME");
      const std::map<std::string, std::string> variables{
          {"$JOB_ID", "%A"},           {"$TASK_ID", submission.array ? "%a" : "undefined"},
          {"$JOB_NAME", known_as},     {"$HOSTNAME", "%N"},
          {"$USER", os::login_name()}, {"$HOME", literal_pattern(os::home_folder().string())}};
      for (const auto& [variable, field] : variables) pattern = replace_all(pattern, variable, field);
    }
    return in_folder_if_one(pattern, submission.directory,
                            fmt::format("{}.{}%A{}", known_as, stream, submission.array ? ".%a" : ""));
  };
  const bool launcher_names_it = submission.output.empty() && !is_plain_path(submission.directory.string());
  return {.directory = submission.directory,
          .output = file(
              'o', files_pattern(launcher_names_it ? "%x.o%j" : submission.output, submission, name, rules)),
          .error = joins_streams(submission.directives) ? "" : file('e', "")};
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
  const SendStatus outcome = numbers.empty() ? outcome_of_failure(result) : SendStatus::unknown;
  if (outcome != SendStatus::refused) return {.status = outcome, .message = result.describe()};
  // Status 25 is Grid Engine's "try again later", as at max_u_jobs.
  const bool is_cap = result.exited_with(25);
  return {.status = outcome, .message = join(notices, "\n"), .temporary = is_cap, .is_cap = is_cap};
}

Strings qalter_options(const Change& change, const Resources& current, const Dialect& dialect,
                       const std::string& environment) {
  const Grant& from = change.from;
  const Grant& to = change.to;
  const bool moves = change.to_partition != change.from_partition;
  const SentSize& sent = change.sent;
  const bool new_slots = from.cores != to.cores || from.nodes != to.nodes || from.layout != to.layout;
  Resources resources = current;
  const bool is_whole_host = asks_for_host_size(sent, change.directives);
  if (is_whole_host && (moves || !from.exclusive || from.nodes != to.nodes)) {
    throw UnsupportedError(
        "on Grid Engine, rq cannot make a waiting job take whole hosts, or change the queue or the number of "
        "such hosts; cancel the job and submit it again");
  }
  Strings options;
  bool new_resources = false;
  for (const std::string& option : change.edited) {
    new_resources = new_resources || option.starts_with("-l ");
    if (!option.starts_with("-l ")) add_options(options, split_shell_words(option));
  }
  if (is_whole_host) {
    // It already has all that a host has.
    if (from.time != to.time && to.time) resources["h_rt"] = std::to_string(to.time->count());
    if (new_resources)
      throw UnsupportedError(
          "the resources of a job that takes whole hosts cannot be changed; cancel it and submit it again");
    if (resources != current) add_options(options, {"-l", format_resources(resources)});
    add_placement(options, "", change.account, change.qos);
    return options;
  }
  if (moves || new_resources || new_slots || from.time != to.time || from.mem != to.mem ||
      from.gpus != to.gpus) {
    // -l replaces the whole list. What the site added stays, unless it may have been for the old queue.
    std::erase_if(resources, [&](const auto& entry) {
      return is_gpu_resource(entry.first, dialect) ||
             (moves && entry.first != "h_rt" && entry.first != dialect.memory_resource);
    });
    for (const std::string& list : resource_lists(change.directives, sent, dialect))
      add_resources(resources, list);
    add_options(options, {"-l", resources.empty() ? "NONE" : format_resources(resources)});
  }
  add_placement(options, moves ? queue_list(change.directives, change.to_partition) : "", change.account,
                change.qos);
  if (new_slots || moves) add_options(options, parallel_option(change.directives, sent, environment));
  return options;
}

}  // namespace rq::gridengine
