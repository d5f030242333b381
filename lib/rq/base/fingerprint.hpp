#pragma once

#include <cstdint>
#include <iterator>
#include <string_view>

namespace rq {

/// A fingerprint of several values in order (FNV-1a). Ledgers hold these, so the arithmetic never changes.
class Fingerprint {
 public:
  template <typename... Values>
  static Fingerprint of(const Values&... values) {
    Fingerprint fingerprint;
    (fingerprint.add(values), ...);
    return fingerprint;
  }

  void add(std::int64_t number) {
    for (int shift = 0; shift < 64; shift += 8) add_byte(static_cast<unsigned char>(number >> shift));
  }
  void add(std::string_view text) {
    add(std::ssize(text));
    for (const char byte : text) add_byte(static_cast<unsigned char>(byte));
  }

  /// At least `least`, so that it cannot be taken for a count.
  std::int64_t value() const { return static_cast<std::int64_t>(state_ >> 2) | least; }
  static constexpr std::int64_t least = std::int64_t{1} << 62;

 private:
  void add_byte(unsigned char byte) { state_ = (state_ ^ byte) * 0x100000001B3; }

  std::uint64_t state_ = 0xCBF29CE484222325;
};

}  // namespace rq
