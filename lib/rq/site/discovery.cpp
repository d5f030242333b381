#include "rq/site/discovery.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/os/process.hpp"
#include "rq/plan/lint.hpp"
#include "rq/profile/toml_text.hpp"
#include "rq/scheduler/common/cluster_cache.hpp"
#include "rq/scheduler/registry.hpp"

namespace rq {
namespace {

constexpr Seconds hardware_lifetime = 6h;
/// Somebody who has had a limit raised should not be kept out for hours by the old one.
constexpr Seconds rules_lifetime = 15min;

Seconds lifetime_of(const Profile& found) {
  const auto may_refuse = [](const Policy& policy) {
    return !policy.checked && policy.default_account.empty() && policy.default_qos.empty();
  };
  return !found.limits.empty() || std::ranges::any_of(found.policies, may_refuse) ? rules_lifetime
                                                                                  : hardware_lifetime;
}

// This machine is quicker to ask than a cache.
ClusterCache cache_for(const Site& site) {
  const bool is_local = &site.backend() == &backends().back();
  return {is_local ? Path{} : os::xdg_folder("XDG_CACHE_HOME", ".cache"), site.profile().site,
          site.backend().cluster_variables};
}

// The number counts up whenever discovery learns more, so that an older release's entry is not used.
Path cache_name(const Site& site) { return site.backend().name + "3.toml"; }

// A queue that would never win is marked as such, so that the printed profile passes --check.
void demote_shadowed_queues(Discovery& discovery) {
  Profile profile{.policies = discovery.policies, .limits = discovery.submit_caps};
  profile.site.rank.assign(discovered_rank.begin(), discovered_rank.end());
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
std::string command_dir_lines(const Site& site) {
  const auto setting = [](std::string_view folder) { return "command_dir = " + toml_string(folder); };
  if (const std::string& given = site.profile().site.command_dir; !given.empty())
    return setting(given) + "\n";
  if (&site.backend() == &backends().back()) return "";
  const std::string path = os::search_path();
  for (const std::string_view folder : split_words(path, ":")) {
    if (!site.backend().is_installed(folder)) continue;
    if (folder == "/usr/bin" || folder == "/bin") break;
    return toml_comment("For cron, whose PATH is short:") + toml_comment(setting(folder));
  }
  return "";
}

std::optional<Profile> usable_profile(const std::string& text, const Path& file) {
  ProfileReading reading = parse_profile(text, file, known_dialects());
  if (!reading.problems.empty() || reading.profile.queues.empty()) return std::nullopt;
  return std::move(reading.profile);
}

std::string describe_live_site(const Site& site) {
  Discovery discovery = site.scheduler().discover();
  demote_shadowed_queues(discovery);
  std::string text =
      toml_comment(fmt::format("What {} reports, from rq-match --discover.", site.backend().name)) +
      toml_comment("Save it as ~/.config/rq/profile.toml and edit it; see rq-profile(5).");
  for (const std::string& note : discovery.notes) text += toml_comment(note);
  text += "\n[site]\n";
  if (!discovery.site_name.empty()) text += fmt::format("name = {}\n", toml_string(discovery.site_name));
  text += fmt::format("scheduler = {}\n", toml_string(site.backend().name));
  text += command_dir_lines(site);
  Strings rank;
  for (const RankKey key : discovered_rank)
    rank.push_back(toml_string(rank_key_names.at(static_cast<std::size_t>(key))));
  text += fmt::format("rank = [{}]\n", join(rank, ", "));
  if (discovery.max_array_size) text += fmt::format("max_array_size = {}\n", *discovery.max_array_size);
  if (!discovery.dialect.empty()) text += fmt::format("\n[site.{}]\n", site.backend().name);
  for (const auto& [key, value] : discovery.dialect)
    text += fmt::format("{} = {}\n", toml_key(key), toml_string(value));
  for (const DiscoveredQueue& found : discovery.queues) {
    text += "\n";
    for (const std::string& note : found.notes) text += toml_comment(note);
    text += toml_table(found.queue);
  }
  for (const Policy& policy : discovery.policies) text += "\n" + toml_table(policy);
  for (const Limit& cap : discovery.submit_caps) text += "\n" + toml_table(cap);
  return text;
}

}  // namespace

std::string discover_profile_text(const Site& site) {
  std::string text = describe_live_site(site);
  const ClusterCache cache = cache_for(site);
  if (cache.find(cache_name(site))) cache.keep(cache_name(site), text);
  return text;
}

Profile discovered_profile(const Site& site, bool may_cache, Seconds oldest) {
  const ClusterCache cache = cache_for(site);
  const Path name = cache_name(site);
  const auto entry = cache.find(name);
  auto cached = entry ? usable_profile(entry->text, cache.path_of(name)) : std::nullopt;
  if (cached && entry->age < std::min(oldest, lifetime_of(*cached))) return std::move(*cached);
  std::string text;
  try {
    text = describe_live_site(site);
  } catch (const UnreachableError&) {
    if (cached) return std::move(*cached);
    throw;
  }
  if (const std::string problem = may_cache ? cache.keep(name, text) : ""; !problem.empty())
    site.note(problem + "; the queues will be discovered again next time");
  return parse_profile(text, "the discovered profile", known_dialects()).checked();
}

}  // namespace rq
