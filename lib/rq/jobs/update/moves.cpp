#include "rq/jobs/update/moves.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "rq/jobs/commitments.hpp"
#include "rq/jobs/start/cluster_view.hpp"
#include "rq/jobs/update/placement.hpp"
#include "rq/jobs/update/update.hpp"
#include "rq/ledger/history.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/selection.hpp"
#include "rq/plan/start/start.hpp"
#include "rq/sizing/advisor.hpp"

namespace rq {
namespace {

// Somebody else may take the room first, and a job must not then be passed back and forth.
constexpr Seconds time_between_moves = 30min;
constexpr Count most_moves = 3;
/// Tries are counted by this line in a job's history, so its spelling must stay.
constexpr std::string_view move_note = "a pass found an equal queue with room for it";

/// A kind is a queue and a size. Each costs a plan in every pass.
constexpr std::size_t most_kinds = 50;

// The jobs that wait for room and may be moved, by their queue and size. The oldest come first.
std::map<std::string, std::vector<JobId>> movable_jobs(const Site& site, const std::string& profile_file,
                                                       const std::string& job_class) {
  std::map<std::string, std::vector<JobId>> by_kind;
  Query rows = site.ledger().query(
      fmt::format(
          "SELECT id, printf('%s/%d/%d/%d/%d', queue, total_cores, total_gpus, total_mem_bytes, "
          "expected_time_s), reason FROM job"
          " WHERE {} AND +state = 'pending' AND +class = ?2 AND profile IS ?3 AND source = 'rq' AND pool IS "
          "NULL"
          " AND ifnull(instr(partition, ','), 0) = 0 AND (SELECT count(*) < ?4 AND ifnull(max(time), 0) <= ?5"
          " FROM job_change c WHERE c.job = job.id AND what = ?6) ORDER BY id",
          is_tracked_at_site),
      site.name(), job_class, profile_file, most_moves, site.now() - time_between_moves, move_note);
  const auto explain_wait = site.backend().explain_wait;
  while (rows.next()) {
    const auto id = rows.get<JobId>();
    const auto kind = rows.get<std::string>();
    if (explain_wait != nullptr && !explain_wait(rows.get<std::string_view>()).lacks_room) continue;
    if (by_kind.size() < most_kinds || by_kind.contains(kind)) by_kind[kind].push_back(id);
  }
  return by_kind;
}

}  // namespace

void move_waiting_jobs(const Site& site, const std::string& profile_file, const std::string& job_class,
                       const std::set<JobId>& unlisted) {
  ClusterView view(site);
  LedgerAdvisor advisor(site);
  std::optional<LimitBook> book;
  Selector moving;
  for (const auto& [kind, ids] : movable_jobs(site, profile_file, job_class)) {
    const std::optional<Job> job = find_job(site.ledger(), ids.front());
    const auto spec = job ? stored_spec(site.ledger(), *job) : std::nullopt;
    if (!spec || !view.has_choice(spec->request, spec->directives, &advisor)) continue;
    if (!book) {
      view.look();
      view.enter_into(book.emplace(current_book(site, site.now())));
    }
    // The first stands for all of its kind. The update then plans each by itself.
    const ResolvedRequest resolved = resolve(site.profile(), spec->request, &advisor);
    const Labels labels{job->queue, job->job_class, job->account, job->user, nullptr, job->qos};
    for (const JobId id : ids) {
      book->replace(labels, &job->footprint);
      const auto sooner = place_sooner(site, *job, resolved, *book);
      if (!sooner) break;
      book->commit_move(labels, sooner->queue->name, amounts_of(sooner->footprint));
      book->cluster->vacancies.add({*sooner->need});
      moving.ids.push_back(id);
    }
  }
  if (moving.ids.empty()) return;
  std::ranges::sort(moving.ids);
  site.ledger().transact([&] {
    for (const JobId id : moving.ids) add_change(site.ledger(), id, site.now(), std::string(move_note));
  });
  update_by_profile(site, moving, {.may_move = true}, unlisted);
}

}  // namespace rq
