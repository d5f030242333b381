#include "rq/site/profile_sites.hpp"

#include <fmt/format.h>

namespace rq {

const ProfileSites::Opened& ProfileSites::open(const std::string& profile_file) {
  const auto [entry, is_new] = opened_.try_emplace(profile_file);
  Opened& opened = entry->second;
  if (!is_new || profile_file.empty() || profile_file == own_.profile_file()) return opened;
  try {
    opened.site.emplace(own_.parts().with_profile(own_.parts(), profile_file));
  } catch (const Error& error) {
    opened.fault = fmt::format(
        "its profile cannot be used: {}; correct it, or give the job another with rq-submit "
        "--update ID --profile FILE",
        error.what());
  }
  return opened;
}

const Site& ProfileSites::of(const std::string& profile_file) {
  const Opened& opened = open(profile_file);
  return opened.site ? *opened.site : own_;
}

std::string ProfileSites::fault(const std::string& profile_file) { return open(profile_file).fault; }

}  // namespace rq
