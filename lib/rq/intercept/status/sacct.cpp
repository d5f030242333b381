#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "rq/intercept/status/commands.hpp"
#include "rq/intercept/status/slurm_words.hpp"

namespace rq {
namespace {

constexpr auto sacct_options = [] {
  using enum FrontEndOption::Value;
  return std::to_array<FrontEndOption>({{"accounts", 'A'},
                                        {"allocations", 'X', none},
                                        {"brief", 'b', none},
                                        {"clusters", 'M'},
                                        {"delimiter"},
                                        {"endtime", 'E'},
                                        {"format", 'o'},
                                        {"jobs", 'j'},
                                        {"name"},
                                        {"noheader", 'n', none},
                                        {"parsable", 'p', none},
                                        {"parsable2", 'P', none},
                                        {"partition", 'r'},
                                        {"starttime", 'S'},
                                        {"user", 'u'}});
}();

struct SacctField {
  std::string_view heading;
  /// Below zero, it is set to the left.
  Count width;
  std::string (*value)(const ShownJob& job, Instant now);

  bool is_id() const { return heading.starts_with("JobID"); }
  bool is_instant() const { return heading == "Submit" || heading == "Start" || heading == "End"; }
};

std::string count_or_blank(std::optional<Count> count) { return count ? std::to_string(*count) : ""; }

// The status and the signal. Slurm keeps no status for a job that it has ended itself.
std::string sacct_exit_code(const ShownJob& job, Instant /*now*/) {
  if (job.state == State::out_of_memory) return "0:125";
  const bool failed = job.state == State::failed || job.state == State::rejected || job.state == State::lost;
  return fmt::format("{}:0", !failed ? 0 : job.exit_code > 0 ? *job.exit_code : 1);
}

const std::vector<SacctField>& sacct_fields() {
  using Shown = const ShownJob&;
  constexpr auto cores = [](Shown job, Instant) { return count_or_blank(job.cores); };
  static const std::vector<SacctField> fields{
      {"JobID", -12, [](Shown job, Instant) { return job.task_id(); }},
      {"JobIDRaw", -12, [](Shown job, Instant) { return job.own_number(); }},
      {"JobName", 10, [](Shown job, Instant) { return job.name; }},
      {"User", 9, [](Shown, Instant) { return os::login_name(); }},
      {"Partition", 10, [](Shown job, Instant) { return job.partition; }},
      {"Account", 10, [](Shown job, Instant) { return job.account; }},
      {"State", 10, [](Shown job, Instant) { return std::string(slurm_state_of(job.state).name); }},
      {"ExitCode", 8, sacct_exit_code},
      {"NodeList", 15, [](Shown job, Instant) { return job.node.empty() ? "None assigned" : job.node; }},
      {"AllocCPUS", 10, cores},
      {"NCPUS", 10, cores},
      {"NNodes", 8, [](Shown job, Instant) { return count_or_blank(job.nodes); }},
      {"ReqMem", 10, [](Shown job, Instant) { return job.mem ? slurm_size(*job.mem) : ""; }},
      {"Elapsed", 10, [](Shown job, Instant now) { return slurm_duration(job.elapsed(now), true); }},
      {"ElapsedRaw", 10, [](Shown job, Instant now) { return std::to_string(job.elapsed(now).count()); }},
      {"Timelimit", 10,
       [](Shown job, Instant) {
         return job.time_limit ? slurm_duration(*job.time_limit, true) : "Partition_Limit";
       }},
      {"Submit", 19, [](Shown job, Instant) { return slurm_instant(job.submitted, "Unknown"); }},
      {"Start", 19,
       [](Shown job, Instant) { return slurm_instant(job.started, job.ended ? "None" : "Unknown"); }},
      {"End", 19, [](Shown job, Instant) { return slurm_instant(job.ended, "Unknown"); }},
      {"WorkDir", 20, [](Shown job, Instant) { return job.directory; }},
      {"Comment", 14, [](Shown job, Instant) { return job.comment; }},
      {"Reason", 22, [](Shown job, Instant) { return job.ended ? "None" : slurm_reason_of(job); }},
  };
  return fields;
}

std::vector<SacctField> chosen_sacct_fields(const FrontEndArguments& asked) {
  Strings names = asked.items("format");
  if (asked.has_option("brief")) names = concat(std::move(names), {"JobID", "State", "ExitCode"});
  if (names.empty()) names = word_list(os::variable("SACCT_FORMAT"), ",");
  if (names.empty()) names = {"JobID", "JobName", "Partition", "Account", "AllocCPUS", "State", "ExitCode"};
  std::vector<SacctField> chosen;
  for (const std::string& word : names) {
    const auto [name, digits] = split_once(trim(word), '%');
    const auto field = std::ranges::find_if(sacct_fields(), [wanted = name](const SacctField& known) {
      return equal_ignoring_case(known.heading, wanted);
    });
    const auto width = to_integer(digits, -10'000, 10'000);
    if (field == sacct_fields().end() || (!digits.empty() && width.value_or(0) == 0))
      throw NotUnderstood("the field " + in_quotes(word));
    chosen.emplace_back(*field).width = width.value_or(field->width);
  }
  return chosen;
}

Instant sacct_instant(const std::optional<std::string>& text, Instant usual, Instant now) {
  if (!text) return usual;
  if (const auto instant = *text == "now" ? now : to_instant(*text, Zone::local)) return *instant;
  throw NotUnderstood("the time " + in_quotes(*text));
}

class SacctPrinter {
 public:
  explicit SacctPrinter(const FrontEndArguments& asked)
      : fields_(chosen_sacct_fields(asked)),
        ends_with_separator_(!asked.has_option("parsable2")),
        is_aligned_(ends_with_separator_ && !asked.has_option("parsable")),
        separator_(is_aligned_ ? " " : asked.value("delimiter").value_or("|")) {}

