#include "rq/site/site.hpp"

#include <fmt/format.h>

#include "rq/ledger/sites.hpp"
#include "rq/os/identity.hpp"
#include "rq/os/process.hpp"
#include "rq/scheduler/registry.hpp"
#include "rq/site/discovery.hpp"

namespace rq {

Dialects known_dialects() {
  Dialects dialects;
  for (const Backend& backend : backends()) dialects.emplace(backend.name, backend.dialect_keys);
  return dialects;
}

std::optional<Path> Session::profile_path() const {
  if (!options_.profile.empty()) return options_.profile;
  if (std::string named = os::variable("RQ_PROFILE"); !named.empty()) return named;
  for (Path path : {os::xdg_folder("XDG_CONFIG_HOME", ".config") / "profile.toml",
                    os::own_executable().parent_path().parent_path() / "etc/rq/profile.toml"}) {
    if (os::file_exists(path)) return path;
  }
  return std::nullopt;
}

const Profile& Session::settings() {
  if (!profile_) reload_profile();
  return *profile_;
}

void Session::reload_profile() {
  const auto path = profile_path();
  use_profile(path ? read_profile(*path, known_dialects()).checked() : Profile{});
}

void Session::use_profile(Profile profile) {
  profile_ = std::move(profile);
  has_queues_ = !profile_->queues.empty();
  site_.clear();
  site_remembered_ = false;
  backend_ = nullptr;
  scheduler_.reset();
  if (ledger_ && ledger_->path() != ledger_path()) ledger_.reset();
  spool_.clear();
}

const Profile& Session::profile() {
  settings();
  if (has_queues_) return *profile_;
  Profile found = discovered_profile(*this);
  profile_->queues = std::move(found.queues);
  SiteSettings& site = profile_->site;
  if (site.name.empty()) site.name = found.site.name;
  if (!site.max_array_size) site.max_array_size = found.site.max_array_size;
  const std::size_t settings_before = site.dialect.size();
  site.dialect.merge(found.site.dialect);
  if (site.dialect.size() != settings_before) scheduler_.reset();
  has_queues_ = true;
  return *profile_;
}

const std::string& Session::site() {
  if (site_.empty()) site_ = settings().site.name;
  if (site_.empty()) site_ = profile().site.name;
  if (site_.empty()) site_ = backend().name;
  return site_;
}

const Backend& Session::backend() {
  if (backend_ != nullptr) return *backend_;
  const SiteSettings& site = settings().site;
  if (!site.scheduler.empty()) return *(backend_ = &backend_named(site.scheduler));
  const std::string folders = site.command_dir.empty() ? os::search_path() : site.command_dir;
  const Backend& local = backends().back();
  for (const Backend& candidate : backends()) {
    if (&candidate != &local && candidate.is_installed(folders)) return *(backend_ = &candidate);
  }
  if (!site.command_dir.empty()) {
    throw UnreachableError(
        fmt::format("there are no scheduler commands in site.command_dir, {}", site.command_dir));
  }
  // Cron has a short PATH, and a login node is no place to run jobs.
  for (const SiteRecord& known : has_ledger() ? known_sites(ledger()) : std::vector<SiteRecord>{}) {
    if (known.scheduler == local.name) continue;
    throw UnreachableError(fmt::format(
        "the ledger knows the {} site {}, but its commands are not on PATH; load its module or set "
        "site.command_dir. To run jobs on this machine instead, set site.scheduler = \"local\"",
        known.scheduler, in_quotes(known.name)));
  }
  return *(backend_ = &local);
}

Scheduler& Session::scheduler() {
  if (!scheduler_) {
    scheduler_ = backend().connect({.site = settings().site,
                                    .state_folder = spool() / backend().name,
                                    .read_only = options_.writes != SessionOptions::Writes::ledger});
  }
  return *scheduler_;
}

Seconds Session::poll_interval() {
  return settings().site.poll_interval.value_or(scheduler().traits().poll_interval);
}

Path Session::ledger_path() {
  Path path = options_.ledger;
  if (path.empty()) path = os::variable("RQ_LEDGER");
  if (path.empty()) path = settings().site.ledger;
  if (path.empty()) path = os::xdg_folder("XDG_STATE_HOME", ".local/state") / "ledger.db";
  return std::filesystem::absolute(path);
}

Ledger& Session::ledger() {
  if (!ledger_) {
    const bool writes = options_.writes == SessionOptions::Writes::ledger;
    ledger_ = std::make_unique<Ledger>(ledger_path(), writes ? Ledger::Access::write : Ledger::Access::read);
  }
  return *ledger_;
}

bool Session::has_ledger() { return ledger_ || os::file_exists(ledger_path()); }

Ledger& Session::site_ledger() {
  if (!site_remembered_) {
    const std::string& name = site();
    if (ledger().is_writable()) remember_site(ledger(), name, backend().name);
    site_remembered_ = true;
  }
  return ledger();
}

const Path& Session::spool() {
  if (spool_.empty()) {
    std::error_code ignored;
    const Path ledger_file = std::filesystem::weakly_canonical(ledger_path(), ignored);
    const Path folder = settings().site.spool_dir;
    spool_ =
        (folder.empty() ? ledger_file.parent_path() : folder) / (ledger_file.filename().string() + ".spool");
  }
  return spool_;
}

}  // namespace rq
