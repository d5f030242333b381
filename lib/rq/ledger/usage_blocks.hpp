// SQLite takes a third of a microsecond to hand over a row, which is most of the time of a large summary. So
// the attempts of each busy day are also kept as one value, a block. A day without one is read row by row.
#pragma once

#include <functional>
#include <vector>

#include "rq/ledger/usage.hpp"

namespace rq {

/// Fewer are read quickly enough as they are.
inline constexpr Count least_attempts_in_a_block = 300;

/// Makes the missing blocks for the whole days in `range`, in short transactions.
void make_usage_blocks(Ledger& ledger, TimeRange range, Count least_attempts = least_attempts_in_a_block);

/// Call these in the transaction that adds, changes or deletes an attempt, or changes the labels of its job.
void drop_usage_block(Ledger& ledger, Instant attempt_ended);
void drop_usage_blocks_of(Ledger& ledger, JobId job);

/// Whether there are blocks, and they have all these labels.
bool usage_blocks_serve(Ledger& ledger, const Strings& labels);

/// Visits the attempts that ended in `ends`, as far as blocks have them, and gives the parts of `ends` that
/// are left.
std::vector<TimeRange> scan_usage_blocks(Ledger& ledger, TimeRange ends, const Strings& labels,
                                         const std::function<void(const UsageRow&)>& visit);

}  // namespace rq
