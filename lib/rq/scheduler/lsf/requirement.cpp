#include "rq/scheduler/lsf/requirement.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace rq::lsf {
namespace {

std::optional<Scope> scope_named(std::string_view name) {
  if (name == "host") return Scope::host;
  if (name == "task") return Scope::task;
  if (name == "job") return Scope::job;
  return std::nullopt;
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
  if (contains(text, "{")) return false;
  for (text = trim(text); !text.empty(); text = trim(text)) {
    const std::size_t open = std::min(text.find('['), text.size());
    std::size_t start = open;
    while (open < text.size() && start > 0 && is_letter(text[start - 1])) --start;
    // What stands outside any section is a selection, unless it only joins two sections.
    const std::string_view bare = trim(text.substr(0, start));
    if (bare == "||") return false;
    if (!bare.empty() && bare != "&&" && bare != ",") selections.emplace_back(bare);
    if (open == text.size()) break;
    const std::size_t close = text.find(']', open);
    if (close == std::string_view::npos) return false;
    const std::string name(text.substr(start, open - start));
    const std::string_view content = trim(text.substr(open + 1, close - open - 1));
    if (name == "select") {
      selections.emplace_back(content);
    } else if (name != "rusage") {
      sections[name] = content;
    } else if (contains(content, "||")) {
      return false;
    } else {
      for (const std::string_view item : split_words(content, ":,")) {
        usage[std::string(trim(split_once(item, '=').first))] = trim(split_once(item, '=').second);
      }
    }
    text.remove_prefix(close + 1);
  }
  return true;
}

std::string Requirement::text() const {
  Strings parts;
  if (selections.size() == 1) parts.push_back("select[" + selections.front() + "]");
  if (selections.size() > 1) parts.push_back("select[(" + join(selections, ") && (") + ")]");
  // `duration` and `decay` qualify the amounts before them.
  Strings amounts;
  Strings qualifiers;
  for (const auto& [name, value] : usage) {
    (name == "duration" || name == "decay" ? qualifiers : amounts)
        .push_back(fmt::format("{}={}", name, value));
  }
  amounts.insert(amounts.end(), qualifiers.rbegin(), qualifiers.rend());
  if (!amounts.empty()) parts.push_back("rusage[" + join(amounts, ":") + "]");
  for (const auto& [name, content] : sections) parts.push_back(fmt::format("{}[{}]", name, content));
  return join(parts, " ");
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
