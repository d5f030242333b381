#include "rq/model/class_name.hpp"

#include "rq/text/strings.hpp"

namespace rq {

std::string class_from_name(std::string_view name) {
  const std::size_t last = name.find_last_not_of("0123456789_-. ");
  return std::string(last == std::string_view::npos ? name : name.substr(0, last + 1));
}

}  // namespace rq
