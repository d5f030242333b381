#include "rq/jobs/bundle.hpp"

#include "rq/ledger/jobs.hpp"
#include "rq/ledger/submissions.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/identity.hpp"
#include "rq/scheduler/script/launcher.hpp"

namespace rq {
namespace {

/// A job that has ended can still be requeued by hand, and a lost one can turn up.
constexpr Seconds kept_after_end = 2 * one_day;
/// A folder that the ledger does not know may serve a job from before the ledger was lost.
constexpr Seconds kept_when_unknown = 60 * one_day;

std::optional<bool> folder_is_needed(Ledger& ledger, const std::string& name, Instant since) {
  const auto as_bundle = bundle_is_needed(ledger, name, since);
  return as_bundle ? as_bundle : submission_is_needed(ledger, name, since);
}

void remove_old_folders(const Site& site) {
  const Instant now = site.now();
  const Path stamp = site.spool().root() / "swept";
  if (!os::file_exists(site.spool().root()) ||
      std::chrono::abs(now - os::modified_at(stamp).value_or(distant_past)) < 1h) {
    return;
  }
  os::write_file(stamp, "");
  std::set<std::string> kept;
  for (const std::string& name : os::list_folder(site.spool().root())) {
    if (name.size() != 16 || name.find_first_not_of("0123456789abcdef") != std::string::npos) continue;
    const Path folder = site.spool().root() / name;
    const auto needed = folder_is_needed(site.ledger(), name, now - kept_after_end);
    const Seconds age = now - os::modified_at(folder).value_or(now);
    if (needed.value_or(age < kept_when_unknown) || age < 1h) {
      kept.insert(name);
    } else {
      os::remove_tree(folder);
    }
  }
  forget_environments(site, kept);
}

}  // namespace

Path script_path(const Site& site, const std::string& bundle) {
  return site.spool().root() / bundle / "script";
}

Bundle::Bundle(const Site& site, std::optional<std::string> script)
    : site_(site), name_(os::random_token()), script_(std::move(script)) {}

void Bundle::keep_script() {
  if (script_ && !script_kept_)
    site_.spool().change([&] { os::write_file(script_path(site_, name_), *script_); });
  script_kept_ = true;
}

void Bundle::keep_for_later() {
  const Path environment = site_.spool().root() / name_ / "environment";
  if (os::file_exists(environment)) return;
  site_.spool().change([&] {
    if (script_) os::write_file(script_path(site_, name_), *script_, os::Durability::on_disk);
    os::write_file(environment, os::Environment::current().serialized(), os::Durability::on_disk);
  });
  script_kept_ = true;
}

std::optional<os::Environment> saved_environment(const Site& site, const std::string& bundle) {
  const auto text = os::read_file(site.spool().root() / bundle / "environment");
  return text ? std::optional{os::Environment::from_serialized(*text)} : std::nullopt;
}

void forget_environments(const Site& site, const std::set<std::string>& folders) {
  std::vector<std::pair<std::string, Path>> saved;
  for (const std::string& folder : folders) {
    for (const char* const name : {"environment", environment_script_name}) {
      Path path = site.spool().root() / folder / name;
      if (!folder.empty() && os::file_exists(path)) saved.emplace_back(folder, std::move(path));
    }
  }
  if (saved.empty()) return;
  Ledger& ledger = site.ledger();
  ledger.transact([&] {
    for (const auto& [folder, path] : saved) {
      if (folder_is_needed(ledger, folder, distant_future) == false)
        site.spool().change([&] { os::remove_tree(path); });
    }
  });
}

void sweep_spool(const Site& site) {
  site.spool().change([&] { remove_old_folders(site); });
}

}  // namespace rq
