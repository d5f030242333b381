#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "rq/base/strings.hpp"
#include "rq/input/text_reader.hpp"

namespace rq {

namespace io {
class Record;
class RowSource;
}  // namespace io

/// A column that a file may have. Headers match whatever their letter case, spaces, hyphens or underscores.
struct RecordField {
  enum class Kind {
    text,      ///< kept as written, but for the padding of a cell without quotes
    quantity,  ///< trimmed; a decimal comma becomes a point, or is refused where it is ambiguous
    list,      ///< text, or in JSON an array of strings
  };

  std::string name;
  Kind kind = Kind::text;
  Strings synonyms;
};

struct RecordValue {
  /// Empty for an empty cell, a missing column and JSON null. JSON numbers and truth values are given as
  /// text.
  std::string_view text;
  /// A JSON array's elements.
  Strings items;

  bool empty() const { return text.empty() && items.empty(); }
};

/// Equal for all spellings of one heading.
std::string heading_key(std::string_view heading);

/// Streams the rows of CSV, TSV or JSON Lines, telling them apart by content.
class RecordReader {
 public:
  enum class UnknownColumns { refuse, ignore };

  /// Finds and reads the header. Throws InputError for a missing header, a repeated or an unknown column.
  /// A file of nothing but blank lines and comments has no rows.
  RecordReader(TextReader text, std::vector<RecordField> fields,
               UnknownColumns unknown = UnknownColumns::refuse);
  RecordReader(RecordReader&&) noexcept;
  ~RecordReader();

  /// Moves to the next row that is not blank; false at the end. A malformed row throws InputError, starting
  /// with `where()`, and reading can go on after it. After a fault in the file itself, it is at the end.
  bool next();
  /// The current row's value for the field at that position in `fields`.
  const RecordValue& operator[](std::size_t field) const;
  /// The positions of the fields that the current row may have a value for.
  const std::vector<std::size_t>& present() const;
  /// All that the header has, known or not. JSON has none.
  const Strings& headings() const;
  /// "jobs.csv:12", the line on which the current row starts.
  std::string where() const;
  const TextReader& text() const;

 private:
  std::unique_ptr<io::Record> record_;
  std::unique_ptr<io::RowSource> rows_;
};

}  // namespace rq
