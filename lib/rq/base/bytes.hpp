#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "rq/base/number.hpp"

namespace rq {

/// An amount of memory or disk.
class Bytes {
 public:
  constexpr Bytes() = default;
  constexpr explicit Bytes(std::int64_t count) : count_(count) {}

  constexpr std::int64_t count() const { return count_; }
  /// In a scheduler's unit, rounded up so that a request never shrinks.
  constexpr std::int64_t in(Bytes unit) const { return ceil_div(count_, unit.count_); }
  constexpr Bytes rounded_up_to(Bytes step) const { return step * in(step); }

  constexpr auto operator<=>(const Bytes&) const = default;
  constexpr Bytes operator+(Bytes other) const { return Bytes{count_ + other.count_}; }
  constexpr Bytes operator-(Bytes other) const { return Bytes{count_ - other.count_}; }
  constexpr Bytes operator*(Count factor) const { return Bytes{capped_product(count_, factor)}; }
  constexpr Bytes& operator+=(Bytes other) { return *this = *this + other; }

 private:
  std::int64_t count_ = 0;
};

inline constexpr Bytes KiB{std::int64_t{1} << 10};
inline constexpr Bytes MiB{std::int64_t{1} << 20};
inline constexpr Bytes GiB{std::int64_t{1} << 30};
inline constexpr Bytes TiB{std::int64_t{1} << 40};
inline constexpr Bytes max_bytes{std::int64_t{1} << 60};

/// "4G", "4gb", "4 GiB", "1.5G", "100B": powers of 1024 however spelled. A bare number counts `bare_unit`s,
/// and is no size without one.
std::optional<Bytes> to_bytes(std::string_view text, std::optional<Bytes> bare_unit = std::nullopt);

/// A user's size; a bare number other than 0 is refused. Throws InputError.
Bytes parse_bytes(std::string_view text);

/// Exact, so that it parses back: "2G", "2100M".
std::string format_bytes(Bytes bytes);

/// For people, in every table and message: exact where that is short, and otherwise rounded, as in "2.1G".
std::string readable_bytes(Bytes bytes);

}  // namespace rq
