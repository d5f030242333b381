#include "rq/input/csv_cells.hpp"

#include "rq/input/row_source.hpp"

namespace rq::io {
namespace {

// What stands before the next delimiter.
std::string_view first_cell(std::string_view text, char delimiter) {
  return trim_padding(text.substr(0, text.find(delimiter)));
}

// Tab- and bar-separated files are often written with no quoting at all, so that `"$HOME/tool" -v` is a cell.
bool starts_literally(std::string_view text, char delimiter) {
  if (delimiter != '\t' && delimiter != '|') return false;
  std::size_t closing = text.find('"', 1);
  while (closing != std::string_view::npos && text.substr(closing).starts_with("\"\"")) {
    closing = text.find('"', closing + 2);
  }
  return closing != std::string_view::npos && !first_cell(text.substr(closing + 1), delimiter).empty();
}

}  // namespace

CellSplitter::Outcome CellSplitter::split(std::string_view line, char delimiter, TextReader* more) {
  cells_.clear();
  if (line.find('"') != std::string_view::npos) return split_quoted(line, delimiter, more);
  while (cells_.size() < max_cells) {
    const std::size_t end = line.find(delimiter);
    cells_.push_back(trim_padding(line.substr(0, end)));
    if (end == std::string_view::npos) return Outcome::whole;
    line.remove_prefix(end + 1);
  }
  return Outcome::too_many_cells;
}

CellSplitter::Outcome CellSplitter::split_quoted(std::string_view rest, char delimiter, TextReader* more) {
  unquoted_.clear();
  ends_.clear();
  for (std::size_t end = 0; end != std::string_view::npos;) {
    if (ends_.size() == max_cells) return Outcome::too_many_cells;
    const std::string_view cell = first_cell(rest, delimiter);
    if (cell.starts_with('"') && !starts_literally(rest.substr(rest.find('"')), delimiter)) {
      rest.remove_prefix(rest.find('"') + 1);
      if (!read_to_closing_quote(rest, more)) return Outcome::open_quote;
      if (!first_cell(rest, delimiter).empty()) return Outcome::text_after_quote;
    } else {
      unquoted_ += cell;
    }
    ends_.push_back(unquoted_.size());
    end = rest.find(delimiter);
    if (end != std::string_view::npos) rest.remove_prefix(end + 1);
  }
  std::size_t start = 0;
  for (const std::size_t end : ends_) {
    cells_.emplace_back(unquoted_.data() + start, end - start);
    start = end;
  }
  return Outcome::whole;
}

bool CellSplitter::read_to_closing_quote(std::string_view& rest, TextReader* more) {
  while (static_cast<std::int64_t>(unquoted_.size()) <= TextReader::max_line.count()) {
    const std::size_t quote = rest.find('"');
    unquoted_ += rest.substr(0, quote);
    if (quote == std::string_view::npos) {
      const auto line = more != nullptr ? more->next_line() : std::nullopt;
      if (!line) return false;
      unquoted_ += '\n';
      rest = *line;
      continue;
    }
    rest.remove_prefix(quote + 1);
    if (!rest.starts_with('"')) return true;
    unquoted_ += '"';
    rest.remove_prefix(1);
  }
  return false;
}

}  // namespace rq::io
