#include "rq/scheduler/local/store.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/identity.hpp"

namespace rq::local {
namespace {

enum class IfPresent { keep, replace };

// Unlike os::write_file, it makes no folder and can lose a race. False if another file was kept.
bool place_file(const Path& path, std::string_view bytes, IfPresent if_present, os::Durability durability) {
  std::string draft = (path.parent_path() / ".draft-XXXXXX").string();
  const os::Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file) throw os::write_failure(path, os::last_error());
  const bool placed = os::write_all(file.get(), bytes) &&
                      (durability == os::Durability::cached || fsync(file.get()) == 0) &&
                      (if_present == IfPresent::keep ? link : rename)(draft.c_str(), path.c_str()) == 0;
  const bool taken = !placed && errno == EEXIST;
  const std::string reason = os::last_error();
  unlink(draft.c_str());
  if (!placed && !taken) throw os::write_failure(path, reason);
  return placed;
}

void touch(const Path& path) {
  const os::Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file) throw os::write_failure(path, os::last_error());
}

std::set<Count> ids_in(const Path& folder) {
  std::set<Count> ids;
  for (const std::string& name : os::list_folder(folder)) {
    if (const auto id = to_integer(name); id && name == std::to_string(*id)) ids.insert(*id);
  }
  return ids;
}

}  // namespace

TaskFiles::TaskFiles(const Path& submission_folder, Count index)
    : folder_(submission_folder), index_(index) {}

Path TaskFiles::file(std::string_view kind) const { return folder_ / fmt::format("{}.{}", index_, kind); }

Allocation TaskFiles::allocation(const StoredSubmission& stored) const {
  return decode_allocation(os::read_file(file("size")).value_or("")).value_or(stored.allocation);
}

void TaskFiles::resize(const Allocation& allocation) const {
  place_file(file("size"), encode(allocation), IfPresent::replace, os::Durability::cached);
}

std::optional<TaskProgress> TaskFiles::progress(const StoredSubmission& stored) const {
  const auto text = os::read_file(file("state"));
  if (!text) return std::nullopt;
  if (auto progress = decode_progress(*text)) return progress;
  return TaskProgress{.state = State::lost,
                      .reason = fmt::format("its record {} is damaged", file("state").string()),
                      .noted = os::modified_at(file("state")).value_or(stored.submitted),
                      .allocation = allocation(stored)};
}

bool TaskFiles::claim(const TaskProgress& progress, os::Durability durability) const {
  return place_file(file("state"), encode(progress), IfPresent::keep, durability);
}

void TaskFiles::record(const TaskProgress& progress) const {
  place_file(file("state"), encode(progress), IfPresent::replace, os::Durability::on_disk);
}

bool TaskFiles::withdraw(const StoredSubmission& stored) const {
  return !progress(stored) &&
         claim({.state = State::cancelled, .noted = os::now(), .allocation = allocation(stored)},
               os::Durability::cached);
}

void TaskFiles::request_cancel() const { touch(file("cancel")); }

bool TaskFiles::cancel_requested() const { return os::file_exists(file("cancel")); }

void TaskFiles::set_hold(bool held) const {
  place_file(file("hold"), held ? "yes" : "no", IfPresent::replace, os::Durability::on_disk);
}

bool TaskFiles::is_held(const StoredSubmission& stored) const {
  const auto text = os::read_file(file("hold"));
  return text ? text == "yes" : stored.held;
}

void TaskFiles::give_turn() const { touch(file("turn")); }

bool TaskFiles::has_turn() const { return os::file_exists(file("turn")); }

Count Store::last_id() const {
  const auto noted = to_integer(trim(os::read_file(root_ / "last-id").value_or("")));
  if (noted && *noted >= 0 && *noted < max_count * max_count) return *noted;
  const std::set<Count> ids = all_ids();
  return ids.empty() ? 0 : *ids.rbegin();
}

