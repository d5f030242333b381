#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rq/base/strings.hpp"
#include "rq/model/job.hpp"

namespace rq {

/// Which jobs a command is about. With nothing in it, all of them.
struct Selector {
  /// The job's value for `key` must match one of the globs.
  struct Term {
    std::string key;
    Strings globs;

    /// As it was typed, for one that was parsed.
    std::string text() const;
  };

  /// Ascending, each once.
  std::vector<JobId> ids;
  std::vector<Term> terms;

  /// From ids, "all" and KEY=GLOB,.. words, with a "-" already replaced by what standard input held.
  /// Throws InputError, also when there is no word: an empty shell variable must not mean every job.
  static Selector parse(const Strings& words);
  /// Tells a selector from the name of a script.
  static bool could_start_with(std::string_view word);

  /// The term that has this key, if there is one.
  const Term* term(std::string_view key) const;
  Selector where(std::string key, Strings globs) const;
};

}  // namespace rq
