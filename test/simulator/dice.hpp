#pragma once

#include <cstdint>
#include <vector>

#include "rq/base/number.hpp"

namespace rq::simulator {

/// SplitMix64. Unlike the standard distributions, it draws the same numbers with every compiler.
class Dice {
 public:
  Dice(std::uint64_t seed, std::uint64_t stream) : state_(seed * 1'000'003 + stream) {}

  Count between(Count least, Count most) { return least + static_cast<Count>(next() % (most - least + 1)); }
  bool one_in(Count chances) { return between(1, chances) == 1; }
  template <typename T>
  T pick(const std::vector<T>& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }

 private:
  std::uint64_t next() {
    std::uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
    return mixed ^ (mixed >> 31);
  }

  std::uint64_t state_;
};

}  // namespace rq::simulator
