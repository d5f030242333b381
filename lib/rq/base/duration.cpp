#include "rq/base/duration.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/number.hpp"
#include "rq/base/strings.hpp"

namespace rq {
namespace {

struct TimeUnit {
  std::string_view word;
  std::string_view short_word;
  Seconds length;
};

constexpr std::array time_units{TimeUnit{"week", "wk", 7 * one_day}, TimeUnit{"day", "d", one_day},
                                TimeUnit{"hour", "hr", 1h}, TimeUnit{"minute", "min", 1min},
                                TimeUnit{"second", "sec", 1s}};

std::optional<Seconds> time_unit(std::string_view written) {
  const std::string lowered = lower_case(written);
  std::string_view word = lowered;
  if (word.size() > 2 && word.ends_with('s')) word.remove_suffix(1);
  for (const TimeUnit& unit : time_units) {
    if (word == unit.word || word == unit.short_word || word == unit.word.substr(0, 1)) return unit.length;
  }
  return std::nullopt;
}

// "1h30m": units from large to small, each once.
std::optional<double> seconds_from_units(std::string_view text) {
  double total = 0;
  Seconds previous = Seconds::max();
  while (!text.empty()) {
    const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
    const auto amount = to_real(text.substr(0, digits));
    text = trim(text.substr(digits));
    const std::size_t letters = std::min(text.find_first_of("0123456789. "), text.size());
    const auto unit = time_unit(text.substr(0, letters));
    if (!amount || !unit || *unit >= previous) return std::nullopt;
    total += *amount * static_cast<double>(unit->count());
    previous = *unit;
    text = trim(text.substr(letters));
  }
  return total;
}

// "H:M:S", or "D-H" with optional minutes and seconds.
std::optional<double> seconds_from_clock(std::string_view text) {
  const auto [days, clock] = split_once(text, '-');
  const bool has_days = days.size() != text.size();
  const auto parts = split(has_days ? clock : text, ':');
  if (parts.size() > 3 || (!has_days && parts.size() != 3) || (has_days && !all_digits(days))) {
    return std::nullopt;
  }
  double total = has_days ? to_real(days).value_or(1e18) * 86400 : 0;
  double unit = 3600;
  for (const std::string_view part : parts) {
    const auto amount = all_digits(part) ? to_real(part) : std::nullopt;
    if (!amount) return std::nullopt;
    total += *amount * unit;
    unit /= 60;
  }
  return total;
}

std::string in_units(Seconds duration, int most) {
  if (duration <= 0s) return fmt::format("{}s", duration.count());
  std::string text;
  for (std::size_t i = 1; i < time_units.size() && most > 0; ++i) {
    const TimeUnit& unit = time_units[i];
    if (duration >= unit.length)
      text.append(std::to_string(duration / unit.length)).push_back(unit.word.front());
    duration %= unit.length;
    if (!text.empty()) --most;
  }
  return text;
}

}  // namespace

std::optional<Seconds> to_duration(std::string_view text) {
  text = trim(text);
  if (text.empty()) return std::nullopt;
  const auto seconds = is_digit(text.back()) ? seconds_from_clock(text) : seconds_from_units(text);
  if (!seconds || *seconds > static_cast<double>(max_duration.count())) return std::nullopt;
  return Seconds{round_up(*seconds)};
}

Seconds parse_duration(std::string_view text) {
  if (const auto duration = to_duration(text)) return *duration;
  const std::string_view bare = trim(text);
  if (bare == "0") return 0s;
  if (to_real(bare).value_or(-1) > 0) {
    throw InputError(fmt::format(
        "{0} has no unit, and schedulers disagree on it: write {1}m for minutes or {1}s for seconds",
        in_quotes(bare), bare));
  }
  const auto [left, right] = split_once(bare, ':');
  const auto large = to_integer(left);
  const auto small = to_integer(right);
  if (large && small && *large >= 0 && *small >= 0 && *large < max_count && *small < 60) {
    const Seconds as_minutes{*large * 60 + *small};
    throw InputError(
        fmt::format("{} is ambiguous: write {} for minutes and seconds, or {} for hours and minutes",
                    in_quotes(bare), format_duration(as_minutes), format_duration(as_minutes * 60)));
  }
  throw InputError(
      fmt::format("{} is not a duration; write it like 45s, 90m, 1h30m, 2d or 01:30:00", in_quotes(text)));
}

std::string format_duration(Seconds duration) { return in_units(duration, 4); }

std::string approximate_duration(Seconds duration) { return in_units(duration, 2); }

std::string format_clock_duration(Seconds duration) {
  const auto seconds = duration.count();
  return fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace rq
