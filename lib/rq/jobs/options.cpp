#include "rq/jobs/options.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/model/class_name.hpp"
#include "rq/os/identity.hpp"

namespace rq {
namespace {

using Value = const RecordValue&;

Size& size_of(JobOptions& options) { return options.request.flags; }

std::string text_of(Value value) {
  if (!value.items.empty()) throw InputError("it takes one value, not a list");
  if (contains(value.text, {"\0", 1})) throw InputError("a NUL character cannot be passed on");
  return std::string(value.text);
}

Bytes positive_bytes(Value value) {
  const Bytes bytes = parse_bytes(value.text);
  if (bytes == Bytes{}) throw InputError("it must be above zero");
  return bytes;
}

Seconds positive_time(Seconds time) {
  if (time <= 0s) throw InputError("it must be above zero, since a scheduler takes zero to mean no limit");
  return time;
}

// Spreadsheets write large whole numbers as 4.294967296E+09.
std::int64_t plain_number(Value value, std::int64_t least, std::int64_t most) {
  const auto number = to_real(trim(value.text));
  if (!number || *number < static_cast<double>(least) || *number > static_cast<double>(most)) {
    throw InputError(fmt::format("{} is not a number from {} to {}", in_quotes(value.text), least, most));
  }
  return round_up(*number);
}

bool truth_of(Value value) {
  const std::string word = lower_case(trim(value.text));
  if (has({"true", "yes", "y", "1"}, word)) return true;
  if (has({"false", "no", "n", "0"}, word)) return false;
  throw InputError(in_quotes(value.text) + " is neither true nor false");
}

void add_words(Strings& words, Value value) {
  words.insert(words.end(), value.items.begin(), value.items.end());
  for (const std::string_view word : split_words(value.text, ",; ")) words.emplace_back(word);
}

void set_mem(JobOptions& options, Value value) {
  Size& size = size_of(options);
  size.auto_mem = equal_ignoring_case(value.text, "auto");
  size.mem = size.auto_mem || value.text == "all" ? std::nullopt : std::optional{parse_bytes(value.text)};
  size.all_mem = !size.auto_mem && size.mem.value_or(Bytes{}) == Bytes{};
  if (size.all_mem && value.text != "all")
    throw InputError("it must be above zero; for all of a node's memory, write all");
}

void set_time(JobOptions& options, Value value) {
  Size& size = size_of(options);
  size.auto_time = equal_ignoring_case(value.text, "auto");
  size.time = size.auto_time ? std::nullopt : std::optional{positive_time(parse_duration(value.text))};
}

void add_input(JobOptions& options, Value value) {
  options.inputs =
      concat(std::move(options.inputs), value.items.empty() ? Strings{text_of(value)} : value.items);
}

// One term may have spaces in its value.
void add_selector_words(Strings& words, Value value) {
  words.insert(words.end(), value.items.begin(), value.items.end());
  const bool is_one_term =
      std::ranges::count(value.text, '=') == 1 && all_alphanumeric(split_once(value.text, '=').first, "_");
  words = concat(std::move(words), is_one_term ? Strings{text_of(value)} : word_list(value.text, "; \t\r\n"));
}

void set_command(JobOptions& options, Value value) {
  options.command = value.items.empty() ? Strings{"/bin/sh", "-c", "--", text_of(value)} : value.items;
  for (const std::string& word : options.command) text_of({word});
  if (options.command.front().empty()) throw InputError("its first word is empty");
}

}  // namespace

const std::vector<OptionField>& option_fields() {
  using enum OptionField::Use;
  using enum RecordField::Kind;
  static const std::vector<OptionField> fields{
      {"cores",
       size,
       "N",
       "Cores on each node; 1 by default",
       quantity,
       {"cpus", "cpu", "ncpus", "threads", "core"},
       [](JobOptions& options, Value value) { size_of(options).cores = parse_count(value.text, 1); }},
      {"mem",
       size,
       "SIZE",
       "Memory on each node, such as 4G; auto sizes it from earlier jobs of the class",
       quantity,
       {"memory", "ram"},
       set_mem},
      {"time",
       size,
       "DURATION",
       "Time limit, such as 90m or 1-12:00:00; auto sizes it from earlier jobs of the class",
       quantity,
       {"walltime", "timelimit", "runtime"},
       set_time},
      {"gpus",
       size,
       "N",
       "GPUs for a job on one node; on several nodes, use --gpus-per-node",
       quantity,
       {"gpu", "ngpus"},
       [](JobOptions& options, Value value) { size_of(options).total_gpus = parse_count(value.text); }},
      {"gpu_type",
       size,
       "TYPE",
       "The model of GPU, such as a100",
       text,
       {},
       [](JobOptions& options, Value value) { size_of(options).gpu_type = text_of(value); }},
      {"disk",
       size,
       "SIZE",
       "Scratch disk on each node",
       quantity,
       {},
       [](JobOptions& options, Value value) { size_of(options).disk = positive_bytes(value); }},
      {"nodes",
       size,
       "N",
       "The number of nodes; 1 by default",
       quantity,
       {},
       [](JobOptions& options, Value value) { size_of(options).nodes = parse_count(value.text, 1); }},
      {"tasks",
       size,
       "N",
       "MPI tasks in the whole job",
       quantity,
       {"ntasks"},
       [](JobOptions& options, Value value) { size_of(options).tasks = parse_count(value.text, 1); }},
      {"tasks_per_node",
       size,
       "N",
       "MPI tasks on each node",
       quantity,
       {"ntasks_per_node"},
       [](JobOptions& options, Value value) {
         size_of(options).tasks_per_node = parse_count(value.text, 1);
       }},
      {"cores_per_task",
       size,
       "N",
       "Cores for each MPI task",
       quantity,
       {"cpus_per_task"},
       [](JobOptions& options, Value value) {
         size_of(options).cores_per_task = parse_count(value.text, 1);
       }},
      {"mem_per_core",
       size,
       "SIZE",
       "Memory for each core, in place of --mem",
       quantity,
       {"mem_per_cpu"},
       [](JobOptions& options, Value value) { size_of(options).mem_per_core = positive_bytes(value); }},
      {"gpus_per_node",
       size,
       "N",
       "GPUs on each node",
       quantity,
       {},
       [](JobOptions& options, Value value) { size_of(options).gpus = parse_count(value.text); }},
      {"exclusive",
       size,
       "",
       "Take whole nodes",
       text,
       {},
       [](JobOptions& options, Value value) { size_of(options).exclusive = truth_of(value); }},

      {"count",
       request,
       "N",
       "N copies of the job; each finds its number, from 0, in RQ_INDEX",
       quantity,
       {},
       [](JobOptions& options, Value value) { options.count = parse_count(value.text, 1); }},
      {"array",
       request,
       "INDICES",
       "A job array, such as 0-9, or 1-99:2%10 for every second index and ten at a time",
       text,
       {},
       [](JobOptions& options, Value value) { options.array = parse_array(value.text); }},
      {"class",
       request,
       "NAME",
       "The kind of job, such as align; a [class.NAME] in the profile can set its size",
       text,
       {"tool"},
       [](JobOptions& options, Value value) { options.request.job_class = text_of(value); }},
      {"input",
       request,
       "PATH",
       "An input file or folder, from whose size a class can size the job; repeatable",
       list,
       {"inputs"},
       add_input},
      {"input_size",
       request,
       "SIZE",
       "The size of the input, in place of --input",
       quantity,
       {},
       [](JobOptions& options, Value value) { options.request.input = parse_bytes(value.text); }},
      {"require",
       request,
       "TAG",
       "Use only queues that have this tag in the profile",
       list,
       {},
       [](JobOptions& options, Value value) { add_words(options.request.require, value); }},
      {"prefer",
       request,
       "TAG",
       "Prefer queues that have this tag",
       list,
       {},
       [](JobOptions& options, Value value) { add_words(options.request.prefer, value); }},
      {"reject",
       request,
       "TAG",
       "Use no queue that has this tag",
       list,
       {},
       [](JobOptions& options, Value value) { add_words(options.request.reject, value); }},
      {"queue",
       request,
       "NAME",
       "Use only this queue, or list of queues; rq-match --queues shows them",
       list,
       {},
       [](JobOptions& options, Value value) { add_words(options.request.queues, value); }},
      {"account",
       request,
       "NAME",
       "The account to charge",
       text,
       {"project"},
       [](JobOptions& options, Value value) { options.request.account = text_of(value); }},
      {"qos",
       request,
       "NAME",
       "The quality of service (QOS) to ask for",
       text,
       {},
       [](JobOptions& options, Value value) { options.request.qos = text_of(value); }},
      {"user",
       request,
       "LABEL",
       "Whom the job counts for in limits and reports; it still runs as you",
       text,
       {},
       [](JobOptions& options, Value value) { options.request.user = text_of(value); }},
      {"name",
       request,
       "NAME",
       "The job's name; by default that of the script or command",
       text,
       {"job_name"},
       [](JobOptions& options, Value value) { options.name = text_of(value); }},

      {"key",
       submission,
       "KEY",
       "A unique name for this work; if a job has it already, submit nothing",
       text,
       {},
       [](JobOptions& options, Value value) { options.key = text_of(value); }},
      {"output",
       submission,
       "PATH",
       "The file for output and errors; %j is the scheduler's job id, %i rq's, %k the key",
       text,
       {},
       [](JobOptions& options, Value value) { options.output = text_of(value); }},
      {"retry",
       submission,
       "N",
       "Run it again up to N times if it is pre-empted, or with more memory or time if it ran out",
       quantity,
       {"retries"},
       [](JobOptions& options, Value value) { options.retries = parse_count(value.text); }},
      {"continue",
       submission,
       "N",
       "Restart it at the same size after a time-out or pre-emption, up to N times",
       quantity,
       {},
       [](JobOptions& options, Value value) { options.request.agent.continues = parse_count(value.text); }},
      {"warn",
       submission,
       "SIGNAL@DURATION",
       "Signal the job before its time limit; USR1@5m sends USR1 five minutes before",
       text,
       {},
       [](JobOptions& options, Value value) { set_warning(options.request.agent, value.text); }},
      {"pack",
       submission,
       "DURATION",
       "Run many short jobs inside a few allocations of about this length",
       quantity,
       {},
       [](JobOptions& options, Value value) { options.request.agent.pack = parse_pack_length(value.text); }},
      {"pack_cores",
       submission,
       "N",
       "Cores for each allocation of --pack; 8 by default",
       quantity,
       {},
       [](JobOptions& options, Value value) {
         options.request.agent.pack_cores = parse_count(value.text, 1);
       }},
      {"measure",
       submission,
       "",
       "Record the job's use of CPU, memory and GPUs while it runs",
       text,
       {},
       [](JobOptions& options, Value value) { options.request.agent.measure = truth_of(value); }},

      {"priority",
       submission,
       "N",
       "Of the jobs that rq has not sent yet, the highest goes first; 0 by default",
       quantity,
       {},
       [](JobOptions& options, Value value) {
         options.request.priority = parse_count(value.text, -max_count);
       }},
      {"after",
       submission,
       "SELECTOR",
       "Start once these jobs have succeeded; it takes rq's ids, not the scheduler's",
       list,
       {},
       [](JobOptions& options, Value value) { add_selector_words(options.after, value); }},
      {"after_any",
       submission,
       "SELECTOR",
       "Start once these jobs have ended, whether or not they succeeded",
       list,
       {},
       [](JobOptions& options, Value value) { add_selector_words(options.after_any, value); }},

      {"command", column, "", "", list, {"cmd"}, set_command},
      {"mem_bytes",
       column,
       "",
       "",
       quantity,
       {},
       [](JobOptions& options, Value value) {
         size_of(options).mem = Bytes{plain_number(value, 1, max_bytes.count())};
       }},
      {"mem_mb",
       column,
       "",
       "",
       quantity,
       {"mem_mib", "memory_mb"},
       [](JobOptions& options, Value value) {
         size_of(options).mem = MiB * plain_number(value, 1, max_bytes.in(MiB));
       }},
      {"input_bytes",
       column,
       "",
       "",
       quantity,
       {},
       [](JobOptions& options, Value value) {
         options.request.input = Bytes{plain_number(value, 0, max_bytes.count())};
       }},
      {"time_s",
       column,
       "",
       "",
       quantity,
       {},
       [](JobOptions& options, Value value) {
         size_of(options).time = Seconds{plain_number(value, 1, max_duration.count())};
       }},
  };
  return fields;
}

std::vector<RecordField> option_columns() {
  std::vector<RecordField> columns;
  for (const OptionField& field : option_fields())
    columns.push_back({field.name, field.kind, field.synonyms});
  return columns;
}

void check_consistent(const JobOptions& options) {
  const Size& size = options.request.flags;
  const auto refuse = [](const char* both) {
    return InputError(fmt::format("give either {}, not both", both));
  };
  if ((size.mem || size.all_mem) && size.mem_per_core) throw refuse("mem or mem-per-core");
  if (size.gpus && size.total_gpus) throw refuse("gpus or gpus-per-node");
  if (options.count && options.array) throw refuse("count or array");
  if (options.count > max_array_tasks)
    throw InputError(fmt::format("count may be at most {}", max_array_tasks));
}

void add_directives(JobOptions& options, const Directives& directives) {
  Request& request = options.request;
  request.script = directives.size;
  request.script_is_sent = directives.size_is_in_options;
  request.features = directives.features;
  request.partitions = directives.partitions;
  if (request.account.empty()) request.account = directives.account;
  if (request.qos.empty()) request.qos = directives.qos;
  if (options.name.empty()) options.name = directives.name;
  if (options.output.empty()) options.output = directives.output;
  if (directives.array && options.count) {
    throw InputError("the script is an array already; drop --count, or give --array to change its indices");
  }
  if (!options.array) options.array = directives.array;
}

void complete_labels(JobOptions& options) {
  Request& request = options.request;
  if (request.user.empty()) request.user = os::login_name();
  if (request.job_class.empty() && (request.flags.auto_mem || request.flags.auto_time)) {
    request.job_class = class_from_name(options.name);
  }
}

Bytes total_size(const Strings& inputs, const Path& folder) {
  Bytes total;
  for (const std::string& path : inputs) total += os::measure(folder / path);
  return total;
}

void measure_if_there(Request& request, const Strings& inputs, const Path& folder) {
  try {
    if (!inputs.empty()) request.input = total_size(inputs, folder);
  } catch (const InputError&) {
    return;  // A pass measures it when its parents have ended.
  }
}

void measure_inputs(JobOptions& options) {
  if (options.has_parents()) return measure_if_there(options.request, options.inputs);
  if (!options.inputs.empty()) options.request.input = total_size(options.inputs);
}

}  // namespace rq
