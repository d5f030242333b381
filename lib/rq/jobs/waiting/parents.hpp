// Which jobs --after and the `after` column mean.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "rq/base/match.hpp"
#include "rq/jobs/options.hpp"
#include "rq/jobs/waiting/gates.hpp"

namespace rq {

struct Parents {
  /// The key of an earlier row of the same batch, whose job has no id yet.
  struct Key {
    std::string key;
    bool needs_success = true;
  };

  std::string gate;
  std::vector<Dependency> jobs;
  std::vector<Key> keys;
};

/// For one command. What its flags select is looked up once, so its own jobs do not become their parents.
class ParentFinder {
 public:
  ParentFinder(const Site& site, std::string bundle, const JobOptions& flags)
      : site_(site), bundle_(std::move(bundle)), of_flags_(flags.after, flags.after_any) {}

  /// Null if it waits for none. A row keeps the answer that it got first. Throws InputError for a selector
  /// that matches no job.
  std::shared_ptr<const Parents> parents_of(const JobOptions& options, Count row);
  /// Later rows may wait for this key.
  void add_row_key(const std::string& key);

 private:
  /// The words of `after` and of `after_any`.
  using Selectors = std::pair<Strings, Strings>;

  void add_parents(Parents& parents, const Selectors& selectors, bool needs_success);
  void add_row_parents(Parents& parents, const Glob& glob, const Selectors& selectors, bool needs_success);

  const Site& site_;
  std::string bundle_;
  Selectors of_flags_;
  std::set<std::string> row_keys_;
  std::map<Selectors, std::shared_ptr<const Parents>> found_;
  /// The patterns for keys in `found_`, to which a further row may add.
  std::vector<std::pair<Glob, Selectors>> key_patterns_;
  std::map<Count, std::shared_ptr<const Parents>> by_row_;
  Count gates_ = 0;
};

/// The site's jobs that hold the key or, if none does, the last that had it.
std::vector<JobId> jobs_with_key(Ledger& ledger, const std::string& site, const std::string& key);

}  // namespace rq
