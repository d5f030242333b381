// Finds a site's real parts. Each step is asked for by name, so that a command pays only for what it uses.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "rq/site/site.hpp"

namespace rq {

enum class Writes {
  nothing,
  /// Only what can be thrown away.
  cache,
  ledger,
};

/// How far opening a site goes.
enum class Reach {
  /// The scheduler is not called, and every call to it fails.
  ledger,
  /// The scheduler is found, and the profile stays as it was written.
  scheduler,
  /// Also, a profile without queues gets the scheduler's own.
  queues,
};

struct SiteOptions {
  /// From the flags; empty means the usual search.
  std::string profile;
  std::string ledger;
  Writes writes = Writes::cache;
  NoteSink note;
};

/// The file that was named or found, if any.
std::optional<Path> find_profile(const SiteOptions& options);

/// The profile as written, or an empty one. Throws InputError.
Profile load_profile(const SiteOptions& options);

/// Its file is not touched before the first statement.
std::shared_ptr<Ledger> open_ledger(const SiteOptions& options, const Profile& profile);

/// The kind of scheduler that opening the site would find. Throws UnreachableError.
const Backend& backend_for(const SiteOptions& options, const Profile& profile);

/// A scheduler that is missing or silent becomes the site's outage(), so that what the ledger knows can still
/// be used. A site without a name then takes the one that the ledger met last, or else `any_site`.
Site open_site(const SiteOptions& options, Reach reach, Profile written);

}  // namespace rq
