#include "rq/jobs/bundle.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/fingerprint.hpp"
#include "rq/ledger/submissions.hpp"
#include "rq/os/identity.hpp"
#include "rq/scheduler/script/launcher.hpp"

namespace rq {
namespace {

constexpr std::string_view shared_environments = "environments/";

// Ledger format 1 had a folder for each bundle, with its own "script" and "environment".
Path environment_path(const Site& site, const std::string& name) {
  return (name.starts_with(shared_environments) ? site.spool().home() : site.spool().root()) / name;
}

// The child of a lost job keeps its environment, to run if that job turns up.
bool environment_is_needed(const Site& site, const std::string& name) {
  return site.ledger()
      .value<bool>(
          "SELECT 1 FROM job INDEXED BY job_by_environment WHERE environment = ? AND (ended IS NULL OR reason"
          " GLOB 'rq:parent_lost*') AND ifnull(ended > ?, 1) LIMIT 1",
          name, site.now() - files_kept)
      .has_value();
}

// A shell changes these by itself, and also the order of its variables.
Fingerprint fingerprint_without_shell_state(os::Environment environment) {
  for (const char* const name : {"_", "SHLVL", "PWD", "OLDPWD"}) environment.erase(name);
  Strings entries = environment.entries();
  std::ranges::sort(entries);
  return Fingerprint::of(os::Environment(std::move(entries)).serialized());
}

template <typename Locate, typename IsNeeded>
void remove_unneeded(const Site& site, std::set<std::string> names, Locate path_of, IsNeeded is_needed) {
  std::erase_if(names,
                [&](const std::string& name) { return name.empty() || !os::file_exists(path_of(name)); });
  if (names.empty()) return;
  site.ledger().transact([&] {
    for (const std::string& name : names) {
      if (!is_needed(name)) site.spool().change([&] { os::remove_tree(path_of(name)); });
    }
  });
}

}  // namespace

Bundle::Bundle(const Site& site, std::optional<std::string> script)
    : site_(site), name_(os::random_token()), script_(std::move(script)) {}

std::optional<ScriptId> Bundle::keep_script() const {
  if (!script_) return std::nullopt;
  Ledger& ledger = site_.ledger();
  const std::int64_t fingerprint = Fingerprint::of(*script_).value();
  if (const auto known = ledger.value<ScriptId>("SELECT id FROM script WHERE fingerprint = ? AND text = ?",
                                                fingerprint, *script_))
    return known;
  ledger.run("INSERT INTO script (fingerprint, text) VALUES (?, ?)", fingerprint, *script_);
  return ledger.last_row_id();
}

std::string Bundle::keep_environment() const {
  const os::Environment environment = os::Environment::current();
  const std::string text = environment.serialized();
  const Fingerprint likeness = fingerprint_without_shell_state(environment);
  for (Fingerprint fingerprint = Fingerprint::of(text);; fingerprint.add(0)) {
    std::string name = fmt::format("{}{:x}.{:x}", shared_environments, likeness.value(), fingerprint.value());
    // Reading it also gets past an NFS client's memory of a file that another host has deleted.
    const auto known = os::read_file(environment_path(site_, name));
    if (!known)
      site_.spool().change(
          [&] { os::write_file(environment_path(site_, name), text, os::Durability::on_disk); });
    if (!known || known == text) return name;
  }
}

std::string_view environment_likeness(std::string_view environment) {
  return split_once(environment, '.').first;
}

std::string saved_script(const Site& site, const Job& job) {
  auto text = job.script
                  ? site.ledger().value<std::string>("SELECT text FROM script WHERE id = ?", job.script)
                  : os::read_file(site.spool().root() / job.bundle / "script");
  if (!text) throw InputError("its script is no longer kept; submit it as a new job");
  return std::move(*text);
}

os::Environment saved_environment(const Site& site, const Job& job) {
  const Path path = environment_path(site, job.environment);
  const auto text = job.environment.empty() ? std::nullopt : os::read_file(path);
  if (!text) {
    throw InputError(
        fmt::format("its saved environment {} is gone; to run it with your present environment, cancel it "
                    "and use rq-submit --again",
                    path.string()));
  }
  return os::Environment::from_serialized(*text);
}

void forget_environments(const Site& site, const std::set<std::string>& environments) {
  remove_unneeded(
      site, environments, [&](const std::string& name) { return environment_path(site, name); },
      [&](const std::string& name) { return environment_is_needed(site, name); });
}

void forget_launch_environments(const Site& site, const std::set<std::string>& tokens) {
  remove_unneeded(
      site, tokens,
      [&](const std::string& token) { return site.spool().root() / token / environment_script_name; },
      [&](const std::string& token) {
        return submission_is_needed(site.ledger(), token, distant_future) != false;
      });
}

void sweep_bundles(const Site& site) {
  std::set<std::string> environments;
  for (const std::string& name : os::list_folder(site.spool().home() / shared_environments))
    environments.insert(std::string(shared_environments) + name);
  forget_environments(site, environments);
  site.ledger().run(
      "DELETE FROM script WHERE NOT EXISTS (SELECT 1 FROM job WHERE script = script.id AND ended IS NULL)"
      " AND NOT EXISTS (SELECT 1 FROM job WHERE script = script.id AND ended > ?)",
      site.now() - script_kept);
}

}  // namespace rq
