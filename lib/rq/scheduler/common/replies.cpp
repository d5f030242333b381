#include "rq/scheduler/common/replies.hpp"

#include <array>

#include <fmt/format.h>

namespace rq {

std::string words_of(const os::CommandResult& result, std::string_view except) {
  std::vector<std::string_view> lines;
  for (const std::string* stream : {&result.out, &result.err}) {
    for (const std::string_view line : split_lines(*stream)) {
      if (!trim(line).empty() && trim(line) != except) lines.push_back(line);
    }
  }
  return join(lines, "\n");
}

std::string errors_of(const os::CommandResult& result) {
  return trim(result.err).empty() ? result.describe() : std::string(trim(result.err));
}

std::optional<Instant> utc_date(std::string_view month, std::string_view day, std::string_view clock,
                                std::int64_t year) {
  const std::size_t at = std::string_view("JanFebMarAprMayJunJulAugSepOctNovDec").find(month);
  if (month.size() != 3 || at == std::string_view::npos || at % 3 != 0) return std::nullopt;
  return to_instant(fmt::format("{:04}-{:02}-{:0>2}T{}", year, at / 3 + 1, day, clock), Zone::utc);
}

std::optional<Count> reported_count(std::string_view text) { return to_integer(trim(text), 0, max_count); }

std::optional<Seconds> reported_clock(std::string_view text) {
  constexpr std::array<std::int64_t, 4> units{1, 60, 3600, 86'400};
  // CPU time is summed over cores, so it can pass any wall time by far.
  constexpr std::int64_t most = std::int64_t{1} << 42;
  const auto [whole, fraction] = split_once(trim(text), '.');
  const auto parts = split(whole, ':');
  if (parts.empty() || parts.size() > units.size()) return std::nullopt;
  if (!fraction.empty() && !all_digits(fraction)) return std::nullopt;
  std::int64_t total = 0;
  for (std::size_t at = 0; at < parts.size(); ++at) {
    const auto value = all_digits(parts[at]) ? to_integer(parts[at]) : std::nullopt;
    if (!value) return std::nullopt;
    total += capped_product(*value, units.at(parts.size() - 1 - at));
    if (total > most) return std::nullopt;
  }
  return Seconds{total};
}

Strings job_numbers_in(std::string_view dependency) {
  Strings numbers;
  for (const std::string_view word : split_words(dependency, ":,?=()&|! '\"")) {
    const std::string_view number = word.substr(0, word.find_first_of("._+[@"));
    if (all_digits(number)) numbers.emplace_back(number);
  }
  return numbers;
}

}  // namespace rq
