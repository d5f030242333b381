#include "rq/watch/profile_watch.hpp"

#include "rq/os/clock.hpp"

namespace rq {

ProfileWatch::ProfileWatch(const Site& site)
    : site_(site), path_(site.profile_path()), seen_(read_files(site.profile().files)) {}

ProfileWatch::Contents ProfileWatch::read_files(const std::vector<Path>& files) const {
  Contents contents;
  for (const Path& file : files) contents[file] = os::read_file(file);
  if (path_ && !contents.contains(*path_)) contents[*path_] = os::read_file(*path_);
  return contents;
}

// An empty profile is valid, but one that has just become empty is an accident, and would drop every limit.
Profile ProfileWatch::read_checked() const {
  Profile profile = read_profile(path_.value_or(""), known_dialects()).checked();
  for (const auto& [file, text] : read_files(profile.files)) {
    const auto before = seen_.find(file);
    if (text == "" && before != seen_.end() && before->second != "")
      throw InputError(file.string() + " is empty");
  }
  return profile;
}

std::optional<Profile> ProfileWatch::take_edit() {
  if (!path_) path_ = site_.profile_path();
  if (!path_) return std::nullopt;
  try {
    const std::vector<Path>& files = site_.profile().files;
    const Contents current = read_files(files);
    if (current == seen_) {
      fault_.clear();
      return std::nullopt;
    }
    // An editor may be half way through saving.
    if (fault_.empty()) os::sleep_for(100ms);
    Profile profile = read_checked();
    Contents after = read_files(profile.files);
    if (read_files(files) != current) return std::nullopt;
    seen_ = std::move(after);
    fault_.clear();
    return profile;
  } catch (const Error& error) {
    fault_ = error.what();
    return std::nullopt;
  }
}

}  // namespace rq
