#include "rq/scheduler/slurm/discovery/site_rules.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "rq/scheduler/slurm/discovery/access.hpp"
#include "rq/scheduler/slurm/discovery/limits_in_force.hpp"

namespace rq::slurm {
namespace {

using Choices = std::vector<const Choice*>;

std::vector<Choice> choices_in(const Settings& partition, const Inventory& inventory) {
  if (inventory.associations.empty()) return {{.partition = &partition}};
  std::vector<Choice> choices;
  std::set<std::string_view> seen;
  for (const Association& any : inventory.associations) {
    if (!seen.insert(any.account).second) continue;
    const Association* const own = association_in(partition, any.account, inventory);
    for (const std::string& qos : allowed_qos(own != nullptr ? *own : any, inventory))
      choices.push_back({&partition, any.account, qos, own});
  }
  return choices;
}

// Scopes that cover the chosen ones and no other of `all`, with as few lists as that takes. The list of a
// rule's owner stays, so that the rule does not reach an account or a QOS that is made later.
void find_scopes(const Choices& chosen, const Choices& all, SiteRule::Owner owner,
                 std::vector<TermsScope>& scopes) {
  TermsScope scope;
  for (const Choice* choice : chosen) {
    const Terms terms = choice->terms();
    for (const auto& [list, name] : {std::pair{&scope.partitions, terms.partition},
                                     {&scope.accounts, terms.account},
                                     {&scope.qos, terms.qos}}) {
      if (!name.empty() && !has(*list, name)) list->emplace_back(name);
    }
  }
  const auto is_exact = [&] {
    return std::ranges::count_if(all, [&](const Choice* choice) { return scope.covers(choice->terms()); }) <=
           std::ssize(chosen);
  };
  if (!is_exact() && (scope.accounts.size() > 1 || scope.qos.size() > 1)) {
    std::map<std::string_view, Choices> parts;
    for (const Choice* choice : chosen)
      parts[scope.accounts.size() > 1 ? choice->account : choice->qos].push_back(choice);
    for (const auto& [name, part] : parts) find_scopes(part, all, owner, scopes);
    return;
  }
  using enum SiteRule::Owner;
  for (const auto& [list, whose] :
       {std::pair{&scope.qos, qos}, {&scope.accounts, account}, {&scope.partitions, partition}}) {
    if (whose == owner) continue;
    Strings names = std::exchange(*list, {});
    if (!is_exact()) *list = std::move(names);
  }
  scopes.push_back(std::move(scope));
}

void add_rules(const std::map<SiteRule, Choices>& rules, const Choices& all, Discovery& discovery) {
  for (const auto& [rule, chosen] : rules) {
    std::vector<TermsScope> scopes;
    find_scopes(chosen, all, rule.owner, scopes);
    for (TermsScope& scope : scopes) {
      if (!rule.submit_cap) {
        discovery.policies.emplace_back(rule.policy).scope = std::move(scope);
        continue;
      }
      Limit cap{.measure = Measure::jobs,
                .allowed = static_cast<double>(*rule.submit_cap),
                .name = rule.policy.name,
                .terms = {.partitions = scope.partitions, .qos = scope.qos}};
      if (scope.accounts.empty()) discovery.submit_caps.push_back(cap);
      for (const std::string& account : scope.accounts)
        discovery.submit_caps.emplace_back(cap).account = Glob(account);
    }
  }
}

// A site's own submit filter often picks the QOS or the account, so a default is certain only if there is no
// other.
void add_defaults(const Choices& all, const Inventory& inventory, Discovery& discovery) {
  const bool has_filter = contains(inventory.config["JobSubmitPlugins"], "lua");
  const auto is_default_account = [&](const Choice* choice) { return choice->account == inventory.account; };
  bool has_doubts = has_filter && !std::ranges::all_of(all, is_default_account);
  if (!inventory.associations.empty() && !inventory.account.empty() && !has_doubts)
    discovery.policies.push_back({.default_account = inventory.account});
  std::map<SiteRule, Choices> rules;
  Choices associated;
  for (const Choice* choice : all) {
    if (choice->association == nullptr) continue;
    associated.push_back(choice);
    if (has_filter && allowed_qos(*choice->association, inventory).size() > 1) {
      has_doubts = true;
    } else {
      rules[{.policy = {.default_qos = usual_qos(*choice->association, inventory)}}].push_back(choice);
    }
  }
  add_rules(rules, associated, discovery);
  if (has_doubts)
    discovery.notes.emplace_back(
        "a submit filter may choose a job's account or QOS, so rq checks the limits of an account or a QOS "
        "only for jobs that name it");
}

}  // namespace

void add_site_rules(const Inventory& inventory, Discovery& discovery) {
  std::vector<Choice> choices;
  for (const Settings& partition : inventory.partitions) {
    // A partition that is left out still needs its rule where Slurm would accept a job for it.
    const Access access = access_to(partition, inventory);
    if (!access.refusal.empty() && (!access.lacks_account || enforces_partition_limits(inventory))) continue;
    const std::vector<Choice> more = choices_in(partition, inventory);
    choices.insert(choices.end(), more.begin(), more.end());
  }
  Choices all;
  Choices open;
  std::map<SiteRule, Choices> closings;
  std::map<SiteRule, Choices> limits;
  for (const Choice& choice : choices) {
    all.push_back(&choice);
    if (const auto closing = closing_rule(choice, inventory)) {
      closings[*closing].push_back(&choice);
      continue;
    }
    open.push_back(&choice);
    for (const SiteRule& rule : limits_in_force(choice, inventory)) limits[rule].push_back(&choice);
  }
  add_defaults(all, inventory, discovery);
  add_rules(closings, all, discovery);
  // It does no harm if a limit also covers a choice that is closed anyway.
  add_rules(limits, open, discovery);
}

std::optional<Seconds> longest_time_in(const Settings& partition, const Inventory& inventory) {
  std::optional<Seconds> longest;
  for (const Choice& choice : choices_in(partition, inventory)) {
    if (closing_rule(choice, inventory)) continue;
    Seconds allowed = max_duration;
    for (const SiteRule& rule : limits_in_force(choice, inventory))
      allowed = std::min(allowed, rule.policy.max_time.value_or(allowed));
    longest = std::max(longest.value_or(allowed), allowed);
  }
  return longest < max_duration ? longest : std::nullopt;
}

}  // namespace rq::slurm
