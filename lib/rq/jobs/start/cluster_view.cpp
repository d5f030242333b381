#include "rq/jobs/start/cluster_view.hpp"

#include <algorithm>

#include "rq/base/match.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/plan/start/start.hpp"
#include "rq/site/check.hpp"

namespace rq {

bool ClusterView::has_unseen_need(const Strings& options) {
  if (options.empty()) return false;
  if (!traits_) traits_ = site_.scheduler().traits();
  return std::ranges::any_of(options, [&](const std::string& option) {
    return std::ranges::any_of(traits_->options_beyond_snapshot,
                               [&](const std::string& glob) { return glob_matches(glob, option); });
  });
}

void ClusterView::note_options(ResolvedRequest& resolved, const Strings& options) {
  resolved.is_beyond_snapshot = resolved.has_unlike_parts() || has_unseen_need(options) ||
                                std::ranges::any_of(resolved.layers, [&](const Layer* layer) {
                                  return has_unseen_need(layer->directives);
                                });
}

bool ClusterView::has_choice(const Request& request, const Strings& options, Advisor* advisor) try {
  const Profile& profile = site_.profile();
  if (profile.queues.size() < 2 || !ranks_by_start(profile)) return false;
  ResolvedRequest resolved = resolve(profile, request, advisor);
  note_options(resolved, options);
  return place(profile, resolved, LimitBook(profile)).has_choice;
} catch (const InputError&) {
  return false;
}

void ClusterView::look() {
  const auto& snapshots = site_.parts().snapshots;
  const bool is_first = !has_looked();
  snapshot_ = snapshots ? snapshots->current(site_)
                        : std::make_shared<SharedSnapshot>(SharedSnapshot{.failure = site_.outage()});
  if (!is_first || !snapshots) return;
  if (!traits_) traits_ = site_.scheduler().traits();
  for (const Queue& queue : site_.profile().queues) {
    if (queue.directives.empty()) continue;
    try {
      const Directives read = profile_directives(site_.scheduler(), queue.directives);
      features_by_queue_[queue.name] = read.features;
      if (has_unseen_need(read.options)) unseen_queues_.push_back(queue.name);
    } catch (const Error&) {
      unseen_queues_.push_back(queue.name);
    }
  }
}

void ClusterView::enter_into(LimitBook& book) const {
  book.cluster.reset();
  if (!has_looked() || !failure().empty()) return;
  book.cluster = {Vacancies(snapshot_->cluster, site_.now()), features_by_queue_, unseen_queues_,
                  traits_->takes_partition_lists};
  if (site_.ledger().exists()) add_jobs_sent_since(*book.cluster);
}

void ClusterView::add_jobs_sent_since(LiveCluster& cluster) const {
  std::vector<std::pair<JobId, Count>> groups;
  for (Query rows = site_.ledger().query(
           "SELECT min(id), count(*) FROM job INDEXED BY job_of_submission WHERE submission > ? AND site = ?"
           " AND state IN ('submitting', 'pending', 'running')"
           " GROUP BY queue, partition, total_cores, total_gpus, total_mem_bytes, nodes, expected_time_s, "
           "exclusive ORDER BY 1",
           snapshot_->last_submission, site_.name());
       rows.next();) {
    auto& [first, jobs] = groups.emplace_back();
    rows.read(first, jobs);
  }
  for (const auto& [first, jobs] : groups) {
    const std::optional<Job> job = find_job(site_.ledger(), first);
    const Queue* const queue = job && job->grant ? site_.profile().find_queue(job->queue) : nullptr;
    if (queue == nullptr) continue;
    NodeNeed need = cluster.need_in(*queue, *job->grant, job->requested, {});
    if (contains(job->partition, ",")) need.partitions = word_list(job->partition, ",");
    cluster.vacancies.add({std::move(need), jobs});
  }
}

}  // namespace rq
