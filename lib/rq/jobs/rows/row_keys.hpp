#pragma once

#include <string>
#include <unordered_map>

#include "rq/jobs/dispatch/outgoing.hpp"
#include "rq/jobs/rows/batch.hpp"

namespace rq {

/// Tells apart the jobs of a file that share the one key of --key, by what their rows hold. So the file can
/// gain, lose and reorder rows between runs. It is for one reading of the file.
class RowKeys {
 public:
  RowKeys(const Site& site, const std::string& key);

  void begin_row(const BatchReader& rows);
  /// For each of the row's jobs in turn.
  Count next_part();
  /// A key that 0.1.0 gave to a batch goes by position. Takes the place of the other two methods,
  /// and throws InputError if the job in this row's place was another.
  void check_unchanged(const OutgoingJob& row, Count jobs);

 private:
  const Site& site_;
  bool by_position_;
  Count position_ = 0;
  Fingerprint row_;
  std::unordered_map<std::int64_t, Count> jobs_by_row_;
};

}  // namespace rq
