#include "rq/input/row_source.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/match.hpp"

namespace rq::io {
namespace {

// No-break, narrow no-break, thin, zero-width and ideographic.
constexpr std::array<std::string_view, 5> unusual_spaces{"\u00A0", "\u202F", "\u2009", "\u200B", "\u3000"};

constexpr bool is_visible_ascii(char c) { return c > ' ' && c < 0x7F; }

std::string with_plain_spaces(std::string_view text) {
  std::string plain(text);
  for (const std::string_view space : unusual_spaces) {
    if (contains(plain, space)) plain = replace_all(plain, space, " ");
  }
  return plain;
}

// Whether the mark at `at` could separate thousands, as in "1,500M".
bool could_group(std::string_view value, std::size_t at) {
  if (at > 3 || !all_digits(value.substr(0, at)) || value[0] == '0') return false;
  const std::string_view after = value.substr(at + 1);
  return std::min(after.find_first_not_of("0123456789"), after.size()) == 3;
}

}  // namespace

std::string_view trim_padding(std::string_view text) {
  while (!text.empty() && !(is_visible_ascii(text.front()) && is_visible_ascii(text.back()))) {
    const std::size_t before = text.size();
    text = trim(text);
    for (const std::string_view space : unusual_spaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
    if (text.size() == before) break;
  }
  return text;
}

Record::Record(TextReader reader, std::vector<RecordField> fields, RecordReader::UnknownColumns unknown)
    : text(std::move(reader)),
      values(fields.size()),
      fields_(std::move(fields)),
      unknown_(unknown),
      cleaned_(fields_.size()) {
  for (std::size_t position = 0; position < fields_.size(); ++position) {
    positions_[heading_key(fields_[position].name)] = position;
    for (const std::string& synonym : fields_[position].synonyms)
      positions_.emplace(heading_key(synonym), position);
  }
}

std::optional<std::size_t> Record::find_field(std::string_view heading) const {
  auto found = positions_.find(heading);
  if (found == positions_.end()) found = positions_.find(heading_key(heading));
  return found == positions_.end() ? std::nullopt : std::optional(found->second);
}

std::string Record::describe_unknown(std::string_view heading) const {
  Strings names;
  for (const RecordField& known : fields_) names.push_back(known.name);
  Strings spellings = names;
  for (const RecordField& known : fields_) {
    spellings.insert(spellings.end(), known.synonyms.begin(), known.synonyms.end());
  }
  // "Memory (GB)" is near "memory".
  std::string hint = suggest(lower_case(trim(heading.substr(0, heading.find_first_of("([")))), spellings);
  if (!hint.ends_with('?')) hint = "; the columns are " + join(names, ", ");
  return fmt::format("unknown column {}{}", in_quotes(heading), hint);
}

std::string_view Record::clean_quantity(std::size_t position, std::string_view value, bool point_may_group) {
  const auto is_plain = [&](char c) {
    return is_visible_ascii(c) && c != ',' && c != '+' && (c != '.' || !point_may_group);
  };
  if (std::ranges::all_of(value, is_plain)) return value;

  std::string& cleaned = cleaned_[position] = with_plain_spaces(trim_padding(value));
  const std::size_t mark = cleaned.find_first_of(",.");
  const bool has_comma = contains(cleaned, ",");
  if (has_comma && cleaned.find_last_of(",.") != mark) {
    fail(fmt::format("{}: write {} with at most one decimal mark and no thousands separators",
                     fields_[position].name, in_quotes(value)));
  }
  if ((has_comma || point_may_group) && could_group(cleaned, mark)) {
    const std::string whole = cleaned.substr(0, mark);
    const std::string part = cleaned.substr(mark + 1, 3);
    const std::string unit = printable(cleaned.substr(mark + 4, 20));
    fail(fmt::format("{0}: {1} is ambiguous; write {2}{3}{4} for thousands, or {2}.{3}0{4} for a fraction",
                     fields_[position].name, in_quotes(value), whole, part, unit));
  }
  if (has_comma && mark > 0 && mark + 1 < cleaned.size() && is_digit(cleaned[mark + 1])) cleaned[mark] = '.';
  // R and spreadsheets write large amounts as 2e+09.
  const auto number = contains(cleaned, "+") ? to_real(cleaned) : std::nullopt;
  if (number && *number == std::trunc(*number) && std::abs(*number) < 1e18)
    cleaned = fmt::format("{:.0f}", *number);
  return cleaned;
}

std::string Record::where() const { return fmt::format("{}:{}", text.name(), line); }

void Record::fail(std::string_view message) const {
  throw InputError(fmt::format("{}: {}", where(), message));
}

}  // namespace rq::io

namespace rq {

std::string heading_key(std::string_view heading) {
  std::string key = lower_case(io::with_plain_spaces(heading));
  std::erase_if(key, [](char c) { return is_space(c) || c == '-' || c == '_'; });
  return key;
}

}  // namespace rq
