#include "rq/profile/limit.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "rq/base/error.hpp"

namespace rq {
namespace {

std::optional<std::size_t> weekday_number(std::string_view word) {
  constexpr std::array<std::string_view, 7> names{"monday", "tuesday",  "wednesday", "thursday",
                                                  "friday", "saturday", "sunday"};
  for (std::size_t day = 0; day < names.size(); ++day) {
    if (word.size() >= 3 && names[day].starts_with(lower_case(word))) return day;
  }
  return std::nullopt;
}

std::optional<Seconds> time_of_day(std::string_view text) {
  const auto [hour_digits, minute_digits] = split_once(text, ':');
  if (!all_digits(hour_digits) || !all_digits(minute_digits) || hour_digits.size() > 2 ||
      minute_digits.size() != 2) {
    return std::nullopt;
  }
  const auto minutes = to_integer(minute_digits).value_or(0);
  const Seconds time = to_integer(hour_digits).value_or(0) * 1h + minutes * 1min;
  return minutes < 60 && time <= one_day ? std::optional{time} : std::nullopt;
}

}  // namespace

Window Window::parse(std::string_view text) {
  const auto refuse = [&] {
    return InputError(fmt::format(
        "{} is not a window; write it like \"Mon-Fri 08:00-18:00\", \"Sat,Sun\" or \"22:00-06:00\"",
        in_quotes(text)));
  };
  Window window;
  window.text_ = text;
  bool has_hours = false;
  const std::string tight = replace_all(replace_all(text, "\u2013", "-"), " - ", "-");
  for (const std::string_view word : split_words(tight, " ,")) {
    const auto [from, to] = split_once(word, '-');
    if (is_digit(word.front())) {
      const auto start = time_of_day(from);
      const auto end = time_of_day(to);
      if (!start || !end || *start == *end || *start == one_day || std::exchange(has_hours, true))
        throw refuse();
      window.start_ = *start;
      window.length_ = *end > *start ? *end - *start : *end + one_day - *start;
      continue;
    }
    const auto first = weekday_number(from);
    const auto last = rq::contains(word, "-") ? weekday_number(to) : first;
    if (!first || !last) throw refuse();
    for (std::size_t day = *first; day != *last; day = (day + 1) % 7) window.days_.set(day);
    window.days_.set(*last);
  }
  if (window.days_.none() && !has_hours) throw refuse();
  if (window.days_.none()) window.days_.set();
  return window;
}

bool Window::contains(Seconds time_of_week) const {
  constexpr Seconds week = 7 * one_day;
  const Seconds since_start = (time_of_week - start_ + week) % week;
  return days_[since_start / one_day] && since_start % one_day < length_;
}

Period Period::parse(std::string_view text) {
  if (const auto unit = to_calendar_unit(text)) return {*unit, std::string(text)};
  if (const auto length = to_duration(text); length && *length > 0s) return {*length, std::string(text)};
  throw InputError(fmt::format("{} is not a period; use day, week, month, year, or a rolling one like 30d",
                               in_quotes(text)));
}

TimeRange Period::around(Instant now) const {
  if (const auto* const unit = std::get_if<CalendarUnit>(&span)) return calendar_period(now, *unit);
  return {now - std::get<Seconds>(span), now + 1s};
}

const char* name_of(Measure measure) {
  constexpr std::array<const char*, measure_count> names{"cores",   "mem",        "gpus",      "jobs",
                                                         "pending", "core_hours", "gpu_hours", "charge"};
  return names.at(static_cast<std::size_t>(measure));
}

std::string format_amount(Measure measure, double amount) {
  if (measure == Measure::mem) return readable_bytes(Bytes{round_up(amount)});
  std::string digits = fmt::format("{:.2f}", amount);
  digits.erase(digits.find_last_not_of('0') + 1);
  if (digits.ends_with('.')) digits.pop_back();
  return digits;
}

bool Limit::covers(const Labels& labels) const {
  const auto allows = [](const std::optional<Glob>& glob, std::string_view label) {
    return !glob || glob->matches(label);
  };
  const auto is_covered = [&](const std::string& listed) { return allows(queue, listed); };
  const bool in_queue =
      allows(queue, labels.queue) ||
      (labels.listed_queues != nullptr && std::ranges::any_of(*labels.listed_queues, is_covered));
  return in_queue && allows(job_class, labels.job_class) && allows(account, labels.account) &&
         allows(user, labels.user) &&
         terms.covers({labels.partition, labels.account, labels.qos.value_or("")});
}

std::string Limit::title(std::string_view for_user) const {
  std::string text = name.empty() ? name_of(measure) : fmt::format("{}: {}", name, name_of(measure));
  if (period) text += " per " + period->text;
  if (queue) text += " in queue " + queue->pattern();
  // The name of a site's own limit says whom it is for, and a list of every partition would bury it.
  if (terms.partitions.size() == 1 || (!terms.partitions.empty() && name.empty()))
    text += " in partition " + join(terms.partitions, ",");
  if (job_class) text += " of class " + job_class->pattern();
  if (account && !name.ends_with(" " + account->pattern())) text += " on account " + account->pattern();
  if (!terms.qos.empty()) text += " with QOS " + join(terms.qos, ",");
  if (user) text += fmt::format(" for user {}", for_user.empty() ? user->pattern() : for_user);
  if (when) text += fmt::format(" ({})", when->text());
  if (others_waiting) text += fmt::format(" while {} of others wait", counted(*others_waiting, "job"));
  return text;
}

}  // namespace rq
