#include "rq/scheduler/htcondor/directives.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/match.hpp"
#include "rq/base/shell.hpp"
#include "rq/scheduler/common/job_script.hpp"

namespace rq::htcondor {
namespace {

class DirectiveReader {
 public:
  void read(std::string_view text) {
    const auto words = split_words(text);
    if (words.empty()) return;
    if (equal_ignoring_case(words[0], "queue")) return read_queue(words);
    const SubmitCommand command = split_command(text);
    const std::string name = replace_all(command.key.substr(command.key.starts_with('+') ? 1 : 0), ".", "_");
    const bool one_line =
        std::ranges::none_of(text, [](char c) { return c == '\n' || c == '\r' || c == '\0'; });
    if (!contains(text, "=") || !is_variable_name(name) || !one_line || command.value.ends_with('\\')) {
      throw InputError(in_quotes(text) + " is not a submit command; write KEY = VALUE on one line");
    }
    if (read_size(command) || read_placement(command)) return;
    check_passable(command);
    found_.options.emplace_back(trim(text));
  }

  Directives finish() {
    if (found_.array) found_.array->throttle = throttle_;
    return std::move(found_);
  }

 private:
  void read_queue(const std::vector<std::string_view>& words) {
    const auto count = words.size() == 1 ? 1 : to_integer(words[1]);
    if (words.size() > 2 || !count || *count < 1 || *count > max_array_tasks || queued_) {
      throw InputError("only one 'queue N', with N from 1, can be counted; for a list of items use --batch");
    }
    queued_ = true;
    if (*count == 1) return;
    found_.array = Array{.indices = std::vector<Count>(*count)};
    std::iota(found_.array->indices.begin(), found_.array->indices.end(), 0);
  }

  /// HTCondor would keep a word as an expression that never matches.
  static Count count_of(const SubmitCommand& command, Count least, Count most = max_count) {
    const auto count = to_integer(command.value, least, most);
    if (count) return *count;
    throw InputError(fmt::format("{} must be a whole number from {}, not {}", command.key, least,
                                 in_quotes(command.value)));
  }

  static Bytes size_of(const SubmitCommand& command, Bytes bare_unit) {
    const auto size = to_bytes(command.value, bare_unit);
    if (size && *size > Bytes{}) return *size;
    throw InputError(
        fmt::format("{} must be a size such as 2GB, not {}", command.key, in_quotes(command.value)));
  }

  bool read_size(const SubmitCommand& command) {
    const std::string key = replace_all(replace_all(command.key, "_", ""), "+", "");
    Size& size = found_.size;
    if (key == "requestcpus") {
      size.cores = count_of(command, 1);
    } else if (key == "requestmemory") {
      size.mem = size_of(command, MiB);
    } else if (key == "requestdisk") {
      size.disk = size_of(command, KiB);
    } else if (key == "requestgpus") {
      size.gpus = count_of(command, 0);
    } else if (key == "allowedjobduration" || key == "allowedexecuteduration") {
      size.time = Seconds{count_of(command, 1, max_duration.count())};
    } else if (key == "machinecount") {
      size.nodes = count_of(command, 1);
    } else if (key == "maxmaterialize") {
      throttle_ = count_of(command, 1);
    } else {
      return false;
    }
    return true;
  }

  static std::string output_pattern(std::string_view path) {
    static const std::map<std::string, std::string> fields{
        {"cluster", "%A"}, {"clusterid", "%A"}, {"process", "%a"}, {"procid", "%a"}, {"dollar", "$"}};
    std::string pattern;
    for (std::size_t at = path.find('$'); at != std::string_view::npos; at = path.find('$')) {
      const auto [macro, rest] = split_once(path.substr(at + 1), ')');
      const auto field = macro.starts_with('(') ? fields.find(lower_case(macro.substr(1))) : fields.end();
      if (field == fields.end()) throw InputError("output may use the macros $(Cluster) and $(Process) only");
      pattern += replace_all(path.substr(0, at), "%", "%%") + field->second;
      path = rest;
    }
    return pattern + replace_all(path, "%", "%%");
  }

