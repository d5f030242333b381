// The output formats behind Table.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "rq/table/console.hpp"
#include "rq/table/table.hpp"

namespace rq::io {

/// What stands between a list's items, in all formats but JSON.
inline constexpr std::string_view list_separator = "; ";

/// "mem" for "mem_bytes", "time" for "time_s".
std::string_view without_unit(std::string_view column_name);

std::unique_ptr<RowWriter> aligned_writer(std::vector<Column> columns, bool header, Console& console);

/// CSV, -P or JSON Lines.
std::unique_ptr<RowWriter> script_writer(std::vector<Column> columns, const OutputOptions& options,
                                         Console& console);

}  // namespace rq::io
