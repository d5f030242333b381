#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rq/base/fingerprint.hpp"
#include "rq/ledger/lines.hpp"
#include "rq/profile/limit.hpp"

namespace rq {

/// The line of the jobs that have `likeness` in common and wait for this queue.
inline LineId line_for(const Fingerprint& likeness, const std::string& queue) {
  return Fingerprint::of(likeness.value(), queue).value();
}

/// Goes through a site's deferred jobs in turn, by priority and then by age, and reads a line only until it
/// is closed. It holds no query open, so it can outlast a transaction.
class Turns {
 public:
  Turns(Ledger& ledger, const std::string& site);

  /// The job whose turn it is, with its spec. It stays that until one of the other methods is called.
  std::optional<Job> current();
  void advance();
  /// The current job cannot move, and so neither can those behind it. If it is `too_large` in some measure,
  /// the smaller ones still get their turn. Unsorted jobs are not alike, so their line just goes on.
  void close_line(const Job& job, std::optional<Measure> too_large = std::nullopt);

 private:
  struct Line {
    LineId id = unsorted_line;
    SizeCeiling ceiling;
    /// Those that have been read ahead, last first.
    std::vector<Turn> ahead;
    Count page = 1;
  };
  void enqueue(Line line, Turn after);

  Ledger& ledger_;
  const std::string& site_;
  /// By each line's next turn.
  std::multimap<Turn, Line> lines_;
};

}  // namespace rq
