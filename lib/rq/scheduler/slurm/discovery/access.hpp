// Whether the user may submit to a partition, and on what terms.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rq/scheduler/slurm/discovery/inventory.hpp"

namespace rq::slurm {

struct Access {
  /// Why the user cannot use it; empty if they can.
  std::string refusal;
  /// It is refused only because of their accounts or QOS.
  bool lacks_account = false;
  /// Why it should be chosen only when nothing else fits.
  Strings drawbacks;
  Strings notes;
  bool preemptible = false;
  /// Set where the user's default is not let in.
  std::string account;
  std::string qos;
};

Access access_to(const Settings& partition, const Inventory& inventory);

/// `unknown` where it depends on parent accounts that Slurm does not show.
enum class Admitted { yes, no, unknown };
Admitted admits_account(const Settings& partition, std::string_view account, const Inventory& inventory);
bool admits_qos(const Settings& partition, std::string_view qos);

/// The user's association for jobs of this account in this partition; null if they have none.
const Association* association_in(const Settings& partition, std::string_view account,
                                  const Inventory& inventory);
/// The QOS that a job may name, and the one that it gets if it names none.
Strings allowed_qos(const Association& association, const Inventory& inventory);
std::string usual_qos(const Association& association, const Inventory& inventory);

}  // namespace rq::slurm
