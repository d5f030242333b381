// Aligned text, for people.
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <initializer_list>

#include "rq/table/plain_text.hpp"
#include "rq/table/row_writer.hpp"
#include "rq/table/width.hpp"

namespace rq::io {
namespace {

constexpr std::string_view unknown_mark = "-";

std::string readable_duration(Seconds duration) {
  const std::string exact = format_duration(duration);
  return exact.size() <= std::string_view("23h59m59s").size() ? exact : approximate_duration(duration);
}

std::string fixed(double value, int decimals) {
  std::array<char, 320> digits;
  return {digits.data(),
          std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed, decimals).ptr};
}

std::string readable_number(double value, ColumnKind kind) {
  const std::int64_t whole = round_up(std::round(value));
  switch (kind) {
    case ColumnKind::bytes: return readable_bytes(Bytes{whole});
    case ColumnKind::duration: return value > 0 && whole == 0 ? "<1s" : readable_duration(Seconds{whole});
    case ColumnKind::instant:
      return format_instant(std::clamp(from_epoch(whole), distant_past, distant_future));
    case ColumnKind::ratio: return format_percent(value);
    case ColumnKind::real: return value > 0 && value < 0.005 ? "<0.01" : fixed(value, 2);
    default: return fixed(value, value == std::round(value) ? 0 : 2);
  }
}

std::optional<double> number_in(const Cell& cell) {
  if (const auto* whole = std::get_if<std::int64_t>(&cell.value())) return static_cast<double>(*whole);
  const auto* real = std::get_if<double>(&cell.value());
  return real != nullptr && std::isfinite(*real) ? std::optional(*real) : std::nullopt;
}

std::string readable(const Cell& cell, ColumnKind kind) {
  if (const auto number = number_in(cell)) return readable_number(*number, kind);
  if (const auto* text = std::get_if<std::string_view>(&cell.value())) return printable(*text);
  if (const auto* truth = std::get_if<bool>(&cell.value())) return *truth ? "yes" : "no";
  const auto* list = std::get_if<const Strings*>(&cell.value());
  if (list != nullptr && !(*list)->empty()) return printable(one_line(join(**list, list_separator)));
  return std::string(unknown_mark);
}

Style style_of_status(std::string_view status) {
  const auto among = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, status) != words.end();
  };
  if (among({"placed", "running", "completed", "ok"})) return Style::good;
  if (among({"full", "deferred", "submitting", "pending", "held", "paused"})) return Style::warning;
  if (among({"no_fit", "failed", "timeout", "out_of_memory", "rejected", "lost"})) return Style::bad;
  return status == "cancelled" ? Style::dim : Style::plain;
}

bool is_right_aligned(ColumnKind kind) {
  return kind != ColumnKind::text && kind != ColumnKind::status && kind != ColumnKind::instant;
}

class AlignedWriter final : public RowWriter {
 public:
  AlignedWriter(std::vector<Column> columns, bool header, Console& console)
      : header_(header), console_(console) {
    for (Column& column : columns) {
      AlignedColumn aligned{.heading = printable(without_unit(column.name))};
      for (char& c : aligned.heading) c = upper_case(c);
      aligned.width = header ? display_width(aligned.heading) : 0;
      aligned.has_bar = column.bar && console.is_terminal();
      aligned.column = std::move(column);
      columns_.push_back(std::move(aligned));
    }
  }

  void add(const void* row) override {
    for (AlignedColumn& aligned : columns_) {
      const Cell cell = aligned.column.cell_of(row);
      const std::string text = readable(cell, aligned.column.kind);
      aligned.width = std::max(aligned.width, std::min(display_width(text), widest_padding));
      held_text_.append(text).push_back('\n');
      if (aligned.has_bar) {
        aligned.amounts.push_back(number_in(cell).value_or(0));
        aligned.largest = std::max(aligned.largest, aligned.amounts.back());
      }
    }
    ++rows_;
  }

  void finish() override {
    if (rows_ > 0 && std::exchange(header_, false)) print_header();
    std::string_view rest = held_text_;
    for (std::size_t row = 0; row < rows_; ++row) {
      std::string below;
      for (const AlignedColumn& aligned : columns_) {
        const auto [text, after] = split_once(rest, '\n');
        const bool is_status = aligned.column.kind == ColumnKind::status;
        rest = after;
        if (aligned.column.below) {
          below.append("    ").append(text).push_back('\n');
          continue;
        }
        append_cell(aligned, text, is_status ? style_of_status(text) : Style::plain);
        if (aligned.has_bar) append_bar(aligned, aligned.amounts[row]);
      }
      print_row();
      if (!below.empty()) console_.print(below);
    }
    rows_ = 0;
    held_text_.clear();
    for (AlignedColumn& aligned : columns_) aligned.amounts.clear();
  }

 private:
  static constexpr std::string_view gap = "  ";
  static constexpr std::size_t bar_width = 12;
  // One very long value pushes only its own row out of line.
  static constexpr std::size_t widest_padding = 120;

  struct AlignedColumn {
    Column column;
    std::string heading;
    std::size_t width = 0;
    bool has_bar = false;
    std::vector<double> amounts;
    double largest = 0;
  };

  void print_header() {
    for (const AlignedColumn& aligned : columns_) {
      if (aligned.column.below) continue;
      append_cell(aligned, aligned.heading, Style::bold);
      if (aligned.has_bar) append_bar(aligned, 0);
    }
    print_row();
  }

  void append_cell(const AlignedColumn& aligned, std::string_view text, Style style) {
    const std::size_t padding = aligned.width - std::min(aligned.width, display_width(text));
    const bool right = is_right_aligned(aligned.column.kind);
    line_.append(right ? padding : 0, ' ').append(console_.styled(text, style));
    line_.append(right ? 0 : padding, ' ').append(gap);
  }

  void append_bar(const AlignedColumn& aligned, double amount) {
    const double full = aligned.column.kind == ColumnKind::ratio ? 1 : aligned.largest;
    line_.pop_back();
    line_.append(draw_bar(full > 0 ? amount / full : 0, bar_width, console_.has_unicode())).append(gap);
  }

  void print_row() {
    line_.erase(line_.find_last_not_of(' ') + 1);
    console_.print_line(line_);
    line_.clear();
  }

  std::vector<AlignedColumn> columns_;
  /// Every cell's text, a line each.
  std::string held_text_;
  std::size_t rows_ = 0;
  std::string line_;
  bool header_;
  Console& console_;
};

}  // namespace

std::unique_ptr<RowWriter> aligned_writer(std::vector<Column> columns, bool header, Console& console) {
  return std::make_unique<AlignedWriter>(std::move(columns), header, console);
}

}  // namespace rq::io
