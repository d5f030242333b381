#include "rq/jobs/throttle.hpp"

#include "rq/ledger/jobs.hpp"

namespace rq {

bool ThrottledArray::admit(const Queue& queue, std::size_t group) {
  const bool in_only_group = tasks_ == 0 || only_group_ == group;
  if (!in_only_group && tasks_ >= throttle_) return false;
  ++tasks_;
  only_group_ = in_only_group ? std::optional{group} : std::nullopt;
  queue_ = &queue;
  return true;
}

ThrottledArray* ThrottledArrays::array_of(Ledger& ledger, const OutgoingJob& outgoing) {
  const JobSpec& spec = outgoing.spec;
  if (!spec.throttle) return nullptr;
  const std::string& bundle = outgoing.job.bundle;
  const auto [counts, is_new] = in_scheduler_by_bundle_.try_emplace(bundle);
  for (const std::string& encoded : is_new ? committed_specs(ledger, bundle) : Strings{}) {
    if (const JobSpec other = decode_spec(encoded); other.throttle) ++counts->second[other.array_row];
  }
  return &arrays_.try_emplace({bundle, spec.array_row}, *spec.throttle, counts->second[spec.array_row])
              .first->second;
}

}  // namespace rq
