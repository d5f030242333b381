#include "rq/jobs/directives.hpp"

#include <fmt/format.h>

#include "rq/base/match.hpp"
#include "rq/input/text_reader.hpp"
#include "rq/os/process.hpp"
#include "rq/plan/request.hpp"
#include "rq/scheduler/registry.hpp"

namespace rq {
namespace {

constexpr Bytes max_script_size = MiB * 64;

// The script's leading comments are where any scheduler looks.
void warn_of_foreign_directives(const Site& site, const Script& script) {
  std::map<std::string, Strings> found;
  for (const std::string_view line : split_lines(script.text)) {
    if (!trim(line).empty() && !trim(line).starts_with('#')) break;
    for (const Backend& other : backends()) {
      const std::string& prefix = other.directive_prefix;
      if (prefix == site.backend().directive_prefix || !line.starts_with(prefix)) continue;
      if (line.size() > prefix.size() && is_space(line[prefix.size()]))
        found[prefix].push_back(in_quotes(line));
      break;
    }
  }
  for (const auto& [prefix, lines] : found) {
    site.note(fmt::format("{}: {} lines are another scheduler's, and are ignored on {}: {}", script.path,
                          prefix, site.backend().name, join(lines, ", ")));
  }
}

// Grid Engine takes patterns for queues.
Strings expand_patterns(const Strings& partitions, const Profile& profile) {
  Strings expanded;
  for (const std::string& pattern : partitions) {
    bool matches_any = false;
    for (const Queue& queue : profile.queues) {
      if (!glob_matches(pattern, queue.partition)) continue;
      matches_any = true;
      if (!has(expanded, queue.partition)) expanded.push_back(queue.partition);
    }
    if (!matches_any) expanded.push_back(pattern);
  }
  return expanded;
}

}  // namespace

void lay_over(Directives& base, const Directives& top) {
  overlay(base.size, top.size);
  if (top.array) base.array = top.array;
  if (!top.partitions.empty()) base.partitions = top.partitions;
  for (const auto member : {&Directives::name, &Directives::account, &Directives::qos, &Directives::output,
                            &Directives::directory, &Directives::command}) {
    if (!(top.*member).empty()) base.*member = top.*member;
  }
  if (!top.features.empty()) base.features = top.features;
  if (!top.dependencies.empty()) base.dependencies = top.dependencies;
  if (!top.interpreter.empty()) base.interpreter = top.interpreter;
  base.wait = base.wait || top.wait;
  base.prints_only_id = base.prints_only_id || top.prints_only_id;
  base.options.insert(base.options.end(), top.options.begin(), top.options.end());
  base.warnings.insert(base.warnings.end(), top.warnings.begin(), top.warnings.end());
}

Script capture_script(const std::string& path) {
  const std::string as_command = "; to run a command, put -- before it";
  if (path != "-" && !os::file_exists(path)) {
    const bool is_command = !contains(path, "/") && os::find_program(path, os::search_path());
    throw InputError(fmt::format("there is no script {}{}", in_quotes(path), is_command ? as_command : ""));
  }
  Script script{.path = path, .text = read_script_file(path, max_script_size)};
  const std::string_view first_line = split_once(script.text, '\n').first;
  if (trim(script.text).empty()) throw InputError(fmt::format("the script {} is empty", in_quotes(path)));
  if (contains(first_line, {"\0", 1})) throw InputError(in_quotes(path) + " is not a script" + as_command);
  // As the kernel reads it: a program and at most one argument. Naming it lets the spool be mounted noexec.
  const std::string_view line = first_line.starts_with("#!") ? trim(first_line.substr(2)) : "";
  const std::size_t gap = std::min(line.find_first_of(" \t"), line.size());
  script.interpreter.emplace_back(line.empty() ? "/bin/bash" : line.substr(0, gap));
  if (gap < line.size()) script.interpreter.emplace_back(trim(line.substr(gap)));
  return script;
}

Directives gather_directives(const Site& site, const Script* script, const Strings& from_flags) {
  Directives all;
  if (script != nullptr) {
    try {
      all = site.scheduler().read_script(script->text);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", script->path, error.what()));
    }
    warn_of_foreign_directives(site, *script);
  }
  const Directives from_variables = site.scheduler().read_environment(os::Environment::current());
  // A variable takes the place of the script's option, where --directive may add to it.
  for (const std::string& option : from_variables.options) {
    std::erase_if(all.options, [&](const std::string& own) {
      return split_once(own, '=').first == split_once(option, '=').first;
    });
  }
  lay_over(all, from_variables);
  if (!from_flags.empty()) lay_over(all, site.scheduler().read_directives(from_flags));
  all.partitions = expand_patterns(all.partitions, site.profile());
  for (const std::string& warning : all.warnings) site.note(warning);
  return all;
}

}  // namespace rq
