// What a job's accounting records add up to.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "rq/scheduler/gridengine/record.hpp"

namespace rq::gridengine {

/// Takes records in the order of the file, and passes on each job that has ended.
class JobCollector {
 public:
  JobCollector(Dialect dialect, std::function<void(Observation&&)> sink)
      : dialect_(std::move(dialect)), sink_(std::move(sink)) {}

  void add(Record&& record);
  /// Passes on the jobs whose last record is an error. One that was last requeued has not ended.
  void finish();

 private:
  Dialect dialect_;
  std::function<void(Observation&&)> sink_;
  /// The records of jobs that may get more.
  std::map<std::string, std::vector<Record>> open_;
};

}  // namespace rq::gridengine
