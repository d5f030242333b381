// The screen of rq-watch --follow.
#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <vector>

#include "rq/os/terminal.hpp"
#include "rq/pools/tend.hpp"
#include "rq/table/console.hpp"
#include "watch/job_pane.hpp"

namespace rq::cli {

class LiveView {
 public:
  explicit LiveView(const Console& console) : console_(console) {}

  /// The next refresh starts a new point of the sparkline.
  void count_pass() { has_new_pass_ = true; }
  JobPane& jobs() { return jobs_; }
  bool has_unicode() const { return console_.has_unicode(); }
  /// Reads the ledger. `tended` is from the latest pass.
  void refresh(const Site& site, const PoolsReport& tended);

  /// At most one screen of lines, with `faults` near the top.
  Strings frame(const Strings& faults, os::TerminalSize size) const;

 private:
  std::string sparkline(std::size_t width) const;
  Strings overview(const Strings& faults, os::TerminalSize size) const;
  Strings job_page(os::TerminalSize size) const;
  std::string fitted(std::string_view text, Style style, os::TerminalSize size) const;

  const Console& console_;
  std::string heading_ = "rq-watch: asking the scheduler...";
  /// Cores of running jobs, at each of the latest passes.
  std::deque<Count> held_;
  bool has_new_pass_ = false;
  JobPane jobs_;
  Strings classes_;
  Strings queues_;
  Strings limits_;
  std::vector<Strings> pools_;
  Strings events_;
  Strings remarks_;
};

}  // namespace rq::cli
