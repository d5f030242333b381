#include "rq/friction/owner.hpp"

#include <algorithm>

#include "rq/base/match.hpp"
#include "rq/os/identity.hpp"

namespace rq {

Selector terms_with(const Selector& selector, const Strings& keys) {
  Selector part{.terms = selector.terms};
  std::erase_if(part.terms, [&](const Selector::Term& term) { return !has(keys, term.key); });
  return part;
}

Selector terms_without(const Selector& selector, const Strings& keys) {
  Selector rest = selector;
  std::erase_if(rest.terms, [&](const Selector::Term& term) { return has(keys, term.key); });
  return rest;
}

bool meets_terms(const Selector& selector, std::string_view key, std::string_view value) {
  return std::ranges::all_of(selector.terms, [&](const Selector::Term& term) {
    return term.key != key || std::ranges::any_of(term.globs, [&](const std::string& glob) {
             return glob == value || glob_matches(glob, value);
           });
  });
}

Selector OwnerTest::ledger_part(const Selector& selector) {
  return terms_without(selector, {"user", "queue", "site", "name", "account", "job_id", "state"});
}

OwnerTest::OwnerTest(Selector selector, std::optional<std::set<std::string, std::less<>>> job_ids)
    : selector_(std::move(selector)), job_ids_(std::move(job_ids)) {
  if (terms_with(selector_, {"user"}).terms.empty()) selector_ = selector_.where("user", {os::login_name()});
}

Owner OwnerTest::owner_of(const Observation& job) const {
  if (!meets_terms(selector_, "user", job.user)) return Owner::other;
  const bool selected =
      meets_terms(selector_, "name", job.name) && meets_terms(selector_, "account", job.account) &&
      meets_terms(selector_, "state", name_of(job.state)) &&
      (meets_terms(selector_, "job_id", job.job_id) || meets_terms(selector_, "job_id", job.base_id)) &&
      (!job_ids_ || job_ids_->contains(job.job_id));
  return selected ? Owner::me : Owner::me_unselected;
}

}  // namespace rq
