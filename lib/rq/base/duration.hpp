#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace rq {

using Seconds = std::chrono::seconds;
using Milliseconds = std::chrono::milliseconds;
using namespace std::chrono_literals;

inline constexpr Seconds one_day = 24h;
inline constexpr Seconds max_duration = 36'500 * one_day;

constexpr double to_hours(Seconds duration) { return static_cast<double>(duration.count()) / 3600; }

/// The forms with one meaning: "45s", "90m", "1h30m", "1.5h", "2d", "01:30:00", "1-12:00:00", "1-12".
std::optional<Seconds> to_duration(std::string_view text);

/// A user's duration. "90" and "10:00" are refused with both readings. Throws InputError.
Seconds parse_duration(std::string_view text);

/// Exact, so that it parses back: "1d12h", "1h30m", "45s".
std::string format_duration(Seconds duration);

/// The two largest units, for reading: "3d4h".
std::string approximate_duration(Seconds duration);

/// "36:00:00", as most schedulers take it.
std::string format_clock_duration(Seconds duration);

}  // namespace rq
