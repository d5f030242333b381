// What rq-watch --follow appends when it is redirected: plain lines, or JSON.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "rq/pools/tend.hpp"
#include "rq/watch/status.hpp"

namespace rq {

/// Reading and printing are apart, so that a ledger's fault can be ridden out and a full disk cannot.
class FollowLog {
 public:
  FollowLog(const Site& site, Format format, Instant began)
      : site_(site), output_{.format = format}, began_(began) {}

  /// Those that it has not had yet; at first, those that no pass has printed.
  void add_new_events();
  /// For another ledger or site.
  void restart_events() { last_event_.reset(); }
  /// One that is not in the ledger.
  void add_event(const Event& event);
  void add_changed_queues(Instant now);
  /// Core-hours so far.
  void add_progress(Instant now);
  void add_pools(const PoolsReport& report, Instant now);
  /// Prints what was added.
  void flush();

 private:
  void add_line(Instant time, std::string_view text);
  void add_records(const Section& section);
  bool is_json() const { return output_.format == Format::json; }

  const Site& site_;
  OutputOptions output_;
  Instant began_;
  std::optional<std::int64_t> last_event_;
  std::vector<QueueStatus> queues_;
  std::string pending_;
};

}  // namespace rq
