#include "rq/scheduler/slurm/status/framing.hpp"

#include <vector>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/strings.hpp"
#include "rq/os/identity.hpp"

namespace rq::slurm {

std::string random_separator() { return "|" + os::random_token().substr(0, 10); }

std::string squeue_format(std::string_view fields, std::string_view separator) {
  Strings items;
  for (const std::string_view field : split_words(fields))
    items.push_back(fmt::format("{}:{}", field, separator));
  return "--Format=" + join(items, ",");
}

void for_each_record(std::string_view output, std::string_view separator, std::size_t width,
                     const std::function<void(Fields)>& visit) {
  std::vector<std::string_view> fields;
  for (std::size_t end = 0; (end = output.find(separator)) != std::string_view::npos;) {
    std::string_view field = output.substr(0, end);
    output.remove_prefix(end + separator.size());
    if (fields.empty()) field.remove_prefix(field.rfind('\n') + 1);
    fields.push_back(field);
    if (fields.size() < width) continue;
    if (!output.starts_with('\n')) break;
    visit(fields);
    fields.clear();
  }
  // What follows the last record may be a banner, but not the start of another record.
  const std::string_view last_line = output.substr(output.rfind('\n') + 1);
  if (!fields.empty() || (!last_line.empty() && is_digit(last_line.front()))) {
    throw UnreachableError("Slurm's list of jobs was cut short or garbled; try again");
  }
}

}  // namespace rq::slurm
