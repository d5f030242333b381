#include "rq/base/match.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include <fmt/format.h>

#include "rq/base/error.hpp"

namespace rq {
namespace {

// Insertions, deletions, replacements and swaps of neighbours.
std::size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<std::size_t> older(right.size() + 1);
  std::vector<std::size_t> previous(older);
  std::vector<std::size_t> row(older);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= left.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= right.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (left[i - 1] != right[j - 1])});
      if (i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

// For a pattern that starts with a star and has no other kind of wildcard: nearly all of them.
bool stars_match(std::string_view pattern, std::string_view text) {
  pattern.remove_prefix(1);
  for (std::size_t star = pattern.find('*'); star != std::string_view::npos; star = pattern.find('*')) {
    const void* const found = memmem(text.data(), text.size(), pattern.data(), star);
    if (found == nullptr) return false;
    text.remove_prefix(static_cast<const char*>(found) - text.data() + star);
    pattern.remove_prefix(star + 1);
  }
  return text.ends_with(pattern);
}

std::string_view glob_prefix(std::string_view pattern) {
  const auto wild = [](char c) { return c == '*' || c == '?' || c == '['; };
  return pattern.substr(0, std::ranges::find_if(pattern, wild) - pattern.begin());
}

}  // namespace

Glob::Glob(std::string pattern)
    : pattern_(std::move(pattern)),
      prefix_length_(glob_prefix(pattern_).size()),
      only_stars_(!contains(pattern_, "?") && !contains(pattern_, "[")) {}

bool Glob::matches(std::string_view text) const {
  if (is_literal()) return text == pattern_;
  if (!text.starts_with(prefix())) return false;
  if (only_stars_) {
    const std::string_view rest = text.empty() ? "" : text.substr(prefix_length_);
    return stars_match(std::string_view(pattern_).substr(prefix_length_), rest);
  }
  // A name such as "7[2]" must at least match itself.
  return text == pattern_ || fnmatch(pattern_.c_str(), std::string(text).c_str(), FNM_NOESCAPE) == 0;
}

bool glob_matches(std::string_view pattern, std::string_view text) {
  return Glob(std::string(pattern)).matches(text);
}

std::string literal_glob(std::string_view text) {
  std::string pattern;
  for (const char c : text) pattern += contains("*?[,", {&c, 1}) ? std::string{'[', c, ']'} : std::string{c};
  return pattern;
}

std::optional<std::string> near_miss(std::string_view word, const Strings& choices) {
  const std::string lowered = lower_case(word.substr(0, 100));
  const std::string* nearest = nullptr;
  std::size_t least = std::max<std::size_t>(lowered.size() / 3, 1) + 1;
  for (const std::string& choice : choices) {
    std::size_t distance = edit_distance(lowered, lower_case(choice));
    // "max_memory" for "max_mem", "queues" for "queue".
    if (std::min(choice.size(), lowered.size()) >= 3 &&
        (lowered.starts_with(choice) || choice.starts_with(lowered))) {
      distance = std::min<std::size_t>(distance, 1);
    }
    if (distance < least) {
      least = distance;
      nearest = &choice;
    }
  }
  return nearest != nullptr ? std::optional{*nearest} : std::nullopt;
}

std::string suggest(std::string_view word, const Strings& choices) {
  if (const auto meant = near_miss(word, choices))
    return fmt::format("; did you mean {}?", in_quotes(*meant));
  if (choices.empty() || choices.size() > 40) return "";
  return "; choose from: " + join(choices, ", ");
}

std::size_t position_among(const Strings& choices, std::string_view word, std::string_view complaint) {
  const auto found = std::ranges::find(choices, word);
  if (found != choices.end()) return found - choices.begin();
  throw InputError(fmt::format("{} {}{}", complaint, in_quotes(word), suggest(word, choices)));
}

}  // namespace rq
