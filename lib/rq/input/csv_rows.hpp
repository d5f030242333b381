#pragma once

#include <memory>
#include <optional>
#include <string>

#include "rq/input/row_source.hpp"

namespace rq::io {

struct CsvHeader {
  char delimiter = ',';
  /// Up to the last one that is not empty.
  Strings headings;
  std::size_t line = 0;
};

/// The rows below a header; `first_line` is one that has been read already.
/// Throws InputError for an unknown or a repeated column.
std::unique_ptr<RowSource> csv_rows(Record& record, CsvHeader header, std::optional<std::string> first_line);

}  // namespace rq::io
