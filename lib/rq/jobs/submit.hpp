// rq-submit: from what was asked for to orders, and from their outcomes to what is printed.
#pragma once

#include <string>
#include <vector>

#include "rq/jobs/options.hpp"
#include "rq/model/selector.hpp"
#include "rq/site/site.hpp"
#include "rq/table/table.hpp"

namespace rq {

struct SubmitCommand {
  JobOptions options;
  /// With a script, `words` are its arguments; without one, they are the command.
  std::string script;
  Strings words;
  Strings directives;
  std::string batch;
  std::optional<Selector> after;
  std::optional<Selector> after_any;
  bool defer = false;
  bool wait = false;
  OutputOptions output;
};

Exit submit(const Site& site, SubmitCommand command);

}  // namespace rq
