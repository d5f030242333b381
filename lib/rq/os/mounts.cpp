#include "rq/os/mounts.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/os/environment.hpp"

namespace rq::os {
namespace {

Locking locking_of(std::string_view type, std::string_view options) {
  for (const std::string_view option : split(options, ',')) {
    const bool local = (type.starts_with("nfs") &&
                        (option == "nolock" || option == "local_lock=posix" || option == "local_lock=all")) ||
                       (type == "lustre" && option == "localflock");
    const bool none = type == "lustre" && option == "noflock";
    if (local || none) {
      return {none ? Locking::Reach::none : Locking::Reach::this_host,
              fmt::format("{} with {}", type, option)};
    }
  }
  return {};
}

}  // namespace

Locking locking_at(const Path& path, std::string_view mount_table) {
  const std::string wanted = path.string() + "/";
  Locking locking;
  std::size_t longest = 0;
  for (const std::string_view line : split_lines(mount_table)) {
    const auto fields = split_words(line, " ");
    const auto dash = std::ranges::find(fields, "-");
    if (dash - fields.begin() < 6 || fields.end() - dash < 4) continue;
    std::string point = replace_all(replace_all(fields[4], "\\040", " "), "\\011", "\t");
    if (!point.ends_with('/')) point += '/';
    // Of two mounts on one point, the later hides the earlier.
    if (!wanted.starts_with(point) || point.size() < longest) continue;
    longest = point.size();
    locking = locking_of(dash[1], fmt::format("{},{}", fields[5], dash[3]));
  }
  return locking;
}

Locking locking_at(const Path& path) {
  const std::string table = variable("RQ_MOUNTINFO");
  std::error_code ignored;
  return locking_at(std::filesystem::weakly_canonical(path, ignored),
                    read_file(table.empty() ? "/proc/self/mountinfo" : table).value_or(""));
}

}  // namespace rq::os
