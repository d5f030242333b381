#include "rq/table/width.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include <utf8.h>

#include "rq/base/strings.hpp"

namespace rq {
namespace {

using CodeRange = std::pair<char32_t, char32_t>;

// Only the main blocks are listed, since a miss merely puts a column out of line.
constexpr std::array<CodeRange, 10> zero_width{{{0x300, 0x36F},
                                                {0x591, 0x5BD},
                                                {0x64B, 0x65F},
                                                {0x1AB0, 0x1AFF},
                                                {0x1DC0, 0x1DFF},
                                                {0x200B, 0x200F},
                                                {0x20D0, 0x20FF},
                                                {0x3099, 0x309A},
                                                {0xFE00, 0xFE0F},
                                                {0xFEFF, 0xFEFF}}};
constexpr std::array<CodeRange, 11> double_width{{{0x1100, 0x115F},
                                                  {0x2E80, 0xA4CF},
                                                  {0xAC00, 0xD7A3},
                                                  {0xF900, 0xFAFF},
                                                  {0xFE30, 0xFE6F},
                                                  {0xFF00, 0xFF60},
                                                  {0xFFE0, 0xFFE6},
                                                  {0x1F300, 0x1F64F},
                                                  {0x1F680, 0x1F6FF},
                                                  {0x1F900, 0x1FAFF},
                                                  {0x20000, 0x3FFFD}}};

bool is_within(char32_t code, std::span<const CodeRange> ranges) {
  return std::ranges::any_of(ranges,
                             [&](CodeRange range) { return range.first <= code && code <= range.second; });
}

}  // namespace

std::size_t display_width(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return text.size();
  std::size_t width = 0;
  for (const char32_t code : utf8::utf8to32(utf8::replace_invalid(text))) {
    if (!is_within(code, zero_width)) width += is_within(code, double_width) ? 2 : 1;
  }
  return width;
}

std::size_t fitting_length(std::string_view text, std::size_t columns) {
  std::size_t end = 0;
  for (std::size_t used = 0; end < text.size();) {
    const std::size_t length = std::max<std::size_t>(utf8_length(text.substr(end)), 1);
    used += display_width(text.substr(end, length));
    if (used > columns) break;
    end += length;
  }
  return end;
}

std::string cut_to_width(std::string_view text, std::size_t columns) {
  if (display_width(text) <= columns) return std::string(text);
  return std::string(text.substr(0, fitting_length(text, std::max<std::size_t>(columns, 2) - 2))) + "..";
}

}  // namespace rq
