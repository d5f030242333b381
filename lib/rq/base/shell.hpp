#pragma once

#include <string>
#include <string_view>

#include "rq/base/strings.hpp"

namespace rq {

/// One bash word that stands for exactly `text`. It never spans lines, so no part of it can be taken for a
/// scheduler's directive.
std::string shell_quote(std::string_view text);

/// Quoted words with spaces between them.
std::string shell_join(const Strings& words);

bool is_variable_name(std::string_view name);

/// Splits at white space, honouring quotes and backslashes and expanding nothing. An unquoted `#` that starts
/// a word ends the text. Throws InputError for an open quote.
Strings split_shell_words(std::string_view text);

}  // namespace rq
