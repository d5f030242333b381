#include "rq/scheduler/common/cluster_cache.hpp"

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/environment.hpp"
#include "rq/os/identity.hpp"
#include "rq/os/process.hpp"

namespace rq {
namespace {

/// Each host and PATH has its own entries, so those that are no longer renewed must not pile up.
constexpr Seconds unused_entry_lifetime = 30 * one_day;

std::size_t hash_of_cluster(const SiteSettings& site, const Strings& variables) {
  std::string identity = fmt::format("{}\n{}\n", os::host_name(),
                                     site.command_dir.empty() ? os::search_path() : site.command_dir);
  if (!site.account.empty()) identity += site.account + "\n";
  for (const auto& [key, value] : site.dialect) identity += fmt::format("{}={}\n", key, value);
  for (const auto& [name, value] : site.env) identity += fmt::format("{}={}\n", name, value);
  for (const std::string& name : variables) identity += os::variable(name.c_str()) + "\n";
  return std::hash<std::string>{}(identity);
}

}  // namespace

ClusterCache::ClusterCache(Path folder, const SiteSettings& site, const Strings& variables)
    : folder_(std::move(folder)), cluster_hash_(hash_of_cluster(site, variables)) {}

Path ClusterCache::path_of(const Path& name) const {
  return folder_ /
         fmt::format("{}-{:016x}{}", name.stem().string(), cluster_hash_, name.extension().string());
}

std::optional<ClusterCache::Entry> ClusterCache::find(const Path& name) const {
  const Path path = path_of(name);
  const auto written = folder_.empty() ? std::nullopt : os::modified_at(path);
  auto text = written ? os::read_file(path) : std::nullopt;
  if (!text) return std::nullopt;
  return Entry{std::move(*text), std::chrono::abs(os::now() - *written)};
}

std::string ClusterCache::keep(const Path& name, std::string_view text) const {
  if (folder_.empty()) return "";
  const Path path = path_of(name);
  try {
    for (const std::string& other : os::list_folder(folder_)) {
      const bool is_like_entry =
          other.starts_with(name.stem().string() + "-") && other.size() == path.filename().string().size();
      if (is_like_entry && os::modified_at(folder_ / other) < os::now() - unused_entry_lifetime)
        os::remove_tree(folder_ / other);
    }
    os::write_file(path, text);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

}  // namespace rq
