#include "rq/watch/job_overview.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "rq/agent/measurements.hpp"
#include "rq/agent/report.hpp"
#include "rq/jobs/logs/reading.hpp"
#include "rq/ledger/lines.hpp"
#include "rq/ledger/selection.hpp"
#include "rq/table/plain_text.hpp"
#include "rq/table/width.hpp"
#include "rq/watch/progress.hpp"

namespace rq {
namespace {

// The latest failure is the most interesting, and of waiting jobs the oldest.
void keep_first(std::vector<JobLine>& lines, Count most) {
  std::ranges::sort(lines, {}, [](const JobLine& line) {
    return std::pair{line.why.standing, is_final(line.state) ? -line.id : line.id};
  });
  lines.resize(std::min<std::size_t>(lines.size(), most));
}

class DetailsPage {
 public:
  explicit DetailsPage(std::size_t width) : width_(width) {}

  /// Paths and commands stay whole, so that they can be copied.
  void add(std::string_view label, std::string_view text) {
    if (!text.empty()) lines.push_back(fmt::format("  {:9}{}", label, printable(text)));
  }

  void add_prose(std::string_view label, std::string_view text) {
    constexpr std::size_t indent = 11;
    // A command that ends the text gets a line to itself.
    const std::size_t command = std::min(text.rfind(": rq-submit "), text.size());
    const std::string wrapped =
        wrap_words(text.substr(0, command + 1), std::max(width_, 2 * indent) - indent);
    for (const std::string_view line : split_lines(wrapped)) add(std::exchange(label, ""), line);
    add("", text.substr(std::min(command + 2, text.size())));
  }

  Strings lines;

