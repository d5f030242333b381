#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace rq {

/// The terminal columns that printable text takes, whatever the locale.
std::size_t display_width(std::string_view text);

/// The bytes at the start of printable text that fit in this many columns.
std::size_t fitting_length(std::string_view text, std::size_t columns);

/// The text, or as much as fits with ".." after it.
std::string cut_to_width(std::string_view text, std::size_t columns);

}  // namespace rq
