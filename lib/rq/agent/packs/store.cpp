#include "rq/agent/packs/store.hpp"

#include <set>

#include <fmt/format.h>

#include "rq/jobs/bundle.hpp"
#include "rq/ledger/selection.hpp"

namespace rq {
namespace {

template <typename AnyPack, typename Use>
void pack_columns(AnyPack& pack, Use use) {
  use(pack.job, pack.site, pack.line, pack.bundle, pack.folder, pack.slots, pack.slot_cores, pack.slot_gpus,
      pack.slot_mem, pack.linger, pack.tickets, pack.read_bytes, pack.is_attended, pack.node, pack.alive,
      pack.runs, pack.lent, pack.lent_since, pack.queue, pack.slot_charge, pack.closed, pack.trouble);
}

std::vector<Pack> read_packs(Query rows) {
  std::vector<Pack> packs;
  while (rows.next()) pack_columns(packs.emplace_back(), [&](auto&... fields) { rows.read(fields...); });
  return packs;
}

// Inside a transaction.
std::vector<JobId> dismiss_if_idle(const Site& site, const std::vector<Pack>& packs) {
  std::vector<JobId> dismissed;
  for (const Pack& pack : packs) {
    if (unfinished_task_count(site.ledger(), pack, 1) > 0) continue;
    give_orders(site, pack, encode(Order{.kind = Order::Kind::stop}));
    dismissed.push_back(pack.job);
  }
  return dismissed;
}

}  // namespace

void save_pack(Ledger& ledger, const Pack& pack) {
  pack_columns(pack, [&](const auto&... fields) {
    ledger.run(fmt::format("REPLACE INTO pack VALUES ({})", join(Strings(sizeof...(fields), "?"), ",")),
               fields...);
  });
}

std::optional<Pack> find_pack(Ledger& ledger, JobId job) {
  std::vector<Pack> found = read_packs(ledger.query("SELECT * FROM pack WHERE job = ?", job));
  return found.empty() ? std::nullopt : std::optional{std::move(found.front())};
}

std::vector<Pack> open_packs(Ledger& ledger, const std::string& site) {
  return read_packs(ledger.query("SELECT * FROM pack WHERE site = ? AND closed IS NULL ORDER BY job", site));
}

std::vector<Pack> latest_packs(Ledger& ledger, LineId line) {
  return read_packs(ledger.query("SELECT * FROM pack WHERE line = ? ORDER BY job DESC LIMIT 50", line));
}

Count unfinished_task_count(Ledger& ledger, const Pack& pack, Count most) {
  return ledger
      .value<Count>(fmt::format("SELECT count(*) FROM (SELECT 1 FROM job INDEXED BY job_unsettled WHERE {} "
                                "AND pack = ?2 LIMIT ?3)",
                                is_sent_at_site),
                    pack.site, pack.job, most)
      .value();
}

Count packs_winding_up(Ledger& ledger, const std::vector<JobId>& jobs) {
  Count count = 0;
  for (const Pack& pack : read_packs(
           ledger.query("SELECT * FROM pack WHERE closed IS NULL AND job IN (SELECT pack FROM job WHERE " +
                        selector_sql({.ids = jobs}) + ")")))
    count += pack.linger == 0s && unfinished_task_count(ledger, pack, 1) == 0 ? 1 : 0;
  return count;
}

std::optional<Milliseconds> usual_time_of_class(Ledger& ledger, const std::string& site,
                                                const std::string& job_class) {
  return ledger.value<Milliseconds>(
      fmt::format("SELECT CAST(avg(elapsed_s) * 1000 AS INTEGER) FROM (SELECT elapsed_s"
                  " FROM job INDEXED BY job_own_by_class CROSS JOIN attempt a ON a.job = job.id"
                  " WHERE class = ? AND site = ? AND source != 'others' AND a.state = 'completed' AND {}"
                  " ORDER BY job.submitted DESC LIMIT 200)",
                  is_no_pack),
      job_class, site);
}

// The line end closes whatever a process was writing when it was killed.
void give_orders(const Site& site, const Pack& pack, std::string_view lines) {
  site.spool().change([&] { os::append_to_file(orders_in(pack.folder), fmt::format("\n{}", lines)); });
}

std::vector<JobId> dismiss_idle_packs(const Site& site, std::int64_t workflow) {
  // Workflows with like jobs share packs.
  constexpr const char* packs_of_no_other_workflow =
      "SELECT * FROM pack WHERE site = ?1 AND closed IS NULL"
      " AND job IN (SELECT pack FROM intercepted_job i CROSS JOIN job ON id = i.job WHERE workflow = ?2)"
      " AND job NOT IN (SELECT pack FROM workflow w CROSS JOIN intercepted_job i ON i.workflow = w.id"
      " CROSS JOIN job ON job.id = i.job"
      " WHERE w.site = ?1 AND NOT w.settled AND w.ended IS NULL AND w.id != ?2 AND pack NOT NULL)";
  std::vector<JobId> dismissed;
  site.ledger().transact([&] {
    const auto packs = read_packs(site.ledger().query(packs_of_no_other_workflow, site.name(), workflow));
    dismissed = dismiss_if_idle(site, packs);
  });
  return dismissed;
}

void dismiss_lingering_packs(const Site& site, LineId waiting_line) {
  std::vector<Pack> packs = open_packs(site.ledger(), site.name());
  std::erase_if(packs, [&](const Pack& pack) {
    return pack.linger == 0s || !pack.is_attended || pack.line == waiting_line;
  });
  if (!packs.empty()) site.ledger().transact([&] { dismiss_if_idle(site, packs); });
}

void forget_pack_trouble(Ledger& ledger, const std::string& site) {
  ledger.run("UPDATE pack SET trouble = NULL WHERE trouble NOT NULL AND site = ?", site);
}

void sweep_packs(const Site& site) {
  const Strings names = os::list_folder(packs_folder(site));
  if (names.empty()) return;
  const Instant long_ago = site.now() - files_kept;
  std::set<Path> needed;
  for (Query rows = site.ledger().query("SELECT folder FROM pack WHERE ifnull(closed > ?, 1)", long_ago);
       rows.next();)
    needed.insert(Path(rows.get<std::string>()).filename());
  for (const std::string& name : names) {
    const Path folder = packs_folder(site) / name;
    if (!needed.contains(name) &&
        std::max(os::modified_at(folder), os::modified_at(records_in(folder))) < long_ago)
      os::remove_tree(folder);
  }
}

}  // namespace rq
