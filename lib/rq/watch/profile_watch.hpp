#pragma once

#include <map>
#include <optional>
#include <string>

#include "rq/site/site.hpp"

namespace rq {

/// Notices edits to a session's profile and to the files that it includes.
class ProfileWatch {
 public:
  explicit ProfileWatch(const Site& site);

  /// The new profile, if there has been an edit and it is good.
  std::optional<Profile> take_edit();
  /// What is wrong with the files as they now are; empty if nothing.
  const std::string& fault() const { return fault_; }

 private:
  /// Contents rather than times, which are coarse, and which a network file system caches.
  using Contents = std::map<Path, std::optional<std::string>>;
  Contents read_files(const std::vector<Path>& files) const;
  Profile read_checked() const;

  const Site& site_;
  std::optional<Path> path_;
  Contents seen_;
  std::string fault_;
};

}  // namespace rq
