#include "watch/unattended.hpp"

#include <fmt/format.h>

#include "rq/alerts/heartbeat.hpp"
#include "rq/os/background.hpp"
#include "rq/watch/watcher_job.hpp"

namespace rq::cli {

Exit watch_unattended(Program& program, FollowCommand command, bool as_job) {
  std::optional<os::Background> background;
  if (!as_job || os::variable(watcher_token_variable).empty()) {
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the status is the child's own
    if (const auto status = background.emplace().parent_status()) return static_cast<Exit>(*status);
  }
  const Site site = program.open_site(Writes::ledger, Reach::queues);
  program.keep_to_files_of(site);
  WatcherPost post(site, as_job);
  if (const std::string no_need = post.take(); !no_need.empty()) {
    site.note(no_need);
    return Exit::done;
  }
  command.name = as_job ? "rq-watch --as-job" : "rq-watch --detach";
  if (background) {
    // It must not keep a folder busy, nor depend on one that goes away.
    std::filesystem::current_path(os::home_folder());
    HeartbeatWriter(site, command.name).beat();
    site.note(fmt::format("watching in the background, as {}; its log is {}",
                          describe_process(site.processes().self()), watcher_log(site).string()));
    background->detach(watcher_log(site));
  }
  command.quiet = true;
  command.post = &post;
  follow(program, command);
  return Exit::done;
}

}  // namespace rq::cli
