// The screen of rq-watch --follow.
#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <vector>

#include "rq/os/terminal.hpp"
#include "rq/pools/tend.hpp"

namespace rq {

class LiveView {
 public:
  explicit LiveView(const Site& site) : site_(site) {}

  /// After a pass. Apart from refresh(), since it may ask the scheduler what pilots are using.
  void show_pools(const PoolsReport& report, Instant now);
  /// Reads the rest from the ledger.
  void refresh(Instant now);

  /// At most one screen of lines, with `faults` near the top.
  Strings frame(const Strings& faults, os::TerminalSize size) const;

 private:
  std::string sparkline(std::size_t width) const;

  const Site& site_;
  std::string heading_ = "rq-watch: asking the scheduler...";
  /// Cores of running jobs, at each of the latest passes.
  std::deque<Count> held_;
  bool has_new_pass_ = false;
  Strings queues_;
  Strings limits_;
  std::vector<Strings> pools_;
  Strings events_;
  Strings remarks_;
};

}  // namespace rq
