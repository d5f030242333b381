#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rq/base/number.hpp"

namespace rq {

inline constexpr Count max_array_tasks = 4'000'000;

/// The tasks of an array job.
struct Array {
  std::vector<Count> indices;     ///< ascending, each once
  std::optional<Count> throttle;  ///< how many may run at once

  bool operator==(const Array&) const = default;
};

/// "1-99:2%10", "0,5,7-9". Throws InputError.
Array parse_array(std::string_view text);

/// first, first + step, ... last.
struct IndexRange {
  Count first = 0;
  Count last = 0;
  Count step = 1;

  Count size() const { return (last - first) / step + 1; }
};

/// Ascending indices as few ranges.
std::vector<IndexRange> index_ranges(std::span<const Count> indices);

/// "0-9,12,20-30:2".
std::string format_indices(std::span<const Count> indices);

}  // namespace rq
