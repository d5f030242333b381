// An *obstacle* keeps deferred jobs from being sent: a closed queue, a cap, a folder that is gone. It raises
// one alert, and is tried again with one job, less often the longer it lasts.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "rq/base/fingerprint.hpp"
#include "rq/jobs/dispatch/outgoing.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// Which jobs an obstacle stands in the way of: those with the same...
enum class Shared {
  /// partition, account and QOS
  terms,
  folder,
  environment,
  /// submission in all but the job's name and command
  shape,
  /// None; it is one job's alone.
  nothing,
};

/// One site's obstacles. Call the methods that change them inside a transaction.
class Obstacles {
 public:
  explicit Obstacles(const Site& site) : site_(site) {}

  /// Reads them from the ledger. Without this, admit() lets every job try.
  void load();

  struct Verdict {
    /// Why the job has to wait, if it does.
    std::optional<Reason> reason;
    /// What its line has in common, unless the obstacle is its queue's.
    std::optional<Fingerprint> likeness;
    /// Other jobs are testing whether the obstacle is gone, so ask again when they have their answer.
    bool undecided = false;
  };
  /// For a placed job. If it may go, it counts as one of those that are trying.
  Verdict admit(const OutgoingJob& outgoing, const Profile& profile);
  /// Call this once all admitted jobs have their answer.
  void next_round();
  void note_accepted(const OutgoingJob& outgoing, const Profile& profile);

  /// The job has been given back. Returns what the line of such jobs has in common, as in Verdict.
  std::optional<Fingerprint> raise(Shared shared, const OutgoingJob& outgoing, const Profile& profile,
                                   const Reason& reason);
  /// The job cannot even be planned. That is tried at every pass, and `detail` goes into the alert.
  void raise_unplanned(const Fingerprint& likeness, const Job& job, const std::string& cause,
                       const std::string& detail);

  /// For the end of a pass that has given every line its turn.
  void forget_cleared();

 private:
  struct Obstacle {
    std::string cause;
    Reason reason;
    Instant since;
    Instant next_try;
    std::string partition;
    std::optional<Count> cap;

    /// How many more jobs may try it in this round, and in the next if they get through.
    Count allowance = 0;
    Count next_allowance = 1;
    /// It has stopped a job in this pass, or is backing off.
    bool stands = false;
    bool let_through = false;
  };

  std::map<std::string, Obstacle> read(const std::string& name) const;
  Count jobs_in(const std::string& partition) const;
  void record(const std::string& name, Obstacle met, const Job& job, const std::string& alert);
  void remove(const std::string& name);

  const Site& site_;
  std::map<std::string, Obstacle> known_;
};

/// The next pass tries every obstacle of the site.
void end_back_offs(const Site& site);

}  // namespace rq
