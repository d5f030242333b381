#include "rq/model/selector.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/match.hpp"
#include "rq/model/shown_id.hpp"

namespace rq {
namespace {

// The whole value comes first, since a name may have a comma in it.
Strings listed_globs(std::string_view value) {
  Strings globs{std::string(value)};
  std::size_t start = 0;
  for (std::size_t at = 0; at <= value.size(); ++at) {
    if (at < value.size() && value[at] == '[' && value.find(']', at + 2) != std::string_view::npos) {
      at = value.find(']', at + 2);
    } else if (at == value.size() ? start > 0 : value[at] == ',') {
      if (at > start) globs.emplace_back(value.substr(start, at - start));
      start = at + 1;
    }
  }
  return globs;
}

const Strings& selector_keys() {
  static const Strings keys{"class", "queue",  "pool", "name",   "account",  "user", "state",
                            "key",   "job_id", "site", "source", "workflow", "pack"};
  return keys;
}

Selector::Term parse_term(std::string_view word) {
  const Strings& keys = selector_keys();
  const auto [key, value] = split_once(word, '=');
  if (!has(keys, key)) throw InputError("cannot select jobs by " + in_quotes(key) + suggest(key, keys));
  if (value.empty()) throw InputError(fmt::format("{}= has no value; is a shell variable empty?", key));
  if (key != "state") return {std::string(key), listed_globs(value)};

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
      if (id) selector.ids.push_back(ledger_id_of(*id));
      all = all || item == "all";
      // "-" is what a batch prints for a row that was not placed.
      if (!id && item != "all" && item != "-") {
        throw InputError(
            fmt::format("{0} is not a ledger id; give the id that rq-submit printed, the word all, or a term "
                        "like name={1} or job_id={1}",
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

bool Selector::could_start_with(std::string_view word) {
  if (contains(word, "=")) return has(selector_keys(), split_once(word, '=').first);
  return word == "all" || word.find_first_not_of("0123456789,- \t\r\n") == std::string_view::npos;
}

std::string Selector::Term::text() const {
  return key + "=" + (key == "state" ? join(globs, ",") : globs.front());
}

}  // namespace rq
