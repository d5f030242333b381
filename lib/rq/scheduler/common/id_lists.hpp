// Spreads the ids of many jobs over several commands, since the kernel limits a command line.
#pragma once

#include <cstddef>
#include <limits>
#include <set>
#include <string_view>
#include <vector>

#include "rq/base/number.hpp"
#include "rq/base/strings.hpp"

namespace rq {

/// The ids, in order, in parts that are each short enough for one command. No ids give no part.
std::vector<Strings> split_ids(const Strings& ids,
                               std::size_t most_ids = std::numeric_limits<std::size_t>::max());

/// Each such part as one argument.
Strings id_lists(const Strings& ids, std::string_view separator = ",",
                 std::size_t most_ids = std::numeric_limits<std::size_t>::max());

/// Indices as ranges without a step: "1-4" and "8".
Strings consecutive_ranges(const std::set<Count>& indices);

/// For each such part, `command` followed by its ids.
std::vector<Strings> commands_for_ids(const Strings& command, const Strings& ids);

}  // namespace rq
