#pragma once

#include <string>
#include <string_view>

#include "rq/text/strings.hpp"

namespace rq {

/// Shell-style match of the whole text: `*`, `?` and `[a-z]`. A slash is an ordinary character.
bool glob_matches(std::string_view pattern, std::string_view text);

/// The part of a pattern before its first wildcard.
std::string_view glob_prefix(std::string_view pattern);

/// "; did you mean 'max_mem'?" for a near miss, else "; choose from: ..." when the choices are few.
std::string suggest(std::string_view word, const Strings& choices);

}  // namespace rq
