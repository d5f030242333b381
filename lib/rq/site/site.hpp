#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "rq/ledger/ledger.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/identity.hpp"
#include "rq/profile/profile.hpp"
#include "rq/scheduler/scheduler.hpp"
#include "rq/site/snapshots.hpp"
#include "rq/site/spool.hpp"

namespace rq {

/// Takes what the user should hear beside a result, such as a notice from the scheduler.
using NoteSink = std::function<void(const std::string&)>;

inline constexpr const char* no_profile = "-";

/// One cluster as a command sees it. It finds nothing by itself: open.hpp hands in the real parts,
/// dry_run.hpp harmless ones, and the simulator made-up ones.
class Site {
 public:
  struct Parts {
    std::shared_ptr<const Profile> profile;
    /// The name under which the ledger keeps this site's jobs.
    std::string name;
    /// Null if the kind of scheduler is not known.
    const Backend* backend = nullptr;
    std::shared_ptr<Scheduler> scheduler;
    /// Why the scheduler could not be asked when the site was opened; empty if it could.
    std::string outage;
    std::shared_ptr<Ledger> ledger;
    /// Set where `ledger` is a scratch copy: the original.
    std::shared_ptr<Ledger> history;
    Spool spool;
    std::shared_ptr<os::Clock> clock = std::make_shared<os::Clock>();
    std::shared_ptr<const os::Processes> processes = std::make_shared<os::Processes>();
    NoteSink note;
    /// Null where none can be taken.
    std::shared_ptr<Snapshots> snapshots;
    /// See profile_file().
    std::string profile_file;
    /// The same site under another such file. Throws Error. It may call the scheduler.
    std::function<Parts(const Parts&, const std::string& profile_file)> with_profile;
  };

  explicit Site(Parts parts) : parts_(std::move(parts)) {}

  const Parts& parts() const { return parts_; }
  const Profile& profile() const { return *parts_.profile; }
  /// An absolute path, or `no_profile`. Empty for a profile that cannot be read again, such as a pipe.
  const std::string& profile_file() const { return parts_.profile_file; }
  const std::string& name() const { return parts_.name; }
  /// Only for a site without an outage.
  const Backend& backend() const { return *parts_.backend; }
  Scheduler& scheduler() const { return *parts_.scheduler; }
  const std::string& outage() const { return parts_.outage; }
  Ledger& ledger() const { return *parts_.ledger; }
  /// Where to read about jobs that ended long ago.
  Ledger& history() const { return parts_.history ? *parts_.history : ledger(); }
  const Spool& spool() const { return parts_.spool; }
  os::Clock& clock() const { return *parts_.clock; }
  Instant now() const { return clock().now(); }
  const os::Processes& processes() const { return *parts_.processes; }
  Seconds poll_interval() const;

  void note(const std::string& text) const {
    if (parts_.note) parts_.note(text);
  }

 private:
  Parts parts_;
};

/// Throws UnreachableError if the site has an outage.
void require_scheduler(const Site& site);

/// Makes the ledger remember the site and its kind of scheduler. Call it before writing the site's jobs.
void register_site(const Site& site);

}  // namespace rq
