#include "rq/import/sources.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/import/file.hpp"
#include "rq/import/importer.hpp"
#include "rq/import/ledger/copier.hpp"
#include "rq/import/traces.hpp"
#include "rq/jobs/waiting/sent_list.hpp"
#include "rq/ledger/sites.hpp"
#include "rq/os/identity.hpp"
#include "rq/scheduler/common/identity.hpp"

namespace rq {
namespace {

constexpr Count bad_rows_shown = 20;
constexpr Seconds usual_slice = 7 * one_day;
constexpr Count most_short_slices = 1000;

void report_source(const ImportedSource& source, const ImportTarget& target, const ImportListener& listener) {
  if (!target.live && source.others > 0 && source.others == source.added + source.updated + source.known) {
    listener.note(
        fmt::format("{}: no job belongs to the user {}, so none counts for sizing; if some are yours, "
                    "import it again with --user NAME",
                    source.source, in_quotes(target.own_user)));
  }
  if (source.pruned > 0) {
    listener.note(fmt::format("{}: left out {} from days that are pruned, since the daily totals count them",
                              source.source, counted(source.pruned, "job")));
  }
  listener.imported(source);
}

// Takes one source's records into the ledger, and tells the listener what came of them.
class SourceImport {
 public:
  SourceImport(Ledger& ledger, const Profile& profile, const ImportTarget& target, std::string source,
               const ImportOptions& options, const ImportListener& listener)
      : options_(options),
        listener_(listener),
        source_(std::move(source)),
        target_(target),
        importer_(ledger, profile, target, clock_),
        progress_(listener.start_stage("importing " + printable(source_))) {}

  /// `fraction` says how far the reading has come.
  HistorySink sink(const std::function<std::optional<double>()>& fraction) {
    return {.job = [this, fraction](Observation&& seen) { add(std::move(seen), {}, fraction); },
            .bad_row = [this](std::size_t line, const std::string& why) { report_bad_row(line, why); }};
  }

  TaskSink task_sink(const TextReader& file) {
    return {.job =
                [this, &file](Observation&& seen, WorkflowFacts facts) {
                  if (!options_.job_class.empty()) facts.job_class = options_.job_class;
                  add(std::move(seen), std::move(facts), [&] { return file.progress(); });
                },
            .bad_row = [this](std::size_t line, const std::string& why) { report_bad_row(line, why); }};
  }

  void show_progress(std::optional<double> fraction) { progress_(records_, fraction); }
  void flush() { importer_.flush(); }

  /// Runs `read`, and keeps and reports what it gave even if it then fails. True if every row was good.
  bool take(const std::function<void()>& read) {
    try {
      read();
    } catch (const InputError&) {
      if (records_ > 0) finish();
      throw;
    } catch (const UnreachableError&) {
      if (records_ > 0) finish();
      throw;
    }
    finish();
    return bad_rows_ == 0;
  }

 private:
  template <typename Fraction>
  void add(Observation&& seen, WorkflowFacts facts, const Fraction& fraction) {
    if (++records_ % 256 == 0) show_progress(fraction());
    if (is_wanted(seen)) importer_.add(std::move(seen), std::move(facts));
  }

  bool is_wanted(const Observation& seen) const {
    const std::string& account = options_.account;
    if (!account.empty() && seen.account != account) return false;
    const auto span = recorded_span(seen);
    const bool goes_on = target_.live && !is_final(seen.state);
    return !span || (span->since < options_.range.until && (goes_on || span->until >= options_.range.since));
  }

  void report_bad_row(std::size_t line, const std::string& why) {
    if (++bad_rows_ > bad_rows_shown) return;
    listener_.note(fmt::format("{}:{}: {}", source_, line, why));
  }

  void finish() {
    importer_.flush();
    progress_ = nullptr;
    if (bad_rows_ > bad_rows_shown)
      listener_.note(fmt::format("{}: and {}", source_, counted(bad_rows_ - bad_rows_shown, "more bad row")));
    report_source({importer_.tally(), source_, target_.site, bad_rows_}, target_, listener_);
  }

