#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rq {

/// A number of cores, GPUs, nodes, tasks or jobs.
using Count = std::int64_t;

/// Far above any machine, and low enough for a product of two counts.
inline constexpr Count max_count = 100'000'000;

constexpr std::int64_t ceil_div(std::int64_t value, std::int64_t divisor) {
  return value / divisor + (value % divisor > 0 ? 1 : 0);
}

/// A product of non-negative values that stops at a value which can still be added to another.
constexpr std::int64_t capped_product(std::int64_t left, std::int64_t right) {
  constexpr std::int64_t cap = std::int64_t{1} << 61;
  std::int64_t product = 0;
  return __builtin_mul_overflow(left, right, &product) || product > cap ? cap : product;
}

/// Rounds up, except over the noise that binary arithmetic leaves on a whole result (0.1 * 30).
std::int64_t round_up(double value);

/// The whole text as a decimal integer or a finite real number, else nothing.
inline std::optional<std::int64_t> to_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}
/// Nothing outside these bounds either.
inline std::optional<std::int64_t> to_integer(std::string_view text, std::int64_t least, std::int64_t most) {
  const auto value = to_integer(text);
  return value && *value >= least && *value <= most ? value : std::nullopt;
}
std::optional<double> to_real(std::string_view text);

/// A user's count from `least` to max_count; throws InputError.
Count parse_count(std::string_view text, Count least = 0);

/// "1 job", "2 jobs".
std::string counted(Count count, std::string_view noun);

}  // namespace rq
