#include <algorithm>

#include <fmt/format.h>

#include "rq/input/csv_cells.hpp"
#include "rq/input/row_source.hpp"

namespace rq::io {
namespace {

bool is_total_label(std::string_view cell) {
  return cell == "Total" || cell == "TOTAL" || cell == "Totals" || cell == "Grand Total" || cell == "Sum";
}

bool is_spreadsheet_error(std::string_view cell) {
  return has({"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"}, cell);
}

class CsvRows final : public RowSource {
 public:
  CsvRows(Record& record, CsvHeader header, std::optional<std::string> first_line)
      : record_(record),
        header_(std::move(header)),
        has_first_line_(first_line.has_value()),
        first_line_(std::move(first_line).value_or("")) {
    record_.line = header_.line;
    record_.headings = header_.headings;
    for (const std::string& heading : header_.headings) add_column(heading);
  }

  bool next() override {
    while (const auto line = next_line()) {
      record_.line = record_.text.line_number();
      if (is_comment(*line)) continue;
      const bool is_quoted = line->starts_with('"');
      split(*line);
      if (is_blank_or_rule() || is_header_again()) continue;
      check_width();
      if (!is_quoted && is_total_label(cells()[0])) refuse_totals();
      fill_record();
      return true;
    }
    return false;
  }

 private:
  const std::vector<std::string_view>& cells() const { return splitter_.cells(); }

  void add_column(const std::string& heading) {
    const auto field = record_.find_field(heading);
    if (!field && !heading.empty() && !record_.ignores_unknown())
      record_.fail(record_.describe_unknown(heading));
    if (const auto twin = std::ranges::find(fields_, field); field && twin != fields_.end()) {
      record_.fail(fmt::format("the columns {} and {} both give {}; remove one",
                               in_quotes(header_.headings[twin - fields_.begin()]), in_quotes(heading),
                               record_.field(*field).name));
    }
    fields_.push_back(field);
    if (field) record_.present.push_back(*field);
  }

  std::optional<std::string_view> next_line() {
    if (ended_) return std::nullopt;
    if (std::exchange(has_first_line_, false)) return first_line_;
    return record_.text.next_line();
  }

  bool is_comment(std::string_view line) {
    line = line.substr(std::min(line.find_first_not_of(' '), line.size()));
    if (!line.starts_with('#')) return is_code_fence(line) && !contains(line, {&header_.delimiter, 1});
    if (is_spreadsheet_error(split_once(line, header_.delimiter).first)) return false;
    const std::size_t after = line.find_first_not_of('#');
    if (after == std::string_view::npos || line[after] == ' ') return true;
    if (fields_[0] && record_.field(*fields_[0]).kind == RecordField::Kind::quantity) return true;
    const bool is_whole = splitter_.split(line, header_.delimiter) == CellSplitter::Outcome::whole;
    if (is_whole && cells().size() < fields_.size()) return true;
    record_.fail(
        "this could be a row or a comment; put its first value in double quotes, or a space after the #");
  }

  void split(std::string_view line) {
    switch (splitter_.split(line, header_.delimiter, &record_.text)) {
      case CellSplitter::Outcome::whole: return;
      case CellSplitter::Outcome::open_quote:
        ended_ = true;
        record_.fail("a double quote is never closed; inside quotes, write a quote as \"\"");
      case CellSplitter::Outcome::text_after_quote:
        record_.fail(
            "text follows a closing quote; quote the whole value, and write a quote inside it as \"\"");
      case CellSplitter::Outcome::too_many_cells:
        record_.fail(fmt::format("the row has more than {} fields", CellSplitter::max_cells));
    }
  }

  // Tables that are drawn with bars have a rule of dashes below the header.
  bool is_blank_or_rule() const {
    return std::ranges::all_of(cells(), [&](std::string_view cell) {
      return cell.empty() ||
             (header_.delimiter == '|' && cell.find_first_not_of("-:+") == std::string_view::npos);
    });
  }

  // A spreadsheet's row of sums would become the largest job of all.
  void refuse_totals() const {
    bool has_amount = false;
    for (std::size_t at = 1; at < fields_.size(); ++at) {
      if (!fields_[at] || cells()[at].empty()) continue;
      if (record_.field(*fields_[at]).kind != RecordField::Kind::quantity) return;
      has_amount = true;
    }
    if (!has_amount) return;
    record_.fail(fmt::format(
        "this looks like a row of totals; remove it, or if it is a job, write \"{}\" in double quotes",
        cells()[0]));
  }

  // Joined files repeat their header. With its columns in another order, the rows below would be misread.
  bool is_header_again() {
    const std::string_view first = cells()[0];
    const auto is_first = [&](const std::string& heading) {
      return heading.size() == first.size() && equal_ignoring_case(heading, first);
    };
    if (std::ranges::none_of(header_.headings, is_first)) return false;
    bool same = cells().size() >= fields_.size();
    for (std::size_t at = 0; at < cells().size(); ++at) {
      if (cells()[at] == heading_at(at)) continue;
      const auto field = record_.find_field(cells()[at]);
      if (!field) return false;
      same = same && at < fields_.size() && field == fields_[at];
    }
    if (same) return true;
    ended_ = true;
    record_.fail(fmt::format(
        "this header differs from the one on line {}; give the two parts as separate files", header_.line));
  }

  std::string_view heading_at(std::size_t at) const {
    return at < header_.headings.size() ? std::string_view(header_.headings[at]) : std::string_view();
  }

  void check_width() const {
    std::size_t width = cells().size();
    while (width > fields_.size() && cells()[width - 1].empty()) --width;
    if (width == fields_.size()) return;
    const std::string delimiter = header_.delimiter == '\t' ? "a tab" : in_quotes({&header_.delimiter, 1});
    record_.fail(fmt::format("the row has {}, but the header on line {} has {}; {}",
                             counted(static_cast<Count>(width), "field"), header_.line, fields_.size(),
                             width > fields_.size()
                                 ? fmt::format("put a value that holds {} in double quotes", delimiter)
                                 : fmt::format("put {} between all fields, empty ones too", delimiter)));
  }

  void fill_record() {
    for (std::size_t at = 0; at < fields_.size(); ++at) {
      const std::string_view cell = cells()[at];
      if (fields_[at]) {
        record_.set(*fields_[at], cell, header_.delimiter == ';');
        continue;
      }
      // Data frames number their rows in a first column without a name.
      const bool is_row_number = at == 0 && all_digits(cell);
      if (!cell.empty() && !record_.ignores_unknown() && !is_row_number) {
        record_.fail(fmt::format("{} is in column {}, which has no name in the header on line {}",
                                 in_quotes(cell), at + 1, header_.line));
      }
    }
  }

  Record& record_;
  CsvHeader header_;
  /// What each column holds.
  std::vector<std::optional<std::size_t>> fields_;
  CellSplitter splitter_;
  bool has_first_line_;
  std::string first_line_;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<RowSource> csv_rows(Record& record, CsvHeader header, std::optional<std::string> first_line) {
  return std::make_unique<CsvRows>(record, std::move(header), std::move(first_line));
}

}  // namespace rq::io
