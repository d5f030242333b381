#include "rq/import/sources.hpp"
#include "rq/ledger/usage_blocks.hpp"
#include "rq/os/clock.hpp"
#include "usage/reports.hpp"

namespace rq::cli {
namespace {

// A bad file is reported, and the rest are still imported.
Exit import_sources(ReportInput& input, const Strings& files, const ImportOptions& options,
                    const ImportListener& listener) {
  if (files.empty())
    return import_from_scheduler(input.open_site(), options, listener) ? Exit::done : Exit::failure;
  const auto this_site = [&]() -> const Site& { return input.open_site(); };
  bool clean = true;
  for (const std::string& path : files) {
    try {
      clean = import_file(path, input.ledger(), this_site, options, listener) && clean;
    } catch (const InputError& error) {
      listener.note(error.what());
      clean = false;
    }
  }
  return clean ? Exit::done : Exit::bad_input;
}

}  // namespace

Exit run_import(Program& program) {
  Flags flags("rq-usage import",
              "Bring in jobs from the scheduler's history, dumps, logs, workflow traces or another ledger.",
              "rq-usage import [--since WHEN] [--account NAME] [--all-users]\n"
              "rq-usage import [--site NAME] [--user NAME] [--class NAME] FILE..");
  ImportOptions options;
  RangeFlags range;
  flags.add("--account", "NAME", "Only this account's jobs", options.account);
  flags.add_switch("--all-users", "Other people's jobs too; they do not count for limits or sizing",
                   options.all_users);
  flags.add("--site", "NAME", "The cluster that the files are from, if it is not this one", options.site);
  flags.add("--user", "NAME", "Your name in the files, if it is not your login name", options.user);
  flags.add("--class", "NAME", "The class of every task in a Nextflow or Snakemake file", options.job_class);
  add_range_flags(flags, range);
  const Flags::Parsed parsed = program.parse(flags);
  Strings files = parsed.words;
  if (parsed.command) files.insert(files.end(), parsed.command->begin(), parsed.command->end());
  program.offer_columns(import_columns());
  if (files.empty() && (!options.site.empty() || !options.user.empty())) {
    throw InputError("--site and --user are for files; for other people's jobs here, use --all-users");
  }

  if (files.empty() && !options.job_class.empty())
    throw InputError("--class is for a workflow manager's files; name one, or leave it out");

  ReportInput input(program, Writes::ledger);
  Console& console = program.console();
  const Scope scope = make_scope({}, range, os::now(), files.empty());
  options.range = scope.range;
  if (files.empty() && !range.given())
    console.note("importing " + scope.title + "; --since reaches further back");
  Table table(import_columns(), program.output(), console);
  const ImportListener listener{[&](const ImportedSource& source) { table.add(source); },
                                [&](const std::string& text) { console.note(text); }, start_progress};
  try {
    const Exit status = import_sources(input, files, options, listener);
    table.finish();
    if (input.ledger().exists()) make_usage_blocks(input.ledger(), {distant_past, scope.now});
    return status;
  } catch (const UnreachableError&) {
    table.finish();
    throw;
  }
}

}  // namespace rq::cli
