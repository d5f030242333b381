#pragma once

#include <map>
#include <optional>
#include <string>

#include "rq/site/site.hpp"

namespace rq {

/// A job is planned from the profile that it was submitted with. This opens the site under each such profile,
/// once. That may call the scheduler, so ask for a profile before the transaction that needs it.
class ProfileSites {
 public:
  explicit ProfileSites(const Site& own) : own_(own) {}

  /// For Job::profile. If that cannot be used, this is the command's own site, and fault() says why.
  const Site& of(const std::string& profile_file);
  /// Empty if there is none.
  std::string fault(const std::string& profile_file);

 private:
  struct Opened {
    std::optional<Site> site;
    std::string fault;
  };
  const Opened& open(const std::string& profile_file);

  const Site& own_;
  std::map<std::string, Opened> opened_;
};

}  // namespace rq
