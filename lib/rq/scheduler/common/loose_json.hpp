// Schedulers print JSON by hand, and a strict parser would lose a whole listing to one odd value.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "rq/base/strings.hpp"

namespace rq {

/// Takes a value, as it was written, and the keys that lead to it. An array's keys are "0", "1" and so on.
using JsonVisitor = std::function<void(const Strings& path, std::string value)>;

/// The text from its first line that starts with a brace, past any banner; empty if there is none.
std::string_view json_part(std::string_view text);

/// Visits every value of one object in order, repeated keys too. Bad numbers, bad escapes, bare quotes and
/// bytes that are not UTF-8 are taken as text. False if the object is cut short or makes no sense.
bool scan_loose_json(std::string_view text, const JsonVisitor& visit);

}  // namespace rq
