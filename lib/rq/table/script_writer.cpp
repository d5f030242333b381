// CSV, -P and JSON Lines. Rows go out as they come, and usual ones allocate nothing.
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <fmt/compile.h>
#include <fmt/format.h>
#include <utf8.h>

#include "rq/table/row_writer.hpp"

namespace rq::io {
namespace {

// Checks for room once a value, where std::string would make a call for every character.
class LineBuffer {
 public:
  void put(char c) {
    *room(1) = c;
    ++size_;
  }
  void put(std::string_view text) { end_at(std::copy(text.begin(), text.end(), room(text.size()))); }

  void put(std::int64_t number) {
    char* start = room(longest_number);
    end_at(std::to_chars(start, start + longest_number, number).ptr);
  }

  void put(double number) {
    if (std::abs(number) < 1e15 && number == static_cast<double>(static_cast<std::int64_t>(number))) {
      return put(static_cast<std::int64_t>(number));
    }
    end_at(fmt::format_to(room(longest_number), FMT_COMPILE("{}"), number));
  }

  bool empty() const { return size_ == 0; }
  /// Valid until the next put.
  std::string_view take() { return {bytes_.data(), std::exchange(size_, 0)}; }

 private:
  static constexpr std::size_t longest_number = 32;

  char* room(std::size_t length) {
    if (size_ + length > bytes_.size()) bytes_.resize(2 * (size_ + length));
    return bytes_.data() + size_;
  }
  void end_at(const char* end) { size_ = end - bytes_.data(); }

  std::string bytes_;
  std::size_t size_ = 0;
};

// The bytes that a format cannot write as they are: its own, and all but printable ASCII.
class SpecialBytes {
 public:
  constexpr explicit SpecialBytes(std::string_view own) {
    for (std::size_t byte = 0; byte < special_.size(); ++byte) special_[byte] = byte < 0x20 || byte >= 0x7F;
    for (const unsigned char byte : own) special_[byte] = true;
  }

  bool occur_in(std::string_view text) const {
    return std::ranges::any_of(text, [&](unsigned char byte) { return special_[byte]; });
  }

 private:
  std::array<bool, 256> special_{};
};

bool looks_like_formula(std::string_view text) {
  if (text.starts_with('\t')) return true;
  text = trim(text);
  return !text.empty() && (text[0] == '=' || text[0] == '+' || text[0] == '-' || text[0] == '@');
}

void put_csv(std::string_view text, LineBuffer& line) {
  // Spreadsheets in many countries split at semicolons.
  static constexpr SpecialBytes special(",;\"");
  static constexpr SpecialBytes unprintable("");
  const bool usual_ends = text.empty() || (text.front() != ' ' && text.front() != '#' && text.back() != ' ');
  if (usual_ends && !special.occur_in(text) && !looks_like_formula(text)) return line.put(text);

  // Unquoted, readers would drop the spaces at its ends, or take # for a comment.
  const bool quoted = !usual_ends || text.find_first_of(",;\"\n\t") != std::string_view::npos;
  if (quoted) line.put('"');
  if (looks_like_formula(text)) line.put('\'');
  const std::string safe = unprintable.occur_in(text) ? printable_lines(text) : "";
  if (!safe.empty()) text = safe;
  if (!quoted) return line.put(text);
  for (const char c : text) {
    if (c == '"') line.put('"');
    line.put(c);
  }
  line.put('"');
}

void put_parsable(std::string_view text, LineBuffer& line) {
  static constexpr SpecialBytes special("|\\");
  if (!special.occur_in(text)) return line.put(text);
  // Not "\|", at which cut and awk would still split.
  line.put(replace_all(printable(replace_all(text, "\\", "\\\\")), "|", "\\x7c"));
}

void put_json_character(std::string_view character, LineBuffer& line) {
  const char32_t code = utf8::peek_next(character.begin(), character.end());
  if (code == '\n') return line.put("\\n");
  if (code == '\t') return line.put("\\t");
  // Some languages break lines at U+2028 and U+2029.
  if (code < 0x20 || (code >= 0x7F && code < 0xA0) || code == 0x2028 || code == 0x2029) {
    return line.put(fmt::format("\\u{:04x}", static_cast<unsigned>(code)));
  }
  if (code == '"' || code == '\\') line.put('\\');
  line.put(character);
}

void put_json(std::string_view text, LineBuffer& line) {
  static constexpr SpecialBytes special("\"\\");
  line.put('"');
  if (!special.occur_in(text)) line.put(std::exchange(text, {}));
  while (!text.empty()) {
    const std::size_t length = utf8_length(text);
    put_json_character(length == 0 ? "\uFFFD" : text.substr(0, length), line);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  line.put('"');
}

class ScriptWriter final : public RowWriter {
 public:
  ScriptWriter(std::vector<Column> columns, const OutputOptions& options, Console& console)
      : columns_(std::move(columns)),
        format_(options.format),
        separator_(format_ == Format::parsable ? '|' : ','),
        header_(options.header && format_ != Format::json),
        console_(console) {}

  void add(const void* row) override {
    if (header_) print_header();
    const bool is_json = format_ == Format::json;
    if (is_json) line_.put('{');
    for (const Column& column : columns_) {
      if (&column != columns_.data()) line_.put(separator_);
      if (is_json) {
        put_json(column.name, line_);
        line_.put(':');
      }
      std::visit([this](auto value) { put(value); }, column.cell_of(row).value());
    }
    if (is_json) line_.put('}');
    // Readers of CSV skip a blank line.
    if (line_.empty() && format_ == Format::csv) line_.put("\"\"");
    print_row();
  }

  void finish() override {
    if (header_) print_header();
  }

 private:
  void print_header() {
    header_ = false;
    for (const Column& column : columns_) {
      if (&column != columns_.data()) line_.put(separator_);
      put(std::string_view(column.name));
    }
    print_row();
  }

  void print_row() {
    line_.put('\n');
    console_.print(line_.take());
  }

  void put(std::monostate /*unknown*/) {
    if (format_ == Format::json) line_.put("null");
  }
  void put(bool truth) { line_.put(truth ? "true" : "false"); }
  void put(std::int64_t number) { line_.put(number); }
  void put(double number) { std::isfinite(number) ? line_.put(number) : put(std::monostate{}); }

  void put(std::string_view text) {
    if (format_ == Format::csv) return put_csv(text, line_);
    if (format_ == Format::parsable) return put_parsable(text, line_);
    put_json(text, line_);
  }

  void put(const Strings* list) {
    if (format_ == Format::json) return put_array(*list);
    joined_.clear();
    for (const std::string& item : *list)
      joined_.append(&item == list->data() ? "" : list_separator).append(item);
    put(std::string_view(joined_));
  }

  void put_array(const Strings& list) {
    line_.put('[');
    for (const std::string& item : list) {
      if (&item != list.data()) line_.put(',');
      put_json(item, line_);
    }
    line_.put(']');
  }

  std::vector<Column> columns_;
  Format format_;
  char separator_;
  bool header_;
  Console& console_;
  LineBuffer line_;
  std::string joined_;
};

}  // namespace

std::unique_ptr<RowWriter> script_writer(std::vector<Column> columns, const OutputOptions& options,
                                         Console& console) {
  return std::make_unique<ScriptWriter>(std::move(columns), options, console);
}

}  // namespace rq::io
