#include "rq/input/encoding.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "rq/base/strings.hpp"

namespace rq::io {
namespace {

constexpr char32_t replacement_character = 0xFFFD;

void append_utf8(char32_t code, std::string& text) {
  if (code < 0x80) return text.push_back(static_cast<char>(code));
  const int following = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xFF80 >> following) | (code >> (6 * following)));
  for (int left = following - 1; left >= 0; --left)
    text += static_cast<char>(0x80 | ((code >> (6 * left)) & 0x3F));
}

char32_t from_windows_1252(unsigned char byte) {
  // From 0xA0 on it equals Unicode.
  constexpr std::u16string_view from_0x80 = u"€\uFFFD‚ƒ„…†‡ˆ‰Š‹Œ\uFFFDŽ\uFFFD\uFFFD‘’“”•–—˜™š›œ\uFFFDžŸ";
  static_assert(from_0x80.size() == 0x20);
  return byte < 0xA0 ? from_0x80[byte - 0x80] : byte;
}

}  // namespace

bool is_ascii(std::string_view text) {
  std::uint64_t bits = 0;
  for (std::uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    bits |= word;
  }
  for (const char c : text) bits |= static_cast<unsigned char>(c);
  return (bits & 0x8080808080808080) == 0;
}

void repair_utf8(std::string_view text, std::string& utf8) {
  utf8.clear();
  while (!text.empty()) {
    const std::size_t length = utf8_length(text);
    if (length == 0) append_utf8(from_windows_1252(text[0]), utf8);
    utf8 += text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
}

std::optional<Utf16Decoder> Utf16Decoder::detect(std::string_view start) {
  if (start.starts_with("\xff\xfe")) return Utf16Decoder(false);
  if (start.starts_with("\xfe\xff")) return Utf16Decoder(true);
  const std::size_t units = std::min<std::size_t>(start.size() / 2, 256);
  std::array<std::size_t, 2> zeros{};
  for (std::size_t at = 0; at < units * 2; ++at) zeros[at % 2] += start[at] == 0 ? 1 : 0;
  const auto [fewer, more] = std::minmax(zeros[0], zeros[1]);
  if (more * 2 <= units || fewer * 16 > more) return std::nullopt;
  return Utf16Decoder(zeros[0] > zeros[1]);
}

void Utf16Decoder::append(std::string_view bytes, std::string& utf8) {
  for (const unsigned char byte : bytes) {
    if (first_byte_ < 0) {
      first_byte_ = byte;
    } else {
      append_unit(big_endian_ ? first_byte_ << 8 | byte : byte << 8 | first_byte_, utf8);
      first_byte_ = -1;
    }
  }
}

void Utf16Decoder::append_unit(char32_t unit, std::string& utf8) {
  const bool is_low = unit >= 0xDC00 && unit < 0xE000;
  if (const char32_t high = std::exchange(high_surrogate_, 0)) {
    if (is_low) return append_utf8(0x10000 + ((high - 0xD800) << 10) + (unit - 0xDC00), utf8);
    append_utf8(replacement_character, utf8);
  }
  if (unit >= 0xD800 && unit < 0xDC00) {
    high_surrogate_ = unit;
  } else {
    append_utf8(is_low ? replacement_character : unit, utf8);
  }
}

}  // namespace rq::io
