#include "rq/traces/trace_rows.hpp"

namespace rq::traces {
namespace {

class PlainTrace final : public TraceRows {
 public:
  explicit PlainTrace(TextReader text)
      : TraceRows(std::move(text), fields(), "a trace needs class, peak_bytes and runtime_s") {}

  std::optional<TracedTask> next() override {
    if (!next_row()) return std::nullopt;
    TracedTask task;
    const auto peak = size(peak_bytes, Bytes{1});
    if (peak <= Bytes{}) return task;
    task.peak = peak;
    task.job_class = required(job_class);
    task.input = size(input_bytes, Bytes{1});
    task.mem = size(requested_bytes, Bytes{1});
    task.runtime = runtime();
    return task;
  }

 private:
  enum Field : std::size_t { job_class, input_bytes, requested_bytes, peak_bytes, runtime_s };

  static std::vector<RecordField> fields() {
    using enum RecordField::Kind;
    return {{"class"},
            {"input_bytes", quantity, {"input_size"}},
            {"requested_bytes", quantity, {"requested_mem_bytes"}},
            {"peak_bytes", quantity, {"peak_mem_bytes"}},
            {"runtime_s", quantity, {"elapsed_s"}}};
  }

  std::chrono::duration<double> runtime() const {
    const std::string_view written = required(runtime_s);
    if (const auto seconds =
            to_real(trim(written.substr(0, written.size() - (written.ends_with('s') ? 1 : 0))))) {
      if (*seconds >= 0 && *seconds <= most_seconds) return std::chrono::duration<double>{*seconds};
    } else if (const auto duration = to_duration(written)) {
      return *duration;
    }
    reject(runtime_s, "a number of seconds, or a duration such as 1h30m");
  }
};

}  // namespace

std::unique_ptr<TraceReader> plain_reader(TextReader text) {
  return std::make_unique<PlainTrace>(std::move(text));
}

}  // namespace rq::traces
