#include "rq/plan/placeholders.hpp"

#include <algorithm>
#include <array>

#include "rq/profile/classes.hpp"

namespace rq {

std::optional<std::string> Placeholders::fill(std::string_view text) const {
  using Value = std::optional<Count>;
  // Memory rounds down, so that a heap stays inside the grant.
  const auto in = [](std::optional<Bytes> size, Bytes unit) {
    return size ? Value{size->count() / unit.count()} : std::nullopt;
  };
  // In the order of env_placeholders().
  const std::array<Value, 8> values{grant.cores,
                                    grant.gpus,
                                    grant.nodes,
                                    in(grant.mem, MiB),
                                    in(grant.mem, GiB),
                                    in(grant.mem, Bytes{1}),
                                    grant.time ? Value{grant.time->count()} : std::nullopt,
                                    in(input, Bytes{1})};
  const Strings& names = env_placeholders();
  std::string filled;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool opens = text[at] == '{' && !filled.ends_with('$');
    const std::size_t close = opens ? text.find('}', at) : std::string_view::npos;
    const auto name = close == std::string_view::npos
                          ? names.end()
                          : std::ranges::find(names, text.substr(at + 1, close - at - 1));
    if (name == names.end()) {
      filled += text[at];
      continue;
    }
    const Value& value = values.at(name - names.begin());
    if (!value) return std::nullopt;
    filled += std::to_string(*value);
    at = close;
  }
  return filled;
}

Strings Placeholders::fill_each(const Strings& texts) const {
  Strings all;
  for (const std::string& text : texts) {
    if (auto filled = fill(text)) all.push_back(std::move(*filled));
  }
  return all;
}

}  // namespace rq
