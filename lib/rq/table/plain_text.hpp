// Pieces of text for people that need no terminal.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rq {

/// "45%" for 0.45, and `tiny` for a share that would wrongly read as 0%.
std::string format_percent(double share, std::string_view tiny = "<1%");

/// A bar of `width` characters, filled by a fraction from 0 to 1.
std::string draw_bar(double fraction, std::size_t width, bool unicode);

/// A character for each value, as high as its share of `top`. A value that is not known is a space.
std::string draw_sparkline(const std::vector<std::optional<double>>& values, double top, bool unicode);

/// Printable lines of at most `width` bytes, each with its line end. A longer word gets a line to itself.
std::string wrap_words(std::string_view text, std::size_t width, std::string_view indent = "");

}  // namespace rq
