// Conversions to UTF-8, and its width on a terminal.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace rq::io {

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

bool is_ascii(std::string_view text);

/// Replaces `utf8` with the text, in which bytes that are not UTF-8 have been read as Windows-1252.
void repair_utf8(std::string_view text, std::string& utf8);

class Utf16Decoder {
 public:
  /// A decoder if the start of a file has a UTF-16 byte order mark, or a zero in every other byte.
  static std::optional<Utf16Decoder> detect(std::string_view start);

  /// Pieces may end anywhere. Half a surrogate pair becomes U+FFFD.
  void append(std::string_view bytes, std::string& utf8);
  bool is_inside_character() const { return first_byte_ >= 0 || high_surrogate_ != 0; }

 private:
  explicit Utf16Decoder(bool big_endian) : big_endian_(big_endian) {}
  void append_unit(char32_t unit, std::string& utf8);

  bool big_endian_;
  int first_byte_ = -1;
  char32_t high_surrogate_ = 0;
};

}  // namespace rq::io
