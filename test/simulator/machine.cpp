#include "simulator/machine.hpp"

#include "rq/base/strings.hpp"

namespace rq::simulator {

os::Liveness SimulatedProcesses::liveness_of(std::string_view identity) const {
  const auto parts = split(identity, '/');
  if (parts.size() != 4 || parts.front() != "login") return os::Liveness::unknown;
  for (const Process& process : running_) {
    if (to_integer(parts[2]) == process.number && process.steps_left != 0) return os::Liveness::alive;
  }
  return os::Liveness::dead;
}

bool SimulatedProcesses::finish() {
  const bool killed = is_killed();
  running_.pop_back();
  return killed;
}

bool SimulatedProcesses::take_step() {
  if (running_.empty()) return true;
  std::optional<Count>& left = running_.back().steps_left;
  if (left > 0) --*left;
  return left != 0;
}

}  // namespace rq::simulator
