#include "rq/os/environment.hpp"

#include <unistd.h>

#include <cstdlib>

namespace rq::os {

Environment Environment::current() {
  Strings entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return Environment(std::move(entries));
}

std::optional<std::string_view> Environment::get(std::string_view name) const {
  for (const std::string& entry : entries_) {
    if (const auto [key, value] = split_once(entry, '='); key == name) return value;
  }
  return std::nullopt;
}

void Environment::set(std::string_view name, std::string_view value) {
  std::string entry = std::string(name).append("=").append(value);
  erase(name);
  entries_.push_back(std::move(entry));
}

void Environment::erase(std::string_view name) { erase_prefix(std::string(name) + "="); }

void Environment::erase_prefix(std::string_view prefix) {
  std::erase_if(entries_, [&](const std::string& entry) { return entry.starts_with(prefix); });
}

std::string Environment::serialized() const {
  std::string text;
  for (const std::string& entry : entries_) text.append(entry).push_back('\0');
  return text;
}

Environment Environment::from_serialized(std::string_view text) {
  return Environment(word_list(text, {"\0", 1}));
}

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace rq::os