  const ImportOptions& options_;
  const ImportListener& listener_;
  std::string source_;
  ImportTarget target_;
  /// A file can be imported without a Site, so this is the machine's own.
  os::Clock clock_;
  Importer importer_;
  ProgressCallback progress_;
  Count records_ = 0;
  Count bad_rows_ = 0;
};

// Oldest first. Slices are longer in the far past, where there is usually nothing, and shorter once one has
// been too much for the scheduler.
void read_in_slices(const Site& site, const ImportOptions& options, SourceImport& source) {
  const Instant now = site.now();
  const TimeRange range{options.range.since, std::min(options.range.until, now + 1min)};
  std::optional<Seconds> longest;
  for (Instant from = range.since; from < range.until;) {
    const Seconds age = now - from;
    const Seconds length = std::min(
        {age > 365 * one_day ? age / 4 : usual_slice, longest.value_or(max_duration), range.until - from});
    const double done = std::chrono::duration<double>(from - range.since) / (range.until - range.since);
    source.show_progress(done);
    try {
      site.scheduler().read_history({{from, from + length}, options.account, options.all_users},
                                    source.sink([done] { return done; }));
      from += length;
    } catch (const UnreachableError&) {
      longest = std::max(length / 8, one_day);
      if (length <= one_day || (range.until - from) / *longest > most_short_slices) throw;
    }
    source.flush();
  }
}

// This site's name, or the best guess where its scheduler does not answer.
std::string site_for_dump(const Site& site, const std::string& scheduler) {
  if (site.outage().empty() || !site.profile().site.name.empty()) return site.name();
  const auto known = known_sites(site.ledger());
  if (!known.empty()) return known.front().name;
  return scheduler.empty() ? site.name() : scheduler;
}

bool import_ledger_file(const Path& path, Ledger& ledger, const ImportTarget& target,
                        const ImportOptions& options, const ImportListener& listener) {
  const LedgerCopy copy =
      copy_ledger(path, ledger, {target.site, target.own_user, options.account, options.range},
                  listener.start_stage("importing " + printable(path.string())));
  if (copy.unfinished > 0) {
    listener.note(
        fmt::format("{}: {} had not ended, and will not be sent or followed from this ledger; a later import "
                    "completes them",
                    path.string(), counted(copy.unfinished, "job")));
  }
  report_source({copy.tally, path.string(), join(copy.sites, ",")}, target, listener);
  return true;
}

}  // namespace

bool import_from_scheduler(const Site& site, const ImportOptions& options, const ImportListener& listener) {
  require_scheduler(site);
  register_site(site);
  const ImportTarget target{
      .site = site.name(), .own_user = os::login_name(), .live = true, .only_own = !options.all_users};
  // A ledger that was restored would otherwise gain a second copy of the jobs that it has as deferred.
  catch_up_with_sent_list(site);
  SourceImport source(site.ledger(), site.profile(), target, site.backend().name, options, listener);
  return source.take([&] {
    try {
      read_in_slices(site, options, source);
    } catch (const UnsupportedError& error) {
      if (options.all_users) throw;
      listener.note(fmt::format("{}; importing only the jobs that are still listed", error.what()));
    }
    // A history may leave out jobs that wait, and lags behind the queue.
    Status status = site.scheduler().observe({.list_all = true});
    if (!status.warning.empty()) listener.note(status.warning);
    const HistorySink sink = source.sink([] { return 1.0; });
    for (Observation& seen : status.jobs) sink.job(std::move(seen));
  });
}

bool import_file(const std::string& path, Ledger& ledger, const std::function<const Site&()>& this_site,
                 const ImportOptions& options, const ImportListener& listener) {
  const Profile elsewhere;
  ImportTarget target{options.site, options.user.empty() ? os::login_name() : options.user};
  if (is_database(path, ledger)) return import_ledger_file(path, ledger, target, options, listener);
  TextReader file = TextReader::open(path);
  const std::string name = file.name();
  // Snakemake's extended benchmarks have enough of sacct's column names to pass for a dump.
  const auto kind = kind_of_trace(file.peek());
  const bool is_trace = kind && kind != TraceKind::plain;
  const Backend* const format = is_trace ? nullptr : backend_of_dump(file);
  if (!is_trace && format == nullptr) {
    SwfReader log(std::move(file));
    if (target.site.empty()) target.site = site_of_log(log);
    SourceImport source(ledger, elsewhere, target, name, options, listener);
    return source.take([&] { read_log(log, source.sink([&] { return log.text().progress(); })); });
  }
  const Site& site = this_site();
  const std::string here = site_for_dump(site, is_trace ? site.profile().site.scheduler : format->name);
  if (target.site.empty()) target.site = here;
  SourceImport source(ledger, target.site == here ? site.profile() : elsewhere, target, name, options,
                      listener);
  if (!is_trace)
    return source.take([&] { format->read_dump(file, source.sink([&] { return file.progress(); })); });
  const auto trace = read_trace(std::move(file), *kind);
  const Instant written = std::min(os::modified_at(path).value_or(site.now()), site.now());
  return source.take([&] { read_tasks(*trace, written, source.task_sink(trace->text())); });
}

Columns<ImportedSource> import_columns() {
  using enum ColumnKind;
  return {{"source", text, "The file or the scheduler", &ImportedSource::source},
          {"site", text, "The site that the jobs are kept under", &ImportedSource::site},
          {"added", count, "Jobs that were new to the ledger", &ImportedSource::added},
          {"updated", count, "Jobs that the ledger had, and now knows more about", &ImportedSource::updated},
          {"known", count, "Jobs that the ledger had already", &ImportedSource::known},
          {"others", count, "How many of all these are other people's", &ImportedSource::others},
          {"bad_rows", count, "Rows that could not be read", &ImportedSource::bad_rows}};
}

}  // namespace rq
