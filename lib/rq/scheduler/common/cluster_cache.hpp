// Answers that are slow to get from a scheduler and seldom change, kept in files between commands.
#pragma once

#include <optional>
#include <string>

#include "rq/base/calendar.hpp"
#include "rq/base/strings.hpp"
#include "rq/os/files.hpp"
#include "rq/profile/site.hpp"

namespace rq {

/// One home folder can serve several clusters, and one host can reach several. So a file's name has a hash of
/// all that decides the answer: this host, where the commands are, their environment, and the account.
class ClusterCache {
 public:
  struct Entry {
    std::string text;
    /// Never negative, even if the file server's clock is ahead.
    Seconds age{};
  };

  /// `variables` are Backend::cluster_variables. With no folder, nothing is kept.
  ClusterCache(Path folder, const SiteSettings& site, const Strings& variables);

  Path path_of(const Path& name) const;
  std::optional<Entry> find(const Path& name) const;
  /// Returns why it could not be written, if so. That only means that the scheduler is asked again.
  std::string keep(const Path& name, std::string_view text) const;

 private:
  Path folder_;
  std::size_t cluster_hash_;
};

}  // namespace rq
