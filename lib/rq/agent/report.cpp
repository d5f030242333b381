#include "rq/agent/report.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/table/plain_text.hpp"

namespace rq {
namespace {

constexpr std::size_t sparkline_points = 24;

using Figure = std::optional<double>;

Figure busy_cores(const AgentRecord& from, const AgentRecord& to) {
  const Milliseconds span = to.since_epoch - from.since_epoch;
  if (!to.reading.cpu || span <= 0ms) return std::nullopt;
  return std::chrono::duration<double>(*to.reading.cpu - from.reading.cpu.value_or(0ms)) / span;
}

// Samples grow rarer as a job goes on, and each point covers as much time as any other.
template <typename Between>
std::string sparkline_of(const std::vector<AgentRecord>& samples, Figure top, bool unicode, Between figure) {
  const auto points = static_cast<Count>(std::min(samples.size() - 1, sparkline_points));
  const Milliseconds began = samples.front().since_epoch;
  const Milliseconds length = samples.back().since_epoch - began;
  std::vector<Figure> values;
  auto sample = samples.begin() + 1;
  for (Count point = 1; point <= points; ++point) {
    while (sample + 1 != samples.end() && sample->since_epoch < began + length * point / points) ++sample;
    values.push_back(figure(*(sample - 1), *sample));
  }
  return draw_sparkline(values, std::max(top, std::ranges::max(values)).value_or(0), unicode);
}

Figure as_figure(std::optional<Bytes> amount) {
  return amount ? Figure{static_cast<double>(amount->count())} : std::nullopt;
}

}  // namespace

std::vector<std::pair<std::string, std::string>> describe_samples(const Job& job,
                                                                  const std::vector<AgentRecord>& samples,
                                                                  Instant now, bool unicode) {
  if (samples.size() < 2 || !job.grant) return {};
  const Grant& grant = *job.grant;
  const AgentRecord& last = samples.back();
  const Reading& used = last.reading;
  const bool runs = job.state == State::running;
  std::vector<std::pair<std::string, std::string>> lines;
  lines.emplace_back(
      "measured",
      fmt::format("on {}{}{}", last.text,
                  grant.nodes > 1 ? fmt::format(" alone, the first of its {} nodes", grant.nodes) : "",
                  runs ? ", " + approximate_duration(std::max(now - last.time(), 0s)) + " ago" : ""));

  if (const Figure mean = busy_cores(samples.front(), last)) {
    const Figure latest = runs ? busy_cores(samples[samples.size() - 2], last) : std::nullopt;
    lines.emplace_back(
        "cpu",
        fmt::format("{} {:.1f} of {} busy on average{}",
                    sparkline_of(samples, static_cast<double>(grant.cores), unicode, busy_cores), *mean,
                    counted(grant.cores, "core"), latest ? fmt::format(", {:.1f} now", *latest) : ""));
  }
  if (used.peak_mem) {
    const auto memory = [](const AgentRecord&, const AgentRecord& to) { return as_figure(to.reading.mem); };
    lines.emplace_back(
        "memory",
        fmt::format("{} {}{} at the peak{}", sparkline_of(samples, as_figure(grant.mem), unicode, memory),
                    readable_bytes(*used.peak_mem), grant.mem ? " of " + readable_bytes(*grant.mem) : "",
                    runs && used.mem ? ", " + readable_bytes(*used.mem) + " now" : ""));
  }
  if (grant.gpus == 0) return lines;
  const Milliseconds age = last.since_epoch - samples.front().since_epoch;
  if (!used.gpu_time || age <= 0ms) {
    lines.emplace_back("gpu", "unknown: nvidia-smi has not said how busy the job's own GPUs are");
    return lines;
  }
  const auto percent = [](const AgentRecord&, const AgentRecord& to) {
    return Figure{to.reading.gpu_percent};
  };
  lines.emplace_back(
      "gpu",
      fmt::format(
          "{} {} busy on average{}{}", sparkline_of(samples, 100, unicode, percent),
          format_percent(std::chrono::duration<double>(*used.gpu_time) / age /
                         static_cast<double>(grant.gpus)),
          runs && used.gpu_percent ? fmt::format(", {}% now", *used.gpu_percent) : "",
          used.peak_gpu_mem ? fmt::format("; {} at the peak", readable_bytes(*used.peak_gpu_mem)) : ""));
  return lines;
}

}  // namespace rq
