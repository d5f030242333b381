// What the readers of the three kinds of trace share.
#pragma once

#include <vector>

#include "rq/input/records.hpp"
#include "rq/traces/trace.hpp"

namespace rq::traces {

/// Reads the cells of the current row. One that makes no sense throws InputError.
class TraceRows : public TraceReader {
 public:
  const TextReader& text() const override { return records_.text(); }

 protected:
  /// `needs` names the columns without which the file is of no use.
  TraceRows(TextReader text, std::vector<RecordField> fields, std::string needs);

  bool next_row() { return records_.next(); }
  /// Empty also where the file has "-" or "NA".
  std::string_view cell(std::size_t field) const;
  /// As it is written, and never empty.
  std::string_view required(std::size_t field) const;
  /// From 0 to `most`.
  std::optional<double> number(std::size_t field, double most) const;
  /// A bare number counts `unit`s.
  std::optional<Bytes> size(std::size_t field, Bytes unit) const;
  [[noreturn]] void reject(std::size_t field, std::string_view expected) const;
  [[noreturn]] void reject_missing(std::size_t field) const;

 private:
  std::vector<RecordField> fields_;
  std::string needs_;
  RecordReader records_;
};

inline constexpr auto most_seconds = static_cast<double>(max_duration.count());

std::unique_ptr<TraceReader> plain_reader(TextReader text);
std::unique_ptr<TraceReader> nextflow_reader(TextReader text);
std::unique_ptr<TraceReader> snakemake_reader(TextReader text);

}  // namespace rq::traces
