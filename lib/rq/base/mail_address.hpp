#pragma once

#include <string>
#include <string_view>

namespace rq {

/// A bare address or login name, which a mail program cannot take for an option, a file, a pipe or a list.
/// Throws InputError.
std::string checked_mail_address(std::string_view text);

}  // namespace rq
