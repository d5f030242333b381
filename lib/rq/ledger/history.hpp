// How jobs came to be as they are: the class revision that sized them, and later changes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rq/ledger/ledger.hpp"
#include "rq/model/job.hpp"

namespace rq {

/// The id of the class's latest revision, which is added if its definition has changed.
std::int64_t record_revision(Ledger& ledger, const std::string& site, const std::string& job_class,
                             const std::string& definition, Instant now);

struct Revision {
  Count number = 0;
  Instant created;
  std::string definition;
};
std::optional<Revision> find_revision(Ledger& ledger, std::int64_t id);

/// The site's waiting jobs that have a class, counted by queue and by the revision that sized them.
struct RevisionUse {
  std::string job_class;
  std::string queue;
  std::string definition;
  Count waiting = 0;
  std::string profile;
};
std::vector<RevisionUse> revisions_in_use(Ledger& ledger, const std::string& site);

struct JobChange {
  Instant time;
  std::string what;
};
void add_change(Ledger& ledger, JobId job, Instant time, const std::string& what);
std::vector<JobChange> changes_of(Ledger& ledger, JobId job);

}  // namespace rq
