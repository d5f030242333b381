// The file of a Snakemake rule's `benchmark:`, as TSV or JSON Lines, plain or extended.
#include <cmath>
#include <filesystem>

#include "rq/base/fingerprint.hpp"
#include "rq/model/class_name.hpp"
#include "rq/traces/trace_rows.hpp"

namespace rq::traces {
namespace {

bool is_benchmark_word(std::string_view word) {
  return has({"benchmark", "benchmarks", "bench"}, lower_case(word));
}

// Both "benchmarks/align/s1.tsv" and "align.benchmark.txt" give align.
std::string rule_from_path(const std::filesystem::path& path) {
  const std::filesystem::path folder = path.parent_path();
  for (auto part = folder.begin(); part != folder.end() && std::next(part) != folder.end(); ++part) {
    if (is_benchmark_word(part->string()) && std::next(part, 2) == folder.end())
      return std::next(part)->string();
  }
  std::filesystem::path name = path.filename();
  const auto is_suffix = [](const std::string& word) {
    return has({".gz", ".tsv", ".txt", ".csv", ".jsonl", ".json"}, lower_case(word)) ||
           is_benchmark_word(word.substr(1));
  };
  while (name.has_extension() && is_suffix(name.extension().string())) name = name.stem();
  return class_from_name(name.string());
}

// The sum of the values in Python's "{'a.fq': 1.5, 'b.fq': 2}", of all keys or of one.
std::optional<Bytes> megabytes_in(std::string_view mapping, std::string_view key) {
  std::optional<Bytes> sum;
  for (const std::string_view item : split_words(mapping, "{,}")) {
    const std::size_t colon = item.rfind(':');
    if (colon == std::string_view::npos || (!key.empty() && trim(item.substr(0, colon)) != key)) continue;
    const double bytes =
        to_real(trim(item.substr(colon + 1))).value_or(-1) * static_cast<double>(MiB.count());
    if (bytes < 0 || bytes > static_cast<double>(max_bytes.count())) continue;
    sum = std::min(sum.value_or(Bytes{}) + Bytes{round_up(bytes)}, max_bytes);
  }
  return sum;
}

class SnakemakeBenchmark final : public TraceRows {
 public:
  SnakemakeBenchmark(TextReader text, const std::filesystem::path& path, bool is_json)
      : TraceRows(std::move(text), fields(is_json), "a Snakemake benchmark needs s and max_rss"),
        rule_(rule_from_path(path)),
        file_(path.filename().string()),
        is_json_(is_json) {}

  std::optional<TracedTask> next() override {
    if (!next_row()) return std::nullopt;
    const auto length = number(seconds, most_seconds);
    if (!length) reject_missing(seconds);
    TracedTask task{.job_class = cell(rule_name).empty() ? rule_ : std::string(cell(rule_name)),
                    .runtime = std::chrono::duration<double>{*length}};
    task.name = task.job_class;
    // A job that ends before its first sample shows zeros.
    if (const auto peak = size(max_rss, MiB); peak > Bytes{}) task.peak = peak;
    if (const auto cpu = number(cpu_time, most_seconds * 1000); cpu > 0)
      task.cpu = Milliseconds{std::llround(*cpu * 1000)};
    if (const auto cores = number(threads, max_count); cores >= 1) task.cores = round_up(*cores);
    if (!is_json_) {
      task.mem = megabytes_in(cell(resources), "'mem_mb'");
      task.input = megabytes_in(cell(input_size_mb), "");
    }
    // Rows have no id and no date. Their place in the file tells repeats apart that measured the same.
    task.fingerprint = Fingerprint::of(file_, ++rows_, std::llround(*length * 1e4),
                                       task.peak.value_or(Bytes{}).count(), task.cpu.value_or(0ms).count())
                           .value();
    return task;
  }

 private:
  enum Field : std::size_t { seconds, max_rss, cpu_time, threads, rule_name, resources, input_size_mb };

  static std::vector<RecordField> fields(bool is_json) {
    using enum RecordField::Kind;
    std::vector<RecordField> all{
        {"s", quantity}, {"max_rss", quantity}, {"cpu_time", quantity}, {"threads", quantity}, {"rule_name"}};
    // In JSON these two are objects, which a row cannot hold.
    if (!is_json) all.insert(all.end(), {{"resources"}, {"input_size_mb"}});
    return all;
  }

  std::string rule_;
  std::string file_;
  bool is_json_;
  Count rows_ = 0;
};

}  // namespace

std::unique_ptr<TraceReader> snakemake_reader(TextReader text) {
  const std::filesystem::path path = text.name();
  const bool is_json = contains(text.peek(), "\"max_rss\":");
  return std::make_unique<SnakemakeBenchmark>(std::move(text), path, is_json);
}

}  // namespace rq::traces
