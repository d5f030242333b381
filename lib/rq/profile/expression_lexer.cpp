#include "rq/profile/expression_lexer.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/bytes.hpp"
#include "rq/base/duration.hpp"
#include "rq/base/strings.hpp"

namespace rq::expression {
namespace {

constexpr bool is_decimal(char c) { return is_digit(c) || c == '.'; }
constexpr bool is_clock(char c) { return is_digit(c) || c == ':'; }
constexpr bool is_name(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

char char_at(std::string_view text, std::size_t at) { return at < text.size() ? text[at] : '\0'; }

std::size_t skip(std::string_view text, std::size_t at, bool (*wanted)(char)) {
  while (at < text.size() && wanted(text[at])) ++at;
  return at;
}

// The length of "01:30:00" or "1-12:00:00", or 0. Without a colon, "1-12" is a subtraction.
std::size_t clock_length(std::string_view text) {
  std::size_t end = skip(text, 0, is_digit);
  if (char_at(text, end) == '-') end = skip(text, end + 1, is_digit);
  return char_at(text, end) == ':' ? skip(text, end, is_clock) : 0;
}

std::size_t number_length(std::string_view text) {
  const std::size_t end = skip(text, 0, is_decimal);
  if (lower_case(char_at(text, end)) != 'e') return end;
  const char sign = char_at(text, end + 1);
  const std::size_t exponent = end + (sign == '+' || sign == '-' ? 2 : 1);
  return is_digit(char_at(text, exponent)) ? skip(text, exponent, is_digit) : end;
}

// Where the unit after the number that ends at `at` ends; `at` if it has none.
std::size_t unit_end(std::string_view text, std::size_t at) {
  const std::size_t start = skip(text, at, is_space);
  const std::size_t end = skip(text, start, is_letter);
  const std::string_view word = text.substr(start, end - start);
  return word.empty() || word == "and" || word == "or" ? at : end;
}

// Takes in the further parts of "1h30m".
std::size_t duration_end(std::string_view text, std::size_t end) {
  for (;;) {
    const std::size_t start = skip(text, end, is_space);
    const std::size_t number = skip(text, start, is_decimal);
    if (number == start || unit_end(text, number) == number) return end;
    end = unit_end(text, number);
  }
}

Token literal(std::string_view text, double value, Dimension dimension) {
  return {.kind = Token::Kind::literal, .text = text, .value = value, .dimension = dimension};
}

Token read_literal(std::string_view rest) {
  if (const std::size_t length = clock_length(rest)) {
    const std::string_view clock = rest.substr(0, length);
    return literal(clock, static_cast<double>(parse_duration(clock).count()), Dimension::duration);
  }
  const std::string_view digits = rest.substr(0, number_length(rest));
  const auto number = to_real(digits);
  if (!number) throw InputError(fmt::format("{} is not a number", in_quotes(digits)));
  const std::size_t end = unit_end(rest, digits.size());
  if (end == digits.size()) return literal(digits, *number, Dimension::number);

  const std::string_view unit = trim(rest.substr(digits.size(), end - digits.size()));
  if (const auto size = unit == "m" ? std::nullopt : to_bytes("1" + std::string(unit))) {
    const double bytes = *number * static_cast<double>(size->count());
    if (bytes > static_cast<double>(max_bytes.count())) {
      throw InputError(fmt::format("the size {} is too large", in_quotes(rest.substr(0, end))));
    }
    return literal(rest.substr(0, end), bytes, Dimension::size);
  }
  const std::string_view written = rest.substr(0, duration_end(rest, end));
  if (const auto duration = to_duration(written)) {
    return literal(written, static_cast<double>(duration->count()), Dimension::duration);
  }
  throw InputError(fmt::format(
      "{} is neither a size, like 512M or 4G, nor a duration, like 90m or 1h30m; to multiply, write *",
      in_quotes(written)));
}

Token read_symbol(std::string_view rest) {
  const char first = rest.front();
  if (contains("<>=!", rest.substr(0, 1)) && char_at(rest, 1) == '=') {
    return {.kind = Token::Kind::symbol, .text = rest.substr(0, 2)};
  }
  if (contains("+-*/(),<>", rest.substr(0, 1)))
    return {.kind = Token::Kind::symbol, .text = rest.substr(0, 1)};
  const char* advice = first == '='   ? "write == to compare"
                       : first == '&' ? "write 'and'"
                       : first == '|' ? "write 'or'"
                       : first == '!' ? "write 'not'"
                                      : "the operators are + - * / < <= > >= == != and or not";
  const std::string_view character = rest.substr(0, std::max<std::size_t>(utf8_length(rest), 1));
  throw InputError(fmt::format("unexpected {}; {}", in_quotes(character), advice));
}

Token read_token(std::string_view rest) {
  if (rest.empty()) return {};
  if (is_digit(rest[0]) || (rest[0] == '.' && is_digit(char_at(rest, 1)))) return read_literal(rest);
  if (is_name(rest[0])) return {.kind = Token::Kind::name, .text = rest.substr(0, skip(rest, 0, is_name))};
  return read_symbol(rest);
}

}  // namespace

Token token_at(std::string_view text, std::size_t offset) {
  offset = skip(text, offset, is_space);
  try {
    Token token = read_token(text.substr(offset));
    token.offset = offset;
    return token;
  } catch (const InputError& error) {
    throw ExpressionError(error.what(), offset);
  }
}

}  // namespace rq::expression
