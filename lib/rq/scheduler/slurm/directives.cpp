#include "rq/scheduler/slurm/directives.hpp"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/shell.hpp"
#include "rq/scheduler/common/replies.hpp"
#include "rq/scheduler/slurm/counting.hpp"
#include "rq/scheduler/slurm/options.hpp"

namespace rq::slurm {
namespace {

constexpr auto refused_options = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"test-only", "it submits nothing; use rq-submit --dry-run"},
    {"help", "it submits nothing; remove it"},
    {"usage", "it submits nothing; remove it"},
    {"version", "it submits nothing; remove it"},
    {"uid", "it runs the job as another user, and rq can follow only your own jobs"},
});

// Slurm takes brackets around the indices, a comma after them, and an empty throttle or one of 0 for none.
Array array_option(const Option& option) {
  std::string text = option.value.value_or("");
  std::erase_if(text, [](char c) { return c == '[' || c == ']'; });
  const auto [list, throttle] = split_once(text, '%');
  const bool is_throttled = !throttle.empty() && to_integer(throttle) != 0;
  try {
    return parse_array(join(word_list(list, ","), ",") + (is_throttled ? fmt::format("%{}", throttle) : ""));
  } catch (const InputError& error) {
    option.refuse(error.what());
  }
}

// Turns the options of one source into Directives.
class OptionInterpreter {
 public:
  explicit OptionInterpreter(const IsOwnCluster& is_own) : is_own_(is_own) {}

  Directives interpret(const std::vector<Option>& options) && {
    std::vector<std::vector<Option>> components(1);
    for (const Option& option : options) {
      if (option.name == next_component) {
        components.emplace_back();
      } else if (check(option)) {
        components.back().push_back(option);
      }
    }
    result_.size = components.size() == 1 ? counted_size(components.front(), result_.warnings)
                                          : counted_size_of_all(components, result_.warnings);
    for (const Option& option : components.front()) {
      if (!take(option)) pass_on(option);
    }
    for (const std::vector<Option>& component : std::span(components).subspan(1)) {
      Strings words{std::string(next_component)};
      for (const Option& option : component) words.push_back(option.word());
      result_.options.push_back(shell_join(words));
    }
    return std::move(result_);
  }

 private:
  // False for an option that changes nothing about the job.
  bool check(const Option& option) {
    for (const auto& [name, why] : refused_options) {
      if (name == option.name) option.refuse(why);
    }
    if (option.name == "gres" && option.value == "help") option.refuse("it submits nothing; remove it");
    if (option_named(option.name) == nullptr) {
      result_.warnings.push_back(fmt::format(
          "{}: rq does not know {}; sbatch gets it, but your limits do not count what it asks for",
          option.place, in_quotes(option.word())));
    }
    if (option.name == "clusters") check_clusters(option);
    if (option.name == "parsable") result_.prints_only_id = true;
    // All but the first only change what sbatch prints and reads, which rq decides.
    return !has({"clusters", "parsable", "quiet", "verbose", "ignore-pbs"}, option.name);
  }

  void check_clusters(const Option& option) {
    const Strings names = word_list(option.value.value_or(""), ",");
    if (!has(names, "all") && !(is_own_ && std::ranges::any_of(names, is_own_)))
      option.refuse("it sends the job to another cluster, where rq cannot follow it; run rq on that cluster");
    if (names.size() > 1 || has(names, "all")) {
      result_.warnings.push_back(
          fmt::format("{}: {}: the job goes to this cluster, since rq follows only one", option.place,
                      in_quotes(option.word())));
    }
  }

  // False for an option that Directives has no member for.
  bool take(const Option& option) {
    const std::string& name = option.name;
    const std::string value = option.value.value_or("");
    if (name == "array") {
      result_.array = array_option(option);
    } else if (name == "partition") {
      result_.partitions = word_list(value, ",");
    } else if (name == "job-name") {
      result_.name = value;
    } else if (name == "account") {
      result_.account = value;
    } else if (name == "qos") {
      result_.qos = value;
    } else if (name == "output") {
      result_.output = equal_ignoring_case(value, "none") ? "/dev/null" : value;
    } else if (name == "wrap") {
      result_.command = value;
    } else if (name == "wait") {
      result_.wait = true;
    } else {
      return false;
    }
    return true;
  }

