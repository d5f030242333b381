#include "rq/site/open.hpp"

#include <fmt/format.h>

#include "rq/ledger/events.hpp"
#include "rq/ledger/sites.hpp"
#include "rq/os/environment.hpp"
#include "rq/os/process.hpp"
#include "rq/scheduler/registry.hpp"
#include "rq/site/discovery.hpp"
#include "rq/site/stand_in_scheduler.hpp"

namespace rq {
namespace {

std::vector<SiteRecord> sites_in(Ledger& ledger) {
  return ledger.exists() ? known_sites(ledger) : std::vector<SiteRecord>{};
}

const Backend& find_backend(const SiteSettings& settings, Ledger& ledger) {
  if (!settings.scheduler.empty()) return backend_named(settings.scheduler);
  const std::string folders = settings.command_dir.empty() ? os::search_path() : settings.command_dir;
  if (const Backend* const found = first_installed(folders)) return *found;
  if (!settings.command_dir.empty()) {
    throw UnreachableError(
        fmt::format("there are no scheduler commands in site.command_dir, {}", settings.command_dir));
  }
  const Backend& local = backends().back();
  // Cron has a short PATH, and a login node is no place to run jobs.
  for (const SiteRecord& known : sites_in(ledger)) {
    if (known.scheduler == local.name) continue;
    throw UnreachableError(fmt::format(
        "the ledger knows the {} site {}, but its commands are not on PATH; load its module or set "
        "site.command_dir. To run jobs on this machine instead, set site.scheduler = \"local\"",
        known.scheduler, in_quotes(known.name)));
  }
  return local;
}

std::string name_in_ledger(const SiteSettings& settings, Ledger& ledger) {
  for (const SiteRecord& known : sites_in(ledger)) {
    if (settings.scheduler.empty() || known.scheduler == settings.scheduler) return known.name;
  }
  return "";
}

Path spool_folder(const SiteSettings& settings, const Path& ledger) {
  std::error_code ignored;
  const Path file = std::filesystem::weakly_canonical(ledger, ignored);
  return (settings.spool_dir.empty() ? file.parent_path() : Path(settings.spool_dir)) /
         (file.filename().string() + ".spool");
}

void connect_scheduler(Site::Parts& parts, Writes writes) {
  parts.scheduler = parts.backend->connect({.site = parts.profile->site,
                                            .state_folder = parts.spool.root() / parts.backend->name,
                                            .read_only = writes != Writes::ledger});
}

// What the profile says beats what was discovered.
void add_discovered(Profile& profile, Profile found) {
  profile.queues = std::move(found.queues);
  for (Queue& queue : profile.queues) queue.discovered = true;
  profile.policies.insert(profile.policies.end(), found.policies.begin(), found.policies.end());
  profile.limits.insert(profile.limits.end(), found.limits.begin(), found.limits.end());
  if (profile.site.name.empty()) profile.site.name = found.site.name;
  if (!profile.site.max_array_size) profile.site.max_array_size = found.site.max_array_size;
  profile.site.dialect.merge(found.site.dialect);
}

}  // namespace

std::optional<Path> find_profile(const SiteOptions& options) {
  if (!options.profile.empty()) return options.profile;
  if (std::string named = os::variable("RQ_PROFILE"); !named.empty()) return named;
  for (Path path : {os::xdg_folder("XDG_CONFIG_HOME", ".config") / "profile.toml",
                    os::own_executable().parent_path().parent_path() / "etc/rq/profile.toml"}) {
    if (os::file_exists(path)) return path;
  }
  return std::nullopt;
}

Profile load_profile(const SiteOptions& options) {
  const auto path = find_profile(options);
  return path ? read_profile(*path, known_dialects()).checked() : Profile{};
}

std::shared_ptr<Ledger> open_ledger(const SiteOptions& options, const Profile& profile) {
  Path path = options.ledger;
  if (path.empty()) path = os::variable("RQ_LEDGER");
  if (path.empty()) path = profile.site.ledger;
  if (path.empty()) path = os::xdg_folder("XDG_STATE_HOME", ".local/state") / "ledger.db";
  return Ledger::on_first_use(std::filesystem::absolute(path), options.writes == Writes::ledger
                                                                   ? Ledger::Access::write
                                                                   : Ledger::Access::read);
}

Site open_site(const SiteOptions& options, Reach reach, Profile written) {
  const auto profile = std::make_shared<Profile>(std::move(written));
  const SiteSettings& settings = profile->site;
  Site::Parts parts{.profile = profile, .ledger = open_ledger(options, *profile), .note = options.note};
  parts.spool = Spool(spool_folder(settings, parts.ledger->path()), options.writes == Writes::ledger);
  parts.name = settings.name;
  // Without queues the name is the scheduler's to tell, and the ledger has what it said last.
  if (parts.name.empty() && profile->queues.empty() && reach == Reach::ledger)
    parts.name = name_in_ledger(settings, *parts.ledger);
  try {
    if (reach != Reach::ledger || parts.name.empty()) parts.backend = &find_backend(settings, *parts.ledger);
    if (reach != Reach::ledger) connect_scheduler(parts, options.writes);
    if (reach == Reach::queues && profile->queues.empty()) {
      const std::size_t dialect_keys = settings.dialect.size();
      add_discovered(*profile, discovered_profile(Site(parts), options.writes != Writes::nothing));
      if (settings.dialect.size() != dialect_keys) connect_scheduler(parts, options.writes);
    }
    if (parts.name.empty()) parts.name = settings.name.empty() ? parts.backend->name : settings.name;
    if (reach == Reach::ledger) parts.outage = "this command does not ask the scheduler";
  } catch (const UnreachableError& error) {
    parts.outage = error.what();
    if (parts.name.empty()) parts.name = name_in_ledger(settings, *parts.ledger);
    if (parts.name.empty()) parts.name = any_site;
  }
  if (!parts.outage.empty())
    parts.scheduler = std::make_shared<StandInScheduler>(parts.scheduler, parts.outage);
  return Site(std::move(parts));
}

}  // namespace rq