 private:
  std::size_t width_;
};

void add_facts(DetailsPage& page, const ListedJob& row) {
  const Job& job = row.job;
  const JobFiles& files = row.files();
  page.add_prose("why", row.why().sentence);
  if (const auto expected = row.expected_start())
    page.add_prose("start", fmt::format("{}, by the scheduler's estimate, which is often far off.",
                                        format_instant(*expected)));
  page.add_prose("before", describe_waits(row.past_waits.like(job)));
  page.add("ids", fmt::format("{} in the ledger{}", job.id,
                              job.job_id.empty() ? "" : ", " + job.job_id + " at the scheduler"));
  if (job.pack > 0) page.add("pack", fmt::format("job {}", *job.pack));
  if (job.is_pack()) page.add("tasks", fmt::format("rq-watch pack={}", job.id));
  page.add("key", job.key);
  page.add("class", job.job_class);
  const std::string place = contains(job.partition, ",") ? ", in any of " + job.partition
                            : job.queue.empty()          ? ""
                                                         : ", in queue " + job.queue;
  if (job.grant) page.add("size", describe(*job.grant) + place);
  page.add("account", job.account + (job.qos.empty() ? "" : ", with QOS " + job.qos));
  page.add("node", row.node());
  page.add("folder", files.directory);
  page.add("command", row.command());
  page.add("output", files.output);
  page.add("error", files.error);
  Strings earlier;
  for (const Attempt& attempt : row.attempts) {
    for (const std::string& path : log_paths({"", attempt.output, attempt.error})) {
      if (path != files.output && path != files.error && !has(earlier, path)) earlier.push_back(path);
    }
  }
  for (const std::string& path : earlier) page.add("earlier", path);
}

}  // namespace

std::vector<JobLine> job_lines(Ledger& ledger, const Scope& scope, Count most) {
  std::vector<JobLine> lines;
  list_jobs(ledger, scope, [&](const ListedJob& row) {
    const Job& job = row.job;
    lines.push_back(
        {job.id, job.job_id, job.key.empty() ? job.name : job.key, job.state, row.elapsed, row.why()});
    if (std::ssize(lines) > 2 * most) keep_first(lines, most);
  });
  keep_first(lines, most);
  return lines;
}

std::vector<JobLine> notable_jobs(const Site& site, Count most) {
  Ledger& ledger = site.ledger();
  const Instant since = site.now() - recently;
  constexpr std::string_view is_own = "job.source != 'others' AND job.pool IS NULL";
  Selector chosen;
  const auto take = [&](Query rows) {
    while (rows.next()) rows.read(chosen.ids.emplace_back());
  };
  ledger.transact([&] {
    // The first few with each state and reason stand for the rest.
    const Count most_alike = most / 4 + 1;
    std::map<std::string, Count> alike;
    Query tracked = ledger.query(fmt::format("SELECT id, state || ifnull(reason, '') || ifnull((SELECT never "
                                             "FROM outlook WHERE outlook.job = job.id), '')"
                                             " FROM job WHERE {} AND ended IS NULL AND ({} OR NOT {})",
                                             is_tracked_at_site, is_own, is_no_pack),
                                 site.name());
    while (tracked.next()) {
      const auto id = tracked.get<JobId>();
      if (alike[tracked.get<std::string>()]++ < most_alike) chosen.ids.push_back(id);
    }
    for (const LineId line : line_ids(ledger, site.name())) {
      for (const Turn& turn : turns_in_line(ledger, site.name(), line, {}, most_alike))
        chosen.ids.push_back(turn.job);
    }
    take(ledger.query(fmt::format("SELECT job.id FROM attempt a INDEXED BY attempt_by_end"
                                  " CROSS JOIN job ON job.id = a.job WHERE a.ended >= ?2 AND site = ?1"
                                  " AND {} AND job.ended NOT NULL AND job.state != 'completed'"
                                  " AND NOT cancel_requested ORDER BY a.ended DESC LIMIT ?3",
                                  is_own),
                      site.name(), since, most));
    take(ledger.query(fmt::format("SELECT id FROM job INDEXED BY job_ended_unrun WHERE site = ?1"
                                  " AND attempts = 0 AND ended NOT NULL AND ended >= ?2 AND {}"
                                  " AND state IN ('failed', 'rejected', 'lost') ORDER BY ended DESC LIMIT ?3",
                                  is_own),
                      site.name(), since, most));
  });
  if (chosen.ids.empty()) return {};
  std::vector<JobLine> lines = job_lines(ledger, {.selector = chosen, .now = site.now()}, most);
  std::erase_if(lines, [](const JobLine& line) { return line.why.standing == Standing::over; });
  return lines;
}

Columns<JobLine> job_line_columns(const std::vector<JobLine>& lines, std::size_t width) {
  const std::size_t label_width = std::max<std::size_t>(width / 5, 8);
  const auto widest = [&](std::string_view heading, const auto& text_of) {
    std::size_t most = heading.size();
    for (const JobLine& line : lines) most = std::max(most, display_width(text_of(line)));
    return most + 2;
  };
  const auto label = [label_width](const JobLine& line) {
    return cut_to_width(printable(line.label), label_width);
  };
  const auto elapsed = [](const JobLine& line) {
    return line.elapsed ? approximate_duration(*line.elapsed) : "";
  };
  const std::size_t taken =
      widest("job", [](const JobLine& line) { return std::to_string(line.id); }) +
      widest("job_id", [](const JobLine& line) { return line.job_id; }) + widest("name", label) +
      widest("state", [](const JobLine& line) { return name_of(line.state); }) + widest("time", elapsed);
  const std::size_t why_width = std::max(width, taken + 12) - taken;
  using enum ColumnKind;
  return {{"job", count, "", &JobLine::id},
          {"job_id", text, "", &JobLine::job_id},
          {"name", text, "", label},
          {"state", status, "", [](const JobLine& line) { return name_of(line.state); }},
          {"time", text, "", elapsed},
          {"why", text, "",
           [why_width](const JobLine& line) { return cut_to_width(printable(line.why.brief), why_width); }}};
}

Strings job_details(Ledger& ledger, JobId id, Instant now, std::size_t width, bool unicode, Count log_lines) {
  DetailsPage page(width);
  list_jobs(ledger, {.selector = {.ids = {id}}, .now = now}, [&](const ListedJob& row) {
    page.lines.push_back(printable(fmt::format("Job {} ({}): {}", id, row.job.name, name_of(row.job.state))));
    add_facts(page, row);
    for (const auto& [label, text] : describe_samples(row.job, latest_samples(ledger, row.job), now, unicode))
      page.add(label, text);
    std::string_view label = "history";
    for (const std::string& line : history_of(row, now)) page.add(std::exchange(label, ""), line);
    if (row.attempts.empty()) return;
    const Strings paths = log_paths({"", row.attempts.back().output, row.attempts.back().error});
    for (const std::string& path : paths) {
      page.lines.push_back(printable(fmt::format("The end of {}:", Path(path).filename().string())));
      for (const std::string& line : last_log_lines(path, std::max<Count>(log_lines / std::ssize(paths), 1)))
        page.lines.push_back("  " + line);
    }
  });
  return std::move(page.lines);
}

}  // namespace rq
