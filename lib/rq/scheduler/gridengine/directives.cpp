#include "rq/scheduler/gridengine/directives.hpp"

#include <span>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/shell.hpp"
#include "rq/os/environment.hpp"
#include "rq/os/identity.hpp"
#include "rq/scheduler/common/job_script.hpp"

namespace rq::gridengine {
namespace {

/// The number of words after the option that starts `words`.
std::size_t value_count(std::span<const std::string> words) {
  const std::string& option = words[0];
  if (has({"-cwd", "-V", "-hard", "-soft", "-h", "-notify", "-terse", "-clear", "-verify"}, option)) return 0;
  const bool two_follow = words.size() > 2 && !words[2].starts_with('-');
  if (option == "-pe") return words.size() > 2 && (two_follow || all_digits(words[2].substr(1))) ? 2 : 1;
  return option == "-binding" && two_follow ? 2 : 1;
}

bool is_yes(std::string_view value) { return !value.empty() && lower_case(value[0]) == 'y'; }

class OptionReader {
 public:
  OptionReader(const Dialect& dialect, std::string_view interpreter_line)
      : dialect_(dialect), interpreter_line_(interpreter_line) {}

  void read(std::string_view text) {
    const Strings words = split_shell_words(text);
    for (std::span<const std::string> rest = words; !rest.empty();) {
      if (!rest[0].starts_with('-')) throw InputError(in_quotes(rest[0]) + " is not an option of qsub");
      const std::size_t length = 1 + value_count(rest);
      if (length > rest.size()) throw InputError(in_quotes(rest[0]) + " needs a value");
      read_option({rest.begin(), rest.begin() + static_cast<std::ptrdiff_t>(length)});
      rest = rest.subspan(length);
    }
  }

  Directives finish() {
    Size& size = found_.size;
    if (found_.array) found_.array->throttle = throttle_;
    const Count slots = size.cores.value_or(size.tasks.value_or(1));
    const Size asked = size_of(counted_, slots, dialect_);
    size.time = asked.time;
    if (asked.gpus > 0) size.gpus = asked.gpus;
    if (asked.mem && dialect_.memory_per_slot) {
      size.mem_per_core = to_memory(counted_.at(dialect_.memory_resource));
    } else {
      size.mem = asked.mem;
    }
    return std::move(found_);
  }

 private:
  void read_option(const Strings& words) {
    const std::string& option = words[0];
    const std::string& value = words.back();
    if (option == "-hard" || option == "-soft") {
      soft_ = option == "-soft";
    } else if (soft_ && (option == "-l" || option == "-q")) {
      forward({"-soft", option, value, "-hard"});
    } else if (option == "-l") {
      read_resources(value);
    } else if (option == "-q") {
      read_queues(value);
    } else if (option == "-pe") {
      read_parallel(words);
    } else if (option == "-t") {
      read_tasks(value);
    } else if (option == "-tc") {
      if (value != "0") throttle_ = parse_count(value, 1);
    } else if (!read_placement(option, value) && !read_launch(option, value)) {
      forward(words);
    }
  }

  bool read_placement(const std::string& option, const std::string& value) {
    // Only Grid Engine can fill in a host.
    const bool names_host = contains(value, "$HOSTNAME") || contains(value, ":");
    if (option == "-N") {
      found_.name = value;
    } else if (option == "-P") {
      found_.account = value;
    } else if (option == "-o" && !names_host) {
      std::string pattern = replace_all(with_user(value), "%", "%%");
      for (const auto& [variable, field] :
           {std::pair{"$JOB_ID", "%A"}, {"$TASK_ID", "%a"}, {"$JOB_NAME", "%x"}}) {
        pattern = replace_all(pattern, variable, field);
      }
      found_.output = pattern;
    } else if (option == "-wd") {
      found_.directory = with_user(value);
    } else if (option == "-sync") {
      found_.wait = is_yes(value);
    } else {
      return false;
    }
    return true;
  }

