// Whether the user may submit to a partition, and on what terms.
#pragma once

#include <optional>
#include <string>

#include "rq/scheduler/slurm/inventory.hpp"

namespace rq::slurm {

struct Access {
  /// Why the user cannot use it; empty if they can.
  std::string refusal;
  /// Why it should be chosen only when nothing else fits.
  Strings drawbacks;
  Strings notes;
  /// Set where the user's default is not let in.
  std::string account;
  std::string qos;
  QosLimits limits;
};

Access access_to(const Settings& partition, const Inventory& inventory);

}  // namespace rq::slurm
