#include "rq/site/discovery.hpp"

#include <functional>

#include <fmt/format.h>

#include "rq/jobs/directives.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/identity.hpp"
#include "rq/os/process.hpp"
#include "rq/plan/lint.hpp"
#include "rq/profile/toml_text.hpp"
#include "rq/scheduler/registry.hpp"

namespace rq {
namespace {

constexpr Seconds discovery_lifetime = 6h;

// A queue that would never win is marked as such, so that the printed profile passes --check.
void demote_shadowed_queues(Discovery& discovery) {
  Profile profile;
  for (const DiscoveredQueue& found : discovery.queues) profile.queues.push_back(found.queue);
  for (std::size_t at = 0; at < profile.queues.size(); ++at) {
    const Queue* const rival = always_preferred_to(profile.queues[at], profile);
    if (rival == nullptr || profile.queues[at].priority < 0) continue;
    discovery.queues[at].queue.priority = -1;
    discovery.queues[at].notes.push_back(
        fmt::format("Only used when asked for: {} takes the same jobs and ranks higher.", rival->name));
  }
}

// A folder that was merely found is only suggested: it may hold wrappers for some of the commands.
std::string command_dir_lines(Session& session) {
  const auto setting = [](std::string_view folder) { return "command_dir = " + toml_string(folder); };
  if (const std::string& given = session.settings().site.command_dir; !given.empty())
    return setting(given) + "\n";
  if (&session.backend() == &backends().back()) return "";
  const std::string path = os::search_path();
  for (const std::string_view folder : split_words(path, ":")) {
    if (!session.backend().is_installed(folder)) continue;
    if (folder == "/usr/bin" || folder == "/bin") break;
    return toml_comment("For cron, whose PATH is short:") + toml_comment(setting(folder));
  }
  return "";
}

// One home folder can serve several clusters, and one host can reach several.
Path discovery_cache(Session& session) {
  const SiteSettings& site = session.settings().site;
  std::string identity = fmt::format("{}\n{}\n{}\n", os::host_name(), site.command_dir, os::search_path());
  for (const auto& [key, value] : site.dialect) identity += fmt::format("{}={}\n", key, value);
  for (const auto& [name, value] : site.env) identity += fmt::format("{}={}\n", name, value);
  for (const std::string& name : session.backend().cluster_variables)
    identity += os::variable(name.c_str()) + "\n";
  return os::xdg_folder("XDG_CACHE_HOME", ".cache") /
         fmt::format("{}-{:016x}.toml", session.backend().name, std::hash<std::string>{}(identity));
}

std::optional<Profile> read_cached(const Path& cache) {
  const auto text = os::read_file(cache);
  if (!text) return std::nullopt;
  ProfileReading reading = parse_profile(*text, cache, known_dialects());
  if (!reading.problems.empty() || reading.profile.queues.empty()) return std::nullopt;
  return std::move(reading.profile);
}

void check_directives(Session& session, std::vector<Problem>& problems) {
  const auto check = [&](const Strings& directives, const Source& source) {
    try {
      if (!directives.empty()) profile_directives(session.scheduler(), directives);
    } catch (const InputError& error) {
      problems.push_back({source, error.what()});
    }
  };
  const Profile& profile = session.settings();
  check(profile.defaults.directives, {});
  for (const Queue& queue : profile.queues) check(queue.directives, queue.source);
  for (const JobClass& job_class : profile.classes.all()) {
    check(job_class.layer.directives, job_class.source);
    for (const Rule& rule : job_class.rules) check(rule.layer.directives, rule.source);
  }
}

}  // namespace

std::string discover_profile_text(Session& session) {
  Discovery discovery = session.scheduler().discover();
  demote_shadowed_queues(discovery);
  std::string text =
      toml_comment(fmt::format("What {} reports, from rq-match --discover.", session.backend().name)) +
      toml_comment("Save it as ~/.config/rq/profile.toml and edit it; see rq-profile(5).");
  for (const std::string& note : discovery.notes) text += toml_comment(note);
  text += "\n[site]\n";
  if (!discovery.site_name.empty()) text += fmt::format("name = {}\n", toml_string(discovery.site_name));
  text += fmt::format("scheduler = {}\n", toml_string(session.backend().name));
  text += command_dir_lines(session);
  if (discovery.max_array_size) text += fmt::format("max_array_size = {}\n", *discovery.max_array_size);
  if (!discovery.dialect.empty()) text += fmt::format("\n[site.{}]\n", session.backend().name);
  for (const auto& [key, value] : discovery.dialect)
    text += fmt::format("{} = {}\n", toml_key(key), toml_string(value));
  for (const DiscoveredQueue& found : discovery.queues) {
    text += "\n";
    for (const std::string& note : found.notes) text += toml_comment(note);
    text += toml_table(found.queue);
  }
  return text;
}

Profile discovered_profile(Session& session) {
  const auto parse = [](const std::string& text) {
    return parse_profile(text, "the discovered profile", known_dialects()).checked();
  };
  // This machine is quicker to ask than a cache.
  if (&session.backend() == &backends().back()) return parse(discover_profile_text(session));

  const Path cache = discovery_cache(session);
  const Seconds age = os::now() - os::modified_at(cache).value_or(distant_past);
  auto cached = read_cached(cache);
  if (cached && std::chrono::abs(age) < discovery_lifetime) return std::move(*cached);
  std::string text;
  try {
    text = discover_profile_text(session);
  } catch (const UnreachableError&) {
    if (cached) return std::move(*cached);
    throw;
  }
  try {
    if (!session.is_dry_run()) os::write_file(cache, text);
  } catch (const Error& error) {
    session.console().note(fmt::format("{}; the queues will be discovered again next time", error.what()));
  }
  return parse(text);
}

std::vector<Problem> check_profile(Session& session, const Path& file) {
  ProfileReading reading = read_profile(file, known_dialects());
  session.use_profile(std::move(reading.profile));
  std::vector<Problem> problems = std::move(reading.problems);
  const auto add = [&problems](const std::vector<Problem>& more) {
    problems.insert(problems.end(), more.begin(), more.end());
  };
  if (!session.settings().queues.empty()) add(find_dead_settings(session.settings()));
  try {
    check_directives(session, problems);
    std::vector<Queue> live;
    for (DiscoveredQueue& found : session.scheduler().discover().queues)
      live.push_back(std::move(found.queue));
    // This machine runs whatever queues a profile describes.
    if (&session.backend() != &backends().back()) add(find_contradictions(session.settings(), live));
  } catch (const UnreachableError& error) {
    session.console().note(
        fmt::format("the bounds were not compared with the scheduler's: {}", error.what()));
  }
  return problems;
}

}  // namespace rq
