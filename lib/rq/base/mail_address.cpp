#include "rq/base/mail_address.hpp"

#include <algorithm>

#include "rq/base/error.hpp"
#include "rq/base/strings.hpp"

namespace rq {

std::string checked_mail_address(std::string_view text) {
  constexpr std::size_t longest = 254;
  if (text.empty() || text.size() > longest || !all_alphanumeric(text, "._-+='@") || text.starts_with('-') ||
      text.starts_with('@') || text.ends_with('@') || std::ranges::count(text, '@') > 1) {
    throw InputError(in_quotes(text) + " is not a mail address; write a bare one, such as me@example.org");
  }
  return std::string(text);
}

}  // namespace rq
