#include "rq/os/environment.hpp"
#include "rq/os/files.hpp"
#include "usage/reports.hpp"

namespace rq::cli {

Exit run_backup(Program& program) {
  Flags flags("rq-usage backup", "Write a consistent copy of the ledger, even while it is in use.",
              "rq-usage backup FILE");
  const Flags::Parsed parsed = program.parse(flags);
  if (parsed.words.size() != 1) throw InputError("name one file for the backup");
  const SiteOptions options = program.site_options(Writes::cache);
  // A broken profile must not stand in the way of saving a ledger that was named.
  const bool is_named = !options.ledger.empty() || !os::variable("RQ_LEDGER").empty();
  const auto ledger = open_ledger(options, is_named ? Profile{} : load_profile(options));
  if (!ledger->exists()) throw InputError("there is no ledger at " + ledger->path().string());
  if (os::file_exists(parsed.words.front())) {
    throw InputError(in_quotes(parsed.words.front()) + " exists already; a backup never replaces a file");
  }
  ledger->back_up(std::filesystem::absolute(parsed.words.front()));
  return Exit::done;
}

}  // namespace rq::cli
