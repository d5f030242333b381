#include <algorithm>

#include <fmt/format.h>

#include "rq/base/duration.hpp"
#include "rq/input/csv_cells.hpp"
#include "rq/input/row_source.hpp"

namespace rq::io {
namespace {

constexpr std::size_t max_titles = 50;
constexpr std::size_t max_title_length = std::size_t{256} * 1024;

struct Title {
  std::string text;
  std::size_t line = 0;
  bool blank_below = false;
};

// A line read as a header.
struct Candidate {
  CsvHeader header;
  std::size_t known = 0;
};

bool is_amount(std::string_view cell) {
  const std::string amount = replace_all(cell, ",", ".");
  return to_real(amount) || to_bytes(amount) || to_duration(amount);
}

class HeaderSearch {
 public:
  explicit HeaderSearch(Record& record) : record_(record) {}

  std::unique_ptr<RowSource> run() {
    while (const auto line = record_.text.next_line()) {
      record_.line = record_.text.line_number();
      if (skip(trim_padding(*line))) continue;
      std::string text(*line);
      if (starts_json(text)) return start_json(std::move(text));
      Candidate candidate = read_as_header(text);
      if (candidate.known == 0 && commented_) return start_csv(std::move(*commented_), std::move(text));
      if (candidate.known == 0 && join_quoted_lines(text)) candidate = read_as_header(text);
      if (candidate.known > 0) return start_csv(std::move(candidate.header), std::nullopt);
      titles_.push_back({text.substr(0, max_title_length), record_.line});
      if (titles_.size() > max_titles) break;
    }
    if (!titles_.empty()) fail_without_header();
    return nullptr;
  }

 private:
  bool skip(std::string_view line) {
    if (line.find_first_not_of(",;|\t\" ") == std::string_view::npos) {
      if (!titles_.empty()) titles_.back().blank_below = true;
      return true;
    }
    if (is_code_fence(line)) return true;
    if (line.starts_with('#')) {
      // "#class,mem" is the header unless a plain one follows.
      Candidate candidate = read_as_header(line.substr(1));
      const std::size_t width = candidate.header.headings.size();
      const bool is_header =
          (candidate.known >= 2 && candidate.known * 2 > width) ||
          (record_.ignores_unknown() && candidate.known >= 1 && width >= 2 && !is_space(line[1]));
      if (is_header) commented_ = std::move(candidate.header);
      return true;
    }
    if (line.starts_with('"')) line.remove_prefix(1);
    if (!equal_ignoring_case(line.substr(0, 4), "sep=")) return false;
    // A tab has been trimmed away.
    delimiters_ = line.size() > 4 ? line.substr(4, 1) : "\t";
    return true;
  }

  // With the delimiter that finds most columns.
  Candidate read_as_header(std::string_view line) {
    Candidate best{.header = {.line = record_.line}};
    for (const char delimiter : delimiters_) {
      Candidate candidate{.header = {delimiter, split_cells(line, delimiter), record_.line}};
      for (const std::string& heading : candidate.header.headings) {
        if (record_.find_field(heading)) ++candidate.known;
      }
      if (std::pair(candidate.known, candidate.header.headings.size()) >
          std::pair(best.known, best.header.headings.size())) {
        best = std::move(candidate);
      }
    }
    // In a lone column of amounts, a comma is a decimal mark.
    const bool is_lone =
        best.header.headings.size() == 1 && line.find_first_of(",;|") == std::string_view::npos;
    if (is_lone && holds_amounts(best.header.headings[0])) best.header.delimiter = '\t';
    return best;
  }

  // Up to the last cell that is not empty; none if the line cannot be split so.
  Strings split_cells(std::string_view line, char delimiter) {
    if (splitter_.split(line, delimiter) != CellSplitter::Outcome::whole) return {};
    Strings cells(splitter_.cells().begin(), splitter_.cells().end());
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    return cells;
  }

  // A title or a heading may have a line break in quotes.
  bool join_quoted_lines(std::string& text) {
    const auto is_open = [&](char delimiter) {
      return splitter_.split(text, delimiter) == CellSplitter::Outcome::open_quote;
    };
    constexpr int most_lines = 20;
    int joined = 0;
    for (; joined < most_lines && text.size() < max_title_length && std::ranges::any_of(delimiters_, is_open);
         ++joined) {
      const auto line = record_.text.next_line();
      if (!line) break;
      text.append("\n").append(*line);
    }
    return joined > 0;
  }

  std::unique_ptr<RowSource> start_json(std::string first_line) {
    for (const Title& title : titles_) {
      if (title.text.find_first_of("{}\"") != std::string::npos)
        fail_at(title, "is not a JSON object in braces");
    }
    return json_rows(record_, std::move(first_line));
  }

  std::unique_ptr<RowSource> start_csv(CsvHeader header, std::optional<std::string> first_line) {
    for (const Title& title : titles_) {
      if (could_be_row(title, header)) {
        fail_at(title, fmt::format("could be a row, but is above the header on line {}", header.line));
      }
    }
    return csv_rows(record_, std::move(header), std::move(first_line));
  }

  bool holds_amounts(const std::string& heading) const {
    const auto field = record_.find_field(heading);
    return field && record_.field(*field).kind == RecordField::Kind::quantity;
  }

  bool could_be_row(const Title& title, const CsvHeader& header) {
    const Strings cells = split_cells(title.text, header.delimiter);
    const std::size_t width = header.headings.size();
    if (cells.empty() || cells.size() > width || splitter_.cells().size() < width) return false;
    bool fits_amounts = false;
    for (std::size_t at = 0; at < cells.size(); ++at) {
      if (cells[at].empty() || !holds_amounts(header.headings[at])) continue;
      if (!is_amount(cells[at])) return false;
      fits_amounts = true;
    }
    if (fits_amounts) return true;
    // Text alone passes for a title only if it is set apart, or is a spreadsheet's first cell.
    return !titles_.back().blank_below && (width == 1 || cells.size() > 1);
  }

  [[noreturn]] void fail_at(const Title& title, std::string_view what) {
    record_.line = title.line;
    record_.fail(fmt::format("{} {}; if it is a title, start it with #", in_quotes(title.text), what));
  }

  // The widest line is most likely to have been meant as the header.
  [[noreturn]] void fail_without_header() {
    CsvHeader widest{.headings = {titles_[0].text}, .line = titles_[0].line};
    for (const Title& title : titles_) {
      record_.line = title.line;
      Candidate candidate = read_as_header(title.text);
      if (candidate.header.headings.size() > widest.headings.size()) widest = std::move(candidate.header);
    }
    std::erase(widest.headings, "");
    record_.line = widest.line;
    record_.fail(fmt::format("found no header of column names separated by commas, semicolons, tabs or |: {}",
                             record_.describe_unknown(widest.headings.empty() ? "" : widest.headings[0])));
  }

  Record& record_;
  CellSplitter splitter_;
  std::string delimiters_ = ",\t;|";
  std::vector<Title> titles_;
  std::optional<CsvHeader> commented_;
};

}  // namespace

std::unique_ptr<RowSource> find_rows(Record& record) { return HeaderSearch(record).run(); }

}  // namespace rq::io
