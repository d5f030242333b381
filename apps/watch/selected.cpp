#include "watch/selected.hpp"

#include <fmt/format.h>

#include "common/waiting.hpp"
#include "rq/jobs/id_mixups.hpp"
#include "rq/ledger/events.hpp"
#include "rq/ledger/jobs.hpp"
#include "watch/listing.hpp"
#include "watch/log_printer.hpp"
#include "watch/once.hpp"

namespace rq::cli {
namespace {

constexpr Count most_in_detail = 5;
constexpr Count most_in_list = 200;
constexpr Count most_followed = 100;

// Without ids it is about this site, and a bare "all" about what is unfinished or has ended lately.
Scope scope_at(const Site& site, Selector selector) {
  Scope scope{.now = site.now()};
  if (selector.ids.empty() && selector.terms.empty()) scope.range.since = scope.now - recently;
  if (!selector.ids.empty()) {
    note_scheduler_ids(site, selector.ids);
    selected_ids(site.ledger(), selector);
  } else if (selector.term("site") == nullptr && site.name() != any_site) {
    selector = selector.where("site", {literal_glob(site.name())});
  }
  scope.selector = std::move(selector);
  return scope;
}

void show_to_people(Program& program, const Site& site, const Scope& scope, Count log_lines) {
  Console& console = program.console();
  std::vector<JobLine> jobs = job_lines(site.ledger(), scope, most_in_list + 1);
  if (jobs.empty()) return note_no_match(program);
  if (std::ssize(jobs) <= most_in_detail && program.output().header) {
    for (const JobLine& job : jobs) {
      if (&job != jobs.data()) console.print_line();
      for (const std::string& line :
           job_details(site.ledger(), job.id, scope.now, console.width(), console.has_unicode(), log_lines))
        console.print_line(console.styled(line, line.starts_with(' ') ? Style::plain : Style::bold));
    }
    return;
  }
  const bool has_more = std::ssize(jobs) > most_in_list;
  if (has_more) jobs.pop_back();
  print_sections({job_section(jobs, console.width())}, program.output(), console);
  if (has_more)
    console.note(fmt::format("these are the first {}; --json and rq-usage jobs list them all", most_in_list));
}

}  // namespace

Exit show_jobs(Program& program, const Strings& words, bool status_only, Count log_lines) {
  const Selector selector = read_selector(words);
  const Site site = site_after_pass(program, selector, status_only);
  const Scope scope = scope_at(site, selector);
  const OutputOptions& output = program.output();
  if (output.format == Format::text && output.columns.empty()) {
    show_to_people(program, site, scope, log_lines);
    return Exit::done;
  }
  Table table(job_list_columns(), output, program.console());
  const Count jobs = list_jobs(site.ledger(), scope, [&](const ListedJob& job) { table.add(job); });
  table.finish();
  if (jobs == 0) note_no_match(program);
  return Exit::done;
}

Exit show_logs(Program& program, const Strings& words, bool status_only, Count lines, bool follows) {
  const Selector selector = read_selector(words);
  Site site = site_after_pass(program, selector, status_only);
  const Scope scope = scope_at(site, selector);
  std::vector<JobId> ids;
  visit_jobs(site.ledger(), scope.selector, scope.range,
             [&](const Job& job, const std::vector<Attempt>&) { ids.push_back(job.id); });
  if (ids.empty()) throw InputError("no job matches " + in_quotes(join(words, " ")));
  if (follows && std::ssize(ids) > most_followed)
    throw InputError(fmt::format("{} jobs match, and at most {} can be followed; try adding state=running",
                                 ids.size(), most_followed));
  LogPrinter printer(program.console(), ids);
  printer.print_ends(site.ledger(), lines);
  Exit status = Exit::done;
  if (follows) {
    status = await_jobs(program, site, ids, {.meanwhile = [&] { printer.print_news(site.ledger()); }});
    printer.print_news(site.ledger());
  }
  return printer.finish(site.ledger()) || status != Exit::done ? status : Exit::failure;
}

}  // namespace rq::cli
