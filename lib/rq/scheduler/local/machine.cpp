#include "rq/scheduler/local/machine.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/os/files.hpp"

namespace rq::local {
namespace {

Count usable_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max<Count>(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

Bytes usable_memory() {
  Bytes total = Bytes{sysconf(_SC_PAGESIZE)} * sysconf(_SC_PHYS_PAGES);
  // A container sees its own limit at the root of the control groups.
  const auto limit = to_integer(trim(os::read_file("/sys/fs/cgroup/memory.max").value_or("")));
  if (limit) total = std::min(total, Bytes{*limit});
  return MiB * (total.count() / MiB.count());
}

template <typename Parse>
auto parsed_setting(const SiteSettings& site, std::string_view key, Parse parse) {
  try {
    const std::string text = site.setting(key);
    return text.empty() ? std::nullopt : std::optional{parse(text)};
  } catch (const InputError& error) {
    throw InputError(fmt::format("site.local.{}: {}", key, error.what()));
  }
}

}  // namespace

Machine machine_of(const SiteSettings& site) {
  const auto cores =
      parsed_setting(site, "cores", [](std::string_view text) { return parse_count(text, 1); });
  const auto mem = parsed_setting(site, "mem", parse_bytes);
  return {cores ? *cores : usable_cores(), mem ? *mem : usable_memory()};
}

Seconds kill_delay_of(const SiteSettings& site) {
  return parsed_setting(site, "kill_delay", parse_duration).value_or(5s);
}

}  // namespace rq::local
