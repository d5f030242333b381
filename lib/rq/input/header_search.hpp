#pragma once

#include <memory>

#include "rq/input/row_source.hpp"

namespace rq::io {

/// Reads past titles and comments to a header or to the first JSON, and no further. Null for a file with
/// nothing else in it. Throws InputError where there is no header, or where a row might be lost.
std::unique_ptr<RowSource> find_rows(Record& record);

}  // namespace rq::io
