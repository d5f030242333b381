#include "rq/friction/columns.hpp"

namespace rq {
namespace {

Cell if_observed(const FrictionRow& row, const Cell& cell) {
  return row.report.has_figures() ? cell : Cell();
}

template <auto member>
constexpr auto observed_total =
    [](const FrictionRow& row) -> Cell { return if_observed(row, row.group.friction.total.*member); };

Cell if_overall(const FrictionRow& row, const Cell& cell) { return row.is_overall() ? cell : Cell(); }

}  // namespace

Columns<FrictionRow> friction_columns() {
  using enum ColumnKind;
  return {
      {"queue", text, "The partitions that share a group of nodes, or \"all\"",
       [](const FrictionRow& row) -> Cell { return row.is_overall() ? Cell("all") : Cell(row.group.name); }},
      {"cores", count, "The cores of those nodes",
       [](const FrictionRow& row) -> Cell { return row.group.capacity; }},
      {"busy", ratio, "Busy cores over capacity",
       [](const FrictionRow& row) -> Cell { return row.group.friction.utilisation(); }},
      {"my_busy", ratio, "Your part of the busy cores",
       [](const FrictionRow& row) -> Cell { return row.group.friction.total.my_share_of_busy(); }},
      {"my_queued", ratio, "Your part of the jobs that waited for resources",
       [](const FrictionRow& row) -> Cell { return row.group.friction.total.my_share_of_queued(); }},
      {"core_hours", real, "What your jobs held", observed_total<&Contention::my_core_hours>},
      {"share_hours", real, "Job-hours that others waited, times your part of the busy cores",
       observed_total<&Contention::share_hours>},
      {"blocked_hours", real, "Job-hours that others waited with a job that your cores would have let start",
       [](const FrictionRow& row) -> Cell { return row.group.friction.blocked_hours; }},
      {"replay_hours", real, "Job-hours of others' waiting that a simulation without your jobs saves",
       [](const FrictionRow& row) -> Cell { return row.group.replay_hours; }},
      {"idle_core_hours", real, "Idle core-hours that work held back by your own limits could have used",
       [](const FrictionRow& row) -> Cell { return row.group.friction.idle_held_back_core_hours; }},
      {"others_wait_hours", real, "Job-hours that others waited for resources",
       observed_total<&Contention::others_wait_hours>, false},
      {"my_wait_hours", real, "Job-hours that your jobs waited for resources",
       observed_total<&Contention::my_wait_hours>, false},
      {"all_core_hours", real, "What everybody's jobs held", observed_total<&Contention::all_core_hours>,
       false},
      {"queues", text, "The profile's queues that lead to those nodes",
       [](const FrictionRow& row) -> Cell { return row.is_overall() ? Cell() : Cell(row.group.queues); },
       false},
      {"source", text, "accounting, samples, ledger or file",
       [](const FrictionRow& row) -> Cell {
         return row.report.source == FrictionSource::none ? Cell() : Cell(name_of(row.report.source));
       },
       false},
      {"coverage", ratio, "The part of the range that was observed",
       [](const FrictionRow& row) -> Cell { return row.group.friction.coverage(); }, false},
      {"observed_hours", real, "The time that was observed",
       [](const FrictionRow& row) -> Cell { return row.group.friction.total.observed_hours; }, false},
      {"since", instant, "The start of the range",
       [](const FrictionRow& row) -> Cell { return if_observed(row, row.group.friction.range.since); },
       false},
      {"until", instant, "The end of the range",
       [](const FrictionRow& row) -> Cell { return if_observed(row, row.group.friction.range.until); },
       false},
      {"others_hidden", text, "The site hides other people's jobs",
       [](const FrictionRow& row) -> Cell { return row.report.others_hidden; }, false},
      {"verdict", text, "The result in words",
       [](const FrictionRow& row) -> Cell { return if_overall(row, row.report.verdict); }, false},
      {"suggested_limits", text, "[[limit]] tables for the profile",
       [](const FrictionRow& row) -> Cell { return if_overall(row, row.report.suggested_limits); }, false},
      {"notes", text, "What was left out, and why",
       [](const FrictionRow& row) -> Cell { return if_overall(row, row.report.notes); }, false}};
}

Columns<HourOfWeek> friction_week_columns() {
  using enum ColumnKind;
  return {{"day", text, "Mon to Sun",
           [](const HourOfWeek& row) -> Cell { return week_day_labels.at(row.hour / 24); }},
          {"hour", count, "The local hour, from 0",
           [](const HourOfWeek& row) -> Cell { return static_cast<Count>(row.hour % 24); }},
          {"observed_hours", real, "For how long that hour was observed, over all weeks",
           [](const HourOfWeek& row) -> Cell { return row.seen.observed_hours; }},
          {"others_waiting", real, "Other people's waiting jobs, on average",
           [](const HourOfWeek& row) -> Cell { return row.seen.mean_others_waiting(); }},
          {"my_busy", ratio, "Your part of the busy cores",
           [](const HourOfWeek& row) -> Cell { return row.seen.my_share_of_busy(); }},
          {"share_hours", real, "Job-hours that others waited, times your part of the busy cores",
           [](const HourOfWeek& row) -> Cell {
             return row.seen.observed_hours > 0 ? Cell(row.seen.share_hours) : Cell();
           }}};
}

}  // namespace rq
