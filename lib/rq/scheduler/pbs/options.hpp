// qsub's options, as far as PBS and Torque agree on them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rq/scheduler/common/submit_options.hpp"
#include "rq/scheduler/pbs/record.hpp"
#include "rq/scheduler/pbs/resources.hpp"

namespace rq::pbs {

/// In their order and with repeats. Each element of a `-l` or `-v` list is an option of its own.
using OptionList = SubmitOptions;

/// Throws InputError.
OptionList read_options(const std::vector<DirectiveLine>& lines, Product product);

/// Of two values for one resource in a script, PBS takes the first. On a command line it takes the last.
void drop_repeated_resources(OptionList& options, Strings& warnings);

/// The value of the last option with this flag; empty if there is none.
std::string_view last_value(const OptionList& options, std::string_view flag);

/// What the `-l` options come to.
struct ResourceRequest {
  /// The later of two with one name has won.
  Resources resources;
  /// For every chunk, from a statement that starts with a colon: "select=:model=x". That form is rq's own.
  Resources properties;
};

/// Throws InputError.
ResourceRequest resources_in(const OptionList& options);

/// Everything but the size, apart from its time. Throws InputError.
void read_common_options(const OptionList& options, Product product, Directives& directives);

/// For Backend::read_option.
TypedOption read_typed_option(std::span<const std::string> words, Product product);

}  // namespace rq::pbs
