#pragma once

#include <bitset>
#include <optional>
#include <string>
#include <variant>

#include "rq/base/calendar.hpp"
#include "rq/base/match.hpp"
#include "rq/profile/policy.hpp"
#include "rq/profile/site.hpp"

namespace rq {

/// A part of each week, by the wall clock. Hours that cross midnight belong to the day on which they start.
class Window {
 public:
  /// "Mon-Fri 08:00-18:00", "Sat,Sun", "22:00-06:00". Throws InputError.
  static Window parse(std::string_view text);

  /// See time_of_week().
  bool contains(Seconds time_of_week) const;
  const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::bitset<7> days_;
  Seconds start_ = 0s;
  Seconds length_ = one_day;
};

/// A calendar unit, or a rolling length.
struct Period {
  std::variant<CalendarUnit, Seconds> span;
  std::string text;

  /// Throws InputError.
  static Period parse(std::string_view text);
  /// A rolling period ends just after `now`.
  TimeRange around(Instant now) const;
};

/// What a limit can cap. The last three are budgets, which add up over a period.
enum class Measure : std::size_t { cores, mem, gpus, jobs, pending, core_hours, gpu_hours, charge };
inline constexpr std::size_t measure_count = 8;

constexpr bool is_budget(Measure measure) { return measure >= Measure::core_hours; }
const char* name_of(Measure measure);
/// "512", "4G", "12.5".
std::string format_amount(Measure measure, double amount);

/// The labels of a job that limits select by.
struct Labels {
  std::string_view queue;
  std::string_view job_class;
  std::string_view account;
  std::string_view user;
  /// The queues of a job that may start in any of several partitions.
  const Strings* listed_queues = nullptr;
  /// Empty for the scheduler's default. Without a value, no limit on a QOS covers the job.
  std::optional<std::string_view> qos;
  /// The LimitBook looks it up by the queue.
  std::string_view partition;
};

/// One cap. A `[[limit]]` table with several caps gives one of these for each.
struct Limit {
  Measure measure = Measure::cores;
  /// Memory is in bytes.
  double allowed = 0;
  /// The table's `name`, if it has one.
  std::string name;

  std::optional<Glob> queue;
  std::optional<Glob> job_class;
  std::optional<Glob> account;
  /// Each user that matches is counted alone.
  std::optional<Glob> user;
  /// Names, of which a job must have one. An empty list stands for all.
  TermsScope terms;

  std::optional<Window> when;
  std::optional<Count> others_waiting;
  /// Set for budgets only.
  std::optional<Period> period;
  Source source;

  bool covers(const Labels& labels) const;
  bool is_conditional() const { return when || others_waiting; }
  /// Its name, or else "cores in queue standard (Mon-Fri 08:00-18:00)". `for_user` replaces a user pattern.
  std::string title(std::string_view for_user = "") const;
};

}  // namespace rq
