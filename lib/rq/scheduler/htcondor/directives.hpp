// Submit commands, as a script's comments or a profile state them.
#pragma once

#include <string>
#include <string_view>

#include "rq/scheduler/types.hpp"

namespace rq::htcondor {

/// "key = value".
struct SubmitCommand {
  /// In lower case, with "my." spelled "+".
  std::string key;
  std::string value;
};

SubmitCommand split_command(std::string_view text);

/// The #HTCONDOR and #CONDOR lines before the first command.
Directives parse_script(std::string_view script);
Directives parse_directives(const Strings& directives);

}  // namespace rq::htcondor
