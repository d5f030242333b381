#include "rq/table/table.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/match.hpp"
#include "rq/table/row_writer.hpp"

namespace rq {
namespace {

std::size_t find_column(const std::vector<Column>& columns, std::string_view written) {
  const std::string wanted = replace_all(lower_case(written), "-", "_");
  Strings names;
  for (const Column& column : columns) names.push_back(column.name);
  for (const Column& column : columns) names.emplace_back(io::without_unit(column.name));
  const auto found = std::ranges::find(names, wanted);
  if (found != names.end()) return (found - names.begin()) % columns.size();
  names.resize(columns.size());
  throw InputError(fmt::format("unknown column {}{} (--list-columns describes them)", in_quotes(written),
                               suggest(wanted, names)));
}

std::vector<Column> select_columns(const std::vector<Column>& columns, const OutputOptions& options) {
  std::vector<std::size_t> positions;
  const auto show = [&](std::size_t position) {
    if (std::ranges::find(positions, position) == positions.end()) positions.push_back(position);
  };
  const auto show_all = [&](bool hidden_too) {
    for (std::size_t position = 0; position < columns.size(); ++position) {
      if (hidden_too || columns[position].in_text) show(position);
    }
  };
  const auto names = split_words(options.columns, ",+ \t");
  if (names.empty() || trim(options.columns).starts_with('+')) show_all(options.format != Format::text);
  for (const std::string_view name : names) {
    if (equal_ignoring_case(name, "all")) {
      show_all(true);
    } else {
      show(find_column(columns, name));
    }
  }
  std::vector<Column> shown;
  shown.reserve(positions.size());
  for (const std::size_t position : positions) shown.push_back(columns[position]);
  return shown;
}

}  // namespace

std::string_view io::without_unit(std::string_view column_name) {
  for (const std::string_view suffix : {"_bytes", "_s"}) {
    if (column_name.ends_with(suffix)) return column_name.substr(0, column_name.size() - suffix.size());
  }
  return column_name;
}

std::unique_ptr<io::RowWriter> io::row_writer(const std::vector<Column>& columns,
                                              const OutputOptions& options, Console& console) {
  auto shown = select_columns(columns, options);
  return options.format == Format::text ? aligned_writer(std::move(shown), options.header, console)
                                        : script_writer(std::move(shown), options, console);
}

void check_columns(const std::vector<Column>& columns, const OutputOptions& options) {
  if (!options.columns.empty()) select_columns(columns, options);
}

void list_columns(const std::vector<Column>& columns, Console& console) {
  print_table({{"name", ColumnKind::text, "", &Column::name}, {"help", ColumnKind::text, "", &Column::help}},
              columns, {.header = false}, console);
}

}  // namespace rq
