// The part of a profile that describes the cluster, which is all that a scheduler back end sees of it.
#pragma once

#include <array>
#include <compare>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rq/base/bytes.hpp"
#include "rq/base/duration.hpp"
#include "rq/base/strings.hpp"

namespace rq {

/// Where a setting was written.
struct Source {
  std::string file;
  std::size_t line = 0;
  std::size_t column = 0;
};

enum class RankKey { priority, prefer, default_queue, charge, fit, load, start };

/// The rank for discovered queues, unless the profile sets one.
inline constexpr std::array discovered_rank{RankKey::priority, RankKey::prefer, RankKey::charge,
                                            RankKey::start,    RankKey::fit,    RankKey::load};
/// In the order of RankKey.
inline constexpr std::array rank_key_names{"priority", "prefer", "default", "charge", "fit", "load", "start"};

/// What rq-submit starts when work waits and nothing makes passes.
enum class Watcher { none, process, job };

struct SiteSettings {
  std::string name;
  std::string scheduler;
  std::string account;
  std::string command_dir;
  std::string ledger;
  /// Where scripts and run records are kept. Compute nodes must see it.
  std::string spool_dir;
  Seconds command_timeout = 60s;
  std::optional<Seconds> poll_interval;
  /// How long after its deadline an unanswered submission may still turn up.
  Seconds grace = 60s;
  std::vector<RankKey> rank{RankKey::priority, RankKey::prefer, RankKey::default_queue,
                            RankKey::charge,   RankKey::fit,    RankKey::load};
  bool rank_is_written = false;
  bool adopt = false;
  Watcher watcher = Watcher::none;
  /// The least time between two submissions, from `submit_rate`.
  std::optional<Milliseconds> submit_interval;
  std::optional<Count> max_array_size;
  /// Variables that the scheduler's commands need and cron lacks.
  std::map<std::string, std::string> env;
  /// The `[site.SCHEDULER]` table. Truth values are "true" and "false".
  std::map<std::string, std::string, std::less<>> dialect;

  std::string setting(std::string_view key, std::string_view fallback = "") const {
    const auto found = dialect.find(key);
    return std::string(found == dialect.end() ? fallback : found->second);
  }
};

/// A key that `[site.SCHEDULER]` may hold.
struct DialectKey {
  std::string name;
  /// The values allowed; any text if there are none.
  Strings choices;
};

template <typename T>
struct Bounds {
  std::optional<T> min;
  std::optional<T> max;

  auto operator<=>(const Bounds&) const = default;
};

/// What an hour costs.
struct ChargeRates {
  double core = 1;
  double mem_gb = 0;
  double gpu = 0;
  /// The largest of the three parts counts, not their sum.
  bool use_max = false;

  bool operator==(const ChargeRates&) const = default;
};

struct Queue {
  std::string name;
  /// The scheduler's name for it; empty sends none.
  std::string partition;
  bool enabled = true;
  Count priority = 0;
  /// Where the scheduler puts a job that names no partition.
  bool is_default = false;
  bool preemptible = false;
  /// It only takes jobs that name it or its partition.
  bool hidden = false;
  /// It comes from the scheduler and not from a profile, so its bounds only advise and it changes no request.
  bool discovered = false;

  Bounds<Count> cores;
  Bounds<Bytes> mem;
  Bounds<Count> gpus{.max = 0};
  Bounds<Bytes> disk;
  Bounds<Seconds> time;
  Bounds<Count> nodes{.max = 1};
  /// Over all of a job's nodes.
  std::optional<Count> max_total_cores;
  std::optional<Bytes> max_total_mem;
  std::optional<Count> max_total_gpus;

  std::optional<Bytes> mem_per_core;
  std::optional<Bytes> default_mem_per_core;
  std::optional<Count> default_cores_per_gpu;
  std::optional<Seconds> default_time;
  /// Jobs get whole physical cores, each of which counts as this many.
  Count threads_per_core = 1;
  /// Some nodes are below its maximums, so a whole-node job may get less than it is counted as.
  bool has_smaller_nodes = false;
  bool whole_node = false;
  bool exclusive = false;
  Strings clamp;
  /// Resources that are matched and counted, but not asked for.
  Strings unsent;

  Strings tags;
  /// What each kind of its nodes offers, with & between the parts: {"fast&ib", "gold"}. "*" is anything.
  Strings features;
  Strings require;
  Strings gpu_types;
  std::string account;
  std::string qos;
  Strings directives;
  std::string prologue;
  std::string epilogue;
  std::optional<Count> max_per_pass;
  ChargeRates charge;
  Source source;
};

}  // namespace rq
