#include "rq/model/state.hpp"

#include <algorithm>
#include <array>

namespace rq {
namespace {

constexpr std::array<std::string_view, 12> names_by_state{
    "deferred", "submitting", "pending",       "held",      "running",  "completed",
    "failed",   "timeout",    "out_of_memory", "cancelled", "rejected", "lost"};

}  // namespace

std::string_view name_of(State state) { return names_by_state.at(static_cast<std::size_t>(state)); }

std::optional<State> to_state(std::string_view name) {
  const auto* const found = std::ranges::find(names_by_state, name);
  if (found == names_by_state.end()) return std::nullopt;
  return static_cast<State>(found - names_by_state.begin());
}

Strings state_names() { return {names_by_state.begin(), names_by_state.end()}; }

}  // namespace rq
