#pragma once

#include <map>
#include <set>
#include <span>
#include <string>

#include "rq/scheduler/local/store.hpp"

namespace rq::local {

/// The tasks that the ledger's jobs stand for, with each batch read once. Unknown jobs are left out.
class Selection {
 public:
  struct Chosen {
    Batch batch;
    std::set<Count> indices;
  };

  explicit Selection(const Store& store, std::span<const JobRef> jobs = {});

  /// Without an index, every task of the batch.
  void add(const JobRef& job);
  void add_unfinished();

  const std::map<Count, Chosen>& batches() const { return batches_; }

 private:
  void add_task(Count id, std::optional<Count> index, const JobRef& job);
  const std::multimap<std::string, Count>& ids_by_token();

  const Store& store_;
  std::map<Count, Chosen> batches_;
  std::optional<std::multimap<std::string, Count>> ids_by_token_;
};

}  // namespace rq::local
