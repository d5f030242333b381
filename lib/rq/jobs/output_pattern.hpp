// The % fields of --output. The scheduler fills in most of them, and rq those that only it knows.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rq {

bool has_field(std::string_view pattern, char letter);
/// `value` stays text, whatever percent signs it has.
std::string fill_field(std::string_view pattern, char letter, std::string_view value);
/// The path that a pattern without fields stands for.
std::optional<std::string> literal_path(std::string_view pattern);

}  // namespace rq
