// Reconciles what squeue and sacct say in one call of `observe`.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "rq/scheduler/slurm/status/listing.hpp"

namespace rq::slurm {

inline constexpr std::size_t most_ids_in_a_query = 2000;

/// What squeue and sacct take for the job or its array: "7" of "7_1" and of "7+1".
std::string number_of(std::string_view job_id);

class StatusBuilder {
 public:
  /// What accounting must still be asked.
  struct Questions {
    Strings ids;
    /// Some job has no id yet.
    bool by_token = false;
    /// A job has only just ended or restarted, so accounting may be about to hear of it.
    bool fresh = false;
    Instant since = distant_future;
  };

  StatusBuilder(const StatusQuery& query, std::vector<ListedJob> listed);

  std::span<const JobRef> jobs_asked_about() const { return query_.jobs; }
  Questions open_questions() const;
  void add_record(Observation&& recorded);
  /// Makes the result incomplete.
  void doubt(const std::string& why);
  Status finish(bool has_accounting) &&;

 private:
  const ListedJob* find(const std::string& id) const;
  void drop_emptied_arrays();
  void add_erased_tasks();
  /// It has the id of a job that was asked about, but is another.
  bool is_impostor(const Observation& seen) const;

  const StatusQuery& query_;
  /// Those that squeue listed come first.
  std::vector<ListedJob> jobs_;
  std::size_t listed_count_ = 0;
  std::unordered_map<std::string, std::size_t> positions_;
  std::unordered_multimap<std::string_view, const JobRef*> known_;
  std::unordered_multimap<std::string_view, const JobRef*> sought_;
  /// One record of each array or job that accounting showed.
  std::unordered_map<std::string, Observation> recorded_by_base_id_;
  Status status_;
};

}  // namespace rq::slurm
