#pragma once

#include <memory>
#include <optional>
#include <string>

#include "rq/ledger/ledger.hpp"
#include "rq/profile/profile.hpp"
#include "rq/scheduler/scheduler.hpp"
#include "rq/table/console.hpp"

namespace rq {

struct SessionOptions {
  enum class Writes {
    nothing,
    /// Only what can be thrown away.
    cache,
    ledger,
  };

  /// From the flags; empty means the usual search.
  std::string profile;
  std::string ledger;
  Writes writes = Writes::cache;
};

/// The profile, the ledger and the scheduler of one command. Each is found when it is first needed, so a
/// command pays only for what it uses.
class Session {
 public:
  Session(SessionOptions options, Console& console) : options_(std::move(options)), console_(console) {}

  /// The file that was named or found, if any.
  std::optional<Path> profile_path() const;
  /// The profile as written, or an empty one. It calls no scheduler.
  const Profile& settings();
  /// The same with the scheduler's own queues if it has none.
  const Profile& profile();
  /// Reads the profile again, and keeps the old one if that throws. References into it end here.
  void reload_profile();
  /// Goes on with this profile, whatever its mistakes.
  void use_profile(Profile profile);

  /// The name under which the ledger keeps this site's jobs.
  const std::string& site();
  const Backend& backend();
  Scheduler& scheduler();
  Seconds poll_interval();

  Path ledger_path();
  Ledger& ledger();
  /// Whether there is a ledger yet. Opening one that is not there costs a millisecond.
  bool has_ledger();
  /// The ledger, which from now on remembers this site and its scheduler.
  Ledger& site_ledger();
  /// Where scripts, environments and run records are kept.
  const Path& spool();

  Console& console() { return console_; }
  const SessionOptions& options() const { return options_; }
  bool is_dry_run() const { return options_.writes == SessionOptions::Writes::nothing; }

 private:
  SessionOptions options_;
  Console& console_;
  std::optional<Profile> profile_;
  bool has_queues_ = false;
  std::string site_;
  const Backend* backend_ = nullptr;
  std::unique_ptr<Scheduler> scheduler_;
  std::unique_ptr<Ledger> ledger_;
  bool site_remembered_ = false;
  Path spool_;
};

/// The `[site.SCHEDULER]` keys of every back end.
Dialects known_dialects();

}  // namespace rq
