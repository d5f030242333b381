#include <algorithm>
#include <cmath>
#include <istream>
#include <streambuf>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "rq/input/row_source.hpp"

namespace rq::io {
namespace {

// Puts one object's values into the record, through nlohmann's SAX interface. A fault in a value does not
// stop the parser, which must still find the object's end for the next row to be read.
class ObjectReader {
 public:
  explicit ObjectReader(Record& record) : record_(record), texts_(record.values.size()) {}

  /// False if the text is not JSON. With `is_whole`, nothing may follow the object.
  template <typename Input>
  bool parse(Input& input, bool is_whole) {
    for (const std::size_t field : record_.present) {
      texts_[field].clear();
      record_.values[field].text = {};
      record_.values[field].items.clear();
    }
    record_.present.clear();
    field_.reset();
    fault_.clear();
    depth_ = 0;
    return nlohmann::json::sax_parse(input, this, nlohmann::json::input_format_t::json, is_whole);
  }

  /// Throws the first fault that `parse` met.
  void fill_record() {
    if (!fault_.empty()) record_.fail(fault_);
    for (const std::size_t field : record_.present) record_.set(field, texts_[field]);
  }

  bool null() {
    if (depth_ != 1) require_place_for("null", false);
    return true;
  }
  bool boolean(bool truth) { return scalar(truth ? "true" : "false"); }
  bool number_integer(std::int64_t number) { return scalar(std::to_string(number)); }
  bool number_unsigned(std::uint64_t number) { return scalar(std::to_string(number)); }
  bool number_float(double number, const std::string& written) {
    // Programs write whole amounts as 4.0 and 2e9.
    const bool is_amount = field_ && record_.field(*field_).kind == RecordField::Kind::quantity;
    const bool is_whole = number == std::trunc(number) && std::abs(number) < 0x1p63;
    return is_amount && is_whole ? number_integer(static_cast<std::int64_t>(number)) : scalar(written);
  }
  bool string(const std::string& text) { return scalar(text); }
  static bool binary(const nlohmann::json::binary_t& /*not in JSON*/) { return false; }

  bool start_object(std::size_t /*size*/) {
    if (depth_ > 0) require_place_for("an object", false);
    return descend();
  }
  bool start_array(std::size_t /*size*/) {
    require_place_for("an array",
                      depth_ == 1 && field_ && record_.field(*field_).kind == RecordField::Kind::list);
    return descend();
  }
  bool end_object() { return --depth_ >= 0; }
  bool end_array() { return --depth_ >= 0; }

  bool key(const std::string& name) {
    if (depth_ > 1 || !fault_.empty()) return true;
    field_ = record_.find_field(name);
    if (!field_ && !record_.ignores_unknown()) refuse(record_.describe_unknown(name));
    if (!field_) return true;
    if (std::ranges::find(record_.present, *field_) != record_.present.end()) {
      return refuse(fmt::format("{} is given twice; remove one", record_.field(*field_).name));
    }
    record_.present.push_back(*field_);
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/, const std::exception& error) {
    // "[json.exception...] parse error at ...: syntax error while parsing value - REASON; last read: ..."
    std::string_view reason = error.what();
    reason = reason.substr(0, reason.find("; last read"));
    const std::size_t dash = reason.find(" - ");
    reason = dash == std::string_view::npos ? trim(split_once(reason, ']').second) : reason.substr(dash + 3);
    refuse(fmt::format("invalid JSON at byte {} of the row: {}; each row must be one whole object", position,
                       printable(reason.substr(0, 200))));
    return false;
  }

 private:
  static constexpr int max_depth = 32;
  static constexpr std::size_t max_items = 100'000;

  bool refuse(std::string fault) {
    if (fault_.empty()) fault_ = std::move(fault);
    field_.reset();
    return true;
  }

  bool scalar(std::string_view text) {
    require_place_for("a single value", true);
    if (!field_) return true;
    const std::string& name = record_.field(*field_).name;
    if (text.find('\0') != std::string_view::npos)
      return refuse(name + " holds \\u0000, which no job can be given");
    Strings& items = record_.values[*field_].items;
    if (items.size() == max_items) return refuse(fmt::format("{} has more than {} items", name, max_items));
    if (depth_ > 1) {
      items.emplace_back(text);
    } else {
      texts_[*field_] = text;
    }
    return true;
  }

