// For code in this folder.
#pragma once

#include <string>

#include "rq/ledger/ledger.hpp"
#include "rq/model/selector.hpp"

namespace rq {

/// A condition on the table `job`. Its parameters come from bind_selector().
std::string selector_sql(const Selector& selector);
void bind_selector(Query& query, const Selector& selector);

}  // namespace rq
