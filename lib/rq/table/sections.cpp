#include "rq/table/sections.hpp"

#include <algorithm>

namespace rq {

void Section::add(std::initializer_list<Cell> cells, bool in_text) {
  const auto keep = [&](Strings copy) {
    return texts_.emplace_back(std::make_shared<Strings>(std::move(copy))).get();
  };
  for (Cell& cell : records_.emplace_back(Record{cells, in_text}).cells) {
    if (const auto* const text = std::get_if<std::string_view>(&cell.value)) {
      cell = keep({std::string(*text)})->front();
    } else if (const auto* const list = std::get_if<const Strings*>(&cell.value)) {
      cell = *keep(**list);
    }
  }
}

std::vector<Column> all_columns(const std::vector<Section>& sections) {
  std::vector<Column> columns{{"type", ColumnKind::text, "What the record is about"}};
  for (const Section& section : sections) {
    for (const Column& column : section.columns_) {
      if (std::ranges::find(columns, column.name, &Column::name) == columns.end()) columns.push_back(column);
    }
  }
  return columns;
}

void print_sections(const std::vector<Section>& sections, const OutputOptions& output, Console& console,
                    const std::string& heading) {
  bool follows_text = output.format == Format::text && output.header && !heading.empty();
  if (follows_text) console.print_line(console.styled(heading, Style::bold));
  const auto add_records = [&](Table& table, const std::vector<Column>& columns, const Section& section) {
    for (const Section::Record& record : section.records_) {
      if (output.format == Format::text && !record.in_text) continue;
      std::vector<Cell> cells(columns.size());
      cells[0] = section.type_;
      for (std::size_t at = 0; at < record.cells.size(); ++at) {
        cells[std::ranges::find(columns, section.columns_[at].name, &Column::name) - columns.begin()] =
            record.cells[at];
      }
      table.add(cells);
    }
  };
  if (output.format == Format::csv || output.format == Format::parsable || !output.columns.empty()) {
    const std::vector<Column> columns = all_columns(sections);
    Table table(columns, output, console);
    for (const Section& section : sections) add_records(table, columns, section);
    return table.finish();
  }
  for (const Section& section : sections) {
    std::vector<Column> columns{{"type", ColumnKind::text, "", false}};
    columns.insert(columns.end(), section.columns_.begin(), section.columns_.end());
    std::vector<Column> headed = columns;
    if (output.format == Format::text) {
      if (std::ranges::none_of(section.records_, &Section::Record::in_text)) continue;
      headed[1].name = section.type_;
      if (output.header && std::exchange(follows_text, true)) console.print_line();
    }
    Table table(headed, output, console);
    add_records(table, columns, section);
    table.finish();
  }
}

}  // namespace rq
