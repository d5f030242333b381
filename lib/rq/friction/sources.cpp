#include "rq/friction/sources.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/friction/accounting.hpp"
#include "rq/friction/log.hpp"
#include "rq/friction/sample_store.hpp"
#include "rq/friction/wait_store.hpp"
#include "rq/ledger/sites.hpp"
#include "rq/os/identity.hpp"

namespace rq {
namespace {

// Tries the sources in turn. One that shows nobody else is only believed if no other knows better.
class FrictionSearch {
 public:
  FrictionSearch(const Site& site, const FrictionQuery& query) : site_(site), query_(query) {}

  FrictionFindings run() {
    using enum FrictionSource;
    find_site_and_pools();
    std::optional<FrictionFindings> sampled = from_samples();
    std::optional<FrictionFindings> best = allows(accounting) ? from_accounting(sampled) : std::nullopt;
    if (best && sampled) add_held_back(*best, *sampled);
    const auto consider = [&](std::optional<FrictionFindings> next) {
      if (next && (!best || next->saw_others)) best = std::move(next);
    };
    if (allows(samples) && !(best && best->saw_others)) consider(checked(std::move(sampled)));
    if (allows(ledger) && !(best && best->saw_others)) consider(from_ledger());
    return finish(std::move(best).value_or(FrictionFindings{}));
  }

 private:
  bool allows(FrictionSource source) const { return query_.options.source.value_or(source) == source; }

  template <typename Step>
  void ask_scheduler(Step step) {
    try {
      step();
    } catch (const Error& error) {
      if (error.status() == Exit::bad_input || query_.options.source == FrictionSource::accounting) throw;
      unreachable_ |= error.status() == Exit::unreachable;
      notes_.push_back(fmt::format("Accounting was not read: {}.", trim(error.what())));
    }
  }

  void find_site_and_pools() {
    if (query_.options.source == FrictionSource::ledger) return;
    ask_scheduler([&] {
      if (!meets_terms(query_.selector, "site", site_.name())) return;
      site_name_ = site_.name();
      if (!allows(FrictionSource::accounting)) return;
      queues_ = site_.profile().queues;
      topology_ = current_topology(site_, query_.now);
      can_ask_ = true;
    });
    if (can_ask_) return;
    for (const SiteRecord& known : known_sites(site_.ledger())) {
      if (site_name_.empty() && meets_terms(query_.selector, "site", known.name)) site_name_ = known.name;
    }
    if (site_.profile().site.name == site_name_) queues_ = site_.profile().queues;
    topology_ = remembered_topology(site_.ledger(), site_name_).value_or(Topology{});
  }

  std::optional<FrictionFindings> from_accounting(const std::optional<FrictionFindings>& sampled) {
    std::optional<FrictionFindings> found;
    if (!can_ask_) return found;
    ask_scheduler([&] {
      const std::vector<NodeGroup>& given = query_.options.pools;
      FrictionLog log = read_everybodys_accounting(site_, query_, given.empty() ? topology_.pools : given);
      if (!log.has_others() &&
          (topology_.others_hidden || (sampled && sampled->saw_others) || others_run_now())) {
        accounting_hides_others_ = true;
        notes_.emplace_back("Accounting shows you only your own jobs.");
        return;
      }
      if (log.size() == 0 || (names_user() && !log.has_mine())) {
        notes_.push_back(
            fmt::format("Accounting has no job{} in this range.", log.size() > 0 ? " of that user" : ""));
        return;
      }
      // What comes before its first job may have been purged, and so is not known to be quiet.
      const Instant oldest = std::min(query_.range.until, query_.now) - longest_accounting_range;
      const Instant since =
          std::max(log.extent().since, query_.range.since > distant_past ? distant_past : oldest);
      found = std::move(log).measure(query_, {since, query_.now});
      found->source = FrictionSource::accounting;
      found->origin = site_name_;
    });
    return found;
  }

  bool others_run_now() {
    return query_.range.until >= query_.now &&
           std::ranges::any_of(site_.scheduler().sample_queue().jobs, [](const QueueSample::Jobs& jobs) {
             return !jobs.mine && jobs.activity == QueueSample::Activity::running;
           });
  }

  bool names_user() const { return !meets_terms(query_.selector, "user", os::login_name()); }

  std::optional<FrictionFindings> from_samples() {
    if (site_name_.empty() || names_user()) return std::nullopt;
    const TimeRange range{query_.range.since, std::min(query_.range.until, query_.now + 1s)};
    FrictionFindings found{.source = FrictionSource::samples, .origin = site_name_};
    NodeGroupMap map(topology_.pools);
    std::map<std::size_t, std::vector<NodeGroupSample>> pools;
    for (const auto& [partition, samples] : samples_in(site_.ledger(), site_name_, range)) {
      std::vector<NodeGroupSample>& pool = pools[map.place(partition)];
      pool.insert(pool.end(), samples.begin(), samples.end());
    }
    for (auto& [at, samples] : pools) {
      std::ranges::stable_sort(samples, {}, &NodeGroupSample::time);
      found.saw_others |= std::ranges::any_of(samples, [](const NodeGroupSample& sample) {
        return sample.others_waiting > 0 || sample.busy_cores > sample.my_cores;
      });
      found.pools.emplace_back(describe_pool(map.pools()[at])).friction =
          friction_of_samples(samples, longest_sample_span, range);
    }
    return pools.empty() ? std::nullopt : std::optional{std::move(found)};
  }

