#include "rq/scheduler/local/selection.hpp"

#include <algorithm>

#include "rq/scheduler/common/identity.hpp"

namespace rq::local {

Selection::Selection(const Store& store, std::span<const JobRef> jobs) : store_(store) {
  for (const JobRef& job : jobs) add(job);
}

void Selection::add(const JobRef& job) {
  const auto [base_id, index_text] = split_once(job.job_id.empty() ? job.base_id : job.job_id, '_');
  const std::optional<Count> index = index_text.empty() ? job.index : to_integer(index_text);
  if (!index_text.empty() && !index) return;
  if (const auto id = to_integer(base_id)) {
    add_task(*id, index, job);
  } else if (base_id.empty() && !job.token.empty()) {
    const auto [first, last] = ids_by_token().equal_range(job.token);
    for (auto entry = first; entry != last; ++entry) add_task(entry->second, index, job);
  }
}

void Selection::add_unfinished() {
  for (const Count id : store_.unfinished_ids()) add_task(id, std::nullopt, {});
}

void Selection::add_task(Count id, std::optional<Count> index, const JobRef& job) {
  if (!submissions_.contains(id)) {
    auto stored = store_.submission(id);
    if (!stored) return;
    submissions_[id].stored = std::move(*stored);
  }
  auto& [stored, indices] = submissions_.at(id);
  // Ids start again if the state folder is deleted.
  if (!is_same_submission(job, {.token = stored.token, .shows_token = true, .submitted = stored.submitted}))
    return;
  const std::vector<Count>& all = stored.tasks.indices;
  if (index && stored.is_array) {
    if (std::ranges::binary_search(all, *index)) indices.insert(*index);
  } else if (indices.size() < all.size()) {
    indices.insert(all.begin(), all.end());
  }
}

const std::multimap<std::string, Count>& Selection::ids_by_token() {
  if (!ids_by_token_) {
    ids_by_token_.emplace();
    for (const Count id : store_.all_ids()) {
      if (const auto stored = store_.submission(id)) ids_by_token_->emplace(stored->token, id);
    }
  }
  return *ids_by_token_;
}

}  // namespace rq::local
