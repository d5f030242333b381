#include "rq/scheduler/pbs/resources.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "rq/scheduler/pbs/record.hpp"

namespace rq::pbs {

std::string Resource::text() const {
  if (value.empty()) return name;
  return name + "=" + (name.ends_with("mem") && to_size(value) ? lower_case(value) : value);
}

Bytes Resource::size() const {
  const auto bytes = to_size(value);
  if (!bytes) option.refuse("a size is a whole number and a unit, such as 1500mb");
  return *bytes;
}

Bytes Resource::size(Strings& warnings) const {
  const Bytes bytes = size();
  if (all_digits(value) && bytes > Bytes{} && bytes < MiB)
    warnings.push_back(fmt::format("{} means {} bytes; add mb or gb", in_quotes(text()), value));
  return bytes;
}

const Resource* Resources::find(std::string_view name) const {
  const auto found = std::ranges::find(list_, name, &Resource::name);
  return found == list_.end() ? nullptr : &*found;
}

bool Resources::has_any(std::initializer_list<std::string_view> names) const {
  return std::ranges::any_of(names, [&](std::string_view name) { return has(name); });
}

std::string_view Resources::value_of(std::string_view name) const {
  const Resource* const found = find(name);
  return found == nullptr ? std::string_view{} : found->value;
}

std::optional<Count> Resources::count_of(std::string_view name, Count least) const {
  const Resource* const found = find(name);
  return found == nullptr ? std::nullopt : std::optional{found->count(least)};
}

std::optional<Bytes> Resources::size_of(std::string_view name, Strings& warnings) const {
  const Resource* const found = find(name);
  if (found == nullptr || found->size() == Bytes{}) return std::nullopt;
  return found->size(warnings);
}

void Resources::set(Resource resource) {
  const auto found = std::ranges::find(list_, resource.name, &Resource::name);
  (found == list_.end() ? list_.emplace_back() : *found) = std::move(resource);
}

void Resources::set(std::string_view name, Bytes size) { set(name, format_size(size)); }

void Resources::set_all(const Resources& others) {
  for (const Resource& resource : others) set(resource);
}

std::optional<Resource> Resources::take(std::string_view name) {
  const auto found = std::ranges::find(list_, name, &Resource::name);
  if (found == list_.end()) return std::nullopt;
  Resource taken = std::move(*found);
  list_.erase(found);
  return taken;
}

Strings Resources::arguments() const {
  Strings words;
  for (const Resource& resource : list_) words.insert(words.end(), {"-l", resource.text()});
  return words;
}

Strings list_elements(std::string_view list, char separator) {
  Strings elements(1);
  char quote = 0;
  for (const char c : list) {
    if (c == quote || (quote == 0 && (c == '"' || c == '\''))) quote = quote == 0 ? c : '\0';
    c == separator&& quote == 0 ? void(elements.emplace_back()) : elements.back().push_back(c);
  }
  for (std::string& element : elements) element = std::string(trim(element));
  std::erase(elements, "");
  return elements;
}

}  // namespace rq::pbs