  bool read_placement(const SubmitCommand& command) {
    std::string_view value = command.value;
    if (value.size() > 1 && value.starts_with('"') && value.ends_with('"'))
      value = value.substr(1, value.size() - 2);
    if (has({"batch_name", "+jobbatchname"}, command.key)) {
      found_.name = value;
    } else if (command.key == "accounting_group") {
      found_.account = value;
    } else if (command.key == "output") {
      found_.output = output_pattern(value);
    } else if (has({"initialdir", "initial_dir"}, command.key)) {
      if (contains(value, "$("))
        throw InputError("initialdir cannot use macros; change folder in the script");
      found_.directory = value;
    } else if (command.key == "getenv") {
      found_.warnings.emplace_back("getenv is ignored: the job gets your environment, privately");
    } else {
      return false;
    }
    return true;
  }

  void check_passable(const SubmitCommand& command) {
    const std::string& key = command.key;
    if (has({"executable", "arguments", "args", "shell", "transfer_executable", "+cmd"}, key)) {
      throw InputError(key + " cannot be set: the script is the job, and its arguments follow its name");
    }
    if (has({"environment", "env"}, key))
      throw InputError(key + " cannot be set; export the variables instead");
    if (has({"max_idle", "materialize_max_idle"}, key)) {
      throw InputError(key +
                       " would hide tasks from the queue; throttle the array instead, as in --array 0-99%10");
    }
    if (key == "universe" && !has({"vanilla", "container"}, lower_case(command.value))) {
      throw InputError("the " + in_quotes(command.value) +
                       " universe cannot be counted; use vanilla or container");
    }
    if (key.starts_with("+rq") || key.starts_with("rq_")) throw InputError(key + " is kept for rq's own use");
    if (key.starts_with("request_")) {
      const Strings usual{"request_cpus", "request_memory", "request_disk", "request_gpus"};
      found_.warnings.push_back(key + " asks for a custom resource, which rq does not count" +
                                (near_miss(key, usual) ? suggest(key, usual) : ""));
    }
  }

  Directives found_;
  std::optional<Count> throttle_;
  bool queued_ = false;
};

void refuse_submit_description(const std::vector<std::string_view>& lines) {
  if (lines.empty() || lines[0].starts_with("#!")) return;
  const auto is_queue = [](std::string_view line) {
    const auto words = split_words(line);
    return !words.empty() && equal_ignoring_case(words[0], "queue");
  };
  const auto executable = std::ranges::find_if(
      lines, [](std::string_view line) { return has({"executable", "shell"}, split_command(line).key); });
  if (executable == lines.end() || std::ranges::none_of(lines, is_queue)) return;
  throw InputError(fmt::format(
      "line {}: this is a submit description, not a script; submit its executable instead, and put "
      "the other lines at the top of that, as in '#HTCONDOR request_memory = 2GB'",
      executable - lines.begin() + 1));
}

}  // namespace

SubmitCommand split_command(std::string_view text) {
  const auto [key, value] = split_once(text, '=');
  SubmitCommand command{lower_case(trim(key)), std::string(trim(value))};
  if (command.key.starts_with("my.")) command.key.replace(0, 3, "+");
  return command;
}

Directives parse_script(std::string_view script) {
  const auto lines = split_lines(script);
  refuse_submit_description(lines);
  DirectiveReader reader;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const std::string_view line = trim(lines[at]);
    if (!line.empty() && !line.starts_with('#')) break;
    const std::string_view prefix = line.substr(0, line.find_first_of(" \t"));
    if (prefix != "#HTCONDOR" && prefix != "#CONDOR") continue;
    on_line(at + 1, [&] { reader.read(trim(line.substr(prefix.size()))); });
  }
  return reader.finish();
}

Directives parse_directives(const Strings& directives) {
  DirectiveReader reader;
  for (const std::string& directive : directives) reader.read(directive);
  return reader.finish();
}

}  // namespace rq::htcondor
