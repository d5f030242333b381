#include "rq/os/mounts.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/os/environment.hpp"

namespace rq::os {
namespace {

// The mount names the client's configuration file, and may override what that says.
bool beegfs_shares_locks(const std::vector<std::string_view>& options) {
  std::string settings;
  for (const std::string_view option : options) {
    const auto [name, value] = split_once(option, '=');
    if (name == "cfgFile") settings.insert(0, read_file(value).value_or(""));
    settings += fmt::format("\n{}", option);
  }
  bool shares = false;
  for (const std::string_view line : split_lines(settings)) {
    const auto [name, value] = split_once(split_once(line, '#').first, '=');
    if (trim(name) == "tuneUseGlobalFileLocks")
      shares = has({"", "true", "yes", "y", "on", "1"}, lower_case(trim(value)));
  }
  return shares;
}

Locking locking_of(std::string_view type, std::string_view option_list) {
  using enum Locking::Reach;
  const std::vector<std::string_view> options = split(option_list, ',');
  for (const std::string_view option : options) {
    const bool local = (type.starts_with("nfs") &&
                        (option == "nolock" || option == "local_lock=posix" || option == "local_lock=all")) ||
                       (type == "lustre" && option == "localflock");
    if (local || (type == "lustre" && option == "noflock"))
      return {local ? this_host : none, fmt::format("{} with {}", type, option)};
  }
  // Clients before 2.13 have no locks by default, and do not print "noflock".
  if (type == "lustre" && std::ranges::count(options, "flock") == 0) return {none, "lustre without flock"};
  if (type == "beegfs" && !beegfs_shares_locks(options))
    return {this_host, "beegfs without tuneUseGlobalFileLocks"};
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
    locking.is_nfs = dash[1].starts_with("nfs");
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
