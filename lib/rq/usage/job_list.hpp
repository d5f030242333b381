#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "rq/ledger/scope.hpp"
#include "rq/model/job.hpp"
#include "rq/table/columns.hpp"

namespace rq {

/// A job with the usage of its whole life. It is valid during the visit.
struct ListedJob {
  /// For what is only looked up if it is shown.
  Ledger& ledger;
  const Job& job;
  const std::vector<Attempt>& attempts;
  std::optional<Seconds> elapsed;
  std::optional<Milliseconds> cpu;
  std::optional<Bytes> peak_mem;
  std::optional<Bytes> peak_gpu_mem;
  std::optional<double> core_hours = 0;
  double gpu_hours = 0;
  double charge = 0;
};

Columns<ListedJob> job_list_columns();
void list_jobs(Ledger& ledger, const Scope& scope, const std::function<void(const ListedJob&)>& visit);

/// Printable lines on its state, attempts and changes.
std::string story_of(const ListedJob& row, Instant now);

}  // namespace rq
