#include "rq/jobs/dispatch/throttle.hpp"

#include "rq/ledger/jobs.hpp"

namespace rq {

void ThrottledArray::admit(const Queue& queue, std::size_t group) {
  only_group_ = tasks_++ == 0 || only_group_ == group ? std::optional{group} : std::nullopt;
  queue_ = &queue;
}

ThrottledArray* ThrottledArrays::array_of(Ledger& ledger, const OutgoingJob& outgoing) {
  const JobSpec& spec = outgoing.spec;
  if (!spec.throttle) return nullptr;
  if (!in_scheduler_) {
    in_scheduler_.emplace();
    for (const auto& [bundle, encoded] : throttled_specs(ledger, outgoing.job.site)) {
      if (const auto other = readable_spec(encoded); other && other->throttle)
        ++(*in_scheduler_)[{bundle, other->array_row}];
    }
  }
  const ArrayName name{outgoing.job.bundle, spec.array_row};
  return &arrays_.try_emplace(name, *spec.throttle, (*in_scheduler_)[name]).first->second;
}

}  // namespace rq
