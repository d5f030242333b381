// Names in braces, such as {mem_mb}, that stand for a job's size in the profile's `env` and `directives`.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "rq/base/strings.hpp"
#include "rq/model/resources.hpp"

namespace rq {

struct Placeholders {
  Grant grant;
  std::optional<Bytes> input;

  /// A job of which everything is known, for checking a profile.
  static Placeholders sample() { return {{.gpus = 1, .mem = GiB, .disk = GiB, .time = 1h}, GiB}; }

  /// Nothing if the text needs a value that is unknown. Other braces, and the shell's ${name}, are kept.
  std::optional<std::string> fill(std::string_view text) const;
  /// Leaves out the texts that need an unknown value.
  Strings fill_each(const Strings& texts) const;
};

}  // namespace rq
