#include "rq/import/ledger/copier.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include <fmt/format.h>

#include "rq/import/ledger/foreign_jobs.hpp"
#include "rq/import/ledger/job_writer.hpp"
#include "rq/import/ledger/pruned_days.hpp"
#include "rq/ledger/daily_totals.hpp"

namespace rq {
namespace {

// A fault in the other ledger is bad input, and must not read as one in the user's own.
template <typename Read>
auto reading(const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    throw InputError(replace_all(error.what(), "; check --ledger", ""));
  }
}

}  // namespace

bool is_database(const Path& file, const Ledger& ledger) {
  std::error_code missing;
  if (!std::filesystem::is_regular_file(file, missing)) return false;
  // Closing any descriptor of the ledger would also drop this process's locks on it.
  if (std::filesystem::equivalent(file, ledger.path(), missing))
    throw InputError(fmt::format(
        "{} is this ledger itself; name another one, or choose the target with --ledger", file.string()));
  constexpr std::string_view mark = "SQLite format 3";
  std::array<char, mark.size()> start{};
  const os::Descriptor opened(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  return read(opened.get(), start.data(), start.size()) > 0 &&
         std::string_view(start.data(), start.size()) == mark;
}

LedgerCopy copy_ledger(const Path& file, Ledger& ledger, const CopyOptions& options,
                       const ProgressCallback& progress) {
  const auto other = reading(
      [&] { return std::make_unique<Ledger>(std::filesystem::absolute(file), Ledger::Access::read); });
  ForeignJobs jobs = reading([&] { return ForeignJobs(*other, options); });
  LedgerCopy copy;
  ledger.enlarge_cache();
  const auto next_page = [&] { return reading([&] { return jobs.next_page(); }); };
  Count read = 0;
  for (auto page = next_page(); !page.empty(); page = next_page()) {
    ledger.transact([&] {
      ForeignJobWriter writer(ledger, copy.tally);
      for (ForeignJob& foreign : page) {
        copy.sites.insert(foreign.job.site);
        if (!is_final(foreign.job.state)) ++copy.unfinished;
        writer.write(std::move(foreign));
      }
    });
    progress(read += std::ssize(page), jobs.progress());
  }
  const std::vector<DailyTotal> totals = reading([&] { return jobs.daily_totals(); });
  if (totals.empty()) return copy;
  const TimeRange range = range_of(totals);
  const UsageByOwner theirs = reading([&] { return usage_by_owner(*other, range, options.site); });
  ledger.transact([&] { copy.tally.added += add_missing_totals(ledger, totals, theirs); });
  for (const DailyTotal& total : totals) copy.sites.insert(total.site);
  return copy;
}

}  // namespace rq
