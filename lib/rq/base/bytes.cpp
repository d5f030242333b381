#include "rq/base/bytes.hpp"

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/strings.hpp"

namespace rq {
namespace {

constexpr std::string_view size_letters = "BKMGTP";

std::optional<Bytes> size_unit(std::string_view suffix) {
  const std::size_t power = size_letters.find(upper_case(suffix.front()));
  if (power == std::string_view::npos) return std::nullopt;
  const std::string_view rest = suffix.substr(1);
  const bool spelled_well =
      rest.empty() ||
      (power > 0 && (equal_ignoring_case(rest, "b") || equal_ignoring_case(rest, "ib") || rest == "i"));
  if (!spelled_well) return std::nullopt;
  return Bytes{std::int64_t{1} << (10 * power)};
}

}  // namespace

std::optional<Bytes> to_bytes(std::string_view text, std::optional<Bytes> bare_unit) {
  text = trim(text);
  std::size_t length = 0;
  while (length < text.size() && (is_digit(text[length]) || text[length] == '.')) ++length;
  const std::string_view digits = text.substr(0, length);
  const std::string_view suffix = trim(text.substr(length));
  const auto unit = suffix.empty() ? bare_unit : size_unit(suffix);
  if (!unit) return std::nullopt;

  Bytes bytes;
  if (const auto whole = to_integer(digits)) {
    bytes = *unit * *whole;
  } else if (const auto real = to_real(digits)) {
    bytes = Bytes{round_up(*real * static_cast<double>(unit->count()))};
  } else {
    return std::nullopt;
  }
  if (bytes > max_bytes) return std::nullopt;
  return bytes;
}

Bytes parse_bytes(std::string_view text) {
  if (const auto bytes = to_bytes(text)) return *bytes;
  const std::string_view bare = trim(text);
  if (bare == "0") return Bytes{};
  if (to_bytes(bare, Bytes{1})) {
    throw InputError(fmt::format(
        "{0} has no unit, and schedulers disagree on it: write {1}M for megabytes, {1}G for gigabytes or "
        "{1}B for bytes",
        in_quotes(bare), bare));
  }
  throw InputError(fmt::format("{} is not a size; write it like 512M, 4G or 1.5T", in_quotes(text)));
}

std::string format_bytes(Bytes bytes) {
  std::int64_t count = bytes.count();
  std::size_t power = 0;
  while (count != 0 && count % 1024 == 0 && power + 1 < size_letters.size()) {
    count /= 1024;
    ++power;
  }
  return fmt::format("{}{}", count, size_letters[power]);
}

std::string readable_bytes(Bytes bytes) {
  std::string exact = format_bytes(bytes);
  // People ask for 128000M and should recognise it; nobody asks for 123456K.
  if (exact.size() <= (bytes.count() % MiB.count() == 0 ? 8 : 4)) return exact;

  auto value = static_cast<double>(bytes.count());
  std::size_t power = 0;
  while (value >= 1024 && power + 1 < size_letters.size()) {
    value /= 1024;
    ++power;
  }
  std::string digits = fmt::format("{:.{}f}", value, value < 100 ? 1 : 0);
  if (digits.ends_with(".0")) digits.resize(digits.size() - 2);
  return digits + size_letters[power];
}

}  // namespace rq