  /// Options about how the job is started, which is rq's business.
  bool read_launch(const std::string& option, const std::string& value) {
    if (has({"-clear", "-verify", "-@", "-masterl"}, option) || (option == "-b" && is_yes(value)) ||
        (option == "-w" && (value == "v" || value == "p"))) {
      throw InputError(fmt::format("{} would hide what the job asks for or runs; remove it", option));
    }
    if (option == "-S") {
      const std::string shell = Path(value).filename().string();
      if (shell != "bash" && shell != "sh" && !contains(interpreter_line_, shell)) {
        found_.warnings.push_back("-S is ignored; start the script with " + in_quotes("#!" + value));
      }
    }
    return has({"-S", "-cwd", "-V", "-terse", "-b", "-C", "-shell"}, option);
  }

  static std::string with_user(std::string path) {
    if (path.starts_with("~/")) path.replace(0, 1, "$HOME");
    if (contains(path, "$HOME")) path = replace_all(path, "$HOME", os::home_folder().string());
    return contains(path, "$USER") ? replace_all(path, "$USER", os::login_name()) : path;
  }

  void read_resources(std::string_view list) {
    Resources resources;
    add_resources(resources, list);
    for (const auto& [name, value] : resources) {
      std::string_view expected;
      if (name == "h_rt") {
        if (to_time(value).value_or(0s) == 0s) expected = "seconds or H:M:S";
      } else if (name == dialect_.memory_resource) {
        if (to_memory(value).value_or(Bytes{}) == Bytes{}) expected = "a size such as 4G";
      } else if (is_gpu_resource(name, dialect_)) {
        if (to_real(value) < 0 && lower_case(value) != "true") expected = "a number";
      } else {
        const bool exclusive = name == "exclusive" || name == "excl";
        if (exclusive) found_.size.exclusive = value == "1" || lower_case(value) == "true";
        forward({"-l", fmt::format("{}={}", name, value)});
        continue;
      }
      if (!expected.empty())
        throw InputError(fmt::format("{} must be {}, not {}", name, expected, in_quotes(value)));
      counted_[name] = value;
    }
  }

  void read_queues(std::string_view list) {
    Strings hosts;
    for (const std::string_view item : split_words(list, ",")) {
      const auto [queue, host] = split_once(item, '@');
      if (!queue.empty() && queue != "*" && !has(found_.partitions, queue))
        found_.partitions.emplace_back(queue);
      if (!host.empty()) hosts.emplace_back(host);
    }
    if (!hosts.empty()) forward({"-l", "hostname=" + join(hosts, "|")});
  }

  void read_parallel(const Strings& words) {
    const std::string& name = words[1];
    forward({"-pe", name});
    if (words.size() == 2) return;
    const std::string most = words[2].substr(words[2].find_last_of("-,") + 1);
    if (most.empty())
      throw InputError("the slots " + in_quotes(words[2]) + " have no upper end; give a number");
    const Count slots = parse_count(most, 1);
    if (most != words[2])
      found_.warnings.push_back(fmt::format("-pe gives a range; asking for {} slots", slots));
    const bool as_tasks = spreads(name, dialect_);
    found_.size.tasks = as_tasks ? std::optional{slots} : std::nullopt;
    found_.size.cores = as_tasks ? std::nullopt : std::optional{slots};
  }

  void read_tasks(const std::string& range) {
    found_.array = parse_array(range);
    if (found_.array->indices.front() == 0 || contains(range, ",") || contains(range, "%")) {
      throw InputError("-t takes one range that starts at 1 or later, such as 1-99:2, not " +
                       in_quotes(range));
    }
  }

  void forward(const Strings& words) { found_.options.push_back(shell_join(words)); }

  const Dialect& dialect_;
  std::string_view interpreter_line_;
  Directives found_;
  Resources counted_;
  std::optional<Count> throttle_;
  bool soft_ = false;
};

}  // namespace

Directives parse_script(std::string_view script, const Dialect& dialect) {
  const auto lines = split_lines(script);
  OptionReader reader(dialect, script.starts_with("#!") ? lines[0] : "");
  for (std::size_t at = 0; at < lines.size(); ++at) {
    // "#$HOME/bin/tool" is a command that was commented out.
    if (!lines[at].starts_with("#$") || !trim(lines[at].substr(2)).starts_with('-')) continue;
    on_line(at + 1, [&] { reader.read(lines[at].substr(2)); });
  }
  return reader.finish();
}

Directives parse_directives(const Strings& directives, const Dialect& dialect) {
  OptionReader reader(dialect, "");
  for (const std::string& directive : directives) reader.read(directive);
  return reader.finish();
}

}  // namespace rq::gridengine
