#include "rq/base/calendar.hpp"

#include <array>
#include <ctime>
#include <utility>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/number.hpp"
#include "rq/base/strings.hpp"

namespace rq {
namespace {

std::tm local_fields(Instant instant) {
  const std::time_t seconds = to_epoch(instant);
  std::tm fields{};
  localtime_r(&seconds, &fields);
  return fields;
}

Instant from_local_fields(std::tm fields) {
  fields.tm_isdst = -1;
  return from_epoch(std::mktime(&fields));
}

// Where the clocks change at midnight, 00:00 can happen twice or not at all.
Instant start_of_day(std::tm day) {
  day.tm_hour = 12;
  day.tm_min = day.tm_sec = 0;
  const Instant noon = from_local_fields(day);
  const int day_of_month = local_fields(noon).tm_mday;
  Instant start = noon - 12h;
  while (local_fields(start).tm_mday != day_of_month) start += 15min;
  while (local_fields(start - 1s).tm_mday == day_of_month) start -= 15min;
  return start;
}

std::string format_fields(const std::tm& fields, const char* format) {
  std::array<char, 48> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &fields)};
}

// The number in text[at, at + width), or -1.
int digits_at(std::string_view text, std::size_t at, std::size_t width) {
  if (at + width > text.size() || !all_digits(text.substr(at, width))) return -1;
  return static_cast<int>(to_integer(text.substr(at, width)).value_or(-1));
}

std::optional<Seconds> zone_offset(std::string_view text) {
  if (text == "Z") return 0s;
  if (text.size() < 5 || text.size() > 6 || (text[0] != '+' && text[0] != '-')) return std::nullopt;
  const int hours = digits_at(text, 1, 2);
  const int minutes = digits_at(text, text.size() - 2, 2);
  if (hours < 0 || minutes < 0) return std::nullopt;
  return (hours * 1h + minutes * 1min) * (text[0] == '-' ? -1 : 1);
}

}  // namespace

std::optional<CalendarUnit> to_calendar_unit(std::string_view name) {
  if (name == "day") return CalendarUnit::day;
  if (name == "week") return CalendarUnit::week;
  if (name == "month") return CalendarUnit::month;
  return name == "year" ? std::optional{CalendarUnit::year} : std::nullopt;
}

TimeRange calendar_period(Instant instant, CalendarUnit unit) {
  std::tm first = local_fields(instant);
  if (unit == CalendarUnit::week) first.tm_mday -= (first.tm_wday + 6) % 7;
  if (unit == CalendarUnit::month || unit == CalendarUnit::year) first.tm_mday = 1;
  if (unit == CalendarUnit::year) first.tm_mon = 0;
  std::tm next = first;
  switch (unit) {
    case CalendarUnit::day: next.tm_mday += 1; break;
    case CalendarUnit::week: next.tm_mday += 7; break;
    case CalendarUnit::month: next.tm_mon += 1; break;
    case CalendarUnit::year: next.tm_year += 1; break;
  }
  return {start_of_day(first), start_of_day(next)};
}

std::string period_label(Instant instant, CalendarUnit unit) {
  constexpr std::array formats{"%Y-%m-%d", "%G-W%V", "%Y-%m", "%Y"};
  return format_fields(local_fields(instant), formats.at(static_cast<std::size_t>(unit)));
}

Seconds time_of_week(Instant instant) {
  const std::tm fields = local_fields(instant);
  return (fields.tm_wday + 6) % 7 * one_day + fields.tm_hour * 1h + fields.tm_min * 1min + fields.tm_sec * 1s;
}

std::string format_instant(Instant instant) {
  return format_fields(local_fields(instant), "%Y-%m-%dT%H:%M:%S");
}

std::string format_utc(Instant instant, const char* layout) {
  const std::time_t seconds = to_epoch(instant);
  std::tm fields{};
  gmtime_r(&seconds, &fields);
  return format_fields(fields, layout);
}

std::optional<Instant> to_instant(std::string_view text, Zone zone) {
  using namespace std::chrono;
  text = trim(text);
  if (text.size() < 10 || text[4] != '-' || text[7] != '-') return std::nullopt;
  std::tm fields{};
  fields.tm_year = digits_at(text, 0, 4) - 1900;
  fields.tm_mon = digits_at(text, 5, 2) - 1;
  fields.tm_mday = digits_at(text, 8, 2);
  const auto date = year{fields.tm_year + 1900} / (fields.tm_mon + 1) / fields.tm_mday;
  if (fields.tm_year < 70 || !date.ok()) return std::nullopt;
  if (text.size() == 10) return zone == Zone::utc ? Instant{sys_days{date}} : start_of_day(fields);

  if (text.size() < 16 || (text[10] != 'T' && text[10] != ' ') || text[13] != ':') return std::nullopt;
  const bool has_seconds = text.size() >= 19 && text[16] == ':';
  fields.tm_hour = digits_at(text, 11, 2);
  fields.tm_min = digits_at(text, 14, 2);
  fields.tm_sec = has_seconds ? digits_at(text, 17, 2) : 0;
  if (fields.tm_hour < 0 || fields.tm_hour > 23 || fields.tm_min < 0 || fields.tm_min > 59 ||
      fields.tm_sec < 0 || fields.tm_sec > 60) {
    return std::nullopt;
  }
  const Instant as_utc = sys_days{date} + fields.tm_hour * 1h + fields.tm_min * 1min + fields.tm_sec * 1s;
  const std::string_view rest = text.substr(has_seconds ? 19 : 16);
  if (rest.empty()) return zone == Zone::utc ? as_utc : from_local_fields(fields);
  const auto offset = zone_offset(rest);
  return offset ? std::optional{as_utc - *offset} : std::nullopt;
}

Instant parse_when(std::string_view text, Instant now, Instant open_end) {
  if (text == "all") return open_end;
  if (text == "now") return now;
  if (text == "today" || text == "yesterday") return parse_period(text, now).since;
  if (const auto instant = to_instant(text, Zone::local)) return *instant;
  if (const auto month = to_instant(std::string(text) + "-01", Zone::local)) return *month;
  // Only "7d" and the like: "2026-13" would also pass as days and hours.
  if (const auto ago = to_duration(text); ago && !is_digit(trim(text).back())) return now - *ago;
  throw InputError(fmt::format(
      "{} is not a time; write it like 2026-03-01, 2026-03-01T08:00, 7d, yesterday or all", in_quotes(text)));
}

TimeRange parse_period(std::string_view text, Instant now) {
  using enum CalendarUnit;
  const auto before = [&](CalendarUnit unit) {
    return calendar_period(calendar_period(now, unit).since - 1s, unit);
  };
  if (text == "today") return calendar_period(now, day);
  if (text == "yesterday") return before(day);
  for (const auto& [name, unit] : {std::pair{"week", week}, {"month", month}, {"year", year}}) {
    if (text == std::string("this-") + name) return calendar_period(now, unit);
    if (text == std::string("last-") + name) return before(unit);
  }
  for (const auto& [padding, unit] : {std::pair{"", day}, {"-01", month}, {"-01-01", year}}) {
    const std::string date = std::string(text) + padding;
    if (const auto start = to_instant(date, Zone::local); start && date.size() == 10) {
      return calendar_period(*start, unit);
    }
  }
  throw InputError(fmt::format(
      "{} is not a period; use today, yesterday, this-week, last-week, this-month, last-month or 2026-03",
      in_quotes(text)));
}

}  // namespace rq
