// The JSON that PBS and LSF print. They write values out unchecked, so one odd job could spoil a listing.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "rq/base/strings.hpp"

namespace rq {

/// Each function is given the keys that lead there. The items of an array all have the array's keys.
struct JsonVisitor {
  std::function<void(const Strings& keys)> object;
  /// A number is given as it was written, since a name may look like one.
  std::function<void(const Strings& keys, std::string text)> value;
};

/// The text from its first line that starts with a brace, past any banner; empty if there is none.
std::string_view json_part(std::string_view text);

/// Visits all of one object in order, repeated keys too. A member's value that is not valid JSON is taken as
/// plain text. False if the object is cut short or makes no sense.
bool visit_json_listing(std::string_view text, const JsonVisitor& visit);

}  // namespace rq
