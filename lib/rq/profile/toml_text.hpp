// Writes pieces of a profile, for people to paste.
#pragma once

#include <string>
#include <string_view>

#include "rq/profile/limit.hpp"
#include "rq/profile/policy.hpp"
#include "rq/profile/site.hpp"

namespace rq {

/// A TOML string in double quotes.
std::string toml_string(std::string_view text);
/// A key, in quotes only if it needs them.
std::string toml_key(std::string_view name);
/// "# text", on one line whatever the text holds.
std::string toml_comment(std::string_view text);

/// The `[queue.NAME]` table, without the keys that have their default.
std::string toml_table(const Queue& queue);
std::string toml_table(const Policy& policy);
/// Only for a cap on a number, such as jobs, that selects by partition, account and QOS.
std::string toml_table(const Limit& limit);

}  // namespace rq
