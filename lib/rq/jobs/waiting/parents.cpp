#include "rq/jobs/waiting/parents.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/jobs/id_mixups.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/selection.hpp"

namespace rq {
namespace {

struct ParentCandidate {
  JobId id = 0;
  std::string key;
  bool holds_key = false;
  std::string bundle;
  Instant submitted;
  std::optional<Instant> ended;
};

// Oldest first.
std::vector<ParentCandidate> candidates_for(Ledger& ledger, const Selector& selector) {
  std::vector<ParentCandidate> matches;
  Query rows = ledger.query("SELECT id, key, key_part NOT NULL, bundle, submitted, ended FROM job WHERE " +
                            selector_sql(selector) + fmt::format(" AND {} ORDER BY id", is_no_pack));
  bind_selector(rows, selector);
  while (rows.next()) {
    ParentCandidate& job = matches.emplace_back();
    rows.read(job.id, job.key, job.holds_key, job.bundle, job.submitted, job.ended);
  }
  return matches;
}

// A key names its work for good, however long ago that ran.
std::vector<JobId> key_holders(const std::vector<ParentCandidate>& matches) {
  std::map<std::string_view, std::vector<JobId>> holders;
  std::map<std::string_view, JobId> latest;
  for (const ParentCandidate& job : matches) {
    if (job.holds_key) holders[job.key].push_back(job.id);
    latest[job.key] = job.id;
  }
  std::vector<JobId> ids;
  for (const auto& [key, last] : latest) {
    const std::vector<JobId>& of_key = holders.try_emplace(key, 1, last).first->second;
    ids.insert(ids.end(), of_key.begin(), of_key.end());
  }
  return ids;
}

// The jobs that are unfinished, or else the last one, with those that were submitted with them or ran beside
// them. An earlier failure of the same class is not this run's.
std::vector<JobId> latest_run(const std::vector<ParentCandidate>& matches) {
  const bool all_ended =
      std::ranges::all_of(matches, [](const ParentCandidate& job) { return job.ended.has_value(); });
  const auto is_current = [&](const ParentCandidate& job) {
    return all_ended ? &job == &matches.back() : !job.ended;
  };
  Instant began = distant_future;
  std::set<std::string_view> bundles;
  for (const ParentCandidate& job : matches) {
    if (!is_current(job)) continue;
    began = std::min(began, job.submitted);
    if (!job.bundle.empty()) bundles.insert(job.bundle);
  }
  std::vector<JobId> ids;
  for (const ParentCandidate& job : matches) {
    if (is_current(job) || job.ended > began || bundles.contains(job.bundle)) ids.push_back(job.id);
  }
  return ids;
}

std::vector<JobId> selected_parents(const Site& site, const Selector& selector) {
  if (!selector.ids.empty()) {
    note_scheduler_ids(site, selector.ids);
    return selected_ids(site.history(), selector);
  }
  const std::vector<ParentCandidate> matches = candidates_for(
      site.history(), selector.term("site") != nullptr ? selector : selector.where("site", {site.name()}));
  return selector.term("key") != nullptr ? key_holders(matches) : latest_run(matches);
}

// "key=a key=b" means both jobs, so it becomes a selector for each.
std::vector<Selector> alternatives_of(const Strings& words) {
  const Selector whole = Selector::parse(words);
  const auto is_like_first = [&](const Selector::Term& term) { return term.key == whole.terms.front().key; };
  if (!whole.ids.empty() || whole.terms.empty() || !std::ranges::all_of(whole.terms, is_like_first))
    return {whole};
  std::vector<Selector> alternatives;
  alternatives.reserve(whole.terms.size());
  for (const Selector::Term& term : whole.terms) alternatives.push_back({.terms = {term}});
  return alternatives;
}

}  // namespace

std::vector<JobId> jobs_with_key(Ledger& ledger, const std::string& site, const std::string& key) {
  return key_holders(
      candidates_for(ledger, Selector{}.where("site", {site}).where("key", {literal_glob(key)})));
}

void ParentFinder::add_row_key(const std::string& key) {
  row_keys_.insert(key);
  std::erase_if(key_patterns_, [&](const auto& entry) {
    if (entry.first.matches(key)) found_.erase(entry.second);
    return !found_.contains(entry.second);
  });
}

void ParentFinder::add_row_parents(Parents& parents, const Glob& glob, const Selectors& selectors,
                                   bool needs_success) {
  if (!glob.is_literal()) key_patterns_.emplace_back(glob, selectors);
  for (auto key = row_keys_.lower_bound(std::string(glob.prefix()));
       key != row_keys_.end() &&
       (glob.is_literal() ? *key == glob.pattern() : key->starts_with(glob.prefix()));
       ++key) {
    if (glob.matches(*key)) parents.keys.push_back({*key, needs_success});
  }
}

void ParentFinder::add_parents(Parents& parents, const Selectors& selectors, bool needs_success) {
  const Strings& words = needs_success ? selectors.first : selectors.second;
  if (words.empty()) return;
  for (const Selector& selector : alternatives_of(words)) {
    const std::size_t keys_before = parents.keys.size();
    const std::size_t jobs_before = parents.jobs.size();
    if (const Selector::Term* const term = selector.term("key");
        term != nullptr && selector.terms.size() == 1 && selectors != of_flags_) {
      for (const std::string& pattern : term->globs)
        add_row_parents(parents, Glob(pattern), selectors, needs_success);
    }
    for (const JobId id : selected_parents(site_, selector)) {
      // An earlier row takes the place of a job that has given the key up.
      if (parents.keys.size() == keys_before || !row_keys_.contains(existing_job(site_.history(), id).key))
        parents.jobs.push_back({id, needs_success});
    }
    if (parents.keys.size() == keys_before && parents.jobs.size() == jobs_before) {
      throw InputError(fmt::format("there is no job to wait for, since no job matches {}; submit that first",
                                   in_quotes(join(words, " "))));
    }
  }
}

std::shared_ptr<const Parents> ParentFinder::parents_of(const JobOptions& options, Count row) {
  if (!options.has_parents()) return nullptr;
  if (const auto known = by_row_.find(row); known != by_row_.end()) return known->second;
  const Selectors selectors{options.after, options.after_any};
  if (!found_.contains(selectors)) {
    Parents parents{.gate = fmt::format("{}.{}", bundle_, gates_++)};
    add_parents(parents, selectors, true);
    add_parents(parents, selectors, false);
    found_[selectors] = std::make_shared<const Parents>(std::move(parents));
  }
  return selectors == of_flags_ ? found_[selectors] : by_row_[row] = found_[selectors];
}

}  // namespace rq
