#include "rq/scheduler/common/json_listing.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

namespace rq {
namespace {

using nlohmann::json;

std::string_view skip_space(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

/// The length of the string that starts `text`. It may hold bare quotes, so it ends only at a quote that the
/// object's end or its next key follows.
std::size_t quoted_length(std::string_view text) {
  for (std::size_t at = 1; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text[at] != '"') continue;
    const std::string_view next = skip_space(text.substr(at + 1));
    if (next.starts_with('}') || (next.starts_with(',') && skip_space(next.substr(1)).starts_with('"')))
      return at + 1;
  }
  return std::string_view::npos;
}

/// A value as a valid string. Those seen from PBS include 005, .123, "it\'s", "a "b"" and Latin-1.
std::string as_json_string(std::string_view value) {
  const bool quoted = value.starts_with('"');
  if (quoted) value = value.substr(1, value.size() - 2);
  std::string text = std::string("\"").append(value).append("\"");
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(value, is_plain) || json::accept(text)) return text;
  return json(replace_all(value, "\\'", "'")).dump(-1, ' ', false, json::error_handler_t::replace);
}

std::string with_values_mended(std::string_view text) {
  std::string mended;
  for (std::size_t colon = text.find("\":"); colon != std::string_view::npos; colon = text.find("\":")) {
    mended += text.substr(0, colon + 2);
    text = skip_space(text.substr(colon + 2));
    if (text.starts_with('{') || text.starts_with('[')) continue;
    const std::size_t length = text.starts_with('"') ? quoted_length(text) : text.find_first_of(",}\n");
    if (length == std::string_view::npos) break;
    mended += as_json_string(trim(text.substr(0, length)));
    text.remove_prefix(length);
  }
  return mended.append(text);
}

/// The library's event interface, because its tree would drop repeated keys.
class JsonEvents {
 public:
  explicit JsonEvents(const JsonVisitor& visit) : visit_(visit) {}

  bool start_object(std::size_t /*size*/) {
    visit_.object(keys_);
    keys_.emplace_back();
    return true;
  }
  bool key(std::string& name) {
    keys_.back() = name;
    return true;
  }
  bool end_object() {
    keys_.pop_back();
    return true;
  }
  bool string(std::string text) {
    visit_.value(keys_, std::move(text));
    return true;
  }
  bool number_integer(std::int64_t number) { return string(std::to_string(number)); }
  bool number_unsigned(std::uint64_t number) { return string(std::to_string(number)); }
  bool number_float(double /*number*/, const std::string& text) { return string(text); }
  bool boolean(bool value) { return string(value ? "true" : "false"); }
  static bool null() { return true; }
  static bool binary(json::binary_t& /*bytes*/) { return true; }
  static bool start_array(std::size_t /*size*/) { return true; }
  static bool end_array() { return true; }
  static bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                          const json::exception& /*error*/) {
    return false;
  }

 private:
  const JsonVisitor& visit_;
  Strings keys_;
};

}  // namespace

std::string_view json_part(std::string_view text) {
  if (trim(text).starts_with('{')) return trim(text);
  const std::size_t start = std::min(text.find("\n{\n"), text.find("\n{\""));
  return start == std::string_view::npos ? std::string_view{} : text.substr(start + 1);
}

bool visit_json_listing(std::string_view text, const JsonVisitor& visit) {
  JsonEvents events(visit);
  // A site's wrapper may print more after the object.
  return text.starts_with('{') &&
         json::sax_parse(with_values_mended(text), &events, json::input_format_t::json, /*strict=*/false);
}

}  // namespace rq
