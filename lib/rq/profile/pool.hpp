#pragma once

#include <map>
#include <optional>
#include <string>

#include "rq/model/resources.hpp"
#include "rq/profile/site.hpp"

namespace rq {

struct Pool {
  std::string name;
  /// Shell commands.
  std::string command;
  std::string demand;
  /// With cores, memory or `exclusive`, pilots have this fixed size.
  Size size;
  Strings queues;
  std::string job_class;
  std::map<std::string, std::string> env;

  std::optional<Count> max_pending;
  std::optional<Count> max_allocations;
  std::optional<Count> max_per_pass;
  Count min_allocations = 0;
  std::optional<double> min_utilization;
  std::optional<Seconds> idle_timeout;
  Source source;
};

}  // namespace rq
