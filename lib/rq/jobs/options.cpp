#include "rq/jobs/options.hpp"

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
  if (time <= 0s) throw InputError("it must be above zero, which a scheduler would take for no limit");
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
  Bytes total = options.request.input.value_or(Bytes{});
  for (const std::string& path : value.items.empty() ? Strings{text_of(value)} : value.items)
    total += os::measure(path);
  options.request.input = total;
}

void set_command(JobOptions& options, Value value) {
  options.command = value.items.empty() ? Strings{"/bin/sh", "-c", "--", text_of(value)} : value.items;
  for (const std::string& word : options.command) text_of({word});
  if (options.command.front().empty()) throw InputError("its first word is empty");
}

std::vector<RecordField> batch_columns() {
  std::vector<RecordField> columns;
  for (const OptionField& field : option_fields())
    columns.push_back({field.name, field.kind, field.synonyms});
  return columns;
}

}  // namespace

const std::vector<OptionField>& option_fields() {
  using enum OptionField::Use;
  using enum RecordField::Kind;
  static const std::vector<OptionField> fields{
      {"cores",
       size,
       "N",
       "Cores per node",
       quantity,
       {"cpus", "cpu", "ncpus", "threads", "core"},
       [](JobOptions& options, Value value) { size_of(options).cores = parse_count(value.text, 1); }},
      {"mem",
       size,
       "SIZE",
       "Memory per node, such as 4G; auto learns it",
       quantity,
       {"memory", "ram"},
       set_mem},
      {"time",
       size,
       "DURATION",
       "Time limit, such as 90m; auto learns it",
       quantity,
       {"walltime", "timelimit", "runtime"},
       set_time},
      {"gpus",
       size,
       "N",
       "GPUs, for a job on one node",
       quantity,
       {"gpu", "ngpus"},
       [](JobOptions& options, Value value) { size_of(options).total_gpus = parse_count(value.text); }},
      {"gpu_type",
       size,
       "TYPE",
       "The kind of GPU",
       text,
       {},
       [](JobOptions& options, Value value) { size_of(options).gpu_type = text_of(value); }},
      {"disk",
       size,
       "SIZE",
       "Scratch disk per node",
       quantity,
       {},
       [](JobOptions& options, Value value) { size_of(options).disk = positive_bytes(value); }},
      {"nodes",
       size,
       "N",
       "Nodes",
       quantity,
       {},
       [](JobOptions& options, Value value) { size_of(options).nodes = parse_count(value.text, 1); }},
      {"tasks",
       size,
       "N",
       "Tasks of the whole job, for MPI",
       quantity,
       {"ntasks"},
       [](JobOptions& options, Value value) { size_of(options).tasks = parse_count(value.text, 1); }},
      {"tasks_per_node",
       size,
       "N",
       "Tasks on each node",
       quantity,
       {"ntasks_per_node"},
       [](JobOptions& options, Value value) {
         size_of(options).tasks_per_node = parse_count(value.text, 1);
       }},
      {"cores_per_task",
       size,
       "N",
       "Cores for each task",
       quantity,
       {"cpus_per_task"},
       [](JobOptions& options, Value value) {
         size_of(options).cores_per_task = parse_count(value.text, 1);
       }},
      {"mem_per_core",
       size,
       "SIZE",
       "Memory for each core",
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
       "N like jobs, with RQ_INDEX from 0",
       quantity,
       {},
       [](JobOptions& options, Value value) { options.count = parse_count(value.text, 1); }},
      {"array",
       request,
       "INDICES",
       "An array job, such as 1-99:2%10",
       text,
       {},
       [](JobOptions& options, Value value) { options.array = parse_array(value.text); }},
      {"class",
       request,
       "NAME",
       "The job's class in the profile",
       text,
       {"tool"},
       [](JobOptions& options, Value value) { options.request.job_class = text_of(value); }},
      {"input",
       request,
       "PATH",
       "A file or folder to measure for the class; repeatable",
       list,
       {"inputs"},
       add_input},
      {"input_size",
       request,
       "SIZE",
       "The input's size, if it is known",
       quantity,
       {},
       [](JobOptions& options, Value value) { options.request.input = parse_bytes(value.text); }},
      {"require",
       request,
       "TAG",
       "Only queues with this tag",
       list,
       {},
       [](JobOptions& options, Value value) { add_words(options.request.require, value); }},
      {"prefer",
       request,
       "TAG",
       "Rather queues with this tag",
       list,
       {},
       [](JobOptions& options, Value value) { add_words(options.request.prefer, value); }},
      {"reject",
       request,
       "TAG",
       "No queue with this tag",
       list,
       {},
       [](JobOptions& options, Value value) { add_words(options.request.reject, value); }},
      {"queue",
       request,
       "NAME",
       "Only this queue",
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
       "The quality of service",
       text,
       {},
       [](JobOptions& options, Value value) { options.request.qos = text_of(value); }},
      {"user",
       request,
       "LABEL",
       "Whom the job is for, in limits and reports",
       text,
       {},
       [](JobOptions& options, Value value) { options.request.user = text_of(value); }},
      {"name",
       request,
       "NAME",
       "The job's name",
       text,
       {"job_name"},
       [](JobOptions& options, Value value) { options.name = text_of(value); }},

      {"key",
       submission,
       "KEY",
       "Submit nothing if a job has this key already",
       text,
       {},
       [](JobOptions& options, Value value) { options.key = text_of(value); }},
      {"output",
       submission,
       "PATH",
       "The output file; %j is the job's id and %a its index",
       text,
       {},
       [](JobOptions& options, Value value) { options.output = text_of(value); }},
      {"retry",
       submission,
       "N",
       "Try again with more, up to N times, after running out of memory or time",
       quantity,
       {"retries"},
       [](JobOptions& options, Value value) { options.retries = parse_count(value.text); }},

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
  request.script_is_sent = true;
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

BatchReader::BatchReader(TextReader text, JobOptions defaults)
    : records_(std::move(text), batch_columns()), defaults_(std::move(defaults)) {
  if (defaults_.request.user.empty()) defaults_.request.user = os::login_name();
}

void BatchReader::read_all(const NoteSink& note, const ProgressCallback& progress,
                           const std::function<void(const JobOptions&)>& use) {
  constexpr Count most_reported = 50;
  for (row_ = 1; malformed_ < most_reported; ++row_) {
    bool has_row = false;
    try {
      has_row = records_.next();
      if (!has_row) break;
      read_row();
      use(current_);
    } catch (const InputError& error) {
      note(has_row ? fmt::format("{}: {}", where(), error.what()) : error.what());
      if (++malformed_ == most_reported) note("too many malformed rows; the rest was not read");
    }
    if (row_ % 256 == 0 && progress) progress(row_, records_.text().progress());
  }
  --row_;
}

const JobOptions* BatchReader::next() {
  if (!records_.next()) return nullptr;
  ++row_;
  read_row();
  return &current_;
}

void BatchReader::read_row() {
  // What a row says replaces the flags' value, where a second flag would add to it.
  current_ = defaults_;
  Request& request = current_.request;
  request.flags = {};
  request.input.reset();
  request.queues.clear();
  current_.count.reset();
  current_.array.reset();
  current_.key.clear();
  current_.output.clear();
  const std::vector<OptionField>& fields = option_fields();
  const char* column = "";
  try {
    for (const std::size_t at : records_.present()) {
      column = fields[at].name;
      if (!records_[at].empty()) fields[at].apply(current_, records_[at]);
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", column, error.what()));
  }
  check_consistent(current_);
  const Size own = std::exchange(request.flags, defaults_.request.flags);
  overlay(request.flags, own);
  if (!request.input) request.input = defaults_.request.input;
  if (request.queues.empty()) request.queues = defaults_.request.queues;
  if (!current_.count && !current_.array) {
    current_.count = defaults_.count;
    current_.array = defaults_.array;
  }
  own_key_ = !current_.key.empty();
  own_output_ = !current_.output.empty();
  if (!own_key_) current_.key = defaults_.key;
  if (!own_output_) current_.output = defaults_.output;
  complete_labels(current_);
}

}  // namespace rq
