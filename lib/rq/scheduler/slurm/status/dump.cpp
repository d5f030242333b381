#include "rq/scheduler/slurm/status/dump.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/scheduler/slurm/status/accounting.hpp"

namespace rq::slurm {
namespace {

constexpr std::size_t most_title_lines = 50;
constexpr std::size_t longest_broken_row = 1 << 16;

struct DumpHeader {
  std::string line;
  std::string_view delimiter;
  /// sacct itself neither quotes nor pads, so the header shows whether another program has.
  bool quotes = false;
  bool padded = false;
  std::vector<Column> columns;
  /// Where text with delimiters or line ends in it may be, the likeliest first.
  std::vector<std::size_t> free_text;

  bool has(Column column) const { return std::ranges::find(columns, column) != columns.end(); }
};

// The end of a cell in a spreadsheet's quotes, which starts the text; 0 if there is none.
std::size_t quoted_length(std::string_view text) {
  if (!text.starts_with('"')) return 0;
  for (std::size_t at = 1; (at = text.find('"', at)) != std::string_view::npos; at += 2) {
    if (text.substr(at + 1, 1) != "\"") return at + 1;
  }
  return 0;
}

void split_cells(std::string_view line, const DumpHeader& header, std::vector<std::string_view>& cells) {
  cells.clear();
  const std::string_view delimiter = header.delimiter;
  while (true) {
    const std::size_t from = header.quotes ? quoted_length(line) : 0;
    const std::size_t end =
        delimiter.size() == 1 ? line.find(delimiter[0], from) : line.find(delimiter, from);
    cells.push_back(line.substr(0, end));
    if (end == std::string_view::npos) return;
    line.remove_prefix(end + delimiter.size());
  }
}

std::optional<DumpHeader> header_with(std::string_view line, std::string_view delimiter) {
  std::vector<std::string_view> cells;
  DumpHeader header{.line = std::string(line),
                    .delimiter = delimiter,
                    .quotes = contains(",;\t", delimiter) || line.starts_with('"'),
                    .padded = contains(line, std::string(delimiter) + " ")};
  split_cells(line, header, cells);
  for (const std::string_view cell : cells) {
    const std::string name = lower_case(join(split_words(split_once(cell, '%').first, " \t\r\"_"), ""));
    if (name == "jobname") {
      header.free_text.insert(header.free_text.begin(), header.columns.size());
    } else if (has({"comment", "submitline", "constraints", "workdir", "admincomment", "systemcomment",
                    "extra"},
                   name)) {
      header.free_text.push_back(header.columns.size());
    }
    header.columns.push_back(column_named(name));
  }
  const auto known = std::ssize(cells) - std::ranges::count(header.columns, Column::unused);
  if (known < 3 || !(header.has(Column::id) || header.has(Column::raw_id))) return std::nullopt;
  return header;
}

std::optional<DumpHeader> to_dump_header(std::string_view line) {
  if (!contains(lower_case(line), "job")) return std::nullopt;
  for (const std::string_view delimiter : {"^|^", "|", "\x1f", "\t", ";", ",", "^", "~", "@", "!", " "}) {
    if (auto header = header_with(line, delimiter)) return header;
  }
  return std::nullopt;
}

void require_columns(const DumpHeader& header, const std::string& file) {
  const auto refuse = [&](std::string_view problem) {
    throw InputError(fmt::format("{}: {}; make the dump with: sacct -P -D -o {}", file, problem,
                                 accounting_fields(false)));
  };
  const bool has_length = header.has(Column::elapsed) || header.has(Column::elapsed_seconds);
  const bool has_date =
      header.has(Column::started) || header.has(Column::ended) || header.has(Column::submitted);
  if (header.delimiter == " ") refuse("this is sacct's table for reading, which cuts values short");
  if (!header.has(Column::state)) refuse("the dump has no State column");
  if (!has_date) refuse("the dump has no Start, End or Submit column");
  if (!has_length && !(header.has(Column::started) && header.has(Column::ended))) {
    refuse("the dump has neither Elapsed nor both Start and End");
  }
  constexpr std::array core_columns{Column::cores,     Column::allocated,       Column::core_seconds,
                                    Column::core_time, Column::requested_cores, Column::requested};
  if (std::ranges::none_of(core_columns, [&](Column column) { return header.has(column); })) {
    refuse("the dump has no AllocCPUS or AllocTRES column");
  }
}

// Turns lines into rows. sacct writes delimiters and line ends in a job's name as they are.
class DumpRows {
 public:
  DumpRows(DumpHeader header, const HistorySink& sink)
      : header_(std::move(header)), sink_(sink), jobs_(sink, JobAssembler::Memory::streaming) {}

