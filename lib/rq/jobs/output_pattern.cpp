#include "rq/jobs/output_pattern.hpp"

#include "rq/base/strings.hpp"

namespace rq {

bool has_field(std::string_view pattern, char letter) {
  return contains(pattern, "%") && contains(replace_all(pattern, "%%", ""), std::string{'%', letter});
}

std::string fill_field(std::string_view pattern, char letter, std::string_view value) {
  std::string filled;
  while (!pattern.empty()) {
    const std::string_view piece = pattern.substr(0, pattern.front() == '%' ? 2 : 1);
    filled += piece == std::string{'%', letter} ? replace_all(value, "%", "%%") : std::string(piece);
    pattern.remove_prefix(piece.size());
  }
  return filled;
}

std::optional<std::string> literal_path(std::string_view pattern) {
  if (contains(replace_all(pattern, "%%", ""), "%")) return std::nullopt;
  return replace_all(pattern, "%%", "%");
}

}  // namespace rq
