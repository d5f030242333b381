#include "rq/traces/trace.hpp"

#include <set>

#include "rq/traces/trace_rows.hpp"

namespace rq {

std::optional<TraceKind> kind_of_trace(std::string_view start) {
  constexpr int most_title_lines = 50;
  // JSON may have each key on a line of its own.
  const bool is_json = trim(start).starts_with('{') || trim(start).starts_with('[');
  std::set<std::string> names;
  for (int number = 0; number < most_title_lines && !start.empty(); ++number) {
    const auto [line, rest] = split_once(start, '\n');
    if (!is_json) names.clear();
    for (const std::string_view word : split_words(line, ",;|\t\"#:{}")) names.insert(heading_key(word));
    if (names.contains("peakbytes") || names.contains("peakmembytes")) return TraceKind::plain;
    if (names.contains("s") && names.contains("maxrss")) return TraceKind::snakemake;
    if ((names.contains("peakrss") || names.contains("taskid") || names.contains("nativeid")) &&
        (names.contains("realtime") || names.contains("duration"))) {
      return TraceKind::nextflow;
    }
    start = rest;
  }
  return std::nullopt;
}

std::unique_ptr<TraceReader> read_trace(TextReader text, TraceKind kind) {
  switch (kind) {
    case TraceKind::nextflow: return traces::nextflow_reader(std::move(text));
    case TraceKind::snakemake: return traces::snakemake_reader(std::move(text));
    default: return traces::plain_reader(std::move(text));
  }
}

}  // namespace rq
