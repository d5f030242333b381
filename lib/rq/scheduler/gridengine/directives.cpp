#include "rq/scheduler/gridengine/directives.hpp"

#include <algorithm>
#include <filesystem>
#include <span>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/shell.hpp"
#include "rq/input/text_reader.hpp"
#include "rq/os/environment.hpp"
#include "rq/os/identity.hpp"
#include "rq/scheduler/common/replies.hpp"
#include "rq/scheduler/common/submit_options.hpp"

namespace rq::gridengine {
namespace {

/// The number of words after the option that starts `words`.
std::size_t value_count(std::span<const std::string> words) {
  const std::string& option = words[0];
  if (has({"-cwd", "-V", "-hard", "-soft", "-h", "-notify", "-terse", "-clear", "-verify"}, option)) return 0;
  if (option == "-adds" || option == "-mods") return 3;
  if (option == "-clears") return 2;
  const bool two_follow = words.size() > 2 && !words[2].starts_with('-');
  if (option == "-pe") return words.size() > 2 && (two_follow || all_digits(words[2].substr(1))) ? 2 : 1;
  return option == "-binding" && two_follow ? 2 : 1;
}

bool is_yes(std::string_view value) { return !value.empty() && lower_case(value[0]) == 'y'; }

/// qsub ends a line at any unquoted #, and overlooks a quote that is left open.
Strings words_in_line(std::string_view line) {
  std::string text;
  char quote = 0;
  for (const char c : line) {
    if (quote == 0 && c == '#') break;
    if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    }
    text += c;
  }
  if (quote != 0) text.erase(text.rfind(quote), 1);
  return split_shell_words(text);
}

/// Forms that qsub takes besides the usual ones: no limit, fractions of a second and hexadecimal.
bool is_unusual_amount(std::string_view value) {
  const auto colons = std::ranges::count(value, ':');
  return equal_ignoring_case(value, "infinity") || value.starts_with("0x") ||
         (!value.empty() && value.find_first_not_of("0123456789.:") == std::string_view::npos &&
          (colons == 0 || colons == 2));
}

class OptionReader {
 public:
  explicit OptionReader(const Dialect& dialect) : dialect_(dialect) {}

  void read(const Strings& words) {
    for (std::span<const std::string> rest = words; !rest.empty();) {
      if (!rest[0].starts_with('-')) throw InputError(in_quotes(rest[0]) + " is not an option of qsub");
      const std::size_t length = 1 + value_count(rest);
      if (length > rest.size()) throw InputError(in_quotes(rest[0]) + " needs a value");
      read_option({rest.begin(), rest.begin() + static_cast<std::ptrdiff_t>(length)});
      rest = rest.subspan(length);
    }
  }

  /// In a file, -soft lasts to the end of its line.
  void read_line(std::string_view line) {
    read(words_in_line(line));
    soft_ = false;
  }

  void read_file(const Path& file) {
    constexpr int most_files = 16;
    std::error_code error;
    if (file == "-" || !std::filesystem::is_regular_file(file, error))
      throw InputError("there is no file of options " + in_quotes(file.string()));
    if (++files_ > most_files) throw InputError("-@ names too many files; does one name itself?");
    const std::string text = read_script_file(file.string(), MiB);
    for (const std::string_view line : split_lines(text)) read_line(line);
  }

  Directives finish() {
    if (found_.array) found_.array->throttle = throttle_;
    Size& size = found_.size;
    const Size asked = size_of(resources_, size.cores.value_or(size.tasks.value_or(1)), dialect_);
    if (asked.gpus > 0) size.gpus = asked.gpus;
    if (asked.time) {
      size.time = asked.time;
    } else if (resources_.contains("h_rt")) {
      size.all_time = true;
      warn_of_bound("h_rt", "the queue's longest time");
    }
    if (asked.mem && dialect_.memory_per_slot) {
      size.mem_per_core = to_memory(resources_.at(dialect_.memory_resource));
    } else if (asked.mem) {
      size.mem = asked.mem;
    } else if (resources_.contains(dialect_.memory_resource)) {
      size.all_mem = true;
      warn_of_bound(dialect_.memory_resource, "all of a host's memory");
    }
    size.exclusive = size.exclusive || asks_exclusive(resources_);
    return std::move(found_);
  }

 private:
  void warn_of_bound(const std::string& resource, std::string_view bound) {
    found_.warnings.push_back(
        fmt::format("{} is counted as {}", in_quotes(resource + "=" + resources_.at(resource)), bound));
  }

  void read_option(const Strings& words) {
    const std::string& option = words[0];
    const std::string& value = words.back();
    const bool is_request = option == "-l" || option == "-q";
    if (option == "-hold_jid") found_.dependencies = job_numbers_in(value);
    if (option == "-hard" || option == "-soft") {
      soft_ = option == "-soft";
    } else if (option == "-scope") {
      scope_ = value == "global" ? "" : value;
    } else if (option == "-masterl" || (is_request && (soft_ || !scope_.empty()))) {
      forward_uncounted(words);
    } else if (option == "-l") {
      read_resources(value);
      forward(words);
    } else if (option == "-q") {
      read_queues(value);
      forward(words);
    } else if (option == "-pe") {
      if (words.size() > 2) read_slots(words[1], value);
      forward(words);
    } else if (option == "-t") {
      read_tasks(value);
    } else if (option == "-tc") {
      if (value != "0") throttle_ = parse_count(value, 1);
    } else if (option == "-@") {
      read_file(value);
    } else if (option == "-clear") {
      found_ = {};
      resources_.clear();
      throttle_.reset();
      forward(words);
    } else if (!read_placement(option, value) && !read_launch(option, value)) {
      forward(words);
    }
  }

