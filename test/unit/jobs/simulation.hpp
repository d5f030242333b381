// What the tests of a job's life share.
#pragma once

#include <vector>

#include "rq/ledger/jobs.hpp"
#include "simulator/world.hpp"
#include "support/test.hpp"

namespace rq::simulator {

inline std::vector<JobId> ids_of(const std::vector<OutgoingJob>& jobs) {
  std::vector<JobId> ids;
  ids.reserve(jobs.size());
  for (const OutgoingJob& outgoing : jobs) ids.push_back(outgoing.job.id);
  return ids;
}

inline Count jobs_in(const World& world, State state) { return count_by_state(world.ledger(), {})[state]; }

/// A batch of `rows` jobs that cannot share an array.
inline SubmitRequest unlike_jobs(const World& world, Count rows) {
  std::string text = "time\n";
  for (Count row = 0; row < rows; ++row) text += std::to_string(10 + row) + "m\n";
  SubmitRequest request = request_for("unlike");
  request.batch = world.write_file("unlike.csv", text);
  return request;
}

inline SubmitRequest array_of(const std::string& indices) {
  SubmitRequest request = request_for("array");
  request.options.array = parse_array(indices);
  return request;
}

inline SubmitRequest after(const std::string& selector, SubmitRequest request) {
  request.options.after = {selector};
  return request;
}

inline SubmitRequest many(Count count, SubmitRequest request) {
  request.options.count = count;
  return request;
}

/// Its passes come a minute apart.
inline void make_passes(World& world, Count passes) {
  for (; passes > 0; --passes) {
    world.wait(1min);
    world.pass();
  }
}

inline SubmitRequest deferred(SubmitRequest request) {
  request.defer = true;
  return request;
}

}  // namespace rq::simulator
