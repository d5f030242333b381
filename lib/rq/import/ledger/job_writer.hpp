// Writes another ledger's jobs so that each is here once, however this ledger may have heard of it before.
#pragma once

#include <optional>

#include "rq/import/ledger/foreign_jobs.hpp"

namespace rq {

/// For one transaction.
class ForeignJobWriter {
 public:
  ForeignJobWriter(Ledger& ledger, ImportTally& tally);

  void write(ForeignJob foreign);

 private:
  enum class Effect { added, updated, known };

  Effect write_submitted(ForeignJob& foreign);
  Effect write_observed(ForeignJob& foreign);
  Effect insert(ForeignJob& foreign);
  Effect replace(const Job& known, ForeignJob& foreign);
  Effect save_if_changed(const Job& before, Job& job, const std::vector<Attempt>& attempts);
  std::optional<Job> find_by_scheduler_id(const Job& job, const Observation& seen);
  bool was_sent_from_here(const Job& job, const Observation& seen);
  void adopt_submissions(ForeignJob& foreign);
  void note_origin(const ForeignJob& foreign);

  Ledger& ledger_;
  ImportTally& tally_;
  bool is_pruned_;
};

}  // namespace rq
