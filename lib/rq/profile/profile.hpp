#pragma once

#include <map>
#include <string>
#include <vector>

#include "rq/base/fingerprint.hpp"
#include "rq/os/files.hpp"
#include "rq/profile/classes.hpp"
#include "rq/profile/limit.hpp"
#include "rq/profile/notify.hpp"
#include "rq/profile/policy.hpp"
#include "rq/profile/pool.hpp"
#include "rq/profile/site.hpp"

namespace rq {

/// A share of the request or a fixed amount, and then a step to round up to.
template <typename T>
struct Allowance {
  double fraction = 0;
  T extra{};
  T step{};

  bool operator==(const Allowance&) const = default;
};

struct Margin {
  Allowance<Bytes> mem{.step = MiB};
  Allowance<Seconds> time{.step = 1s};
  Allowance<Bytes> disk{.step = MiB};

  bool pads_disk() const { return disk != Margin{}.disk; }
};

struct SizingSettings {
  /// What a failure costs beside the resources that it wastes. Higher gives larger requests and fewer kills.
  double failure_cost = 1;
};

struct Profile {
  /// Every file that was read, includes first.
  std::vector<Path> files;
  /// Of all their text, so it changes with any edit.
  Fingerprint fingerprint;
  SiteSettings site;
  Layer defaults;
  Margin margin;
  /// In file order.
  std::vector<Queue> queues;
  std::vector<Policy> policies;
  Classes classes;
  std::vector<Limit> limits;
  std::vector<Pool> pools;
  Notify notify;
  SizingSettings sizing;

  const Queue* find_queue(std::string_view name) const;
  Strings queue_names() const;
  bool has_discovered_queues() const { return !queues.empty() && queues.front().discovered; }
};

struct Problem {
  Source source;
  std::string message;

  /// "profile.toml:12:3: message".
  std::string text() const;
};

/// The schedulers that a profile may name, each with the keys of its `[site.SCHEDULER]` table.
using Dialects = std::map<std::string, std::vector<DialectKey>>;

/// As much of a profile as could be read, and all its mistakes in file order.
struct ProfileReading {
  Profile profile;
  std::vector<Problem> problems;

  /// Throws InputError with all the problems, if there are any.
  Profile checked() &&;
};

ProfileReading read_profile(const Path& file, const Dialects& dialects);

/// The same for text that stands for a file of that name.
ProfileReading parse_profile(std::string_view text, const Path& name, const Dialects& dialects);

}  // namespace rq
