// A history is a profile and a run of commands and faults, all drawn from one seed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "rq/base/strings.hpp"

namespace rq::simulator {

struct Failure {
  std::string violation;
  /// What happened, less the steps without which it fails just the same.
  Strings steps;
};

/// The same seed always gives the same history.
std::optional<Failure> try_history(std::uint64_t seed);

}  // namespace rq::simulator
