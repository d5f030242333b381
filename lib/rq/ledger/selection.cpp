#include "rq/ledger/selection.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "rq/base/match.hpp"

namespace rq {

// Keys come from a fixed list and ids are integers, so no user text is in the SQL.
std::string selector_sql(const Selector& selector) {
  Strings conditions{"1"};
  if (!selector.ids.empty())
    conditions.push_back(fmt::format("job.id IN ({})", fmt::join(selector.ids, ",")));
  for (const Selector::Term& term : selector.terms) {
    // A job's workflow is in a table of its own. Every other key is a column of `job`.
    const bool is_workflow = term.key == "workflow";
    const std::string column = (is_workflow ? "intercepted_job." : "job.") + term.key;
    Strings tests;
    for (const std::string& glob : term.globs) {
      // A plain comparison lets an index find the value.
      tests.push_back(column + " = ?");
      if (!Glob(glob).is_literal()) tests.push_back(column + " GLOB ?");
      // An array's id selects its tasks.
      if (term.key == "job_id")
        tests.emplace_back("job.submission IN (SELECT id FROM submission WHERE batch_id = ?)");
    }
    const char* const opening = is_workflow ? "job.id IN (SELECT job FROM intercepted_job WHERE " : "(";
    conditions.push_back(opening + join(tests, " OR ") + ")");
  }
  return join(conditions, " AND ");
}

void bind_selector(Query& query, const Selector& selector) {
  for (const Selector::Term& term : selector.terms) {
    for (const std::string& glob : term.globs) {
      query.bind(glob);
      if (!Glob(glob).is_literal()) query.bind(replace_all(glob, "[!", "[^"));
      if (term.key == "job_id") query.bind(glob);
    }
  }
}

}  // namespace rq
