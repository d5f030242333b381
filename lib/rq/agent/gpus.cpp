#include "rq/agent/gpus.hpp"

#include <algorithm>
#include <cmath>

namespace rq {

Strings gpu_query() {
  return {"nvidia-smi", "--query-gpu=index,uuid,utilization.gpu,memory.used",
          "--format=csv,noheader,nounits"};
}

GpuListing read_gpu_listing(std::string_view text) {
  GpuListing listing;
  for (const std::string_view line : split_lines(text)) {
    const auto fields = split(line, ',');
    if (fields.size() != 4 || !all_digits(trim(fields[0]))) continue;
    const auto megabytes = to_integer(trim(fields[3]), 0, max_count);
    listing.push_back({std::string(trim(fields[0])), std::string(trim(fields[1])),
                       to_integer(trim(fields[2]), 0, 100),
                       megabytes ? std::optional{MiB * *megabytes} : std::nullopt});
  }
  return listing;
}

GpuListing own_gpus(const GpuListing& listing, const Strings& visible, Count count) {
  const auto is_slice = [](const std::string& name) { return name.starts_with("MIG-"); };
  if (std::ranges::any_of(visible, is_slice)) return {};
  // Where control groups hide other jobs' GPUs, the rest are numbered anew.
  if (std::ssize(listing) == count) return listing;
  GpuListing own = listing;
  std::erase_if(own, [&](const GpuState& gpu) {
    return std::ranges::none_of(visible, [&](const std::string& name) {
      return name == gpu.index || (name.starts_with("GPU-") && gpu.uuid.starts_with(name));
    });
  });
  return std::ssize(own) == count ? own : GpuListing{};
}

void GpuTally::add(const GpuListing& own, Milliseconds age) {
  const Milliseconds span = age - std::exchange(last_age_, age);
  for (const GpuState& gpu : own) peak_mem_ = std::max(peak_mem_, gpu.mem);
  percent_.reset();
  if (own.empty() || !std::ranges::all_of(own, [](const GpuState& gpu) { return gpu.percent.has_value(); }))
    return idle_since_.clear();
  Count sum = 0;
  for (const GpuState& gpu : own) {
    sum += *gpu.percent;
    gpu.percent == 0 ? void(idle_since_.try_emplace(gpu.uuid, age)) : void(idle_since_.erase(gpu.uuid));
  }
  percent_ = ceil_div(sum, std::ssize(own));
  known_ += span;
  busy_ms_ += static_cast<double>(span.count() * sum) / 100;
}

void GpuTally::fill(Reading& reading, Milliseconds age) const {
  reading.peak_gpu_mem = peak_mem_;
  reading.gpu_percent = percent_;
  // A tool that has mostly failed says too little about the whole run.
  if (known_ > 0ms && 2 * known_ >= last_age_)
    reading.gpu_time = Milliseconds{
        std::llround(busy_ms_ * static_cast<double>(age.count()) / static_cast<double>(known_.count()))};
  if (!percent_) return;
  reading.gpu_idle = 0s;
  for (const auto& [uuid, since] : idle_since_)
    reading.gpu_idle = std::max(*reading.gpu_idle, std::chrono::floor<Seconds>(last_age_ - since));
}

}  // namespace rq