  std::optional<FrictionFindings> checked(std::optional<FrictionFindings> sampled) {
    if (!sampled) {
      if (!topology_.others_hidden && !names_user())
        notes_.emplace_back(
            "There are no samples of the queue in this range; each rq-watch pass can take one.");
      return sampled;
    }
    const Selector narrowing = terms_without(query_.selector, {"user", "queue", "site"});
    if (!narrowing.ids.empty() || !narrowing.terms.empty())
      sampled->notes.emplace_back("Samples do not tell your jobs apart, so all of them count.");
    if (query_.options.replay) sampled->notes.emplace_back("Samples cannot be replayed.");
    if (!query_.options.pools.empty()) sampled->notes.emplace_back("--capacity does not apply to samples.");
    return sampled;
  }

  static void add_held_back(FrictionFindings& findings, const FrictionFindings& sampled) {
    for (NodeGroupFriction& pool : findings.pools) {
      const auto same = std::ranges::find(sampled.pools, pool.name, &NodeGroupFriction::name);
      if (same != sampled.pools.end()) {
        pool.friction.idle_held_back_core_hours = same->friction.idle_held_back_core_hours;
      } else if (!pool.capacity) {
        pool.friction.idle_held_back_core_hours = 0;  // A partition that is gone holds no work back.
      }
    }
  }

  // The ledger may hold only a part of the cluster's jobs, so the cluster's size would mislead.
  std::vector<NodeGroup> pools_of_imported_site(const std::string& site_name) {
    if (!query_.options.pools.empty()) return query_.options.pools;
    const auto topology =
        site_name == site_name_ ? topology_ : remembered_topology(site_.ledger(), site_name);
    if (!topology || topology->pools.empty()) return {{{""}, std::nullopt}};
    std::vector<NodeGroup> pools = topology->pools;
    for (NodeGroup& pool : pools) pool.cores.reset();
    return pools;
  }

  std::optional<FrictionFindings> from_ledger() {
    const auto site_name =
        site_with_others_jobs(site_.ledger(), terms_with(query_.selector, {"site"}), query_.range);
    if (!site_name) {
      if (query_.options.source) notes_.emplace_back("The ledger has no job of anybody else in this range.");
      return std::nullopt;
    }
    FrictionLog log(pools_of_imported_site(*site_name));
    const Selector users = terms_with(query_.selector, {"user"});
    const Selector narrowing = terms_without(query_.selector, {"user", "queue", "site"});
    scan_waits(site_.ledger(), *site_name, narrowing, query_.range, [&](const WaitRow& row) {
      const bool mine = users.terms.empty() ? row.is_own : meets_terms(users, "user", row.user);
      const Owner selected = row.selected ? Owner::me : Owner::me_unselected;
      log.add({row.partition, mine ? selected : Owner::other, row.state, row.reason, row.submitted,
               row.is_first ? row.eligible : row.started, row.started, row.ended, row.cores, row.time_limit});
    });
    if (!log.has_mine()) {
      notes_.push_back(
          fmt::format("The ledger has other people's jobs at {}, but none of {}; say who you are "
                      "with --user.",
                      *site_name, users.terms.empty() ? "yours" : "that user"));
      return std::nullopt;
    }
    const TimeRange known = log.extent();
    const TimeRange others = log.has_others() ? log.others_extent() : known;
    // My own jobs go on being recorded long after an import, which says nothing of that time.
    const TimeRange covered = users.terms.empty() ? others : known;
    FrictionFindings found = std::move(log).measure(query_, covered);
    found.source = FrictionSource::ledger;
    found.origin = *site_name;
    found.notes.emplace_back(
        "Only jobs that were imported count, so people outside those imports are missing.");
    return found;
  }

  void name_queues(FrictionFindings& findings) const {
    if (findings.origin != site_name_) return;
    for (NodeGroupFriction& pool : findings.pools) {
      for (const Queue& queue : queues_) {
        if (queue.enabled &&
            (findings.pools.size() == 1 || has(pool.partitions, split_once(queue.partition, ',').first)))
          pool.queues.push_back(queue.name);
      }
    }
  }

  FrictionFindings finish(FrictionFindings findings) {
    const bool found = findings.source != FrictionSource::none;
    findings.others_hidden = topology_.others_hidden || (accounting_hides_others_ && !found);
    findings.unreachable = unreachable_;
    if (findings.source != FrictionSource::ledger || findings.origin == site_name_)
      findings.notes.insert(findings.notes.begin(), notes_.begin(), notes_.end());
    if (topology_.others_hidden) {
      findings.notes.emplace_back(
          "The queue does not show other people's jobs, so limits with others_waiting always apply.");
    }
    if (!found) return findings;
    name_queues(findings);
    sum_up_pools(findings, query_);
    return findings;
  }

  const Site& site_;
  const FrictionQuery& query_;
  std::string site_name_;
  std::vector<Queue> queues_;
  Topology topology_;
  Strings notes_;
  bool can_ask_ = false;
  bool unreachable_ = false;
  bool accounting_hides_others_ = false;
};

}  // namespace

const char* name_of(FrictionSource source) {
  constexpr std::array names{"none", "accounting", "samples", "ledger", "file"};
  return names.at(static_cast<std::size_t>(source));
}

FrictionFindings find_friction(const Site& site, const FrictionQuery& query) {
  return FrictionSearch(site, query).run();
}

}  // namespace rq
