#include "rq/site/snapshots.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <fmt/format.h>

#include "rq/base/fingerprint.hpp"
#include "rq/ledger/submissions.hpp"
#include "rq/os/environment.hpp"
#include "rq/site/site.hpp"

namespace rq {
namespace {

// Commands that start together then wait for the first one's snapshot. Where the file system has no locks,
// each takes its own.
os::Descriptor wait_for_turn(const Site& site, const Path& file) try {
  os::make_folders(file.parent_path());
  os::Descriptor lock(open((file.string() + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  // The holder may have been stopped with Ctrl-Z.
  for (const os::Stopwatch waited; lock && waited.elapsed() < 10s; site.clock().sleep_for(5ms)) {
    if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) break;
  }
  return lock;
} catch (const Error&) {
  return {};
}

// A cache that cannot be read is no reason to fail.
std::shared_ptr<const SharedSnapshot> read_snapshot(const Path& file) try {
  return decode_snapshot(os::read_file(file).value_or(""));
} catch (const Error&) {
  return nullptr;
}

}  // namespace

// Every login node finds the same file, since a ledger and a site's name stand for one cluster.
Path Snapshots::file_for(const Site& site) const {
  Fingerprint cluster = Fingerprint::of(site.history().path().string(), site.name(), site.backend().name);
  for (const std::string& name : site.backend().cluster_variables) cluster.add(os::variable(name.c_str()));
  return folder_ / fmt::format("snapshot-{:016x}", cluster.value());
}

SharedSnapshot Snapshots::take_new(const Site& site) const {
  SharedSnapshot snapshot;
  if (site.history().exists()) snapshot.last_submission = last_sent_submission(site.history(), site.now());
  try {
    const ClusterSnapshot seen = take_(site);
    if (seen.nodes.empty()) throw UnreachableError("the scheduler shows no nodes");
    snapshot.cluster = Vacancies(seen, site.now()).cluster();
  } catch (const Error& error) {
    snapshot.failure = error.what();
  }
  snapshot.taken = site.clock().since_epoch();
  return snapshot;
}

std::shared_ptr<const SharedSnapshot> Snapshots::current(const Site& site) {
  const bool is_shared = !folder_.empty() && site.poll_interval() > 0s;
  const Path file = is_shared ? file_for(site) : Path{};
  const auto is_fresh = [&] {
    if (is_shared) latest_ = read_snapshot(file);
    return latest_ && std::chrono::abs(site.clock().since_epoch() - latest_->taken) < site.poll_interval();
  };
  if (is_fresh()) return latest_;
  const bool writes = is_shared && may_write_;
  const os::Descriptor turn = writes ? wait_for_turn(site, file) : os::Descriptor{};
  if (turn && is_fresh()) return latest_;
  latest_ = std::make_shared<SharedSnapshot>(take_new(site));
  try {
    if (writes) os::write_file(file, encode(*latest_));
  } catch (const Error& error) {
    site.note(fmt::format("{}; the next command will ask the scheduler for a snapshot again", error.what()));
  }
  return latest_;
}

void Snapshots::forget(const Site& site) {
  latest_.reset();
  if (!folder_.empty() && may_write_) os::remove_tree(file_for(site));
}

}  // namespace rq
