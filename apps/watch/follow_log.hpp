// What rq-watch --follow appends when it is redirected: plain lines, or JSON.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "rq/pools/tend.hpp"
#include "rq/table/console.hpp"
#include "rq/table/sections.hpp"
#include "rq/watch/status.hpp"

namespace rq::cli {

/// Reading and printing are apart, so that a ledger's fault can be ridden out and a full disk cannot.
class FollowLog {
 public:
  FollowLog(const Site& site, Console& console, Format format)
      : site_(site), console_(console), format_(format), began_(site.now()) {}

  /// Those that it has not had yet; at first, those that no pass has printed.
  void add_new_events();
  /// For another ledger or site.
  void restart_events() { last_event_.reset(); }
  /// One that is not in the ledger.
  void add_event(const Event& event);
  void add_changed_queues();
  /// Core-hours so far.
  void add_progress();
  void add_pools(const PoolsReport& report);
  /// Prints what was added.
  void flush();

 private:
  void add_line(Instant time, std::string_view text);
  void add_records(const Section& section);
  bool is_json() const { return format_ == Format::json; }

  const Site& site_;
  Console& console_;
  Format format_;
  Instant began_;
  std::optional<std::int64_t> last_event_;
  std::vector<QueueStatus> queues_;
  std::string pending_;
};

}  // namespace rq::cli
