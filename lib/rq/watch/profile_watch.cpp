#include "rq/watch/profile_watch.hpp"

#include "rq/scheduler/registry.hpp"

namespace rq {

ProfileWatch::ProfileWatch(const Site& site, SiteOptions options)
    : site_(site),
      options_(std::move(options)),
      profile_(site.profile()),
      path_(find_profile(options_)),
      seen_(read_files(profile_.files)) {}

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

bool ProfileWatch::take_edit() {
  if (!path_) path_ = find_profile(options_);
  if (!path_) return false;
  try {
    const Contents current = read_files(profile_.files);
    if (current == seen_) {
      fault_.clear();
      return false;
    }
    // An editor may be half way through saving.
    if (fault_.empty()) site_.clock().sleep_for(100ms);
    Profile profile = read_checked();
    Contents after = read_files(profile.files);
    if (read_files(profile_.files) != current) return false;
    seen_ = std::move(after);
    profile_ = std::move(profile);
    fault_.clear();
    return true;
  } catch (const Error& error) {
    fault_ = error.what();
    return false;
  }
}

}  // namespace rq
