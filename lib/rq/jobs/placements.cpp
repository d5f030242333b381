#include "rq/jobs/placements.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace rq {

std::vector<Column> placement_columns(bool batch) {
  using enum ColumnKind;
  return {{"row", count, "The row of the batch, from 1", batch},
          {"key", text, "The job's key", false},
          {"status", status, "placed, full or no_fit"},
          {"count", count, "How many like jobs this is about"},
          {"queue", text, "The queue that won"},
          {"cores", count, "Cores per node"},
          {"mem_bytes", bytes, "Memory per node"},
          {"gpus", count, "GPUs per node"},
          {"nodes", count, "Nodes"},
          {"time_s", duration, "The time limit"},
          {"charge", real, "What an hour of one job costs"},
          {"reasons", text, "Why it was not placed, or what was changed to place it", batch}};
}

std::array<Cell, 12> placement_cells(const PlacementRow& row, Placed status, std::string_view queue,
                                     const Grant* grant, double charge, const Strings& reasons) {
  if (grant == nullptr)
    return {row.row, row.key, name_of(status), row.count, {}, {}, {}, {}, {}, {}, {}, reasons};
  return {row.row,    row.key,     name_of(status), row.count,   queue,  grant->cores,
          grant->mem, grant->gpus, grant->nodes,    grant->time, charge, reasons};
}

void add_placement(Table& table, const PlacementRow& row, const Placement& placement) {
  const bool placed = placement.status == Placed::yes;
  table.add(placement_cells(row, placement.status, placed ? std::string_view(placement.queue->name) : "",
                            placed ? &placement.grant : nullptr, placement.footprint.charge,
                            placement.reasons));
}

void print_explanation(const Strings& steps, const std::vector<QueueVerdict>& verdicts,
                       const Placement& placement, Format format, Console& console) {
  Strings lines;
  for (const std::string& step : steps) lines.push_back(printable(step));
  std::size_t width = 0;
  for (const QueueVerdict& verdict : verdicts) width = std::max(width, verdict.queue->name.size());
  if (!verdicts.empty()) lines.emplace_back("queues:");
  for (const QueueVerdict& verdict : verdicts) {
    const Style style = format != Format::text      ? Style::plain
                        : verdict.outcome == "won"  ? Style::good
                        : verdict.outcome == "lost" ? Style::plain
                                                    : Style::warning;
    lines.push_back(fmt::format("  {:{}}  {}  {}", printable(verdict.queue->name), width,
                                console.styled(fmt::format("{:6}", verdict.outcome), style),
                                printable(verdict.detail)));
  }
  if (placement.status == Placed::yes) {
    lines.push_back(
        printable(fmt::format("grant: {} in queue {}", describe(placement.grant), placement.queue->name)));
  } else if (!placement.reasons.empty() && (verdicts.empty() || placement.reasons.back().starts_with("--"))) {
    lines.push_back(printable(fmt::format("{}: {}", name_of(placement.status), placement.reasons.back())));
  }
  if (format == Format::text) return console.print_line(join(lines, "\n") + "\n");
  for (const std::string& line : lines) console.note(line);
}

std::vector<Column> queue_columns() {
  using enum ColumnKind;
  return {{"queue", text, "Its name in the profile"},
          {"partition", text, "The scheduler's name for it"},
          {"enabled", text, "Whether jobs may go there", false},
          {"priority", count, "Higher wins"},
          {"max_cores", count, "Per node"},
          {"max_mem_bytes", bytes, "Per node"},
          {"max_gpus", count, "Per node"},
          {"max_nodes", count, "Per job"},
          {"max_time_s", duration, "The longest time limit"},
          {"max_disk_bytes", bytes, "Per node", false},
          {"mem_per_core_bytes", bytes, "More memory than this is paid for in cores"},
          {"gpu_types", text, "The kinds of GPU"},
          {"tags", text, "For --require, --prefer and --reject"},
          {"require", text, "Tags that a job must ask for", false}};
}

void list_queues(const Profile& profile, const OutputOptions& output, Console& console) {
  std::vector<Column> columns = queue_columns();
  std::ranges::find(columns, "enabled", &Column::name)->in_text =
      !std::ranges::all_of(profile.queues, &Queue::enabled);
  Table table(columns, output, console);
  for (const Queue& queue : profile.queues) {
    table.add({queue.name, queue.partition, queue.enabled, queue.priority, queue.cores.max, queue.mem.max,
               queue.gpus.max, queue.nodes.max, queue.time.max, queue.disk.max, queue.mem_per_core,
               queue.gpu_types, queue.tags, queue.require});
  }
  table.finish();
}

}  // namespace rq
