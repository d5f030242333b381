// Which jobs a report of friction takes as mine, by its selector.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "rq/model/selector.hpp"
#include "rq/scheduler/types.hpp"

namespace rq {

/// Only the terms with these keys, and no ids.
Selector terms_with(const Selector& selector, const Strings& keys);
/// The other terms, and the ids.
Selector terms_without(const Selector& selector, const Strings& keys);
/// Whether `value` meets every term that has this key.
bool meets_terms(const Selector& selector, std::string_view key, std::string_view value);

enum class Owner {
  me,
  /// Mine, but not selected: it takes room, and is neither to blame nor kept waiting by me.
  me_unselected,
  other,
};

/// Tells who owns the job in a scheduler's record.
class OwnerTest {
 public:
  /// The terms that only the ledger can test, such as a class.
  static Selector ledger_part(const Selector& selector);

  /// `job_ids` are the scheduler's ids of the jobs that meet ledger_part(), if there is such a part.
  OwnerTest(Selector selector, std::optional<std::set<std::string, std::less<>>> job_ids);
  Owner owner_of(const Observation& job) const;

 private:
  Selector selector_;
  std::optional<std::set<std::string, std::less<>>> job_ids_;
};

}  // namespace rq