  void require_place_for(std::string_view found, bool fits_field) {
    if (depth_ == 0) refuse(fmt::format("a row must be a JSON object in braces, not {}", found));
    if (!field_ || fits_field) return;
    const RecordField& field = record_.field(*field_);
    refuse(fmt::format("{} takes a string{}, but holds {}", field.name,
                       field.kind == RecordField::Kind::list ? " or an array of strings" : " or a number",
                       found));
  }

  bool descend() {
    if (++depth_ == max_depth + 1) refuse(fmt::format("the JSON is nested more than {} deep", max_depth));
    return true;
  }

  Record& record_;
  Strings texts_;
  /// Of the key being read; empty for one that is ignored.
  std::optional<std::size_t> field_;
  std::string fault_;
  int depth_ = 0;
};

// One object a line, so that a bad row spoils no other.
class JsonLines final : public RowSource {
 public:
  JsonLines(Record& record, std::string first_line)
      : record_(record), objects_(record), first_line_(std::move(first_line)) {}

  bool next() override {
    while (const auto line = next_line()) {
      std::string_view json = trim_padding(*line);
      if (json.empty() || json.starts_with('#') || json.starts_with("//") || is_code_fence(json)) continue;
      if (json.ends_with("},")) json.remove_suffix(1);
      record_.line = record_.text.line_number();
      objects_.parse(json, true);
      objects_.fill_record();
      return true;
    }
    return false;
  }

 private:
  std::optional<std::string_view> next_line() {
    if (std::exchange(started_, true)) return record_.text.next_line();
    return first_line_;
  }

  Record& record_;
  ObjectReader objects_;
  std::string first_line_;
  bool started_ = false;
};

// Objects over any number of lines. The parser is given one at a time, so that a large array is never held;
// this class is the stream from which it reads.
class JsonSequence final : public RowSource, private std::streambuf {
 public:
  JsonSequence(Record& record, std::string_view first_line) : record_(record), objects_(record) {
    offer(first_line);
  }

  bool next() override {
    // After a syntax error, there is no telling where the next object starts.
    if (std::exchange(ended_, true) || !skip_to_object()) return false;
    ended_ = !objects_.parse(stream_, false);
    objects_.fill_record();
    return true;
  }

 private:
  bool skip_to_object() {
    for (int_type next = sgetc(); next != traits_type::eof(); next = snextc()) {
      record_.line = record_.text.line_number();
      object_size_ = 0;
      if (next == (in_array_ ? ']' : '[')) {
        in_array_ = !in_array_;
      } else if (next != ',' && !is_space(traits_type::to_char_type(next))) {
        if (next == '{') return true;
        record_.fail(fmt::format("expected a JSON object in braces, but found {}",
                                 in_quotes(std::string_view(gptr(), egptr() - 1))));
      }
    }
    if (in_array_) record_.fail("the JSON array has no closing ]; the file may be cut short");
    return false;
  }

  int_type underflow() override {
    const auto line = record_.text.next_line();
    if (!line) return traits_type::eof();
    if (object_size_ > TextReader::max_line.count())
      record_.fail("the JSON object that starts here is longer than " + format_bytes(TextReader::max_line));
    offer(is_code_fence(*line) ? "" : *line);
    object_size_ += std::ssize(line_);
    return traits_type::to_int_type(line_[0]);
  }

  void offer(std::string_view line) {
    line_.assign(line).push_back('\n');
    setg(line_.data(), line_.data(), line_.data() + line_.size());
  }

  Record& record_;
  ObjectReader objects_;
  std::istream stream_{this};
  std::string line_;
  std::int64_t object_size_ = 0;
  bool in_array_ = false;
  bool ended_ = false;
};

}  // namespace

bool starts_json(std::string_view line) {
  line = trim_padding(line);
  if (!line.starts_with('[')) return line.starts_with('{');
  line = trim(line.substr(1));
  return line.empty() || line.starts_with('{') || line == "]";
}

std::unique_ptr<RowSource> json_rows(Record& record, std::string first_line) {
  const std::string_view start = trim_padding(first_line);
  if (start == "{" || start.starts_with('[')) return std::make_unique<JsonSequence>(record, start);
  return std::make_unique<JsonLines>(record, std::move(first_line));
}

}  // namespace rq::io
