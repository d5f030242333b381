// How long the user's latest similar jobs waited. That is history, not a forecast.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rq/ledger/ledger.hpp"
#include "rq/model/job.hpp"

namespace rq {

/// It reads the ledger's latest jobs once, when it is first asked.
class PastWaits {
 public:
  explicit PastWaits(Ledger& ledger) : ledger_(ledger) {}

  /// Of the last five that started in a waiting job's queue with about its cores and time, shortest first.
  const std::vector<Seconds>& like(const Job& job);
  std::optional<Seconds> median_like(const Job& job);

 private:
  struct Started {
    std::string site;
    std::string queue;
    std::string partition;
    Footprint size;
    Seconds wait{};
  };

  void load();

  Ledger& ledger_;
  /// The latest first.
  std::optional<std::vector<Started>> started_;
  std::map<std::string, std::vector<Seconds>> known_;
};

/// "Your last 3 similar jobs there waited 2m to 40m."; empty without any.
std::string describe_waits(const std::vector<Seconds>& waits);

}  // namespace rq