  void forward_uncounted(Strings words) {
    if (!soft_ && words[0] != "-q")
      found_.warnings.push_back(in_quotes(join(words, " ")) +
                                " is for a part of the job, and is not counted");
    if (soft_) words = concat(concat({"-soft"}, words), {"-hard"});
    if (!scope_.empty()) words = concat(concat({"-scope", scope_}, words), {"-scope", "global"});
    forward(words);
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
    } else if (option == "-cwd") {
      found_.directory.clear();
    } else if (option == "-sync") {
      found_.wait = is_yes(value);
    } else {
      return false;
    }
    return true;
  }

  /// Options about how the job is started, which is rq's business.
  bool read_launch(const std::string& option, const std::string& value) {
    if (option == "-verify" || (option == "-w" && (value == "v" || value == "p")))
      throw InputError("with " + option + ", qsub submits nothing; remove it, and use --dry-run");
    if (option == "-S") read_shell(value);
    return has({"-S", "-V", "-terse", "-b", "-C", "-shell"}, option);
  }

  /// "[host:]path,..."
  void read_shell(std::string_view list) {
    for (const std::string_view path : split_words(list, ",")) {
      if (contains(path, ":")) {
        found_.warnings.push_back("-S " + in_quotes(path) +
                                  " is ignored, since rq uses one shell on all hosts");
      } else {
        found_.interpreter = {with_user(std::string(path))};
      }
    }
  }

  static std::string with_user(std::string path) {
    if (path.starts_with("~/")) path.replace(0, 1, "$HOME");
    if (contains(path, "$HOME")) path = replace_all(path, "$HOME", os::home_folder().string());
    return contains(path, "$USER") ? replace_all(path, "$USER", os::login_name()) : path;
  }

  void read_resources(std::string_view list) {
    add_resources(resources_, list);
    const auto check = [&](const std::string& name, auto parse, std::string_view expected) {
      const auto found = resources_.find(name);
      if (found != resources_.end() && !parse(found->second) && !is_unusual_amount(found->second))
        throw InputError(fmt::format("{} must be {}, not {}", name, expected, in_quotes(found->second)));
    };
    check("h_rt", to_time, "seconds or H:M:S");
    check(dialect_.memory_resource, to_memory, "a size such as 4G");
  }

  void read_queues(std::string_view list) {
    for (const std::string_view item : split_words(list, ", ")) {
      const std::string_view queue = queue_named_in(item);
      if (!queue.empty() && !has(found_.partitions, queue)) found_.partitions.emplace_back(queue);
    }
  }

  void read_slots(const std::string& environment, const std::string& range) {
    const auto most = most_slots_in(range);
    const Count least = to_integer(split_once(range, '-').first, 1, max_count).value_or(1);
    const Count slots = most.value_or(least);
    found_.size.min_cores = least < slots ? std::optional{least} : std::nullopt;
    if (!all_digits(range)) {
      found_.warnings.push_back(fmt::format("-pe gives a range, so the job is counted as {}",
                                            most ? counted(slots, "slot") : "whole hosts"));
    }
    const bool as_tasks = spreads(environment, dialect_);
    found_.size.tasks = as_tasks ? std::optional{slots} : std::nullopt;
    found_.size.cores = as_tasks ? std::nullopt : std::optional{slots};
    found_.size.exclusive = !most;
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
  Directives found_;
  /// The hard requests for the whole job.
  Resources resources_;
  std::optional<Count> throttle_;
  bool soft_ = false;
  /// "master" or "slave"; empty for the whole job.
  std::string scope_;
  int files_ = 0;
};

}  // namespace

Directives parse_script(std::string_view script, const Dialect& dialect) {
  const auto lines = split_lines(script);
  OptionReader reader(dialect);
  for (std::size_t at = 0; at < lines.size(); ++at) {
    // "#$HOME/bin/tool" is a command that was commented out.
    if (!lines[at].starts_with("#$") || !trim(lines[at].substr(2)).starts_with('-')) continue;
    on_line(at + 1, [&] { reader.read_line(lines[at].substr(2)); });
  }
  return reader.finish();
}

Directives parse_directives(const Strings& directives, const Dialect& dialect) {
  OptionReader reader(dialect);
  for (const std::string& directive : directives) reader.read(split_shell_words(directive));
  return reader.finish();
}

Directives parse_option_file(const Path& file, const Dialect& dialect) {
  OptionReader reader(dialect);
  reader.read_file(file);
  return reader.finish();
}

TypedOption read_typed_option(std::span<const std::string> words) {
  const std::string& word = words.front();
  if (word.size() < 2 || word[1] == '-') return {};
  // On a command line, the script may follow where a directive would have ended.
  if (word == "-binding")
    return typed_option(words, words.size() > 1 && has({"env", "pe", "set"}, words[1]) ? 3 : 2);
  return typed_option(words, 1 + value_count(words));
}

}  // namespace rq::gridengine
