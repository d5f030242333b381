// The output formats behind Table.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "rq/table/table.hpp"

namespace rq::io {

struct ShownColumn {
  Column column;
  /// Of its cell in a row.
  std::size_t position = 0;
};

class RowWriter {
 public:
  virtual ~RowWriter() = default;
  virtual void add(std::span<const Cell> cells) = 0;
  virtual void finish() = 0;
};

/// What stands between a list's items, in all formats but JSON.
inline constexpr std::string_view list_separator = "; ";

/// "mem" for "mem_bytes", "time" for "time_s".
std::string_view without_unit(std::string_view column_name);

std::unique_ptr<RowWriter> aligned_writer(std::vector<ShownColumn> columns, bool header, Console& console);

/// CSV, -P or JSON Lines.
std::unique_ptr<RowWriter> script_writer(std::vector<ShownColumn> columns, const OutputOptions& options,
                                         Console& console);

}  // namespace rq::io
