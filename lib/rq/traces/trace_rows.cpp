#include "rq/traces/trace_rows.hpp"

#include <fmt/format.h>

#include "rq/base/error.hpp"

namespace rq::traces {

TraceRows::TraceRows(TextReader text, std::vector<RecordField> fields, std::string needs)
    : fields_(std::move(fields)),
      needs_(std::move(needs)),
      records_(std::move(text), fields_, RecordReader::UnknownColumns::ignore) {}

std::string_view TraceRows::cell(std::size_t field) const {
  const std::string_view text = records_[field].text;
  return text == "-" || equal_ignoring_case(text, "NA") ? std::string_view{} : text;
}

std::string_view TraceRows::required(std::size_t field) const {
  if (records_[field].text.empty()) reject_missing(field);
  return records_[field].text;
}

std::optional<double> TraceRows::number(std::size_t field, double most) const {
  std::string_view text = cell(field);
  if (text.empty()) return std::nullopt;
  if (text.ends_with('%')) text = trim(text.substr(0, text.size() - 1));
  const auto value = to_real(text);
  if (!value || *value < 0 || *value > most) reject(field, "a number that is not negative");
  return value;
}

std::optional<Bytes> TraceRows::size(std::size_t field, Bytes unit) const {
  const std::string_view text = cell(field);
  if (text.empty()) return std::nullopt;
  if (const auto bytes = to_bytes(text, unit)) return bytes;
  const double bytes = to_real(text).value_or(-1) * static_cast<double>(unit.count());
  if (bytes < 0 || bytes > static_cast<double>(max_bytes.count()))
    reject(field, fmt::format("a number of {}, or a size such as 4G", unit == MiB ? "megabytes" : "bytes"));
  return Bytes{round_up(bytes)};
}

void TraceRows::reject(std::size_t field, std::string_view expected) const {
  throw InputError(fmt::format("{}: {} is {}; write {}", records_.where(), fields_.at(field).name,
                               in_quotes(records_[field].text), expected));
}

void TraceRows::reject_missing(std::size_t field) const {
  throw InputError(fmt::format("{}: {} is missing; {}", records_.where(), fields_.at(field).name, needs_));
}

}  // namespace rq::traces
