// The input formats behind RecordReader.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rq/input/records.hpp"

namespace rq::io {

/// Without white space and no-break spaces at its ends.
std::string_view trim_padding(std::string_view text);

/// The line around a block that was pasted from Markdown.
constexpr bool is_code_fence(std::string_view line) { return line.starts_with("```"); }

/// The columns that a file may have, and their values in the current row.
class Record {
 public:
  Record(TextReader reader, std::vector<RecordField> fields, RecordReader::UnknownColumns unknown);

  const RecordField& field(std::size_t position) const { return fields_[position]; }
  std::optional<std::size_t> find_field(std::string_view heading) const;
  bool ignores_unknown() const { return unknown_ == RecordReader::UnknownColumns::ignore; }
  /// "unknown column 'cors'; did you mean 'cores'?"
  std::string describe_unknown(std::string_view heading) const;

  /// `value` must last until the next row. `point_may_group` is for files whose 1.500 could be 1500.
  void set(std::size_t position, std::string_view value, bool point_may_group = false) {
    const bool is_quantity = fields_[position].kind == RecordField::Kind::quantity;
    values[position].text = is_quantity ? clean_quantity(position, value, point_may_group) : value;
  }

  std::string where() const;
  /// Throws InputError, starting with `where()`.
  [[noreturn]] void fail(std::string_view message) const;

  TextReader text;
  /// The line on which the row starts.
  std::size_t line = 0;
  std::vector<RecordValue> values;
  std::vector<std::size_t> present;
  Strings headings;

 private:
  std::string_view clean_quantity(std::size_t position, std::string_view value, bool point_may_group);

  std::vector<RecordField> fields_;
  RecordReader::UnknownColumns unknown_;
  std::map<std::string, std::size_t, std::less<>> positions_;
  Strings cleaned_;
};

/// Fills a Record, row by row.
class RowSource {
 public:
  virtual ~RowSource() = default;
  virtual bool next() = 0;
};

struct CsvHeader {
  char delimiter = ',';
  /// Up to the last one that is not empty.
  Strings headings;
  std::size_t line = 0;
};

/// The rows below a header; `first_line` is one that has been read already.
/// Throws InputError for an unknown or a repeated column.
std::unique_ptr<RowSource> csv_rows(Record& record, CsvHeader header, std::optional<std::string> first_line);

/// Whether a line opens an object or an array of objects.
bool starts_json(std::string_view line);

/// JSON Lines, one array of objects, or indented objects one after another.
std::unique_ptr<RowSource> json_rows(Record& record, std::string first_line);

/// Reads past titles and comments to a header or to the first JSON, and no further. Null for a file with
/// nothing else in it. Throws InputError where there is no header, or where a row might be lost.
std::unique_ptr<RowSource> find_rows(Record& record);

}  // namespace rq::io
