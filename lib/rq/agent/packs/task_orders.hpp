// From a deferred job to the order that has the agent run it.
#pragma once

#include <set>

#include "rq/agent/packs/shape.hpp"
#include "rq/agent/packs/store.hpp"

namespace rq {

/// For one pack, into whose folder it writes the scripts that its tasks need. Each is written once.
class OrderWriter {
 public:
  OrderWriter(const Site& site, Path folder)
      : site_(site), traits_(site.scheduler().traits()), folder_(std::move(folder)) {}

  /// The job has its ticket. Throws Error.
  Order order_for(const Job& job, const JobSpec& spec, const PackLoad& load);

 private:
  JobFiles files_of(const Job& job, const JobSpec& spec) const;
  template <typename Text>
  Path shared_file(const std::string& name, Text text);

  const Site& site_;
  Traits traits_;
  Path folder_;
  std::set<std::string> written_;
};

}  // namespace rq
