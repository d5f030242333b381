// Prints rows by their columns (columns.hpp), in the format that the user chose.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "rq/table/columns.hpp"

namespace rq {

class Console;

enum class Format { text, csv, parsable, json };

/// The output flags that all commands share.
struct OutputOptions {
  Format format = Format::text;
  /// "a,b" selects and orders; "+c" adds to the default; "all" is every one. Letter case is ignored.
  std::string columns;
  bool header = true;
};

namespace io {

class RowWriter {
 public:
  virtual ~RowWriter() = default;
  /// `row` has the type that the columns' accessors expect.
  virtual void add(const void* row) = 0;
  virtual void finish() = 0;
};

std::unique_ptr<RowWriter> row_writer(const std::vector<Column>& columns, const OutputOptions& options,
                                      Console& console);

}  // namespace io

/// Writes rows to the console's standard output. Only aligned text holds rows back, and only the accessors of
/// the selected columns run.
template <typename Row>
class Table {
 public:
  /// Throws InputError for an unknown name in `options.columns`.
  Table(const Columns<Row>& columns, const OutputOptions& options, Console& console)
      : writer_(io::row_writer(columns.list(), options, console)) {}

  void add(const Row& row) { writer_->add(&row); }
  /// Prints what was held back. The header of CSV and -P is printed even without rows.
  void finish() { writer_->finish(); }

 private:
  std::unique_ptr<io::RowWriter> writer_;
};

template <typename Row>
void print_table(const Columns<Row>& columns, const std::vector<Row>& rows, const OutputOptions& options,
                 Console& console) {
  Table table(columns, options, console);
  for (const Row& row : rows) table.add(row);
  table.finish();
}

/// Throws InputError for an unknown name in `options.columns`.
void check_columns(const std::vector<Column>& columns, const OutputOptions& options);

/// For --list-columns: each column's name and help.
void list_columns(const std::vector<Column>& columns, Console& console);

}  // namespace rq
