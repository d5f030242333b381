// Pieces of text for people that need no terminal.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace rq {

/// "45%" for 0.45, and `tiny` for a share that would wrongly read as 0%.
std::string format_percent(double share, std::string_view tiny = "<1%");

/// A bar of `width` characters, filled by a fraction from 0 to 1.
std::string draw_bar(double fraction, std::size_t width, bool unicode);

/// Printable lines of at most `width` bytes, each with its line end. A longer word gets a line to itself.
std::string wrap_words(std::string_view text, std::size_t width, std::string_view indent = "");

}  // namespace rq
