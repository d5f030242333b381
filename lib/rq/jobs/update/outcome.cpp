#include "rq/jobs/update/outcome.hpp"

#include <fmt/format.h>

namespace rq {

Exit UpdateOutcome::exit_status() const {
  switch (kind) {
    case Kind::full: return Exit::full;
    case Kind::no_fit: return Exit::no_fit;
    case Kind::refused: return Exit::refused;
    case Kind::unknown: return Exit::unreachable;
    default: return impossible.empty() ? Exit::done : Exit::refused;
  }
}

std::string describe_change(const UpdateOutcome& outcome) {
  const Job& before = outcome.before;
  const Job& after = outcome.after;
  const auto state = [](const Job& job) {
    return job.grant ? fmt::format("queue {}, {}", job.queue, describe(*job.grant))
                     : std::string("not placed");
  };
  Strings parts;
  if (before.priority != after.priority) parts.push_back(fmt::format("priority {}", after.priority));
  if (before.account != after.account) parts.push_back("account " + after.account);
  if (before.qos != after.qos) parts.push_back("QOS " + after.qos);
  if (!outcome.edited.empty()) parts.push_back("directives " + join(outcome.edited, " "));
  if (parts.empty() || state(before) != state(after))
    parts.insert(parts.begin(), state(before) + " -> " + state(after));
  return join(parts, ", ");
}

}  // namespace rq
