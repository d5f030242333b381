#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "rq/jobs/start/past_waits.hpp"
#include "rq/jobs/why/why.hpp"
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
  Explainer& explainer;
  PastWaits& past_waits;
  std::optional<Seconds> elapsed;
  std::optional<Milliseconds> cpu;
  std::optional<Bytes> peak_mem;
  std::optional<Bytes> peak_gpu_mem;
  std::optional<double> core_hours = 0;
  double gpu_hours = 0;
  double charge = 0;

  /// These are looked up once.
  const JobFiles& files() const;
  const Why& why() const;
  /// The script and its arguments, or the command, as a shell would take it.
  std::string command() const;
  std::optional<Instant> expected_start() const {
    return job.state == State::pending ? job.expected_start : std::nullopt;
  }
  /// Of its latest attempt.
  std::string_view node() const {
    return attempts.empty() ? std::string_view{} : std::string_view(attempts.back().run.node);
  }

  mutable std::optional<JobFiles> known_files;
  mutable std::optional<Why> known_why;
};

Columns<ListedJob> job_list_columns();
/// Returns how many there were.
Count list_jobs(Ledger& ledger, const Scope& scope, const std::function<void(const ListedJob&)>& visit);

/// Printable lines on its attempts and changes, oldest first.
Strings history_of(const ListedJob& row, Instant now);

/// Those, under its state.
std::string story_of(const ListedJob& row, Instant now);

}  // namespace rq
