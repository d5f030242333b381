#include "rq/scheduler/lsf/requirement.hpp"

#include <algorithm>
#include <functional>

#include <fmt/format.h>

namespace rq::lsf {
namespace {

std::optional<Scope> scope_named(std::string_view name) {
  if (name == "host") return Scope::host;
  if (name == "task") return Scope::task;
  if (name == "job") return Scope::job;
  return std::nullopt;
}

/// "span[hosts=1]". The views point into the string.
struct Section {
  std::string_view name;
  std::string_view content;
  std::string_view whole;
};

/// Nothing if a bracket is left open.
std::optional<std::vector<Section>> sections_of(std::string_view text) {
  std::vector<Section> sections;
  for (std::size_t open = text.find('['); open != std::string_view::npos; open = text.find('[')) {
    const std::size_t close = text.find(']', open);
    if (close == std::string_view::npos) return std::nullopt;
    std::size_t start = open;
    while (start > 0 && is_letter(text[start - 1])) --start;
    sections.push_back({text.substr(start, open - start), text.substr(open + 1, close - open - 1),
                        text.substr(start, close + 1 - start)});
    text.remove_prefix(close + 1);
  }
  return sections;
}

/// Gives each section of this name the content that `edit` makes of its own, and drops it if that is empty.
std::string edit_sections(std::string_view text, std::string_view name,
                          const std::function<std::string(std::string_view)>& edit) {
  std::string edited;
  std::size_t done = 0;
  for (const Section& section : sections_of(text).value_or(std::vector<Section>{})) {
    if (section.name != name) continue;
    const std::size_t start = section.whole.data() - text.data();
    const std::string content = edit(section.content);
    edited += text.substr(done, start - done);
    if (!content.empty()) edited += fmt::format("{}[{}]", name, content);
    done = start + section.whole.size();
  }
  edited += text.substr(done);
  return std::string(trim(edited));
}

/// Splits where one of `separators` stands outside all braces and brackets.
std::vector<std::string_view> outer_parts(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  Count depth = 0;
  std::size_t start = 0;
  for (std::size_t at = 0; at <= text.size(); ++at) {
    if (at < text.size()) {
      if (text[at] == '{' || text[at] == '[') ++depth;
      if (text[at] == '}' || text[at] == ']') --depth;
      if (depth != 0 || separators.find(text[at]) == std::string_view::npos) continue;
    }
    if (const auto part = trim(text.substr(start, at - start)); !part.empty()) parts.push_back(part);
    start = at + 1;
  }
  return parts;
}

/// From the first opening brace to the last closing one; all of a text that has none.
std::string_view inside_braces(std::string_view text) {
  return is_composite(text) ? split_once(text.substr(0, text.rfind('}')), '{').second : text;
}

}  // namespace

Dialect::Dialect(const SiteSettings& site)
    : unit_suffix(site.setting("unit_suffix") != "false"),
      reserve_scope(scope_named(site.setting("reserve_scope")).value_or(Scope::host)),
      limit_scope(scope_named(site.setting("limit_scope", "job"))),
      gpu_resource(site.setting("gpu_resource")) {
  if (const auto unit = to_bytes("1" + site.setting("unit"))) limit_unit = reserve_unit = *unit;
}

bool Requirement::add(std::string_view text) {
  const auto sections = sections_of(text);
  if (!sections || is_composite(text)) return false;
  std::map<std::string, Strings> usage;
  for (const Section& section : *sections) {
    sections_[std::string(section.name)] = trim(section.content);
    if (section.name != "rusage") continue;
    for (const std::string_view item : split_words(section.content, ":,|")) {
      const auto [resource, amount] = split_once(item, '=');
      Strings& amounts = usage[std::string(trim(resource))];
      const bool has_phases = contains(amount, "(");
      amounts = concat(std::move(amounts),
                       has_phases ? word_list(amount, "() ") : Strings{std::string(trim(amount))});
    }
  }
  usage.merge(usage_);
  usage_ = std::move(usage);
  return true;
}

Strings Requirement::amounts(const std::string& resource) const {
  const auto found = usage_.find(resource);
  return found == usage_.end() ? Strings{} : found->second;
}

std::optional<std::vector<std::vector<RequirementTerm>>> alternatives_in(std::string_view text) {
  std::vector<std::vector<RequirementTerm>> alternatives;
  for (std::string_view alternative : outer_parts(text, "|")) {
    if (alternative.starts_with('{') && outer_parts(alternative, "+").size() == 1)
      alternative = inside_braces(alternative);
    std::vector<RequirementTerm>& terms = alternatives.emplace_back();
    for (const std::string_view written :
         is_composite(alternative) ? outer_parts(alternative, "+") : std::vector{alternative}) {
      RequirementTerm& term = terms.emplace_back();
      if (is_composite(written)) term.slots = reported_count(trim(split_once(written, '*').first));
      if (!term.requirement.add(inside_braces(written))) return std::nullopt;
    }
  }
  return alternatives;
}

std::string without_section(std::string_view text, std::string_view name) {
  return edit_sections(text, name, [](std::string_view) { return std::string(); });
}

std::string with_amount(std::string_view text, std::string_view resource, std::string_view amount) {
  return edit_sections(text, "rusage", [&](std::string_view content) {
    std::string edited;
    std::size_t done = 0;
    for (const std::string_view item : split_words(content, ":,|")) {
      const std::size_t start = item.data() - content.data();
      const std::string_view separator = content.substr(done, start - done);
      done = start + item.size();
      const bool is_named = trim(split_once(item, '=').first) == resource;
      if (is_named && amount.empty()) continue;
      if (!edited.empty()) edited += separator;
      edited += is_named ? fmt::format("{}={}", split_once(item, '=').first, amount) : std::string(item);
    }
    return edited;
  });
}

std::optional<Reservation> Reservation::parse(std::string_view text, const Dialect& dialect) {
  const auto [number, per] = split_once(text, '/');
  const auto amount = to_bytes(number, dialect.reserve_unit);
  const auto scope = per.empty() ? dialect.reserve_scope : scope_named(per);
  if (!amount || !scope) return std::nullopt;
  return Reservation{*amount, *scope};
}

Bytes Reservation::per_host(Count slots_per_host, Count hosts) const {
  if (scope == Scope::task) return std::min(amount * slots_per_host, max_bytes);
  return scope == Scope::job ? Bytes{ceil_div(amount.count(), hosts)} : amount;
}

}  // namespace rq::lsf
