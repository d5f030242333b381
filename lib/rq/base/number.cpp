#include "rq/base/number.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/strings.hpp"

namespace rq {

std::int64_t round_up(double value) {
  constexpr double limit = 0x1p61;
  const double nearest = std::round(value);
  const double noise = std::min(std::abs(value) * 1e-14, 0.25);
  return static_cast<std::int64_t>(
      std::clamp(std::abs(value - nearest) <= noise ? nearest : std::ceil(value), -limit, limit));
}

std::optional<double> to_real(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

Count parse_count(std::string_view text, Count least) {
  std::string_view digits = trim(text);
  // Data frames write a column of counts with gaps as "4.0".
  if (digits.ends_with(".0")) digits.remove_suffix(2);
  const auto value = to_integer(digits, least, max_count);
  if (!value) {
    throw InputError(
        fmt::format("{} is not a whole number from {} to {}", in_quotes(text), least, max_count));
  }
  return *value;
}

std::string counted(Count count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace rq
