#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "rq/input/text_reader.hpp"

namespace rq::io {

/// Splits a row of delimited text. Quoted cells are kept exactly and others lose their padding.
class CellSplitter {
 public:
  static constexpr std::size_t max_cells = 20'000;

  enum class Outcome { whole, open_quote, text_after_quote, too_many_cells };

  /// A quoted cell may go on in the lines of `more`, if that is given.
  Outcome split(std::string_view line, char delimiter, TextReader* more = nullptr);
  /// They refer to the line or to this object.
  const std::vector<std::string_view>& cells() const { return cells_; }

 private:
  Outcome split_quoted(std::string_view rest, char delimiter, TextReader* more);
  bool read_to_closing_quote(std::string_view& rest, TextReader* more);

  std::vector<std::string_view> cells_;
  std::string unquoted_;
  std::vector<std::size_t> ends_;
};

}  // namespace rq::io
