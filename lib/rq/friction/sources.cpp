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
class SourceChooser {
 public:
  SourceChooser(Ledger& ledger, const Profile& profile, const std::function<const Site&()>& this_site,
                const FrictionQuery& query, const ProgressStarter& start_stage)
      : ledger_(ledger),
        profile_(&profile),
        this_site_(this_site),
        query_(query),
        start_stage_(start_stage) {}

  FrictionFindings run() {
    using enum FrictionSource;
    find_site_and_groups();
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

  // From now on the profile also has what the scheduler said of its name and queues.
  const Site& site() {
    const Site& opened = this_site_();
    require_scheduler(opened);
    profile_ = &opened.profile();
    return opened;
  }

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

  void find_site_and_groups() {
    if (query_.options.source == FrictionSource::ledger) return;
    ask_scheduler([&] {
      const std::string& name = profile_->site.name.empty() ? site().name() : profile_->site.name;
      if (!meets_terms(query_.selector, "site", name)) return;
      site_name_ = name;
      if (!allows(FrictionSource::accounting)) return;
      queues_ = site().profile().queues;
      topology_ = current_topology(site(), query_.now);
      can_ask_ = true;
    });
    if (can_ask_) return;
    for (const SiteRecord& known : known_sites(ledger_)) {
      if (site_name_.empty() && meets_terms(query_.selector, "site", known.name)) site_name_ = known.name;
    }
    if (profile_->site.name == site_name_) queues_ = profile_->queues;
    topology_ = remembered_topology(ledger_, site_name_).value_or(Topology{});
  }

  std::optional<FrictionFindings> from_accounting(const std::optional<FrictionFindings>& sampled) {
    std::optional<FrictionFindings> found;
    if (!can_ask_) return found;
    ask_scheduler([&] {
      const std::vector<NodeGroup>& given = query_.options.groups;
      FrictionLog log = read_everybodys_accounting(
          site(), query_, given.empty() ? topology_.node_groups : given, start_stage_("reading accounting"));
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
           std::ranges::any_of(site().scheduler().sample_queue().jobs, [](const QueueSample::Jobs& jobs) {
             return !jobs.mine && jobs.activity == QueueSample::Activity::running;
           });
  }

  bool names_user() const { return !meets_terms(query_.selector, "user", os::login_name()); }

  std::optional<FrictionFindings> from_samples() {
    if (site_name_.empty() || names_user()) return std::nullopt;
    const TimeRange range{query_.range.since, std::min(query_.range.until, query_.now + 1s)};
    FrictionFindings found{.source = FrictionSource::samples, .origin = site_name_};
    NodeGroupMap map(topology_.node_groups);
    std::map<std::size_t, std::vector<NodeGroupSample>> groups;
    for (const auto& [partition, samples] : samples_in(ledger_, site_name_, range)) {
      std::vector<NodeGroupSample>& group = groups[map.place(partition)];
      group.insert(group.end(), samples.begin(), samples.end());
    }
    for (auto& [at, samples] : groups) {
      std::ranges::stable_sort(samples, {}, &NodeGroupSample::time);
      found.saw_others |= std::ranges::any_of(samples, [](const NodeGroupSample& sample) {
        return sample.others_waiting > 0 || sample.busy_cores > sample.my_cores;
      });
      found.groups.emplace_back(describe_group(map.groups()[at])).friction =
          friction_of_samples(samples, longest_sample_span, range);
    }
    return groups.empty() ? std::nullopt : std::optional{std::move(found)};
  }

  std::optional<FrictionFindings> checked(std::optional<FrictionFindings> sampled) {
    if (!sampled) {
      if (!topology_.others_hidden && !names_user())
        notes_.emplace_back(
            "There are no samples of the queue in this range; rq-watch takes them when it runs.");
      return sampled;
    }
    const Selector narrowing = terms_without(query_.selector, {"user", "queue", "site"});
    if (!narrowing.ids.empty() || !narrowing.terms.empty())
      sampled->notes.emplace_back(
          "Samples do not tell your jobs apart, so all of them count, and not only the selected ones.");
    if (query_.options.replay)
      sampled->notes.emplace_back("--replay does not apply to samples, since it needs a record of each job.");
    if (!query_.options.groups.empty()) sampled->notes.emplace_back("--capacity does not apply to samples.");
    return sampled;
  }

  static void add_held_back(FrictionFindings& findings, const FrictionFindings& sampled) {
    for (NodeGroupFriction& group : findings.groups) {
      const auto same = std::ranges::find(sampled.groups, group.name, &NodeGroupFriction::name);
      if (same != sampled.groups.end()) {
        group.friction.idle_held_back_core_hours = same->friction.idle_held_back_core_hours;
      } else if (!group.capacity) {
        group.friction.idle_held_back_core_hours = 0;  // A partition that is gone holds no work back.
      }
    }
  }

  // The ledger may hold only a part of the cluster's jobs, so the cluster's size would mislead.
  std::vector<NodeGroup> groups_of_imported_site(const std::string& site_name) {
    if (!query_.options.groups.empty()) return query_.options.groups;
    const auto topology = site_name == site_name_ ? topology_ : remembered_topology(ledger_, site_name);
    if (!topology || topology->node_groups.empty()) return {{{""}, std::nullopt}};
    std::vector<NodeGroup> groups = topology->node_groups;
    for (NodeGroup& group : groups) group.cores.reset();
    return groups;
  }

  std::optional<FrictionFindings> from_ledger() {
    const auto site_name =
        site_with_others_jobs(ledger_, terms_with(query_.selector, {"site"}), query_.range);
    if (!site_name) {
      if (query_.options.source) notes_.emplace_back("The ledger has no job of anybody else in this range.");
      return std::nullopt;
    }
    FrictionLog log(groups_of_imported_site(*site_name));
    const Selector users = terms_with(query_.selector, {"user"});
    scan_waits(ledger_, *site_name, query_.selector, query_.range,
               [&](const LoggedJob& job) { log.add(job); });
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
    for (NodeGroupFriction& group : findings.groups) {
      for (const Queue& queue : queues_) {
        if (queue.enabled &&
            (findings.groups.size() == 1 || has(group.partitions, split_once(queue.partition, ',').first)))
          group.queues.push_back(queue.name);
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
    sum_up_groups(findings, query_);
    return findings;
  }

  Ledger& ledger_;
  const Profile* profile_;
  const std::function<const Site&()>& this_site_;
  const FrictionQuery& query_;
  const ProgressStarter& start_stage_;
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

FrictionFindings find_friction(Ledger& ledger, const Profile& profile,
                               const std::function<const Site&()>& this_site, const FrictionQuery& query,
                               const ProgressStarter& start_stage) {
  return SourceChooser(ledger, profile, this_site, query, start_stage).run();
}

}  // namespace rq
