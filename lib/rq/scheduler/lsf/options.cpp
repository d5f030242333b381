#include "rq/scheduler/lsf/options.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/scheduler/common/replies.hpp"
#include "rq/scheduler/lsf/counting.hpp"

namespace rq::lsf {
namespace {

bool takes_value(const std::string& flag) {
  static const Strings switches{"-ar", "-B",  "-H",   "-h",  "-hl", "-K", "-N",  "-Ne", "-r",
                                "-rn", "-ti", "-tty", "-ul", "-V",  "-x", "-XF", "-Zs"};
  return !has(switches, flag) && !flag.starts_with("-I");
}

/// Options have several letters, so "-n4" is told from "-nnodes" by what follows the first.
bool has_joined_value(const std::string& word) {
  return word.size() > 2 && word != "-Jd" && (!is_letter(word[2]) || contains("JPqR", word.substr(1, 1)));
}

/// "name" or "name[1-100:2]%10".
void read_name(const SubmitOption& option, Directives& directives) {
  const auto [name, rest] = split_once(option.value, '[');
  directives.name = name;
  if (!contains(option.value, "[")) return;
  const auto [indices, throttle] = split_once(rest, ']');
  directives.array = option.array(fmt::format("{}{}", indices, throttle));
  if (directives.array->indices.front() == 0) option.refuse("LSF's array indices start at 1");
}

/// False for an option that goes back to bsub.
bool absorb_option(const SubmitOption& option, Directives& directives) {
  const std::string& flag = option.flag;
  if (flag.starts_with("-I"))
    option.refuse("rq runs interactive jobs only on Slurm and local; use bsub -Is itself");
  if (flag == "-pack") option.refuse("rq could not follow the jobs in that file; list them for --batch");
  if (flag == "-h" || flag == "-V") option.refuse("with this, bsub submits nothing; remove it");
  if (flag == "-w") directives.dependencies = job_numbers_in(option.value);
  if (flag == "-J") {
    read_name(option, directives);
  } else if (flag == "-q") {
    directives.partitions = word_list(option.value);
  } else if (flag == "-P") {
    directives.account = option.value;
  } else if (flag == "-cwd" && !contains(option.value, "%")) {
    directives.directory = option.value;
  } else if (flag == "-K") {
    directives.wait = true;
  } else {
    return false;
  }
  return true;
}

}  // namespace

Options read_options(const std::vector<DirectiveLine>& lines) {
  Options options;
  for (const auto& [words, line] : lines) {
    for (std::size_t at = 0; at < words.size(); ++at) {
      SubmitOption option{words[at], "", line};
      if (option.flag.size() < 2 || option.flag.front() != '-')
        option.refuse("an option of bsub was expected here");
      if (has_joined_value(option.flag)) {
        option = {option.flag.substr(0, 2), option.flag.substr(2), line};
      } else if (takes_value(option.flag)) {
        if (at + 1 == words.size() || words[at + 1].empty()) option.refuse("this option needs a value");
        option.value = words[++at];
      }
      options.push_back(std::move(option));
    }
  }
  return options;
}

Requirement requirement_of(const Options& options) {
  Requirement requirement;
  for (const SubmitOption& option : options) {
    if (option.flag == "-R" && !is_composite(option.value) && !requirement.add(option.value))
      option.refuse("a bracket is left open");
  }
  return requirement;
}

NamedValues gpu_settings(const Options& options) {
  NamedValues settings;
  for (const SubmitOption& option : options) {
    if (option.flag != "-gpu") continue;
    for (const std::string_view part :
         split_words(option.value == "-" ? "num=1" : std::string_view(option.value), ":")) {
      settings[std::string(trim(split_once(part, '=').first))] = trim(split_once(part, '=').second);
    }
  }
  return settings;
}

Directives directives_of(const Options& options, const Dialect& dialect) {
  Directives directives;
  directives.size = count_options(options, dialect, directives.warnings);
  for (const SubmitOption& option : options) {
    if (!absorb_option(option, directives)) directives.options.push_back(option.text());
  }
  return directives;
}

TypedOption read_typed_option(std::span<const std::string> words) {
  const std::string& word = words.front();
  if (word.size() < 2 || !is_letter(word[1])) return {};
  return typed_option(words, !has_joined_value(word) && takes_value(word) ? 2 : 1);
}

}  // namespace rq::lsf
