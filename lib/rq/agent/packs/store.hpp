#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rq/agent/messages.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// What the ledger keeps of a pack beside its job. The table's definition says more.
struct Pack {
  JobId job = 0;
  std::string site;
  LineId line = unsorted_line;
  std::string bundle;
  std::string folder;
  Count slots = 1;
  Count slot_cores = 1;
  Count slot_gpus = 0;
  std::optional<Bytes> slot_mem;
  Seconds linger{};
  Ticket tickets = 0;

  Count read_bytes = 0;
  /// The agent has opened its records and not closed them, so only it can say which tasks have begun.
  bool is_attended = false;
  std::string node;
  std::optional<Instant> alive;
  /// Of tasks, that have ended, and their time.
  Count runs = 0;
  Seconds lent{};
  std::optional<Instant> lent_since;
  std::string queue;
  double slot_charge = 0;
  std::optional<Instant> closed;
  std::string trouble;

  bool operator==(const Pack&) const = default;
};

inline Path packs_folder(const Site& site) { return site.spool().root() / "packs"; }

void save_pack(Ledger& ledger, const Pack& pack);
std::optional<Pack> find_pack(Ledger& ledger, JobId job);
std::vector<Pack> open_packs(Ledger& ledger, const std::string& site);
/// The newest first.
std::vector<Pack> latest_packs(Ledger& ledger, LineId line);
Count unfinished_task_count(Ledger& ledger, const Pack& pack, Count most = max_count);
/// The packs of these jobs that have no task left and are about to end.
Count packs_winding_up(Ledger& ledger, const std::vector<JobId>& jobs);

/// The mean run time of the class's latest jobs that completed.
std::optional<Milliseconds> usual_time_of_class(Ledger& ledger, const std::string& site,
                                                const std::string& job_class);

/// Call it inside a transaction: that is the lock which keeps hosts from writing over each other.
void give_orders(const Site& site, const Pack& pack, std::string_view lines);

/// For a workflow that has ended. Tells its packs that have no task left not to wait for more, unless a
/// running workflow has used them too, and gives their ids.
std::vector<JobId> dismiss_idle_packs(const Site& site, std::int64_t workflow);
/// For a line whose next pack finds no room. Tells the packs of other lines that only wait for more tasks to
/// end.
void dismiss_lingering_packs(const Site& site, LineId waiting_line);
/// Lets the next pass send a pack although the last has failed.
void forget_pack_trouble(Ledger& ledger, const std::string& site);
/// Deletes the folders of packs that ended a while ago.
void sweep_packs(const Site& site);

}  // namespace rq
