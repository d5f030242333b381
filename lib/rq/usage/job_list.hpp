#pragma once

#include <vector>

#include "rq/ledger/scope.hpp"
#include "rq/table/table.hpp"

namespace rq {

std::vector<Column> job_list_columns();

/// One record for each job, with the usage of its whole life. In aligned text, jobs that are named by id are
/// followed by their attempts and changes.
void print_jobs(Ledger& ledger, const Scope& scope, const OutputOptions& output, Console& console);

}  // namespace rq
