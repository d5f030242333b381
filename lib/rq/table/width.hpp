#pragma once

#include <cstddef>
#include <string_view>

namespace rq {

/// The terminal columns that printable text takes, whatever the locale.
std::size_t display_width(std::string_view text);

}  // namespace rq
