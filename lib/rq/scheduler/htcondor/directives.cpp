#include "rq/scheduler/htcondor/directives.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/match.hpp"
#include "rq/base/shell.hpp"
#include "rq/scheduler/common/submit_options.hpp"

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
    if (read_placement(command)) return;
    if (const auto part = size_part_of(command.key)) return read_size(*part, command, trim(text));
    check_passable(command);
    found_.options.emplace_back(trim(text));
  }

  Directives finish() {
    if (found_.array) found_.array->throttle = throttle_;
    found_.size.exclusive = !unbounded_.empty();
    return std::move(found_);
  }

 private:
  void read_queue(const std::vector<std::string_view>& words) {
    const auto count = words.size() == 1 ? 1 : to_integer(words[1]);
    if (words.size() > 2 || !count || *count < 1 || *count > max_array_tasks || queued_) {
      throw InputError(
          "rq takes only one 'queue N' line, with N at least 1; for a list of items use --batch");
    }
    queued_ = true;
    if (*count == 1) return;
    found_.array = Array{.indices = std::vector<Count>(*count)};
    std::iota(found_.array->indices.begin(), found_.array->indices.end(), 0);
  }

  /// A whole number, or a product of them such as "4 * 1024". Nothing for any other expression.
  static std::optional<Count> product_in(std::string_view value, Count most) {
    Count product = 1;
    for (const std::string_view text : split(value, '*')) {
      const auto factor = to_integer(trim(text), 0, most);
      if (!factor) return std::nullopt;
      product = capped_product(product, *factor);
    }
    return product <= most ? std::optional{product} : std::nullopt;
  }

  void read_size(SizePart part, const SubmitCommand& command, std::string_view line) {
    Size& size = found_.size;
    std::string option(line);
    const auto bytes = [&](std::string_view key, Bytes unit) -> std::optional<Bytes> {
      if (const auto units = product_in(command.value, max_bytes.count() / unit.count()))
        return unit * *units;
      const auto amount = to_bytes(command.value, unit);
      // condor_submit knows neither "GiB" nor units in an attribute.
      if (amount && (command.key.starts_with('+') || contains(lower_case(command.value), "i")))
        option = fmt::format("{} = {}", key, amount->in(unit));
      return amount;
    };
    const auto warn = [&](std::string_view count) {
      found_.warnings.push_back(fmt::format("{} is an expression, and is {}", in_quotes(line), count));
    };
    if (part == SizePart::mem) {
      size.mem = bytes("request_memory", MiB);
      size.all_mem = !size.mem;
      if (size.all_mem) warn("counted as all of a machine's memory");
      if (size.mem == Bytes{}) size.mem.reset();
    } else if (part == SizePart::disk) {
      size.disk = bytes("request_disk", KiB);
      if (!size.disk) warn("not counted");
      if (size.disk == Bytes{}) size.disk.reset();
    } else if (part == SizePart::time) {
      const Count seconds = product_in(command.value, max_duration.count()).value_or(0);
      size.time = seconds > 0 ? std::optional{Seconds{seconds}} : std::nullopt;
      size.all_time = !size.time;
      if (size.all_time) warn("counted as the queue's longest time");
      // allowed_execute_duration is only enforced where files are transferred.
      if (contains(command.key, "execute")) option = "allowed_job_duration = " + command.value;
    } else {
      const auto count = product_in(command.value, max_count);
      if (part == SizePart::cores) size.cores = std::max<Count>(count.value_or(1), 1);
      if (part == SizePart::gpus) size.gpus = count.value_or(1);
      unbounded_.erase(part);
      if (!count) unbounded_.insert(part);
      if (!count) warn("counted as a whole machine");
    }
    found_.options.push_back(std::move(option));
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
      const auto pattern = pattern_for_macros(value);
      found_.output = pattern.value_or("");
      return pattern.has_value();
    } else if (has({"initialdir", "initial_dir"}, command.key) && !contains(value, "$(")) {
      found_.directory = value;
    } else if (has({"max_materialize", "maxmaterialize"}, command.key)) {
      throttle_ = parse_count(value, 1);
    } else if (command.key == "getenv") {
      found_.warnings.emplace_back(
          "getenv is ignored, since rq gives the job your environment without showing it to other users");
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
    if (has({"max_idle", "materialize_max_idle"}, key)) {
      throw InputError(key +
                       " would hide tasks from the queue; throttle the array instead, as in --array 0-99%10");
    }
    if (key == "universe" && !has({"vanilla", "container", "docker"}, lower_case(command.value))) {
      throw InputError("rq cannot follow jobs in the " + in_quotes(command.value) +
                       " universe; use vanilla, container or docker");
    }
    if (key.starts_with("+rq") || key.starts_with("rq_"))
      throw InputError(key + " is kept for rq's own use; choose another name");
    if (key.starts_with("request_")) {
      const Strings usual{"request_cpus", "request_memory", "request_disk", "request_gpus"};
      found_.warnings.push_back(key + " asks for a custom resource, which rq does not count" +
                                (near_miss(key, usual) ? suggest(key, usual) : ""));
    }
  }

  Directives found_;
  std::optional<Count> throttle_;
  /// Cores or GPUs that an expression gives.
  std::set<SizePart> unbounded_;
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

std::optional<SizePart> size_part_of(std::string_view key) {
  static const std::map<std::string, SizePart> parts{
      {"requestcpus", SizePart::cores},       {"requestmemory", SizePart::mem},
      {"requestdisk", SizePart::disk},        {"requestgpus", SizePart::gpus},
      {"allowedjobduration", SizePart::time}, {"allowedexecuteduration", SizePart::time}};
  const auto found = parts.find(replace_all(replace_all(key, "_", ""), "+", ""));
  return found == parts.end() ? std::nullopt : std::optional{found->second};
}

Strings variables_set_by(const Strings& directives) {
  Strings names;
  for (const std::string& directive : directives) {
    const auto [key, value] = split_command(directive);
    if (key != "environment" && key != "env") continue;
    for (const std::string_view entry : split_words(value, " \t;\"'")) {
      const std::string_view name = split_once(entry, '=').first;
      if (contains(entry, "=") && is_variable_name(name)) names.emplace_back(name);
    }
  }
  return names;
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

TypedOption read_typed_option(std::span<const std::string> words) {
  if (words.size() < 2) return {};
  if (words[0] == "-a" || words[0] == "-append") return {2, words[1]};
  return words[0] == "-batch-name" ? TypedOption{2, "batch_name = " + words[1]} : TypedOption{};
}

std::optional<std::string> pattern_for_macros(std::string_view path) {
  static const std::map<std::string, std::string> fields{
      {"cluster", "%A"}, {"clusterid", "%A"}, {"process", "%a"}, {"procid", "%a"}, {"dollar", "$"}};
  std::string pattern;
  for (std::size_t at = path.find('$'); at != std::string_view::npos; at = path.find('$')) {
    const auto [macro, rest] = split_once(path.substr(at + 1), ')');
    const auto field = macro.starts_with('(') ? fields.find(lower_case(macro.substr(1))) : fields.end();
    if (field == fields.end()) return std::nullopt;
    pattern += replace_all(path.substr(0, at), "%", "%%") + field->second;
    path = rest;
  }
  return pattern + replace_all(path, "%", "%%");
}

}  // namespace rq::htcondor
