#include "rq/profile/policy.hpp"

#include <algorithm>

namespace rq {

bool TermsScope::covers(const Terms& terms) const {
  const auto lists = [](const Strings& names, std::string_view name) {
    return names.empty() || std::ranges::any_of(names, [&](const std::string& listed) {
             return equal_ignoring_case(listed, name);
           });
  };
  return (partitions.empty() || has(partitions, terms.partition)) && lists(accounts, terms.account) &&
         lists(qos, terms.qos);
}

Terms with_defaults(Terms terms, const std::vector<Policy>& policies) {
  const auto fill = [&](std::string_view& part, std::string Policy::* usual) {
    for (const Policy& policy : policies) {
      if (part.empty() && !(policy.*usual).empty() && policy.scope.covers(terms)) part = policy.*usual;
    }
  };
  fill(terms.account, &Policy::default_account);
  fill(terms.qos, &Policy::default_qos);
  return terms;
}

}  // namespace rq
