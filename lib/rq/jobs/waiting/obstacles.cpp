#include "rq/jobs/waiting/obstacles.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "rq/agent/packs/store.hpp"
#include "rq/jobs/endings.hpp"
#include "rq/ledger/events.hpp"
#include "rq/ledger/selection.hpp"

namespace rq {
namespace {

constexpr Seconds shortest_back_off = 2s;
constexpr Seconds longest_back_off = 15min;
/// Obstacles with one cause that appear within this time share an alert.
constexpr Seconds same_incident = 1h;
constexpr std::string_view unplanned_prefix = "unplanned ";

constexpr std::array narrowest_first{Shared::nothing, Shared::shape, Shared::environment, Shared::folder,
                                     Shared::terms};

std::string obstacle_name(Shared shared, const OutgoingJob& outgoing, const Profile& profile) {
  const Job& job = outgoing.job;
  const JobSpec& spec = outgoing.spec;
  std::string terms = fmt::format("terms {} {} {}", job.partition, job.account, job.qos);
  if (shared == Shared::terms) return terms;
  if (shared == Shared::folder) return "folder " + spec.directory;
  if (shared == Shared::environment) return "environment " + job.environment;
  // The name depends on the profile, so that an edit of the profile ends the back-off.
  const Fingerprint shape = Fingerprint::of(profile.fingerprint.value(), terms, describe(*job.grant),
                                            job.job_class, join(spec.directives, "\n"), spec.directory,
                                            spec.output, job.environment, job.script.value_or(0));
  return fmt::format("shape {:x} {}", shape.value(), shared == Shared::nothing ? job.id : 0);
}

std::optional<Fingerprint> likeness_behind(Shared shared, const std::string& name) {
  return shared == Shared::terms ? std::nullopt : std::optional{Fingerprint::of(name)};
}

}  // namespace

std::map<std::string, Obstacles::Obstacle> Obstacles::read(const std::string& name) const {
  std::map<std::string, Obstacle> found;
  Query rows = site_.ledger().query(
      fmt::format(
          "SELECT name, cause, reason, since, next_try, partition, cap FROM obstacle WHERE site = ?1 AND {}",
          name.empty() ? "?2 IS NULL" : "name = ?2"),
      site_.name(), name);
  while (rows.next()) {
    Obstacle& obstacle = found[rows.get<std::string>()];
    rows.read(obstacle.cause, obstacle.reason, obstacle.since, obstacle.next_try, obstacle.partition,
              obstacle.cap);
  }
  return found;
}

Count Obstacles::jobs_in(const std::string& partition) const {
  return site_.ledger()
      .value<Count>(
          fmt::format(
              "SELECT count(*) FROM job WHERE {} AND ended IS NULL AND job_id NOT NULL AND partition IS ?2",
              is_tracked_at_site),
          site_.name(), partition)
      .value_or(0);
}

void Obstacles::load() {
  const Instant now = site_.now();
  known_ = read("");
  for (auto& [name, obstacle] : known_) {
    // Each of the ledger's jobs that has left since the refusal has made room for another.
    obstacle.allowance = obstacle.cap ? std::max<Count>(*obstacle.cap - jobs_in(obstacle.partition), 0) : 0;
    // A longer wait than any back-off means that the clock has stepped back.
    const bool backs_off = now < obstacle.next_try && obstacle.next_try - now <= longest_back_off;
    obstacle.stands = backs_off && obstacle.allowance == 0 && !name.starts_with(unplanned_prefix);
  }
  next_round();
}

void Obstacles::next_round() {
  for (auto& [name, obstacle] : known_) {
    if (obstacle.allowance > 0) continue;
    obstacle.allowance = obstacle.next_allowance;
    if (obstacle.let_through) obstacle.next_allowance = std::min(2 * obstacle.next_allowance, max_count);
  }
}

Obstacles::Verdict Obstacles::admit(const OutgoingJob& outgoing, const Profile& profile) {
  if (known_.empty()) return {};
  std::vector<Obstacle*> tried;
  bool has_own = false;
  for (const Shared shared : narrowest_first) {
    const auto found = known_.find(obstacle_name(shared, outgoing, profile));
    if (found == known_.end() || (shared == Shared::shape && has_own)) continue;
    has_own = has_own || shared == Shared::nothing;
    if (found->second.stands) return {found->second.reason, likeness_behind(shared, found->first)};
    tried.push_back(&found->second);
  }
  if (std::ranges::count(tried, 0, &Obstacle::allowance) > 0) return {.undecided = true};
  for (Obstacle* const obstacle : tried) --obstacle->allowance;
  return {};
}

void Obstacles::note_accepted(const OutgoingJob& outgoing, const Profile& profile) {
  if (known_.empty()) return;
  for (const Shared shared : narrowest_first) {
    const auto found = known_.find(obstacle_name(shared, outgoing, profile));
    if (found == known_.end()) continue;
    // A queue that took some jobs may not take all, so it gets twice as many each round.
    found->second.let_through = true;
    if (shared != Shared::terms) remove(std::string(found->first));
  }
}

void Obstacles::remove(const std::string& name) {
  site_.ledger().run("DELETE FROM obstacle WHERE site = ? AND name = ?", site_.name(), name);
  known_.erase(name);
}

void Obstacles::record(const std::string& name, Obstacle met, const Job& job, const std::string& alert) {
  Ledger& ledger = site_.ledger();
  const Instant now = site_.now();
  const auto stored = read(name);
  const Obstacle* const before = stored.empty() ? nullptr : &stored.begin()->second;
  met.since = before != nullptr && !known_[name].let_through ? std::min(before->since, now) : now;
  met.next_try =
      now + (met.cap             ? std::min(site_.poll_interval(), longest_back_off)
             : before == nullptr ? 0s
                                 : std::clamp(now - met.since, shortest_back_off, longest_back_off));
  met.stands = true;
  const bool is_told = (before != nullptr && before->cause == met.cause) ||
                       ledger.value<bool>("SELECT 1 FROM obstacle WHERE site = ? AND cause = ? AND since > ?",
                                          site_.name(), met.cause, now - same_incident);
  // A cap that the user's own jobs fill is as ordinary as a limit.
  if (!is_told && met.cap.value_or(0) == 0) {
    add_event(ledger, site_.name(),
              {.time = now,
               .kind = "job_blocked",
               .subject = std::to_string(job.id),
               .message = fmt::format("{} goes on waiting, with any like it: {}", job_title(job), alert)});
  }
  if (before == nullptr || now >= before->next_try || before->reason != met.reason ||
      before->cap != met.cap) {
    ledger.run("REPLACE INTO obstacle VALUES (?, ?, ?, ?, ?, ?, ?, ?)", site_.name(), name, met.cause,
               met.reason, met.since, met.next_try, met.partition, met.cap);
  }
  known_[name] = std::move(met);
}

std::optional<Fingerprint> Obstacles::raise(Shared shared, const OutgoingJob& outgoing,
                                            const Profile& profile, const Reason& reason) {
  const Job& job = outgoing.job;
  const std::string name = obstacle_name(shared, outgoing, profile);
  Obstacle met{.cause = reason.detail, .reason = reason, .partition = job.partition};
  if (shared == Shared::folder || shared == Shared::environment) met.cause = split_once(name, ' ').first;
  // Times and counts in a message change while its cause stays the same.
  std::erase_if(met.cause, is_digit);
  met.cause += '.';
  if (reason.kind == Reason::Kind::site_cap) met.cap = jobs_in(job.partition);
  const bool was_known = known_.contains(name);
  if (!was_known || !known_[name].stands) {
    record(name, met, job, describe(reason));
    // It was tried alone, so the fault may be in its name or command. Similar jobs must not wait behind it.
    if (was_known && shared == Shared::shape) return raise(Shared::nothing, outgoing, profile, reason);
  }
  return likeness_behind(shared, name);
}

void Obstacles::raise_unplanned(const Fingerprint& likeness, const Job& job, const std::string& cause,
                                const std::string& detail) {
  const std::string name = fmt::format("{}{:x}", unplanned_prefix, likeness.value());
  if (!known_[name].stands) record(name, {.cause = cause}, job, detail);
}

void Obstacles::forget_cleared() {
  Strings cleared;
  for (const auto& [name, obstacle] : known_) {
    if (obstacle.stands) continue;
    if (name.starts_with(unplanned_prefix) || (obstacle.let_through && !obstacle.cap) ||
        site_.now() - obstacle.next_try > one_day)
      cleared.push_back(name);
  }
  if (cleared.empty()) return;
  site_.ledger().transact([&] {
    for (const std::string& name : cleared) remove(name);
  });
}

void end_back_offs(const Site& site) {
  site.ledger().run("UPDATE obstacle SET next_try = min(next_try, ?) WHERE site = ?", site.now(),
                    site.name());
  forget_pack_trouble(site.ledger(), site.name());
}

}  // namespace rq
