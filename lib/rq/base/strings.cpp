#include "rq/base/strings.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <utf8.h>

namespace rq {
namespace {

std::string escape_controls(std::string_view text, bool keep_layout) {
  const auto* const plain_end = std::ranges::find_if(text, [](char c) { return c < ' ' || c > '~'; });
  std::string safe(text.begin(), plain_end);
  text.remove_prefix(safe.size());
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text[0]);
    const std::size_t length = utf8_length(text);
    const bool c1_control = length == 2 && byte == 0xC2 && static_cast<unsigned char>(text[1]) < 0xA0;
    if (length > 0 && !c1_control && byte >= 0x20 && byte != 0x7F) {
      safe += text.substr(0, length);
      text.remove_prefix(length);
      continue;
    }
    if (byte == '\n' || byte == '\t') {
      safe += keep_layout ? text.substr(0, 1) : byte == '\n' ? "\\n" : "\\t";
    } else {
      safe += fmt::format("\\x{:02x}", byte);
    }
    text.remove_prefix(1);
  }
  return safe;
}

}  // namespace

bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

bool has(const Strings& list, std::string_view item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

Strings concat(Strings first, const Strings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

bool all_alphanumeric(std::string_view text, std::string_view others) {
  return std::ranges::all_of(text, [&](char c) { return is_alphanumeric(c, others); });
}

std::string to_alphanumeric(std::string_view text, char stand_in, std::string_view others) {
  std::string plain(text);
  std::ranges::replace_if(plain, [&](char c) { return !is_alphanumeric(c, others); }, stand_in);
  return plain;
}

bool all_digits(std::string_view text) { return !text.empty() && std::ranges::all_of(text, is_digit); }

bool equal_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, [](char a, char b) { return lower_case(a) == lower_case(b); });
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) c = lower_case(c);
  return lowered;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> fields;
  for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    fields.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  fields.push_back(text);
  return fields;
}

std::vector<std::string_view> split_words(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  for (std::size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(separators, start);
    words.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return words;
}

Strings word_list(std::string_view text, std::string_view separators) {
  const auto words = split_words(text, separators);
  return {words.begin(), words.end()};
}

std::vector<std::string_view> split_lines(std::string_view text) {
  auto lines = split(text, '\n');
  if (lines.back().empty()) lines.pop_back();
  for (std::string_view& line : lines) {
    if (line.ends_with('\r')) line.remove_suffix(1);
  }
  return lines;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string replaced;
  for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    replaced.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return replaced.append(text);
}

std::size_t utf8_length(std::string_view text) {
  constexpr std::size_t longest = 4;
  for (std::size_t length = 1; length <= std::min(text.size(), longest); ++length) {
    if (utf8::is_valid(text.substr(0, length))) return length;
  }
  return 0;
}

std::string printable(std::string_view text) { return escape_controls(text, false); }

std::string printable_lines(std::string_view text) { return escape_controls(text, true); }

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 200;
  return fmt::format("'{}{}'", printable(text.substr(0, longest)), text.size() > longest ? "..." : "");
}

std::string one_line(std::string_view message) {
  std::string line;
  for (const std::string_view part : split_words(message, "\r\n")) {
    if (trim(part).empty()) continue;
    if (!line.empty()) line += contains(".:;,", {&line.back(), 1}) ? " " : "; ";
    line += trim(part);
  }
  return line;
}

}  // namespace rq
