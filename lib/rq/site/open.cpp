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

Spool spool_of(const SiteSettings& settings, const Path& ledger, bool writable) {
  std::error_code ignored;
  const Path home = std::filesystem::weakly_canonical(ledger, ignored) += ".spool";
  return {settings.spool_dir.empty() ? home : settings.spool_dir / home.filename(), home, writable};
}

void connect_scheduler(Site::Parts& parts, Writes writes) {
  parts.scheduler = parts.backend->connect({.site = parts.profile->site,
                                            .state_folder = parts.spool.root() / parts.backend->name,
                                            .read_only = writes != Writes::ledger});
}

// A plan can do without a snapshot, so a slow scheduler is not waited for as long as a submission would.
ClusterSnapshot take_snapshot(const Site& site) {
  SiteSettings settings = site.profile().site;
  settings.command_timeout = std::min<Seconds>(settings.command_timeout, 5s);
  return site.backend()
      .connect({.site = std::move(settings),
                .state_folder = site.spool().root() / site.backend().name,
                .read_only = true})
      ->snapshot();
}

// What the profile says beats what was discovered.
void add_discovered(Profile& profile, Profile found) {
  profile.fingerprint.add(found.fingerprint.value());
  profile.queues = std::move(found.queues);
  for (Queue& queue : profile.queues) queue.discovered = true;
  profile.policies.insert(profile.policies.end(), found.policies.begin(), found.policies.end());
  profile.limits.insert(profile.limits.end(), found.limits.begin(), found.limits.end());
  if (profile.site.name.empty()) profile.site.name = found.site.name;
  if (!profile.site.rank_is_written) profile.site.rank.assign(discovered_rank.begin(), discovered_rank.end());
  if (!profile.site.max_array_size) profile.site.max_array_size = found.site.max_array_size;
  profile.site.dialect.merge(found.site.dialect);
}

// Without `site.name`, a site has the cluster's own name where its queues are discovered, and otherwise
// that of its kind of scheduler. Whichever the ledger met first stays, so that keys and limits go on counting
// when a first profile is written, or the last one removed.
std::string unwritten_name(const Site::Parts& parts, Reach reach, Writes writes) {
  const std::string& kind = parts.backend->name;
  const SiteSettings& settings = parts.profile->site;
  std::string usual = settings.name.empty() ? kind : settings.name;
  Strings known;
  for (const SiteRecord& site : sites_in(*parts.ledger)) {
    if (site.scheduler == kind) known.push_back(site.name);
  }
  if (known.empty() || has(known, usual)) return usual;
  if (usual != kind) return has(known, kind) ? kind : usual;
  if (reach == Reach::ledger) return known.front();
  try {
    const std::string own = discovered_profile(Site(parts), writes != Writes::nothing).site.name;
    return has(known, own) ? own : kind;
  } catch (const UnreachableError&) {
    return known.front();
  }
}

std::string file_of(const Profile& profile) {
  if (profile.files.empty()) return no_profile;
  const Path file = std::filesystem::absolute(profile.files.back()).lexically_normal();
  std::error_code ignored;
  const bool lasts = !file.string().starts_with("/dev/std") && !file.string().starts_with("/dev/fd/") &&
                     std::filesystem::is_regular_file(file, ignored);
  return lasts ? file.string() : "";
}

std::optional<Path> usual_profile() {
  for (Path path : {os::xdg_folder("XDG_CONFIG_HOME", ".config") / "profile.toml",
                    os::own_executable().parent_path().parent_path() / "etc/rq/profile.toml"}) {
    if (os::file_exists(path)) return path;
  }
  return std::nullopt;
}

Site::Parts with_profile(const Site::Parts& own, const std::string& file, Reach reach, Writes writes) {
  // A job that had no profile gets the one that has been written since.
  const auto path = file == no_profile ? usual_profile() : Path(file);
  Profile profile = path ? read_profile(*path, known_dialects()).checked() : Profile{};
  profile.site.name = own.name;
  if (profile.site.scheduler.empty() && own.backend != nullptr) profile.site.scheduler = own.backend->name;
  // Cron has only the one profile to tell it where the commands are.
  if (profile.site.command_dir.empty()) profile.site.command_dir = own.profile->site.command_dir;
  profile.site.env.insert(own.profile->site.env.begin(), own.profile->site.env.end());
  Site::Parts parts =
      open_site({.ledger = own.ledger->path(), .writes = writes, .note = own.note}, reach, std::move(profile))
          .parts();
  if (reach != Reach::ledger && !parts.outage.empty()) throw UnreachableError(parts.outage);
  if (reach != Reach::ledger && parts.backend != own.backend)
    throw InputError(file + " is for another scheduler");
  parts.profile_file = file;
  parts.ledger = own.ledger;
  parts.history = own.history;
  parts.clock = own.clock;
  return parts;
}

}  // namespace

std::optional<Path> find_profile(const SiteOptions& options) {
  if (!options.profile.empty()) return options.profile;
  if (std::string named = os::variable("RQ_PROFILE"); !named.empty()) return named;
  return usual_profile();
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

const Backend& backend_for(const SiteOptions& options, const Profile& profile) {
  return find_backend(profile.site, *open_ledger(options, profile));
}

Site open_site(const SiteOptions& options, Reach reach, Profile written) {
  const auto profile = std::make_shared<Profile>(std::move(written));
  const SiteSettings& settings = profile->site;
  Site::Parts parts{.profile = profile, .ledger = open_ledger(options, *profile), .note = options.note};
  parts.spool = spool_of(settings, parts.ledger->path(), options.writes == Writes::ledger);
  parts.profile_file = file_of(*profile);
  parts.with_profile = [reach, writes = options.writes](const Site::Parts& own, const std::string& file) {
    return with_profile(own, file, reach, writes);
  };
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
    if (parts.name.empty()) parts.name = unwritten_name(parts, reach, options.writes);
    if (reach == Reach::ledger) parts.outage = "this command does not ask the scheduler";
  } catch (const UnreachableError& error) {
    parts.outage = error.what();
    if (parts.name.empty()) parts.name = name_in_ledger(settings, *parts.ledger);
    if (parts.name.empty()) parts.name = any_site;
  }
  if (!parts.outage.empty())
    parts.scheduler = std::make_shared<StandInScheduler>(parts.scheduler, parts.outage);
  if (parts.outage.empty())
    parts.snapshots = std::make_shared<Snapshots>(take_snapshot, os::xdg_folder("XDG_CACHE_HOME", ".cache"),
                                                  options.writes != Writes::nothing);
  return Site(std::move(parts));
}

}  // namespace rq
