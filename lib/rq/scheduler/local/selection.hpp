#pragma once

#include <map>
#include <set>
#include <span>
#include <string>

#include "rq/scheduler/local/store.hpp"

namespace rq::local {

/// The tasks that the ledger's jobs stand for, with each submission read once. Unknown jobs are left out.
class Selection {
 public:
  struct Chosen {
    StoredSubmission stored;
    std::set<Count> indices;
  };

  explicit Selection(const Store& store, std::span<const JobRef> jobs = {});

  /// Without an index, every task of the submission.
  void add(const JobRef& job);
  void add_unfinished();

  const std::map<Count, Chosen>& submissions() const { return submissions_; }

 private:
  void add_task(Count id, std::optional<Count> index, const JobRef& job);
  const std::multimap<std::string, Count>& ids_by_token();

  const Store& store_;
  std::map<Count, Chosen> submissions_;
  std::optional<std::multimap<std::string, Count>> ids_by_token_;
};

}  // namespace rq::local
