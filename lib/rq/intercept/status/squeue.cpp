#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "rq/intercept/status/commands.hpp"
#include "rq/intercept/status/slurm_words.hpp"

namespace rq {
namespace {

/// Slurm lists a job for five minutes after its end, but the ledger may hear of the end much later.
constexpr Seconds listed_after_end = 1h;
constexpr std::string_view usual_squeue_format = "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";

constexpr auto squeue_options = [] {
  using enum FrontEndOption::Value;
  return std::to_array<FrontEndOption>({{"account", 'A'},
                                        {"all", 'a', none},
                                        {"array", 'r', none},
                                        {"clusters", 'M'},
                                        {"format", 'o'},
                                        {"jobs", 'j', optional},
                                        {"local", 0, none},
                                        {"me", 0, none},
                                        {"name", 'n'},
                                        {"noheader", 'h', none},
                                        {"only-job-state", 0, none},
                                        {"partition", 'p'},
                                        {"states", 't'},
                                        {"user", 'u'}});
}();

struct SqueueField {
  char letter;
  std::string_view heading;
  std::string (*value)(const ShownJob& job, Instant now);
};

std::string or_null(const std::string& text) { return text.empty() ? "(null)" : text; }
std::string count_or_not(std::optional<Count> count) { return count ? std::to_string(*count) : "N/A"; }

std::string nodes_or_reason(const ShownJob& job, Instant /*now*/) {
  const std::string reason = slurm_reason_of(job);
  return job.state == State::running || (is_final(job.state) && reason == "None") ? job.node
                                                                                  : "(" + reason + ")";
}

const std::vector<SqueueField>& squeue_fields() {
  using Shown = const ShownJob&;
  static const std::vector<SqueueField> fields{
      {'i', "JOBID", [](Shown job, Instant) { return job.task_id(); }},
      {'A', "JOBID", [](Shown job, Instant) { return job.own_number(); }},
      {'F', "ARRAY_JOB_ID", [](Shown job, Instant) { return job.id; }},
      {'K', "ARRAY_TASK_ID", [](Shown job, Instant) { return count_or_not(job.index); }},
      {'j', "NAME", [](Shown job, Instant) { return job.name; }},
      {'u', "USER", [](Shown, Instant) { return os::login_name(); }},
      {'U', "UID", [](Shown, Instant) { return std::to_string(os::user_id()); }},
      {'t', "ST", [](Shown job, Instant) { return std::string(slurm_state_of(job.state).code); }},
      {'T', "STATE", [](Shown job, Instant) { return std::string(slurm_state_of(job.state).name); }},
      {'P', "PARTITION", [](Shown job, Instant) { return or_null(job.partition); }},
      {'a', "ACCOUNT", [](Shown job, Instant) { return or_null(job.account); }},
      {'k', "COMMENT", [](Shown job, Instant) { return or_null(job.comment); }},
      {'M', "TIME", [](Shown job, Instant now) { return slurm_duration(job.elapsed(now), false); }},
      {'l', "TIME_LIMIT",
       [](Shown job, Instant) {
         return job.time_limit ? slurm_duration(*job.time_limit, false) : "NOT_SET";
       }},
      {'D', "NODES", [](Shown job, Instant) { return count_or_not(job.nodes); }},
      {'C', "CPUS", [](Shown job, Instant) { return count_or_not(job.cores); }},
      {'N', "NODELIST", [](Shown job, Instant) { return job.node; }},
      {'R', "NODELIST(REASON)", nodes_or_reason},
      {'r', "REASON", [](Shown job, Instant) { return slurm_reason_of(job); }},
      {'V', "SUBMIT_TIME", [](Shown job, Instant) { return slurm_instant(job.submitted, "N/A"); }},
      {'S', "START_TIME", [](Shown job, Instant) { return slurm_instant(job.started, "N/A"); }},
      {'Z', "WORK_DIR", [](Shown job, Instant) { return or_null(job.directory); }},
  };
  return fields;
}

// A part of a format: text, and then "%[.][width]letter" unless the format ends there.
struct SqueueColumn {
  std::string_view before;
  const SqueueField* field = nullptr;
  std::size_t width = 0;
  bool to_right = false;
};

std::vector<SqueueColumn> read_squeue_format(std::string_view format) {
  std::vector<SqueueColumn> columns;
  for (std::size_t mark = format.find('%'); mark != std::string_view::npos; mark = format.find('%')) {
    SqueueColumn& column = columns.emplace_back(SqueueColumn{.before = format.substr(0, mark)});
    format.remove_prefix(mark);
    column.to_right = format.starts_with("%.");
    const std::size_t digits = column.to_right ? 2 : 1;
    const std::size_t letter = std::min(format.find_first_not_of("0123456789", digits), format.size());
    const auto field = std::ranges::find(squeue_fields(), letter < format.size() ? format[letter] : '%',
                                         &SqueueField::letter);
    const auto width = letter == digits ? 0 : to_integer(format.substr(digits, letter - digits), 0, 10'000);
    if (field == squeue_fields().end() || !width || format.starts_with("%all"))
      throw NotUnderstood("the field " +
                          in_quotes(format.substr(0, format.starts_with("%all") ? 4 : letter + 1)));
    column.field = &*field;
    column.width = *width;
    format.remove_prefix(letter + 1);
  }
  columns.push_back({.before = format});
  return columns;
}

// With no job, it is the header.
void add_squeue_line(std::string& text, const std::vector<SqueueColumn>& columns, const ShownJob* job,
                     Instant now) {
  for (const SqueueColumn& column : columns) {
    text += column.before;
    if (column.field == nullptr) continue;
    std::string value = job != nullptr ? column.field->value(*job, now) : std::string(column.field->heading);
    // rq's ids are longer than the real ones, for which the width was chosen.
    const bool is_id = job != nullptr && contains("iAF", {&column.field->letter, 1});
    if (column.width > 0 && value.size() > column.width && !is_id) value.resize(column.width);
    const std::string padding(column.width - std::min(column.width, value.size()), ' ');
    text += column.to_right ? padding + value : value + padding;
  }
  text += '\n';
}

}  // namespace

FrontEndAnswer answer_squeue(Ledger& ledger, const Workflow& workflow, const Strings& arguments,
                             Instant now) {
  const FrontEndArguments asked = read_front_end_arguments(arguments, squeue_options);
  const Strings ids = concat(asked.items("jobs"), asked.words);
  NamedJobs named = look_up_ids(ledger, workflow, ids);
  if (!ids.empty() && named.own_ids == 0) return {.rest = arguments};
  require_own_user(asked.items("user"));
  const bool has_header = !asked.has_option("noheader");
  if (asked.has_option("clusters") && (has_header || (ids.empty() && asked.value("clusters") != "all")))
    throw NotUnderstood("the option --clusters");
  const std::string usual = os::variable("SQUEUE_FORMAT");
  const std::string format =
      asked.value("format").value_or(usual.empty() ? std::string(usual_squeue_format) : usual);
  const std::vector<SqueueColumn> columns = read_squeue_format(format);
  const Strings states = asked.has_option("states") ? asked.items("states") : Strings{"PD", "R"};
  const bool any_state = states.size() == 1 && equal_ignoring_case(states.front(), "all");
  const JobFilter filter{asked.items("name"), asked.items("partition"), asked.items("account"),
                         any_state ? Strings{} : long_state_names(states)};

  const Instant since = now - listed_after_end;
  if (ids.empty())
    named.own = listable_jobs(ledger, workflow, asked.has_option("states") ? since : distant_future);
  std::erase_if(named.own, [&](const ShownJob& job) { return job.ended && job.ended < since; });
  // Cromwell and others take this for the sign that a job is gone.
  if (ids.size() == 1 && named.own.empty()) throw Error("Invalid job id specified");
  FrontEndAnswer answer;
  if (has_header) add_squeue_line(answer.text, columns, nullptr, now);
  for (const ShownJob& job : named.own) {
    if (filter.admits(job)) add_squeue_line(answer.text, columns, &job, now);
  }
  if (named.foreign.empty()) return answer;
  // squeue fails for one id that it does not know, but not for a list.
  named.foreign.push_back(named.foreign.front());
  answer.rest = concat(asked.options_without({"jobs"}), {"--noheader", "--jobs=" + join(named.foreign, ",")});
  return answer;
}

}  // namespace rq
