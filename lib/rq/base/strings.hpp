// Locale-free helpers for text. Views that are returned point into the argument.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rq {

using Strings = std::vector<std::string>;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr char upper_case(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; }
constexpr char lower_case(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
constexpr bool is_letter(char c) { return lower_case(c) >= 'a' && lower_case(c) <= 'z'; }

constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// A letter, a digit or one of `others`.
constexpr bool is_alphanumeric(char c, std::string_view others = "") {
  return is_letter(c) || is_digit(c) || others.find(c) != std::string_view::npos;
}
bool all_alphanumeric(std::string_view text, std::string_view others);
/// With `stand_in` for each byte that is not a letter, a digit or one of `others`.
std::string to_alphanumeric(std::string_view text, char stand_in, std::string_view others = "");

bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts);
bool has(const Strings& list, std::string_view item);
Strings concat(Strings first, const Strings& second);
/// One or more digits and nothing else.
bool all_digits(std::string_view text);
bool equal_ignoring_case(std::string_view left, std::string_view right);
std::string lower_case(std::string_view text);

/// Every field, empty ones too.
std::vector<std::string_view> split(std::string_view text, char separator);
/// The non-empty runs between any of `separators`.
std::vector<std::string_view> split_words(std::string_view text, std::string_view separators = " \t\r\n");
/// The same as copies, which outlive the text.
Strings word_list(std::string_view text, std::string_view separators = " \t\r\n");
/// Lines without their LF or CRLF.
std::vector<std::string_view> split_lines(std::string_view text);
/// What is before and after the first separator; without one, the text and nothing.
constexpr std::pair<std::string_view, std::string_view> split_once(std::string_view text, char separator) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return {text, {}};
  return {text.substr(0, at), text.substr(at + 1)};
}

template <typename Range>
std::string join(const Range& parts, std::string_view separator) {
  std::string text;
  bool first = true;
  for (const auto& part : parts) {
    if (!std::exchange(first, false)) text += separator;
    text += part;
  }
  return text;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

/// The length of the valid UTF-8 character that starts `text`, or 0.
std::size_t utf8_length(std::string_view text);

/// Safe for a terminal: control characters and invalid UTF-8 become escapes such as \n and \x1b.
std::string printable(std::string_view text);
/// The same for a message of several lines, which keeps its line breaks and tabs.
std::string printable_lines(std::string_view text);
/// A message of several lines as one, with semicolons between them.
std::string one_line(std::string_view message);
/// A user's text for a message: printable, cut when long, in single quotes.
std::string in_quotes(std::string_view text);

}  // namespace rq
