#include "rq/ledger/selection.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace rq {

// Keys come from a fixed list and ids are integers, so no user text is in the SQL.
std::string selector_sql(const Selector& selector) {
  Strings conditions{"1"};
  if (!selector.ids.empty())
    conditions.push_back(fmt::format("job.id IN ({})", fmt::join(selector.ids, ",")));
  for (const Selector::Term& term : selector.terms) {
    std::string test = fmt::format("job.{0} = ? OR job.{0} GLOB ?", term.key);
    // An array's id selects its tasks.
    if (term.key == "job_id") test += " OR job.submission IN (SELECT id FROM submission WHERE batch_id = ?)";
    conditions.push_back("(" + join(Strings(term.globs.size(), test), " OR ") + ")");
  }
  return join(conditions, " AND ");
}

void bind_selector(Query& query, const Selector& selector) {
  for (const Selector::Term& term : selector.terms) {
    for (const std::string& glob : term.globs) {
      query.bind(glob, replace_all(glob, "[!", "[^"));
      if (term.key == "job_id") query.bind(glob);
    }
  }
}

}  // namespace rq
