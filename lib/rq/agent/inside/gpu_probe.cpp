#include "rq/agent/inside/gpu_probe.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "rq/agent/inside/meter.hpp"
#include "rq/os/environment.hpp"

namespace rq {
namespace {

constexpr Seconds gpu_patience = 10s;
constexpr Seconds longest_gpu_gap = 30s;

}  // namespace

void GpuProbe::stop() const {
  if (pid_) kill(-*pid_, SIGKILL);
}

std::optional<GpuListing> GpuProbe::tend(Milliseconds now) {
  if (now < due_) return std::nullopt;
  due_ = now + longest_gpu_gap;
  // One that is stuck in the driver cannot die, and gets no successor.
  if (pid_) {
    stop();
    return GpuListing{};
  }
  const Strings query = gpu_query();
  output_ = os::Descriptor(memfd_create("rq-gpus", MFD_CLOEXEC));
  if (output_) pid_ = spawn({query, environ, ".", output_.get(), output_.get()});
  if (!pid_) return GpuListing{};
  due_ = now + gpu_patience;
  return std::nullopt;
}

GpuListing GpuProbe::finish(const EndedChild& child, Milliseconds now) {
  pid_.reset();
  due_ = now +
         std::max(std::clamp<Milliseconds>(now / 5, 1s, longest_gpu_gap), child.cpu * rest_for_each_sample);
  constexpr std::size_t longest_listing = 65536;
  std::string text(longest_listing, '\0');
  text.resize(std::max<ssize_t>(pread(output_.get(), text.data(), text.size(), 0), 0));
  return child.status == 0 ? read_gpu_listing(text) : GpuListing{};
}

Strings visible_gpus() { return word_list(os::variable("CUDA_VISIBLE_DEVICES"), ", "); }

}  // namespace rq
