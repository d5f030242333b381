// Instants are UTC epoch seconds. Days, weeks and months follow the process's time zone.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "rq/base/duration.hpp"

namespace rq {

using Instant = std::chrono::sys_seconds;

constexpr Instant from_epoch(std::int64_t seconds) { return Instant{Seconds{seconds}}; }
constexpr std::int64_t to_epoch(Instant instant) { return instant.time_since_epoch().count(); }

/// The ends of a range that is open on that side.
inline constexpr Instant distant_past = from_epoch(0);
inline constexpr Instant distant_future = from_epoch(253'402'214'400);

/// From `since` up to, but not including, `until`.
struct TimeRange {
  Instant since = distant_past;
  Instant until = distant_future;

  bool contains(Instant instant) const { return since <= instant && instant < until; }
  bool operator==(const TimeRange&) const = default;
};

enum class CalendarUnit { day, week, month, year };

/// From its name, such as "week".
std::optional<CalendarUnit> to_calendar_unit(std::string_view name);

inline constexpr std::array week_day_labels{"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"};

/// The local day, week (from Monday), month or year that holds `instant`.
TimeRange calendar_period(Instant instant, CalendarUnit unit);

/// "2026-03-01", "2026-W09", "2026-03" or "2026".
std::string period_label(Instant instant, CalendarUnit unit);

/// What the wall clock shows, as the time since Monday 00:00.
Seconds time_of_week(Instant instant);

/// Local "2026-03-01T08:00:00".
std::string format_instant(Instant instant);

/// In UTC, laid out as by strftime.
std::string format_utc(Instant instant, const char* layout);

enum class Zone { local, utc };

/// "2026-03-01", with an optional "T08:00" or " 08:00:30", and then an optional "Z" or "+01:00".
std::optional<Instant> to_instant(std::string_view text, Zone zone);

/// A date, a duration before `now`, "now", "today", "yesterday", or "all", which gives `open_end`.
/// Throws InputError.
Instant parse_when(std::string_view text, Instant now, Instant open_end);

/// "today", "yesterday", "this-week", "last-month" and so on, "2026", "2026-03" or "2026-03-01".
/// Throws InputError.
TimeRange parse_period(std::string_view text, Instant now);

}  // namespace rq
