#pragma once

#include "rq/scheduler/pbs/jobs.hpp"
#include "support/fake_commands.hpp"

namespace rq::test {

inline bool have_captures() { return shared_file("samples/openpbs-live").has_value(); }

/// A real capture: from the live OpenPBS server, unless the name has a folder.
inline Path capture_path(const std::string& name) {
  return shared_file((contains(name, "/") ? "samples/" : "samples/openpbs-live/") + name).value();
}

inline std::string capture(const std::string& name) { return os::read_file(capture_path(name)).value(); }

/// Bash that prints captures, each on the stream that it came from, and exits.
inline std::string replay(const Strings& names, int status = 0) {
  std::string script;
  for (const std::string& name : names) {
    script += "cat " + shell_quote(capture_path(name).string()) + (name.ends_with(".err") ? " >&2; " : "; ");
  }
  return script + "exit " + std::to_string(status);
}

inline std::vector<Observation> jobs_in(const std::string& text, pbs::Product product = pbs::Product::pbs) {
  return pbs::observations_of(pbs::read_listing(text).records, {.product = product});
}

}  // namespace rq::test
