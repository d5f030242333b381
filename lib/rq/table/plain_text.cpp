#include "rq/table/plain_text.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "rq/base/strings.hpp"

namespace rq {

std::string format_percent(double share, std::string_view tiny) {
  return share > 0 && share <= 0.005 ? std::string(tiny) : std::to_string(std::llrint(share * 100)) + "%";
}

std::string draw_bar(double fraction, std::size_t width, bool unicode) {
  static constexpr std::array<std::string_view, 9> eighths{" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
  auto left = std::lround((fraction > 0 ? std::min(fraction, 1.0) : 0) * static_cast<double>(width) * 8);
  std::string bar;
  for (std::size_t at = 0; at < width; ++at, left -= 8) {
    bar += unicode ? eighths[std::clamp(left, 0L, 8L)] : left >= 4 ? "#" : " ";
  }
  return bar;
}

std::string draw_sparkline(const std::vector<std::optional<double>>& values, double top, bool unicode) {
  static constexpr std::array<std::string_view, 8> blocks{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  static constexpr std::string_view plain = "_.:-=+*#";
  std::string line;
  for (const std::optional<double> value : values) {
    const double share = top > 0 ? std::clamp(value.value_or(0) / top, 0.0, 1.0) : 0;
    const auto level = static_cast<std::size_t>(std::ceil(share * 7));
    line += !value ? " " : unicode ? blocks.at(level) : plain.substr(level, 1);
  }
  return line;
}

std::string wrap_words(std::string_view text, std::size_t width, std::string_view indent) {
  const std::string safe = printable(text);
  std::string lines;
  std::string line;
  for (const std::string_view word : split_words(safe, " ")) {
    if (!line.empty() && line.size() + 1 + word.size() > width) lines += std::exchange(line, "") + "\n";
    line.append(line.empty() ? indent : " ").append(word);
  }
  return lines + line + "\n";
}

}  // namespace rq
