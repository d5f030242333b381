// One description of a listing's columns serves every output format.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "rq/base/bytes.hpp"
#include "rq/base/calendar.hpp"
#include "rq/base/strings.hpp"
#include "rq/table/console.hpp"

namespace rq {

namespace io {
class RowWriter;
}

enum class Format { text, csv, parsable, json };

/// The output flags that all commands share.
struct OutputOptions {
  Format format = Format::text;
  /// "a,b" selects and orders; "+c" adds to the default; "all" is every one. Letter case is ignored.
  std::string columns;
  bool header = true;
};

/// How a number is shown to people. Scripts always get the plain number: bytes, seconds, epoch seconds, 0
/// to 1.
enum class ColumnKind {
  text,
  /// Text that is a job's state or a placement's status, coloured on a terminal.
  status,
  count,
  bytes,
  duration,
  instant,
  /// Hours, charges and the like.
  real,
  /// From 0 to 1, shown as a percentage.
  ratio,
};

struct Column {
  /// The JSON key, the CSV header and the name for --columns, where "mem" also finds "mem_bytes" and "time"
  /// finds "time_s". Aligned text heads it in capitals, without that suffix.
  std::string name;
  ColumnKind kind = ColumnKind::text;
  std::string help;
  /// Whether aligned text shows it by default. The formats for scripts show every column by default.
  bool in_text = true;
  /// On a terminal, a bar beside the number: against 1 for a ratio, else against the column's largest value.
  bool bar = false;
};

/// One value of a row. It refers to text and does not own it. Unknown is null in JSON, empty in CSV and -P,
/// and "-" in aligned text.
struct Cell {
  std::variant<std::monostate, std::string_view, std::int64_t, double, bool, const Strings*> value;

  Cell() = default;
  Cell(std::nullopt_t /*unknown*/) {}
  /// Empty text is unknown.
  Cell(std::string_view text) {
    if (!text.empty()) value = text;
  }
  Cell(const std::string& text) : Cell(std::string_view(text)) {}
  Cell(const char* text) : Cell(std::string_view(text)) {}
  Cell(const Strings& list) : value(&list) {}
  Cell(std::int64_t number) : value(number) {}
  Cell(int number) : value(std::int64_t{number}) {}
  Cell(double number) : value(number) {}
  Cell(bool truth) : value(truth) {}
  Cell(Bytes bytes) : value(bytes.count()) {}
  Cell(Seconds duration) : value(std::int64_t{duration.count()}) {}
  Cell(Milliseconds duration) : value(static_cast<double>(duration.count()) / 1000) {}
  Cell(Instant instant) : value(to_epoch(instant)) {}
  template <typename T>
  Cell(const std::optional<T>& known) : Cell(known ? Cell(*known) : Cell()) {}
};

/// Writes rows to the console's standard output. Only aligned text holds rows back.
class Table {
 public:
  /// Throws InputError for an unknown name in `options.columns`.
  Table(std::vector<Column> columns, const OutputOptions& options, Console& console);
  Table(Table&&) noexcept;
  ~Table();

  /// One cell for each column that the constructor was given.
  void add(std::span<const Cell> cells);
  void add(std::initializer_list<Cell> cells) { add(std::span(cells.begin(), cells.size())); }
  /// Prints what was held back. The header of CSV and -P is printed even without rows.
  void finish();

 private:
  std::size_t column_count_;
  std::unique_ptr<io::RowWriter> writer_;
};

/// For --list-columns: each column's name and help.
void list_columns(std::span<const Column> columns, Console& console);

}  // namespace rq
