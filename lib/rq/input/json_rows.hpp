#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "rq/input/row_source.hpp"

namespace rq::io {

/// Whether a line opens an object or an array of objects.
bool starts_json(std::string_view line);

/// JSON Lines, one array of objects, or indented objects one after another.
std::unique_ptr<RowSource> json_rows(Record& record, std::string first_line);

}  // namespace rq::io
