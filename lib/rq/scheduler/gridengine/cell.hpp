// The cell's configuration, as qconf prints it, and the queues and settings that follow from it.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "rq/scheduler/common/replies.hpp"
#include "rq/scheduler/gridengine/qstat.hpp"

namespace rq::gridengine {

/// The "key value" lines of one object.
using Settings = NamedValues;

/// Several objects, each of which starts with the same key.
std::vector<Settings> parse_objects(std::string_view text);

/// A resource that jobs may request.
struct Complex {
  bool consumable = false;
  bool per_slot = true;
  std::string default_request;
};

/// `qconf -sc`.
std::map<std::string, Complex> parse_complexes(std::string_view text);

/// The allocation rule of each parallel environment: "$pe_slots", "$fill_up", "$round_robin" or a number.
using AllocationRules = std::map<std::string, std::string>;

struct CellConfiguration {
  std::map<std::string, Complex> complexes;
  AllocationRules rules;
  std::vector<Settings> queues;
  std::vector<Host> hosts;
  /// "queue@host" for each queue instance that this user may use.
  Strings usable;
};

/// Sets the dialect's GPU resource, if the cell has one.
void find_gpu_resource(Dialect& dialect, const std::map<std::string, Complex>& complexes);

/// Keeps the environments that a queue's `pe_list` offers.
AllocationRules offered_by(const Settings& queue, AllocationRules rules);

/// These give the likeliest environment, or nothing.
std::string single_node_environment(const AllocationRules& rules);
std::string spreading_environment(const AllocationRules& rules);
std::string environment_with(const AllocationRules& rules, Count slots_per_node);

Discovery discover_queues(const CellConfiguration& cell);
Topology topology_of(const std::vector<Host>& hosts);

}  // namespace rq::gridengine
