#include "rq/scheduler/pbs/options.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/scheduler/common/replies.hpp"

namespace rq::pbs {
namespace {

/// The elements of a comma-separated list in which quotes protect commas.
Strings list_elements(std::string_view list) {
  Strings elements(1);
  char quote = 0;
  for (const char c : list) {
    if (c == quote || (quote == 0 && (c == '"' || c == '\''))) quote = quote == 0 ? c : '\0';
    c == ',' && quote == 0 ? void(elements.emplace_back()) : elements.back().push_back(c);
  }
  for (std::string& element : elements) element = std::string(trim(element));
  std::erase(elements, "");
  return elements;
}

void add_option(const SubmitOption& option, Options& options) {
  if (option.flag != "-l" && option.flag != "-v") {
    const std::string attribute(split_once(option.value, '=').first);
    options.others[option.flag == "-W" ? "-W " + attribute : option.flag] = option;
    return;
  }
  for (const std::string& element : list_elements(option.value)) {
    const auto [name, value] = split_once(element, '=');
    if (option.flag == "-v") {
      options.variables[std::string(name)] = element;
      continue;
    }
    Resource& resource = options.resources[std::string(name)];
    // Bare properties, as a profile's queue gives them, add to a script's own.
    const bool adds = (name == "select" || name == "nodes") && value.starts_with(':');
    resource = {(adds ? resource.value : "") + std::string(value), {"-l", element, option.line}};
  }
}

void read_line(const DirectiveLine& line, Product product, Options& options) {
  const std::string_view switches = product == Product::pbs ? "fGhIVXz" : "fhInVxXz";
  const std::string_view valued =
      product == Product::pbs ? "aAcCejJklmMNopPqrRSuvW" : "aAbcCdDeFjkKlLmMNopPqrStTuvwW";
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
      } else if (!contains(switches, option.flag.substr(1))) {
        whole.refuse(product == Product::pbs ? "PBS's qsub has no such option; is this a script for Torque?"
                                             : "Torque's qsub has no such option; is this a script for PBS?");
      }
      add_option(option, options);
    }
  }
}

/// False for an option that goes back to qsub.
bool absorb_option(const std::string& key, const SubmitOption& option, Directives& directives) {
  if (key == "-I") option.refuse("rq does not run interactive jobs");
  if (key == "-u") option.refuse("rq cannot follow a job that runs as another user");
  if (key == "-L") option.refuse("rq cannot count this form of request; write it as -l nodes=N:ppn=N");
  if (key == "-F") option.refuse("give the script's arguments after its name on rq's command line");
  if (key == "-J" || key == "-t") {
    directives.array = option.array(option.value);
  } else if (key == "-N") {
    directives.name = option.value;
  } else if (key == "-A") {
    directives.account = option.value;
  } else if (key == "-q") {
    directives.partitions = {option.value};
  } else if (key == "-d" || key == "-w") {
    directives.directory = option.value;
  } else if (key == "-n") {
    directives.size.exclusive = true;
  } else if (key == "-W block") {
    directives.wait = contains("ty1", lower_case(split_once(option.value, '=').second).substr(0, 1));
  } else if (key == "-S") {
    if (!option.value.ends_with("/bash") && !option.value.ends_with("/sh")) {
      directives.warnings.push_back("-S is ignored; name the interpreter in a #! line: " +
                                    in_quotes(option.value));
    }
  } else {
    // The job gets the whole environment anyway, and rq needs to see the id.
    return key == "-V" || key == "-z" || key == "-C";
  }
  return true;
}

}  // namespace

Bytes Resource::size(Strings& warnings) const {
  const auto bytes = to_size(value);
  if (!bytes) option.refuse("a size is a whole number and a unit, such as 1500mb");
  if (all_digits(value) && *bytes > Bytes{} && *bytes < MiB) {
    warnings.push_back(fmt::format("{} means {} bytes; add mb or gb", in_quotes(option.value), value));
  }
  return *bytes;
}

std::string Options::value_of(std::string_view flag) const {
  const auto found = others.find(flag);
  return found == others.end() ? "" : found->second.value;
}

Options read_options(const std::vector<DirectiveLine>& lines, Product product) {
  Options options;
  for (const DirectiveLine& line : lines) read_line(line, product, options);
  return options;
}

NodeRequest read_node_request(const Resource& resource) {
  std::optional<NodeRequest> joined;
  for (const std::string_view group : split(resource.value, '+')) {
    NodeRequest request;
    for (const std::string_view part : split_words(group, ":")) {
      if (part.data() == group.data() && !contains(part, "=")) {
        request.count = resource.option.count(part);
      } else {
        const auto [name, value] = split_once(part, '=');
        request.parts[std::string(name)] = {std::string(value), resource.option};
      }
    }
    if (joined && format_parts(joined->parts) != format_parts(request.parts)) {
      resource.option.refuse("rq cannot count nodes of different shapes; ask for like nodes");
    }
    if (joined) request.count = std::min(request.count.value_or(1) + joined->count.value_or(1), max_count);
    joined = std::move(request);
  }
  return joined.value_or(NodeRequest{});
}

std::string format_parts(const Resources& parts) {
  std::string text;
  for (const auto& [name, part] : parts) text += ":" + name + (part.value.empty() ? "" : "=" + part.value);
  return text;
}

Strings resource_arguments(const Resources& resources) {
  Strings words;
  for (const auto& [name, resource] : resources) {
    words.emplace_back("-l");
    words.push_back(resource.value.empty() ? name : name + "=" + resource.value);
  }
  return words;
}

void read_common_options(Options options, Product product, Directives& directives) {
  if (const auto walltime = take(options.resources, "walltime")) {
    const auto time = reported_clock(walltime->value);
    const bool has_days = std::ranges::count(walltime->value, ':') > 2;
    if (!time || *time == 0s || *time > max_duration || (has_days && product == Product::pbs)) {
      walltime->option.refuse("write a time as [[hours:]minutes:]seconds");
    }
    directives.size.time = time;
  }
  for (const auto& [name, resource] : options.resources) directives.options.push_back(resource.option.text());
  for (const auto& [key, option] : options.others) {
    if (key == "-W max_run_subjobs" && directives.array) {
      directives.array->throttle = option.count(split_once(option.value, '=').second);
    } else if (!absorb_option(key, option, directives)) {
      directives.options.push_back(option.text());
    }
  }
  for (const auto& [name, element] : options.variables) {
    directives.options.push_back(SubmitOption{"-v", element}.text());
  }
}

}  // namespace rq::pbs
