#pragma once

#include <map>
#include <optional>
#include <string>

#include "rq/site/open.hpp"

namespace rq {

/// Notices edits to a site's profile and to the files that it includes.
class ProfileWatch {
 public:
  /// The site's profile must still be as it was written.
  ProfileWatch(const Site& site, SiteOptions options);

  /// Whether there has been an edit, and it is good.
  bool take_edit();
  /// The last good one, as it was written.
  const Profile& profile() const { return profile_; }
  /// What is wrong with the files as they now are; empty if nothing.
  const std::string& fault() const { return fault_; }

 private:
  /// Contents rather than times, which are coarse, and which a network file system caches.
  using Contents = std::map<Path, std::optional<std::string>>;
  Contents read_files(const std::vector<Path>& files) const;
  Profile read_checked() const;

  const Site& site_;
  SiteOptions options_;
  Profile profile_;
  std::optional<Path> path_;
  Contents seen_;
  std::string fault_;
};

}  // namespace rq
