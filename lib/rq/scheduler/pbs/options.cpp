#include "rq/scheduler/pbs/options.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "rq/os/identity.hpp"
#include "rq/scheduler/common/replies.hpp"
#include "rq/scheduler/pbs/chunks.hpp"

namespace rq::pbs {
namespace {

void add_option(const SubmitOption& option, OptionList& options) {
  // These values may have commas of their own.
  const bool is_list =
      option.flag == "-W" ? contains(option.value, "block=") : !option.value.starts_with("preempt_targets");
  if (!is_list || !has({"-l", "-v", "-W"}, option.flag)) return options.push_back(option);
  const std::size_t first = options.size();
  for (std::string& element : list_elements(option.value, ',')) {
    if (option.flag != "-v" && options.size() > first && !contains(element, "=")) {
      options.back().value += "," + element;
    } else {
      options.push_back({option.flag, std::move(element), option.line});
    }
  }
}

std::string_view switch_letters(Product product) { return product == Product::pbs ? "fGhIVXz" : "EfhInVxXz"; }

std::string_view valued_letters(Product product) {
  return product == Product::pbs ? "aAcCejJklmMNopPqrRSuvW" : "aAbcCdDeFijkKlLmMNopPqrStTuvwW";
}

void read_line(const DirectiveLine& line, Product product, OptionList& options) {
  const std::string_view switches = switch_letters(product);
  const std::string_view valued = valued_letters(product);
  for (std::size_t at = 0; at < line.words.size(); ++at) {
    const std::string& word = line.words[at];
    const SubmitOption whole{word, "", line.line};
    if (word.size() < 2 || word.front() != '-') whole.refuse("an option of qsub was expected here");
    for (std::size_t letter = 1; letter < word.size(); ++letter) {
      SubmitOption option{{'-', word[letter]}, "", line.line};
      if (contains(valued, option.flag.substr(1))) {
        if (letter + 1 == word.size() && at + 1 == line.words.size())
          option.refuse("this option needs a value");
        option.value = letter + 1 < word.size() ? word.substr(letter + 1) : line.words[++at];
        letter = word.size();
        // Without its value, the flag would take the next word of qsub's command line.
        if (option.value.empty()) continue;
      } else if (!contains(switches, option.flag.substr(1))) {
        whole.refuse(product == Product::pbs ? "PBS's qsub has no such option; is this a script for Torque?"
                                             : "Torque's qsub has no such option; is this a script for PBS?");
      }
      add_option(option, options);
    }
  }
}

Resource resource_of(const SubmitOption& option) {
  const auto [name, value] = split_once(option.value, '=');
  return {std::string(trim(name)), std::string(trim(value)), option};
}

bool is_chunk_statement(const Resource& resource) {
  return resource.name == "select" || resource.name == "nodes";
}

/// From "path[@host],..": the path for any host, or else the first.
std::string shell_of(std::string_view list) {
  const auto entries = split(list, ',');
  const auto general = std::ranges::find_if(entries, [](auto entry) { return !contains(entry, "@"); });
  return std::string(general != entries.end() ? *general : split_once(list, '@').first);
}

bool names_another_user(std::string_view list) {
  return std::ranges::any_of(split(list, ','),
                             [](auto entry) { return split_once(entry, '@').first != os::login_name(); });
}

/// False for an option that goes back to qsub.
bool absorb_option(const SubmitOption& option, Directives& directives) {
  const std::string& flag = option.flag;
  const auto [attribute, setting] = split_once(option.value, '=');
  if (flag == "-I") option.refuse("rq runs interactive jobs only on Slurm and local; use qsub -I itself");
  if (flag == "-u" && names_another_user(option.value))
    option.refuse("rq cannot follow a job that runs as another user");
  if (flag == "-F") option.refuse("give the script's arguments after its name on rq's command line");
  if (flag == "-W" && attribute == "depend") directives.dependencies = job_numbers_in(setting);
  if (flag == "-J" || flag == "-t") {
    directives.array = option.array(option.value);
  } else if (flag == "-N") {
    directives.name = option.value;
  } else if (flag == "-A") {
    directives.account = option.value;
  } else if (flag == "-q") {
    directives.partitions = {option.value};
  } else if (flag == "-d" || flag == "-w") {
    directives.directory = option.value;
  } else if (flag == "-W" && attribute == "block") {
    directives.wait = contains("ty1", lower_case(setting).substr(0, 1));
  } else if (flag == "-S") {
    directives.interpreter = {shell_of(option.value)};
  } else {
    // The job gets the whole environment anyway, and rq needs to see the id.
    return flag == "-V" || flag == "-z" || flag == "-C";
  }
  return true;
}

void count_time(const Resources& resources, Product product, Directives& directives) {
  // PBS shortens a job that has min_walltime to fit a gap, so its max_walltime is the most that it gets.
  const bool shrinks = product == Product::pbs && resources.has("min_walltime");
  const Resource* const limit = resources.find(shrinks ? "max_walltime" : "walltime");
  if (limit == nullptr && !shrinks) return;
  if (limit != nullptr) {
    const auto time = reported_clock(limit->value);
    const bool has_days = std::ranges::count(limit->value, ':') > 2;
    if (!time || (has_days && product == Product::pbs))
      limit->option.refuse("write a time as [[hours:]minutes:]seconds");
    if (*time > 0s && *time <= max_duration) directives.size.time = time;
  }
  if (directives.size.time) return;
  directives.size.all_time = true;
  directives.warnings.emplace_back(
      "the job's walltime has no upper bound, so it is counted as the longest that its queue allows");
}

}  // namespace

OptionList read_options(const std::vector<DirectiveLine>& lines, Product product) {
  OptionList options;
  for (const DirectiveLine& line : lines) read_line(line, product, options);
  return options;
}

void drop_repeated_resources(OptionList& options, Strings& warnings) {
  std::set<std::string> names;
  OptionList kept;
  for (const SubmitOption& option : options) {
    const Resource resource = resource_of(option);
    if (option.flag != "-l" || resource.value.starts_with(':') || names.insert(resource.name).second) {
      kept.push_back(option);
    } else {
      warnings.push_back(fmt::format("line {}: {} is ignored, since PBS takes a script's first {}",
                                     option.line, in_quotes(option.value), printable(resource.name)));
    }
  }
  options = std::move(kept);
}

std::string_view last_value(const OptionList& options, std::string_view flag) {
  const SubmitOption* const last = last_use(options, flag);
  return last == nullptr ? std::string_view{} : last->value;
}

ResourceRequest resources_in(const OptionList& options) {
  ResourceRequest request;
  for (const SubmitOption& option : options) {
    if (option.flag != "-l") continue;
    const Resource resource = resource_of(option);
    const bool adds_properties = is_chunk_statement(resource) && resource.value.starts_with(':');
    if (!adds_properties) request.resources.set(resource);
    if (!is_chunk_statement(resource)) continue;
    for (const ChunkGroup& group : Chunks::parse(resource).groups) {
      for (const Resource& part : group.parts)
        adds_properties ? request.properties.set(part) : void(request.properties.take(part.name));
    }
  }
  return request;
}

void read_common_options(const OptionList& options, Product product, Directives& directives) {
  count_time(resources_in(options).resources, product, directives);
  const bool is_array = has_option(options, "-J") || has_option(options, "-t");
  std::optional<Count> throttle;
  for (const SubmitOption& option : options) {
    if (is_array && option.flag == "-W" && option.value.starts_with("max_run_subjobs=")) {
      throttle = option.count(split_once(option.value, '=').second);
    } else if (!absorb_option(option, directives)) {
      directives.options.push_back(option.text());
    }
  }
  if (throttle) directives.array->throttle = throttle;
}

TypedOption read_typed_option(std::span<const std::string> words, Product product) {
  const std::string& word = words.front();
  const std::size_t valued = word.find_first_not_of(switch_letters(product), 1);
  if (!word.starts_with('-') ||
      (valued < word.size() && !contains(valued_letters(product), word.substr(valued, 1))))
    return {};
  return typed_option(words, valued == word.size() - 1 ? 2 : 1);
}

}  // namespace rq::pbs
