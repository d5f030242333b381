#include "rq/jobs/sweep.hpp"

#include "rq/agent/packs/store.hpp"
#include "rq/jobs/bundle.hpp"
#include "rq/jobs/waiting/sent_list.hpp"
#include "rq/ledger/submissions.hpp"
#include "rq/ledger/usage_blocks.hpp"

namespace rq {
namespace {

/// A folder that the ledger does not know may serve a job from before the ledger was lost.
constexpr Seconds kept_when_unknown = 60 * one_day;
/// This month and the last. Older days seldom change, except by an import, which sees to them itself.
constexpr Seconds recent_usage = 62 * one_day;

// Empty if the ledger knows no such folder.
std::optional<bool> folder_is_needed(Ledger& ledger, const std::string& name, Instant now) {
  const auto as_bundle = ledger.value<bool>(
      "SELECT max(ifnull(ended > ?, 1)) FROM bundle_folder f CROSS JOIN job ON job.id = f.job WHERE f.name = "
      "?",
      now - script_kept, name);
  return as_bundle ? as_bundle : submission_is_needed(ledger, name, now - files_kept);
}

void remove_old_folders(const Site& site, Instant now) {
  std::set<std::string> kept;
  std::set<std::string> bundle_environments;
  for (const std::string& name : os::list_folder(site.spool().root())) {
    if (name.size() != 16 || name.find_first_not_of("0123456789abcdef") != std::string::npos) continue;
    const Path folder = site.spool().root() / name;
    const auto needed = folder_is_needed(site.ledger(), name, now);
    const Seconds age = now - os::modified_at(folder).value_or(now);
    if (!needed.value_or(age < kept_when_unknown) && age >= 1h) {
      os::remove_tree(folder);
    } else if (needed) {
      kept.insert(name);
      bundle_environments.insert(name + "/environment");
    }
  }
  forget_launch_environments(site, kept);
  forget_environments(site, bundle_environments);
}

}  // namespace

void sweep_spool(const Site& site) {
  const Instant now = site.now();
  const Path stamp = site.spool().root() / "swept";
  if (!os::file_exists(site.spool().root()) ||
      std::chrono::abs(now - os::modified_at(stamp).value_or(distant_past)) < 1h)
    return;
  site.spool().change([&] {
    os::write_file(stamp, "");
    remove_old_folders(site, now);
    sweep_bundles(site);
    sweep_packs(site);
    shorten_sent_list(site);
    make_usage_blocks(site.ledger(), {now - recent_usage, now});
  });
}

}  // namespace rq
