#include "rq/model/array.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/strings.hpp"

namespace rq {

Array parse_array(std::string_view text) {
  const auto number = [&](std::string_view digits, Count least) {
    const auto value = to_integer(trim(digits));
    if (!value || *value < least || *value > max_count) {
      throw InputError(
          fmt::format("{} is not an array; write it like 0-9, 1,5,7 or 1-99:2%10", in_quotes(text)));
    }
    return *value;
  };
  Array array;
  const auto [list, throttle] = split_once(text, '%');
  if (contains(text, "%")) array.throttle = number(throttle, 1);
  for (const std::string_view item : split(list, ',')) {
    const auto [bounds, step] = split_once(item, ':');
    const auto [low, high] = split_once(bounds, '-');
    IndexRange range{.first = number(low, 0), .step = contains(item, ":") ? number(step, 1) : 1};
    range.last = contains(bounds, "-") ? number(high, range.first) : range.first;
    if (std::ssize(array.indices) + range.size() > max_array_tasks) {
      throw InputError(fmt::format("the array {} has more than {} tasks", in_quotes(text), max_array_tasks));
    }
    for (Count index = range.first; index <= range.last; index += range.step) array.indices.push_back(index);
  }
  std::ranges::sort(array.indices);
  array.indices.erase(std::unique(array.indices.begin(), array.indices.end()), array.indices.end());
  return array;
}

std::vector<IndexRange> index_ranges(std::span<const Count> indices) {
  std::vector<IndexRange> ranges;
  for (const Count index : indices) {
    if (!ranges.empty() && ranges.back().size() == 1) ranges.back().step = index - ranges.back().first;
    if (!ranges.empty() && index == ranges.back().last + ranges.back().step) {
      ranges.back().last = index;
    } else {
      ranges.push_back({index, index, 1});
    }
  }
  return ranges;
}

std::string format_indices(std::span<const Count> indices) {
  Strings parts;
  for (const IndexRange& range : index_ranges(indices)) {
    if (range.size() == 1) {
      parts.push_back(fmt::format("{}", range.first));
    } else if (range.step == 1) {
      parts.push_back(fmt::format("{}-{}", range.first, range.last));
    } else {
      parts.push_back(fmt::format("{}-{}:{}", range.first, range.last, range.step));
    }
  }
  return join(parts, ",");
}

}  // namespace rq
