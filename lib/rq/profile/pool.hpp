#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rq/model/resources.hpp"
#include "rq/profile/site.hpp"

namespace rq {

/// One step in the order in which demand is served.
struct ServiceKey {
  enum class By { gpus, mem, cores, time };

  By by = By::gpus;
  bool smallest_first = false;
};

struct Pool {
  std::string name;
  /// Shell commands.
  std::string command;
  std::string demand;
  /// An earlier pool whose demand this one shares, in place of a command of its own.
  std::string demand_from;
  Seconds demand_timeout = 30s;
  /// With cores, memory or `exclusive`, pilots have this fixed size.
  Size size;
  Strings queues;
  std::string job_class;
  std::map<std::string, std::string> env;
  std::string directory;
  std::string output;
  /// What a pilot takes along to a node that cannot see `directory`.
  Strings files;

  std::optional<Count> max_pending;
  std::optional<Count> max_allocations;
  /// Always set, so that a wild demand cannot flood the scheduler in one go.
  Count max_per_pass = 1000;
  Count min_allocations = 0;
  std::optional<double> min_utilization;
  std::vector<ServiceKey> order{{ServiceKey::By::gpus}, {ServiceKey::By::mem}, {ServiceKey::By::cores}};
  /// How long a running pilot is still expected to take work that waits.
  Seconds startup_time = 2min;

  std::optional<Seconds> idle_timeout;
  /// The backstop for workers that cannot exit by themselves.
  bool cancel_idle = false;
  /// The share of one core below which a worker has no load.
  double idle_load = 0.05;

  /// A pilot that fails sooner has died young.
  Seconds min_lifetime = 2min;
  /// After the first failure; it doubles with each further one.
  Seconds backoff = 1min;
  Count max_failures = 5;
  Seconds pause = 6h;
  Source source;

  bool has_demand() const { return !demand.empty() || !demand_from.empty(); }
  bool has_fixed_size() const { return size.cores || size.mem || size.exclusive; }
};

}  // namespace rq
