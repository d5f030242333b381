#include "rq/model/selector.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/match.hpp"

namespace rq {
namespace {

Selector::Term parse_term(std::string_view word) {
  const Strings keys{"class", "queue", "pool",   "name", "account", "user",
                     "state", "key",   "job_id", "site", "source"};
  const auto [key, value] = split_once(word, '=');
  if (!has(keys, key)) throw InputError("cannot select jobs by " + in_quotes(key) + suggest(key, keys));
  if (value.empty()) throw InputError(fmt::format("{}= has no value; is a shell variable empty?", key));
  if (key != "state") return {std::string(key), {std::string(value)}};

  Selector::Term term{.key = "state"};
  for (const std::string_view state : split(value, ',')) {
    const std::string& glob = term.globs.emplace_back(lower_case(state));
    if (std::ranges::none_of(state_names(),
                             [&](const std::string& name) { return glob_matches(glob, name); })) {
      throw InputError("there is no state " + in_quotes(state) + suggest(state, state_names()));
    }
  }
  return term;
}

}  // namespace

Selector Selector::parse(const Strings& words) {
  Selector selector;
  bool all = false;
  for (const std::string& word : words) {
    if (contains(word, "=")) {
      selector.terms.push_back(parse_term(word));
      continue;
    }
    for (const std::string_view item : split_words(word, ", \t\r\n")) {
      const auto id = all_digits(item) ? to_integer(item) : std::nullopt;
      if (id) selector.ids.push_back(*id);
      all = all || item == "all";
      // "-" is what a batch prints for a row that was not placed.
      if (!id && item != "all" && item != "-") {
        throw InputError(
            fmt::format("{0} is not a ledger id; select jobs by id, with all, or like name={1} or job_id={1}",
                        in_quotes(item), printable(item.substr(0, 40))));
      }
    }
  }
  if (all && !selector.ids.empty()) throw InputError("give either ids or all, not both");
  if (!all && selector.ids.empty() && selector.terms.empty()) {
    throw InputError(
        "no jobs were named; give ids, all, or terms like class=NAME (is a shell variable empty?)");
  }
  std::ranges::sort(selector.ids);
  selector.ids.erase(std::unique(selector.ids.begin(), selector.ids.end()), selector.ids.end());
  return selector;
}

const Selector::Term* Selector::term(std::string_view key) const {
  const auto found = std::ranges::find(terms, key, &Term::key);
  return found != terms.end() ? &*found : nullptr;
}

Selector Selector::where(std::string key, Strings globs) const {
  Selector narrower = *this;
  narrower.terms.push_back({std::move(key), std::move(globs)});
  return narrower;
}

}  // namespace rq
