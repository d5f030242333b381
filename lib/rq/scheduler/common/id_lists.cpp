#include "rq/scheduler/common/id_lists.hpp"

#include <fmt/format.h>

namespace rq {

std::vector<Strings> split_ids(const Strings& ids, std::size_t most_ids) {
  // Linux allows 128 KiB for one argument, and at least that for all of them with the environment.
  constexpr std::size_t most_characters = 32'000;
  std::vector<Strings> parts;
  std::size_t characters = 0;
  for (const std::string& id : ids) {
    if (parts.empty() || parts.back().size() == most_ids || characters + id.size() > most_characters) {
      parts.emplace_back();
      characters = 0;
    }
    parts.back().push_back(id);
    characters += id.size() + 1;
  }
  return parts;
}

Strings id_lists(const Strings& ids, std::string_view separator, std::size_t most_ids) {
  Strings lists;
  for (const Strings& part : split_ids(ids, most_ids)) lists.push_back(join(part, separator));
  return lists;
}

Strings consecutive_ranges(const std::set<Count>& indices) {
  Strings ranges;
  for (auto next = indices.begin(); next != indices.end();) {
    const Count first = *next;
    Count last = first;
    for (++next; next != indices.end() && *next == last + 1; ++next) ++last;
    ranges.push_back(last == first ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return ranges;
}

std::vector<Strings> commands_for_ids(const Strings& command, const Strings& ids) {
  std::vector<Strings> commands = split_ids(ids);
  for (Strings& argv : commands) argv.insert(argv.begin(), command.begin(), command.end());
  return commands;
}

}  // namespace rq