void Store::add(StoredSubmission& stored, const os::Environment& environment) const {
  os::make_folders(root_ / "jobs");
  // Making the folder is what takes an id, even between hosts; last-id only says where to start.
  for (stored.id = last_id() + 1; mkdir(folder_of(stored.id).c_str(), S_IRWXU) != 0; ++stored.id) {
    if (errno != EEXIST) throw os::write_failure(folder_of(stored.id), os::last_error());
  }
  try {
    os::write_file(root_ / "last-id", fmt::format("{}\n", stored.id));
    os::write_file(folder_of(stored.id) / "environment", environment.serialized(), os::Durability::on_disk);
    os::write_file(folder_of(stored.id) / "batch", encode(stored), os::Durability::on_disk);
  } catch (const Error&) {
    os::remove_tree(folder_of(stored.id) / "environment");
    throw;
  }
}

std::optional<StoredSubmission> Store::submission(Count id) const {
  auto stored = decode_submission(os::read_file(folder_of(id) / "batch").value_or(""));
  return stored && stored->id == id ? std::move(stored) : std::nullopt;
}

os::Environment Store::environment(const StoredSubmission& stored) const {
  const Path path = folder_of(stored.id) / "environment";
  const auto text = os::read_file(path);
  if (!text) throw Error(fmt::format("its saved environment {} is gone", path.string()));
  return os::Environment::from_serialized(*text);
}

std::set<Count> Store::all_ids() const { return ids_in(root_ / "jobs"); }

std::set<Count> Store::unfinished_ids() const {
  std::set<Count> ids;
  for (const std::string& host : os::list_folder(root_ / "hosts")) {
    // In the order in which a submission moves, so that none is missed.
    ids.merge(ids_in(host_folder(host) / "inbox"));
    ids.merge(ids_in(host_folder(host) / "active"));
  }
  return ids;
}

Path Store::host_folder(const std::string& host) const {
  return root_ / "hosts" / replace_all(host, "/", "_");
}

void Store::post(const StoredSubmission& stored) const {
  const Path folder = host_folder(stored.host);
  os::make_folders(folder / "active");
  os::make_folders(folder / "inbox");
  touch(folder / "inbox" / std::to_string(stored.id));
}

bool Store::is_posted(const StoredSubmission& stored) const {
  const Path folder = host_folder(stored.host);
  const std::string name = std::to_string(stored.id);
  return os::file_exists(folder / "inbox" / name) || os::file_exists(folder / "active" / name);
}

LockPlace Store::runner_lock() const { return {host_folder(os::host_name()) / "lock"}; }

Path Store::runner_error_file() const { return host_folder(os::host_name()) / "error"; }

std::set<Count> Store::inbox() const { return ids_in(host_folder(os::host_name()) / "inbox"); }

std::set<Count> Store::active() const { return ids_in(host_folder(os::host_name()) / "active"); }

void Store::take_from_inbox(Count id) const {
  const Path folder = host_folder(os::host_name());
  const Path taken = folder / "active" / std::to_string(id);
  if (rename((folder / "inbox" / taken.filename()).c_str(), taken.c_str()) != 0)
    throw os::write_failure(taken, os::last_error());
}

void Store::finish(Count id) const {
  os::remove_tree(folder_of(id) / "environment");
  os::remove_tree(host_folder(os::host_name()) / "active" / std::to_string(id));
}

void Store::prune(Instant now) const {
  const Path stamp = root_ / "pruned";
  if (os::modified_at(stamp) > now - one_day) return;
  touch(stamp);
  const std::set<Count> unfinished = unfinished_ids();
  const Count newest = last_id();
  // The newest stays, so that no id comes round again even if last-id is lost.
  for (const Count id : all_ids()) {
    if (id < newest && !unfinished.contains(id) && os::modified_at(folder_of(id)) < now - retention) {
      os::remove_tree(folder_of(id));
    }
  }
}

}  // namespace rq::local
