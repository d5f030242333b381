// For code that writes SQL.
#pragma once

#include <string>

#include "rq/ledger/ledger.hpp"
#include "rq/model/selector.hpp"

namespace rq {

/// A condition on the table `job`, whose parameter is the site: jobs that the scheduler is asked about. It is
/// spelled as the index job_unsettled is, so that no deferred job is read.
inline constexpr std::string_view is_tracked_at_site =
    "site = ?1 AND settled = 0 AND (state = 'deferred') = 0 AND pack IS NULL";
/// The same, with the tasks of packs.
inline constexpr std::string_view is_sent_at_site = "site = ?1 AND settled = 0 AND (state = 'deferred') = 0";
/// A condition on the table `job`; see pack_pool.
inline constexpr std::string_view is_no_pack = "pool IS NOT '(pack)'";

/// A condition on the table `job`. Its parameters come from bind_selector().
std::string selector_sql(const Selector& selector);
void bind_selector(Query& query, const Selector& selector);

}  // namespace rq
