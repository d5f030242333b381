#include "rq/jobs/rows/row_keys.hpp"

#include <fmt/format.h>

#include "rq/ledger/jobs.hpp"

namespace rq {

RowKeys::RowKeys(const Site& site, const std::string& key)
    : site_(site),
      by_position_(!key.empty() &&
                   first_key_part(site.history(), site.name(), key).value_or(Fingerprint::least) <
                       Fingerprint::least) {}

void RowKeys::begin_row(const BatchReader& rows) { row_ = rows.identity(); }

Count RowKeys::next_part() {
  return by_position_ ? position_++ : Fingerprint::of(row_.value(), jobs_by_row_[row_.value()]++).value();
}

void RowKeys::check_unchanged(const OutgoingJob& row, Count jobs) {
  const Count part = std::exchange(position_, position_ + jobs);
  const auto old =
      by_position_ ? find_job_by_key(site_.history(), site_.name(), row.job.key, part) : std::nullopt;
  const auto spec = old ? readable_spec(old->encoded_spec) : std::nullopt;
  if (!spec || (old->name == row.job.name && spec->arguments == row.spec.arguments)) return;
  throw InputError(
      fmt::format("the key {} is from rq 0.1.0, which knew a batch's jobs by position, and this row was job "
                  "{}, with another name or command; put new rows at the end, or use another key",
                  in_quotes(row.job.key), old->id));
}

}  // namespace rq
