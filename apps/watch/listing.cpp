#include "watch/listing.hpp"

#include <algorithm>

#include "rq/pools/report.hpp"
#include "rq/table/console.hpp"
#include "rq/watch/report.hpp"

namespace rq::cli {
namespace {

Section action_section(const std::vector<PoolStatus>& pools, bool dry_run) {
  struct Row : PilotAction {
    std::string_view pool;
  };
  using enum ColumnKind;
  Columns<Row> columns{
      {"name", text, "", &Row::pool},
      {"action", text, "What a pass did: send, cancel_surplus or cancel_idle",
       [](const Row& row) { return name_of(row.kind); }},
      {"dry_run", text, "Whether it only would have", [dry_run](const Row&) { return dry_run; }, dry_run},
      {"count", count, "To how many like pilots", &Row::count},
      {"queue", text, "A pilot's queue", &Row::queue}};
  columns.append(Columns<Grant>{{"nodes", count, "A pilot's nodes", &Grant::nodes},
                                {"cores", count, "", &Grant::total_cores},
                                {"mem_bytes", bytes, "", &Grant::total_mem},
                                {"gpus", count, "", &Grant::total_gpus},
                                {"time_s", duration, "A pilot's time limit", &Grant::time}},
                 &Row::grant);
  SectionOf<Row> section("pilots", columns);
  for (const PoolStatus& pool : pools) {
    for (const PilotAction& action : pool.actions) section.add({action, pool.record.name});
  }
  return section;
}

// CSV has one table with the columns of all sections, in the order in which they first appear, and scripts
// count on their positions. A first section without records keeps the newer columns at the end.
Section column_order(const std::vector<Section>& sections) {
  const Strings newer{"idle_timeout_s", "idle_s", "leaves_in_s"};
  Section order{.columns = all_columns(sections)};
  std::ranges::stable_partition(order.columns,
                                [&](const Column& column) { return !has(newer, column.name); });
  return order;
}

}  // namespace

std::vector<Section> pool_sections(const std::vector<PoolStatus>& pools, Instant now, bool dry_run) {
  return {pool_section(pools, now), misfit_section(pools), action_section(pools, dry_run),
          allocation_section(pools, now)};
}

std::vector<Section> status_sections(const SiteStatus& status, bool dry_run,
                                     std::optional<std::size_t> width) {
  std::vector<Section> sections{queue_section(status.queues, status.age),
                                limit_section(status.limits, width)};
  for (Section& section : pool_sections(status.pools, status.time, dry_run))
    sections.push_back(std::move(section));
  sections.push_back(process_section(status.processes));
  sections.push_back(event_section(status.events));
  sections.insert(sections.begin(), {column_order(sections), class_section(status.classes)});
  return sections;
}

Section job_section(const std::vector<JobLine>& jobs, std::size_t width) {
  SectionOf<JobLine> section("job", job_line_columns(jobs, width));
  for (const JobLine& job : jobs) section.add(job);
  return section;
}

Strings section_lines(const Section& section, Format format) {
  Console page = Console::capturing();
  print_sections({section}, {.format = format}, page);
  return word_list(page.captured(), "\n");
}

}  // namespace rq::cli
