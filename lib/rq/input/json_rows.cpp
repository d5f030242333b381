#include "rq/input/json_rows.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace rq::io {
namespace {

// Puts one object's values into the record, through nlohmann's SAX interface.
class ObjectReader {
 public:
  explicit ObjectReader(Record& record) : record_(record), texts_(record.values.size()) {}

  void read(std::string_view json) {
    for (const std::size_t field : record_.present) {
      record_.values[field].text = {};
      record_.values[field].items.clear();
    }
    record_.present.clear();
    field_.reset();
    depth_ = 0;
    nlohmann::json::sax_parse(json.data(), json.data() + json.size(), this);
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
    if (depth_ > 1) return true;
    field_ = record_.find_field(name);
    if (!field_ && !record_.ignores_unknown()) record_.fail(record_.describe_unknown(name));
    if (!field_) return true;
    if (std::ranges::find(record_.present, *field_) != record_.present.end()) {
      record_.fail(fmt::format("{} is given twice; remove one", record_.field(*field_).name));
    }
    record_.present.push_back(*field_);
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/, const std::exception& error) const {
    // "[json.exception...] parse error at ...: syntax error while parsing value - REASON; last read: ..."
    std::string_view reason = error.what();
    reason = reason.substr(0, reason.find("; last read"));
    const std::size_t dash = reason.find(" - ");
    reason = dash == std::string_view::npos ? trim(split_once(reason, ']').second) : reason.substr(dash + 3);
    record_.fail(fmt::format("invalid JSON at byte {} of the row: {}; each row must be one whole object",
                             position, printable(reason.substr(0, 200))));
  }

 private:
  static constexpr int max_depth = 32;
  static constexpr std::size_t max_items = 100'000;

  bool scalar(std::string_view text) {
    require_place_for("a single value", true);
    if (!field_) return true;
    const std::string& name = record_.field(*field_).name;
    if (text.find('\0') != std::string_view::npos)
      record_.fail(name + " holds \\u0000, which no job can be given");
    Strings& items = record_.values[*field_].items;
    if (items.size() == max_items) record_.fail(fmt::format("{} has more than {} items", name, max_items));
    if (depth_ > 1) {
      items.emplace_back(text);
    } else {
      record_.set(*field_, texts_[*field_] = text);
    }
    return true;
  }

  void require_place_for(std::string_view found, bool fits_field) const {
    if (depth_ == 0) record_.fail(fmt::format("a row must be a JSON object in braces, not {}", found));
    if (!field_ || fits_field) return;
    const RecordField& field = record_.field(*field_);
    record_.fail(fmt::format(
        "{} takes a string{}, but holds {}", field.name,
        field.kind == RecordField::Kind::list ? " or an array of strings" : " or a number", found));
  }

  bool descend() {
    if (++depth_ > max_depth) record_.fail(fmt::format("the JSON is nested more than {} deep", max_depth));
    return true;
  }

  Record& record_;
  Strings texts_;
  /// Of the key being read; empty for one that is ignored.
  std::optional<std::size_t> field_;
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
      objects_.read(json);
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

// Objects over any number of lines. They are cut out one at a time, so that a large array is never held.
class JsonSequence final : public RowSource {
 public:
  JsonSequence(Record& record, std::string first_line)
      : record_(record), objects_(record), first_line_(std::move(first_line)), rest_(first_line_) {}

  bool next() override {
    if (ended_) return false;
    // After a fault between objects, there is no telling where the next one starts.
    ended_ = true;
    if (!find_object()) return false;
    cut_object();
    ended_ = false;
    objects_.read(object_);
    return true;
  }

 private:
  bool read_line() {
    const auto line = record_.text.next_line();
    rest_ = line.value_or("");
    return line.has_value();
  }

  bool find_object() {
    do {
      record_.line = record_.text.line_number();
      for (; !rest_.empty(); rest_.remove_prefix(1)) {
        const char c = rest_[0];
        if (c == '{') return true;
        if (c == (in_array_ ? ']' : '[')) {
          in_array_ = !in_array_;
        } else if (c != ',' && !is_space(c)) {
          record_.fail(fmt::format("expected a JSON object in braces, but found {}", in_quotes(rest_)));
        }
      }
    } while (read_line());
    if (in_array_) record_.fail("the JSON array has no closing ]; the file may be cut short");
    return false;
  }

  void cut_object() {
    object_.clear();
    std::size_t depth = 0;
    do {
      bool in_string = false;
      for (std::size_t at = 0; at < rest_.size(); ++at) {
        const char c = rest_[at];
        if (c == '"') in_string = !in_string;
        if (in_string && c == '\\') ++at;
        if (!in_string && c == '{') ++depth;
        if (in_string || c != '}' || --depth > 0) continue;
        object_ += rest_.substr(0, at + 1);
        return rest_.remove_prefix(at + 1);
      }
      object_.append(rest_).push_back('\n');
    } while (static_cast<std::int64_t>(object_.size()) <= TextReader::max_line.count() && read_line());
    record_.fail("the JSON object that starts here is never closed; the file may be cut short");
  }

  Record& record_;
  ObjectReader objects_;
  std::string first_line_;
  std::string_view rest_;
  std::string object_;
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
  if (start == "{" || start.starts_with('['))
    return std::make_unique<JsonSequence>(record, std::string(start));
  return std::make_unique<JsonLines>(record, std::move(first_line));
}

}  // namespace rq::io
