// How a Reason is spelled in the column job.reason.
#pragma once

#include <string>
#include <string_view>

#include "rq/model/reason.hpp"

namespace rq {

/// "rq:CODE DETAIL", or just the quoted words.
std::string stored_form(const Reason& reason);

/// Also understands the sentences that 0.1.0 stored. Anything else is quoted.
Reason reason_from_stored(std::string_view stored);

}  // namespace rq
