#include "rq/table/sections.hpp"

#include <algorithm>
#include <span>

#include "rq/table/console.hpp"

namespace rq {
namespace {

struct SectionRow {
  const Section& section;
  const Section::Record& record;
};

Columns<SectionRow> columns_of_sections(std::span<const Section> sections) {
  Columns<SectionRow> columns{{"type", ColumnKind::text, "What the record is about",
                               [](const SectionRow& row) -> Cell { return row.section.type; }}};
  for (const Section& section : sections) {
    for (const Column& column : section.columns) {
      if (std::ranges::find(columns, column.name, &Column::name) != columns.end()) continue;
      const auto cell_of = [name = column.name](const SectionRow& row) {
        const std::vector<Column>& own = row.section.columns;
        const auto found = std::ranges::find(own, name, &Column::name);
        return found == own.end() ? Cell() : row.record.cells[found - own.begin()];
      };
      columns.append({{column.name, column.kind, column.help, cell_of, column.in_text, column.bar}});
    }
  }
  return columns;
}

}  // namespace

void Section::add_record(const void* row, bool in_text) {
  Record& record = records.emplace_back(Record{.in_text = in_text});
  for (const Column& column : columns) record.cells.push_back(column.cell_of(row).owning());
}

std::vector<Column> all_columns(const std::vector<Section>& sections) {
  return columns_of_sections(sections).list();
}

void print_sections(const std::vector<Section>& sections, const OutputOptions& output, Console& console,
                    const std::string& heading) {
  bool follows_text = output.format == Format::text && output.header && !heading.empty();
  if (follows_text) console.print_line(console.styled(heading, Style::bold));
  const auto print = [&](const Columns<SectionRow>& columns, std::span<const Section> together) {
    Table table(columns, output, console);
    for (const Section& section : together) {
      for (const Section::Record& record : section.records) {
        if (output.format != Format::text || record.in_text) table.add({section, record});
      }
    }
    table.finish();
  };
  if (output.format == Format::csv || output.format == Format::parsable || !output.columns.empty()) {
    return print(columns_of_sections(sections), sections);
  }
  for (const Section& section : sections) {
    Columns<SectionRow> columns = columns_of_sections({&section, 1});
    if (output.format == Format::text) {
      if (std::ranges::none_of(section.records, &Section::Record::in_text)) continue;
      columns["type"].in_text = false;
      columns[section.columns.front().name].name = section.type;
      if (output.header && std::exchange(follows_text, true)) console.print_line();
    }
    print(columns, {&section, 1});
    for (const std::string& remark :
         output.format == Format::text && output.header ? section.remarks : Strings{})
      console.print_line("  " + remark);
  }
}

}  // namespace rq
