// Submit commands, as a script's comments or a profile state them.
#pragma once

#include <optional>
#include <span>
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

enum class SizePart { cores, mem, disk, gpus, time };

/// What a command sets, in any of its spellings.
std::optional<SizePart> size_part_of(std::string_view key);

/// The names in `environment` commands.
Strings variables_set_by(const Strings& directives);

/// The #HTCONDOR and #CONDOR lines before the first command.
Directives parse_script(std::string_view script);
Directives parse_directives(const Strings& directives);

/// For Backend::read_option: condor_submit's -append and -batch-name.
TypedOption read_typed_option(std::span<const std::string> words);

/// A path in the form of Submission::output; nothing if it has a macro that only condor_submit can expand.
std::optional<std::string> pattern_for_macros(std::string_view path);

}  // namespace rq::htcondor