  void pass_on(const Option& option) {
    // job_arguments() combines these two options across sources. Within one source sbatch obeys only the
    // last, so earlier ones are dropped here.
    if (option.name == "gres" || option.name == "constraint") {
      std::erase_if(result_.options,
                    [&](const std::string& word) { return Option::from_word(word).name == option.name; });
    }
    if (option.name == "constraint") result_.features = needed_features(option.value.value_or(""));
    if (option.name == "dependency") result_.dependencies = job_numbers_in(option.value.value_or(""));
    result_.options.push_back(option.word());
  }

  const IsOwnCluster& is_own_;
  Directives result_;
};

// The text after the prefix, if the line is a directive.
std::optional<std::string_view> directive_text(std::string_view line) {
  if (line.starts_with("#SBATCH")) return line.substr(7);
  if (line.starts_with("#SLURM ")) return line.substr(6);
  return std::nullopt;
}

}  // namespace

Directives script_directives(std::string_view script, const IsOwnCluster& is_own) {
  const bool finds_itself = contains(script, "scontrol") && contains(script, "Command");
  std::vector<DirectiveWord> words;
  // The first line of each kind that looks like a directive and is not obeyed.
  std::map<std::string_view, std::size_t> ignored;
  bool in_header = true;
  for (std::size_t number = 1; !script.empty(); ++number) {
    const auto [line, rest] = split_once(script, '\n');
    script = rest;
    const std::string_view bare = trim(line);
    if (const auto text = directive_text(line); text && in_header) {
      append_words(*text, fmt::format("line {}", number), words);
    } else if (bare.starts_with("#SBATCH ")) {
      ignored.try_emplace(in_header ? "an indented #SBATCH line is ignored, as by sbatch"
                                    : "#SBATCH lines after the first command are ignored, as by sbatch",
                          number);
    } else if (in_header && (line.starts_with("#PBS ") || line.starts_with("#BSUB "))) {
      ignored.try_emplace("#PBS and #BSUB lines are ignored on Slurm; write them as #SBATCH lines", number);
    }
    if (!bare.empty() && bare.front() != '#') in_header = false;
  }
  Directives directives = OptionInterpreter(is_own).interpret(parse_options(words));
  directives.asks_for_own_path = finds_itself;
  for (const auto& [why, number] : ignored)
    directives.warnings.push_back(fmt::format("line {}: {}", number, why));
  return directives;
}

Directives listed_directives(const Strings& directives, const IsOwnCluster& is_own) {
  std::vector<Option> options;
  for (const std::string& directive : directives) {
    std::vector<DirectiveWord> words;
    append_words(directive_text(directive).value_or(directive), "directive " + in_quotes(directive), words);
    std::ranges::move(parse_options(words), std::back_inserter(options));
  }
  return OptionInterpreter(is_own).interpret(options);
}

Directives environment_directives(const os::Environment& environment, const IsOwnCluster& is_own) {
  std::vector<Option> options;
  for (const OptionVariable& entry : option_variables()) {
    const auto value = environment.get(entry.variable);
    if (!value) continue;
    Option option{.name = std::string(entry.option), .place = fmt::format("the variable {}", entry.variable)};
    const OptionSpec::Value kind = option_named(entry.option)->value;
    if (kind == OptionSpec::Value::none) {
      const bool is_on =
          value->empty() || equal_ignoring_case(*value, "yes") || to_integer(*value).value_or(0) != 0;
      if (!is_on) continue;
    } else if (!value->empty()) {
      option.value = *value;
    } else if (kind == OptionSpec::Value::required) {
      continue;
    }
    options.push_back(std::move(option));
  }
  return OptionInterpreter(is_own).interpret(options);
}

}  // namespace rq::slurm
