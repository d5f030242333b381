#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "rq/base/strings.hpp"

namespace rq {

/// A shell-style pattern for a whole text: `*`, `?` and `[a-z]`. A slash is an ordinary character.
class Glob {
 public:
  explicit Glob(std::string pattern = "*");

  bool matches(std::string_view text) const;
  const std::string& pattern() const { return pattern_; }
  /// What comes before the first wildcard.
  std::string_view prefix() const { return std::string_view(pattern_).substr(0, prefix_length_); }
  bool is_literal() const { return prefix_length_ == pattern_.size(); }

 private:
  std::string pattern_;
  std::size_t prefix_length_;
  bool only_stars_;
};

bool glob_matches(std::string_view pattern, std::string_view text);

/// The pattern that matches `text` alone, also where a comma would make a list.
std::string literal_glob(std::string_view text);

/// The choice that `word` is most likely a slip for, if any is close.
std::optional<std::string> near_miss(std::string_view word, const Strings& choices);

/// "; did you mean 'max_mem'?" for a near miss, else "; choose from: ..." when the choices are few.
std::string suggest(std::string_view word, const Strings& choices);

/// The position of `word`. If it is missing, throws an InputError such as "COMPLAINT 'word'; did you mean
/// ..".
std::size_t position_among(const Strings& choices, std::string_view word, std::string_view complaint);

}  // namespace rq
