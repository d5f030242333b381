// Small pieces of what a scheduler's commands print.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "rq/base/calendar.hpp"
#include "rq/base/number.hpp"
#include "rq/os/process.hpp"

namespace rq {

/// Names and their values, as printed.
using NamedValues = std::map<std::string, std::string, std::less<>>;

/// Empty if it is absent.
inline std::string_view value_of(const NamedValues& values, std::string_view name) {
  const auto found = values.find(name);
  return found == values.end() ? std::string_view{} : found->second;
}

/// What a command printed on both streams, without the line `except`.
std::string words_of(const os::CommandResult& result, std::string_view except = "");

/// What a command said on standard error or, if it said nothing there, how it ended.
std::string errors_of(const os::CommandResult& result);

/// The instant of a month's English abbreviation, a day, "hh:mm[:ss]" and a year, in UTC.
std::optional<Instant> utc_date(std::string_view month, std::string_view day, std::string_view clock,
                                std::int64_t year);

/// A whole number from 0 to max_count.
std::optional<Count> reported_count(std::string_view text);

/// Seconds from "[[[days:]hours:]minutes:]seconds[.fraction]", with any number of digits in each part.
std::optional<Seconds> reported_clock(std::string_view text);

/// The numbers of the jobs that a dependency such as "afterok:12:13_4+5" or "done(12) && 13" names.
Strings job_numbers_in(std::string_view dependency);

}  // namespace rq
