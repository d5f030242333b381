#pragma once

#include <string>
#include <utility>

#include "rq/base/error.hpp"
#include "rq/site/site.hpp"

namespace rq::cli {

/// For a command that looks after a child. Trouble with the ledger or the scheduler must cost neither the
/// child nor its exit status, so it becomes a note, which is not repeated.
class FaultGuard {
 public:
  explicit FaultGuard(const Site& site) : site_(site) {}

  template <typename Step>
  void attempt(Step step) {
    try {
      step();
    } catch (const Error& error) {
      if (std::exchange(last_fault_, error.what()) != error.what()) site_.note(error.what());
    }
  }

 private:
  const Site& site_;
  std::string last_fault_;
};

}  // namespace rq::cli
