// A ledger in memory, in which a commit is a step at which a simulated process can die.
#pragma once

#include <functional>
#include <memory>

#include "rq/ledger/ledger.hpp"
#include "simulator/machine.hpp"

namespace rq::simulator {

/// Making a ledger and preparing its statements would take most of a history's time. So each one is emptied
/// after use, and serves again.
class MortalLedger {
 public:
  explicit MortalLedger(SimulatedProcesses& processes);
  MortalLedger(const MortalLedger&) = delete;
  MortalLedger& operator=(const MortalLedger&) = delete;
  ~MortalLedger();

  std::shared_ptr<Ledger> shared() const { return opened_.ledger; }
  sqlite3* connection() const { return opened_.connection; }

  /// Does `work`, and then puts every table back as it was before.
  void restore_after(const std::function<void()>& work) const;

  struct Opened {
    std::shared_ptr<Ledger> ledger;
    sqlite3* connection = nullptr;
  };

 private:
  Opened opened_;
};

}  // namespace rq::simulator
