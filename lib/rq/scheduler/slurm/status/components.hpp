// Slurm lists a heterogeneous job as "7+0", "7+1" and so on. To rq it is the one job 7.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "rq/scheduler/types.hpp"

namespace rq::slurm {

class ComponentGatherer {
 public:
  /// Keeps the job if it is a component, and says so.
  bool take(Observation& job);

  /// One observation for each job that has a token or is among `known`. Other tools' components stay apart,
  /// as they are imported.
  std::vector<Observation> finish(std::span<const JobRef> known) &&;

 private:
  std::map<std::string, std::vector<Observation>> by_job_;
};

}  // namespace rq::slurm
