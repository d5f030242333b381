#include "rq/pools/sharing.hpp"

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "rq/os/identity.hpp"
#include "rq/os/process.hpp"
#include "rq/pools/demand.hpp"

namespace rq {
namespace {

constexpr std::string_view pool_variable = "RQ_POOL";

bool script_names_pool(const Path& path) {
  constexpr std::size_t largest_script = 1'000'000;
  std::error_code error;
  return std::filesystem::is_regular_file(path, error) &&
         contains(os::read_tail(path, largest_script), pool_variable);
}

// A command that reads RQ_POOL, itself or in a script that it names, can give each pool a demand of its own.
bool answers_by_pool(const Pool& pool, const SiteSettings& site) {
  if (contains(pool.demand, pool_variable)) return true;
  const auto& variables = pool.env.contains("PATH") ? pool.env : site.env;
  const std::string path = variables.contains("PATH") ? variables.at("PATH") : os::search_path();
  const std::string home = os::home_folder().string();
  const std::string command = replace_all(replace_all(pool.demand, "\"", ""), "'", "");
  for (std::string word : word_list(command, " \t\n;|&()<>`")) {
    for (const std::string_view spelling : {"~", "$HOME", "${HOME}"}) {
      if (word.starts_with(spelling)) word.replace(0, spelling.size(), home);
    }
    if (script_names_pool(Path(pool_directory(pool)) / word) ||
        script_names_pool(os::find_program(word, path).value_or("")))
      return true;
  }
  return false;
}

}  // namespace

std::vector<const Pool*> demand_owners(const Profile& profile) {
  std::vector<const Pool*> owners;
  for (const Pool& pool : profile.pools) {
    const auto has_its_demand = [&](const Pool& other) {
      if (!pool.demand_from.empty()) return other.name == pool.demand_from;
      return !pool.demand.empty() && other.demand == pool.demand && other.env == pool.env &&
             pool_directory(other) == pool_directory(pool) && !answers_by_pool(pool, profile.site);
    };
    const std::span earlier = std::span(profile.pools).first(owners.size());
    const auto found = std::ranges::find_if(earlier, has_its_demand);
    owners.push_back(found == earlier.end() ? &pool : owners[found - earlier.begin()]);
  }
  return owners;
}

// Pilots that exist come before any that an earlier pool could send, or they would lose their place in the
// queue. Waiting ones come first, for the same reason as within one pool.
DemandShare share_of(const Profile& profile, const Pool& pool, std::span<const SharingPool> sharers,
                     const PoolSituation& whole, Advisor* advisor) {
  DemandShare share{.rows = {whole.demand.begin(), whole.demand.end()}};
  std::vector<DemandRow> left = share.rows;
  PoolSituation situation = whole;
  situation.demand = left;
  for (const PilotStage stage : {PilotStage::waiting, PilotStage::starting}) {
    for (const SharingPool& sharer : sharers) {
      situation.pilots = sharer.pilots;
      const std::vector<Count> held = units_held(profile, *sharer.pool, situation, stage, advisor);
      for (std::size_t row = 0; row < held.size(); ++row) {
        left[row].count -= held[row];
        if (sharer.pool == &pool || held[row] == 0) continue;
        share.rows[row].count -= held[row];
        share.elsewhere += held[row];
        if (!has(share.other_pools, sharer.pool->name)) share.other_pools.push_back(sharer.pool->name);
      }
    }
  }
  return share;
}

}  // namespace rq