  bool shows_ids() const { return std::ranges::any_of(fields_, &SacctField::is_id); }

  std::string header() const {
    const std::string headings = line([&](const SacctField& field) {
      return std::string(is_aligned_ ? field.heading.substr(0, std::abs(field.width)) : field.heading);
    });
    return headings +
           (is_aligned_
                ? line([](const SacctField& field) { return std::string(std::abs(field.width), '-'); })
                : "");
  }

  std::string row(const ShownJob& job, Instant now) const {
    return line([&](const SacctField& field) {
      std::string value = field.value(job, now);
      const std::size_t room = std::abs(field.width);
      // rq's ids are longer than the real ones, for which the width was chosen.
      if (!is_aligned_ || value.size() <= room || field.is_id()) return value;
      return field.is_instant() ? value.substr(0, room) : value.substr(0, room - 1) + "+";
    });
  }

 private:
  template <typename Cell>
  std::string line(Cell cell_of) const {
    Strings cells;
    for (const SacctField& field : fields_) {
      std::string& cell = cells.emplace_back(cell_of(field));
      const Count padding = is_aligned_ ? std::max<Count>(std::abs(field.width) - std::ssize(cell), 0) : 0;
      cell.insert(field.width < 0 ? cell.size() : 0, padding, ' ');
    }
    return join(cells, separator_) + (ends_with_separator_ ? separator_ : "") + "\n";
  }

  std::vector<SacctField> fields_;
  bool ends_with_separator_;
  bool is_aligned_;
  std::string separator_;
};

}  // namespace

FrontEndAnswer answer_sacct(Ledger& ledger, const Workflow& workflow, const Strings& arguments, Instant now) {
  const FrontEndArguments asked = read_front_end_arguments(arguments, sacct_options);
  if (!asked.words.empty()) throw NotUnderstood("the word " + in_quotes(asked.words.front()));
  const Strings ids = asked.items("jobs");
  NamedJobs named = look_up_ids(ledger, workflow, ids);
  if (!ids.empty() && named.own_ids == 0) return {.rest = arguments};
  require_own_user(asked.items("user"));
  if (ids.empty() && asked.value("clusters").value_or("all") != "all")
    throw NotUnderstood("the option --clusters");
  const SacctPrinter printer(asked);
  // It is no question about the manager's jobs, and Slurm knows more than the ledger.
  if (ids.empty() && !printer.shows_ids() && workflow.scheduler == "slurm") return {.rest = arguments};
  const Instant since =
      sacct_instant(asked.value("starttime"),
                    ids.empty() ? calendar_period(now, CalendarUnit::day).since : distant_past, now);
  const Instant until = sacct_instant(asked.value("endtime"), distant_future, distant_future);
  const JobFilter filter{asked.items("name"), asked.items("partition"), asked.items("accounts")};

  FrontEndAnswer answer{asked.has_option("noheader") ? "" : printer.header()};
  for (const ShownJob& job : ids.empty() ? listable_jobs(ledger, workflow, since) : std::move(named.own)) {
    if (filter.admits(job) && job.ended.value_or(distant_future) >= since && job.submitted <= until)
      answer.text += printer.row(job, now);
  }
  if (!named.foreign.empty())
    answer.rest =
        concat(asked.options_without({"jobs"}), {"--noheader", "--jobs=" + join(named.foreign, ",")});
  return answer;
}

}  // namespace rq