  void add_line(std::string_view line, std::size_t number) {
    if (line == header_.line) return;
    split_cells(line, header_, cells_);
    if (std::ranges::all_of(cells_, [](std::string_view cell) { return trim(cell).empty(); }) &&
        broken_.empty())
      return;
    if (cells_.size() >= header_.columns.size()) {
      drop_broken_row();
      return add_row(number);
    }
    if (broken_.empty()) broken_line_ = number;
    broken_ += broken_.empty() ? "" : "\n";
    broken_ += line;
    split_cells(broken_, header_, cells_);
    if (cells_.size() >= header_.columns.size() && is_broken_in_free_text()) {
      add_row(broken_line_);
      broken_.clear();
    } else if (cells_.size() >= header_.columns.size() || header_.free_text.empty() ||
               broken_.size() > longest_broken_row) {
      drop_broken_row();
    }
  }

  void finish() {
    drop_broken_row();
    jobs_.finish();
  }

 private:
  bool is_broken_in_free_text() const {
    const auto first =
        std::ranges::find_if(cells_, [](std::string_view cell) { return contains(cell, "\n"); });
    const auto at = static_cast<std::size_t>(first - cells_.begin());
    const std::size_t extra = cells_.size() - header_.columns.size();
    return std::ranges::any_of(header_.free_text,
                               [&](std::size_t text) { return text <= at && at <= text + extra; });
  }

  void drop_broken_row() {
    if (broken_.empty()) return;
    report(broken_line_, "fewer");
    broken_.clear();
  }

  void report(std::size_t line, std::string_view comparison) const {
    sink_.bad_row(line,
                  fmt::format("it has {} fields than the header's {}", comparison, header_.columns.size()));
  }

  // Fills the row, with all surplus cells going to the column at `wide`.
  void assign(std::size_t wide) {
    const std::size_t extra = cells_.size() - header_.columns.size();
    for (std::size_t at = 0; at < header_.columns.size(); ++at) {
      const Column column = header_.columns[at];
      if (column == Column::unused) continue;
      std::string_view text = cells_[at > wide ? at + extra : at];
      if (at == wide) text = {text.begin(), cells_[at + extra].end()};
      if (header_.quotes && !text.empty() && quoted_length(text) == text.size()) {
        text = text.substr(1, text.size() - 2);
        if (column == Column::name) text = name_ = replace_all(text, "\"\"", "\"");
      }
      row_.set(column, column == Column::name && !header_.padded ? text : trim(text));
    }
  }

  bool row_makes_sense() {
    try {
      JobRecord(row_, instants_).finish();
      return !row_.id().empty() && is_digit(row_.id().front());
    } catch (const InputError&) {
      return false;
    }
  }

  void add_row(std::size_t line) {
    if (cells_.size() == header_.columns.size()) {
      assign(0);
      return jobs_.add(row_, line);
    }
    for (const std::size_t wide : header_.free_text) {
      assign(wide);
      if (row_makes_sense()) return jobs_.add(row_, line);
    }
    report(line, "more");
  }

  DumpHeader header_;
  const HistorySink& sink_;
  JobAssembler jobs_;
  InstantReader instants_;
  std::vector<std::string_view> cells_;
  AccountingRow row_;
  std::string name_;
  /// The lines so far of a row that has too few fields.
  std::string broken_;
  std::size_t broken_line_ = 0;
};

}  // namespace

bool recognises_dump(std::string_view start) {
  for (std::size_t number = 0; number < most_title_lines && !start.empty(); ++number) {
    const auto [line, rest] = split_once(start, '\n');
    const auto header = line.starts_with(';') ? std::nullopt : to_dump_header(line);
    if (header && (header->delimiter != " " || rest.starts_with("---"))) return true;
    start = rest;
  }
  return false;
}

void read_dump(TextReader& dump, const HistorySink& sink) {
  std::optional<DumpHeader> header;
  while (!header) {
    const auto line = dump.line_number() < most_title_lines ? dump.next_line() : std::nullopt;
    if (!line)
      throw InputError(dump.name() + ": found no header with JobID; make the dump with sacct -P, without -n");
    header = to_dump_header(*line);
    if (header && header->delimiter == " " && !dump.peek().starts_with("---")) header.reset();
  }
  require_columns(*header, dump.name());
  DumpRows rows(std::move(*header), sink);
  while (const auto line = dump.next_line()) rows.add_line(*line, dump.line_number());
  rows.finish();
}

}  // namespace rq::slurm
