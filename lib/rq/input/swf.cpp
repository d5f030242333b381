#include "rq/input/swf.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <utility>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/strings.hpp"

namespace rq {
namespace swf {
namespace {

struct Field {
  std::string_view name;
  double most = 0;
};

constexpr auto most_seconds = static_cast<double>(max_duration.count());
constexpr auto most_processors = static_cast<double>(max_count);
constexpr double most_kib = 1e15;
// Every integer up to here is exact in a double.
constexpr double most_id = 9e15;

constexpr std::array<Field, 18> fields{{
    {"job number", most_id},
    {"submit time", most_seconds},
    {"wait time", most_seconds},
    {"run time", most_seconds},
    {"processors", most_processors},
    {"CPU time", most_seconds},
    {"memory", most_kib},
    {"requested processors", most_processors},
    {"requested time", most_id},
    {"requested memory", most_id},
    {"status", most_id},
    {"user", most_id},
    {"group", most_id},
    {"executable", most_id},
    {"queue", most_id},
    {"partition", most_id},
    {"preceding job", most_id},
    {"think time", most_seconds},
}};

using Words = std::array<std::string_view, fields.size()>;
using Values = std::array<double, fields.size()>;

// Gives the number of words in the row, which may be more than were kept.
std::size_t split_row(std::string_view row, Words& words) {
  std::size_t count = 0;
  for (std::size_t at = 0; at < row.size() && row[at] != ';';) {
    const std::size_t start = at;
    while (at < row.size() && !is_space(row[at])) ++at;
    if (at > start && count++ < words.size()) words[count - 1] = row.substr(start, at - start);
    ++at;
  }
  return count;
}

// Nearly every field is -1 or a short integer, and those are several times faster by hand.
std::optional<double> to_value(std::string_view word) {
  if (word == "-1") return -1;
  if (word.size() > 15) return to_real(word);
  std::int64_t value = 0;
  for (const char digit : word) {
    if (!is_digit(digit)) return to_real(word);
    value = value * 10 + (digit - '0');
  }
  return static_cast<double>(value);
}

// Some converters append fields of their own, which are ignored.
Values read_values(std::string_view row) {
  Words words;
  if (const std::size_t count = split_row(row, words); count < fields.size()) {
    throw InputError(fmt::format("an SWF row has {} fields, and this one has {}", fields.size(), count));
  }
  Values values{};
  for (std::size_t at = 0; at < fields.size(); ++at) {
    const auto value = to_value(words[at]);
    if (!value || *value > fields[at].most) {
      throw InputError(fmt::format("field {} ({}) is {}, which is {}; -1 stands for unknown", at + 1,
                                   fields[at].name, in_quotes(words[at]),
                                   value ? "too large" : "not a number"));
    }
    values[at] = *value;
  }
  return values;
}

// A value over `most` is how some logs say "unlimited".
template <typename Type = std::int64_t>
std::optional<Type> known(double value, double most = most_id, double unit = 1) {
  if (value < 0 || value > most) return std::nullopt;
  const double scaled = value * unit;
  const auto whole = static_cast<std::int64_t>(scaled);
  return Type{static_cast<double>(whole) == scaled ? whole : static_cast<std::int64_t>(std::llround(scaled))};
}

SwfJob to_job(const Values& values, Instant log_start) {
  const auto [number, submit, wait, run, processors, cpu, memory, requested_processors, requested_time,
              requested_memory, status, user, group, executable, queue, partition, preceding, think] = values;
  const auto offset = known<Seconds>(submit);
  const auto status_code = known(status, static_cast<double>(SwfJob::Status::cancelled));
  return {.number = known(number),
          .submitted = offset ? std::optional{log_start + *offset} : std::nullopt,
          .wait = known<Seconds>(wait),
          .run = known<Seconds>(run),
          .processors = known(processors),
          .cpu_time = cpu >= 0 ? std::optional{std::chrono::duration<double>{cpu}} : std::nullopt,
          .memory = known<Bytes>(memory, most_kib, 1024),
          .requested_processors = known(requested_processors),
          .requested_time = known<Seconds>(requested_time, most_seconds),
          .requested_memory = known<Bytes>(requested_memory, most_kib, 1024),
          .status = status_code ? static_cast<SwfJob::Status>(*status_code) : SwfJob::Status::unknown,
          .user = known(user),
          .group = known(group),
          .executable = known(executable),
          .queue = known(queue),
          .partition = known(partition)};
}

// A header's number may have a remark after it: "MaxNodes: 416 (48 interactive)".
std::optional<std::int64_t> leading_integer(std::string_view text, std::int64_t least, std::int64_t most) {
  return to_integer(text.substr(0, text.find_first_of(" \t(")), least, most);
}

// Whether the comment is one that the format defines and the header keeps.
bool read_comment(std::string_view comment, SwfHeader& header) {
  const auto [label, rest] = split_once(comment.substr(1), ':');
  const std::string key = lower_case(trim(label));
  const std::string_view value = trim(rest);
  if (key == "unixstarttime") {
    const auto seconds = leading_integer(value, 0, 2 * max_duration.count());
    header.start_time = seconds ? std::optional{from_epoch(*seconds)} : std::nullopt;
  } else if (key == "maxprocs") {
    header.max_processors = leading_integer(value, 1, max_count);
  } else if (key == "maxnodes") {
    header.max_nodes = leading_integer(value, 1, max_count);
  } else if (key == "computer") {
    header.computer = value;
  } else if (key == "installation") {
    header.installation = value;
  } else if (key == "timezonestring") {
    header.time_zone = value;
  } else {
    return false;
  }
  return true;
}

bool is_row(std::string_view line) {
  Words words;
  return split_row(line, words) >= fields.size() &&
         std::ranges::all_of(words, [](std::string_view word) { return to_value(word).has_value(); });
}

}  // namespace
}  // namespace swf

bool looks_like_swf(std::string_view start) {
  SwfHeader header;
  return std::ranges::any_of(split_lines(start), [&](std::string_view line) {
    line = trim(line);
    return line.starts_with(';') ? swf::read_comment(line, header) : swf::is_row(line);
  });
}

SwfReader::SwfReader(TextReader text) : text_(std::move(text)) {
  while (const auto line = text_.next_line()) {
    const std::string_view content = trim(*line);
    if (content.starts_with(';')) {
      swf::read_comment(content, header_);
    } else if (!content.empty()) {
      first_row_ = content;
      return;
    }
  }
  ended_ = true;
}

std::optional<SwfJob> SwfReader::next() {
  const auto first_row = std::exchange(first_row_, std::nullopt);
  std::string_view row = first_row ? *first_row : std::string_view{};
  while (row.empty() || row.starts_with(';')) {
    // Stays set if the file itself fails.
    if (std::exchange(ended_, true)) return std::nullopt;
    const auto line = text_.next_line();
    if (!line) return std::nullopt;
    ended_ = false;
    row = trim(*line);
  }
  try {
    return swf::to_job(swf::read_values(row), header_.start_time.value_or(distant_past));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", where(), error.what()));
  }
}

std::string SwfReader::where() const { return fmt::format("{}:{}", text_.name(), text_.line_number()); }

}  // namespace rq
