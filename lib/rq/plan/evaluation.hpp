#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "rq/plan/resolve.hpp"

namespace rq {

/// Works out the layers' values under what the user stated: GPUs, then cores, then memory.
class Evaluation {
 public:
  Evaluation(const Profile& profile, const ResolvedRequest& resolved);

  /// With `strict` off, a value that needs the unknown input size is left out.
  void run(bool strict);
  /// Whether the topmost layer that speaks of the value says "auto".
  bool learns(Computed value, bool Layer::* learn) const;
  /// Whether the layers' "auto" for the value, where they say so, beats the script.
  bool learns_over_script(Computed value, bool Layer::* learn, bool Overrides::* part) const;

  Size size;
  Origins origins;
  Variables variables;

 private:
  /// Whether the value of layer number `count`, from 1, replaces what the script says of the part.
  bool beats_script(std::size_t count, bool Overrides::* part) const;
  void drop_overridden(Size& script) const;
  void fill_all_but_time();
  /// The number, from 1, of the topmost of the first `below` layers that sets the value; 0 if none does.
  std::size_t top_of(Computed value, std::size_t below = SIZE_MAX) const;
  std::optional<double> evaluate(Computed value, std::size_t count) const;
  std::string quote(Computed value, const Expression& expression) const;
  template <typename T>
  void fill(Computed value, std::optional<T>& target, Origin& origin, double most = 1e18);
  void fill_count(Computed value, std::optional<Count>& target, Origin& origin);
  void fill_mem(const Grant& so_far);

  const Profile& profile_;
  const ResolvedRequest& resolved_;
  bool strict_ = true;
};

}  // namespace rq
