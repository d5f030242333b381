#include "rq/import/sources.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/import/file.hpp"
#include "rq/import/importer.hpp"
#include "rq/import/merge.hpp"
#include "rq/ledger/sites.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/identity.hpp"
#include "rq/scheduler/common/identity.hpp"

namespace rq {
namespace {

constexpr Count bad_rows_shown = 20;
constexpr Seconds usual_slice = 7 * one_day;
constexpr Count most_short_slices = 1000;

struct ImportRequest {
  const Site& site;
  const ImportOptions& options;
  TimeRange range;
  Table& table;
};

// The way of one source's records into the ledger.
class Intake {
 public:
  Intake(const ImportRequest& request, std::string source, const Profile& profile, const ImportTarget& target)
      : request_(request),
        source_(std::move(source)),
        target_(target),
        importer_(request.site.ledger(), profile, target),
        progress_(std::in_place, "importing " + printable(source_)) {}

  /// `fraction` says how far the reading has come.
  HistorySink sink(std::function<std::optional<double>()> fraction) {
    return {.job =
                [this, fraction = std::move(fraction)](Observation&& seen) {
                  if (++records_ % 256 == 0) show_progress(fraction());
                  if (is_wanted(seen)) importer_.add(std::move(seen));
                },
            .bad_row = [this](std::size_t line, const std::string& why) { report_bad_row(line, why); }};
  }

  void show_progress(std::optional<double> fraction) { progress_->show(records_, fraction); }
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
  bool is_wanted(const Observation& seen) const {
    const std::string& account = request_.options.account;
    if (!account.empty() && seen.account != account) return false;
    const auto span = recorded_span(seen);
    const bool goes_on = target_.live && !is_final(seen.state);
    return !span || (span->since < request_.range.until && (goes_on || span->until >= request_.range.since));
  }

  void report_bad_row(std::size_t line, const std::string& why) {
    if (++bad_rows_ > bad_rows_shown) return;
    request_.site.note(fmt::format("{}:{}: {}", source_, line, why));
  }

  void finish() {
    importer_.flush();
    progress_.reset();
    Console& console = request_.site.console();
    const ImportTally& tally = importer_.tally();
    if (bad_rows_ > bad_rows_shown)
      console.note(fmt::format("{}: and {}", source_, counted(bad_rows_ - bad_rows_shown, "more bad row")));
    if (!target_.live && tally.others > 0 && tally.others == tally.added + tally.updated + tally.known) {
      console.note(
          fmt::format("{}: no job is of the user {}, so none counts for sizing; if some are yours, "
                      "import it again with --user NAME",
                      source_, in_quotes(target_.own_user)));
    }
    request_.table.add(
        {source_, target_.site, tally.added, tally.updated, tally.known, tally.others, bad_rows_});
  }

  const ImportRequest& request_;
  std::string source_;
  ImportTarget target_;
  Importer importer_;
  std::optional<Progress> progress_;
  Count records_ = 0;
  Count bad_rows_ = 0;
};

// Oldest first. Slices are longer in the far past, where there is usually nothing, and shorter once one has
// been too much for the scheduler.
void read_in_slices(const ImportRequest& request, Intake& intake, Instant now) {
  const TimeRange range{request.range.since, std::min(request.range.until, now + 1min)};
  std::optional<Seconds> longest;
  for (Instant from = range.since; from < range.until;) {
    const Seconds age = now - from;
    const Seconds length = std::min(
        {age > 365 * one_day ? age / 4 : usual_slice, longest.value_or(max_duration), range.until - from});
    const double done = std::chrono::duration<double>(from - range.since) / (range.until - range.since);
    intake.show_progress(done);
    try {
      request.site.scheduler().read_history(
          {{from, from + length}, request.options.account, request.options.all_users},
          intake.sink([done] { return done; }));
      from += length;
    } catch (const UnreachableError&) {
      longest = std::max(length / 8, one_day);
      if (length <= one_day || (range.until - from) / *longest > most_short_slices) throw;
    }
    intake.flush();
  }
}

Exit import_from_scheduler(const ImportRequest& request) {
  const Site& site = request.site;
  const bool all_users = request.options.all_users;
  const Profile& profile = site.profile();
  site.site_ledger();
  Intake intake(request, site.backend().name, profile,
                {.site = site.name(), .own_user = os::login_name(), .live = true, .only_own = !all_users});
  const bool clean = intake.take([&] {
    try {
      read_in_slices(request, intake, os::now());
    } catch (const UnsupportedError& error) {
      if (all_users) throw;
      site.note(fmt::format("{}; importing only the jobs that are still listed", error.what()));
    }
    // A history may leave out jobs that wait, and lags behind the queue.
    Status status = site.scheduler().observe({.list_all = true});
    if (!status.warning.empty()) site.note(status.warning);
    const HistorySink sink = intake.sink([] { return 1.0; });
    for (Observation& seen : status.jobs) sink.job(std::move(seen));
  });
  return clean ? Exit::done : Exit::failure;
}

// This site's name and queues, or the best that can be had where its scheduler does not answer.
std::pair<std::string, const Profile*> site_for_dump(const Site& site, const Backend& format) {
  const Profile& settings = site.profile();
  try {
    const Profile& profile = site.profile();
    return {site.name(), &profile};
  } catch (const UnreachableError&) {
    if (!settings.site.name.empty()) return {settings.site.name, &settings};
    const auto known = known_sites(site.ledger());
    return {known.empty() ? format.name : known.front().name, &settings};
  }
}

bool import_file(const ImportRequest& request, const std::string& path) {
  const ImportOptions& options = request.options;
  const Profile elsewhere;
  ImportTarget target{options.site, options.user.empty() ? os::login_name() : options.user};
  TextReader file = TextReader::open(path);
  const Backend* const format = backend_of_dump(file);
  if (format == nullptr) {
    SwfReader log(std::move(file));
    if (target.site.empty()) target.site = site_of_log(log);
    Intake intake(request, log.text().name(), elsewhere, target);
    return intake.take([&] { read_log(log, intake.sink([&] { return log.text().progress(); })); });
  }
  const auto [this_site, profile] = site_for_dump(request.site, *format);
  if (target.site.empty()) target.site = this_site;
  Intake intake(request, file.name(), target.site == this_site ? *profile : elsewhere, target);
  return intake.take([&] { format->read_dump(file, intake.sink([&] { return file.progress(); })); });
}

Exit import_files(const ImportRequest& request) {
  bool clean = true;
  for (const std::string& path : request.options.files) {
    try {
      clean = import_file(request, path) && clean;
    } catch (const InputError& error) {
      request.site.note(error.what());
      clean = false;
    }
  }
  return clean ? Exit::done : Exit::bad_input;
}

}  // namespace

std::vector<Column> import_columns() {
  using enum ColumnKind;
  return {{"source", text, "The file or the scheduler"},
          {"site", text, "The site that the jobs are kept under"},
          {"added", count, "Jobs that were new to the ledger"},
          {"updated", count, "Jobs that it had, and now knows more of"},
          {"known", count, "Jobs that it had already"},
          {"others", count, "How many of all these are other people's"},
          {"bad_rows", count, "Rows that could not be read"}};
}

Exit import_jobs(const Site& site, const ImportOptions& options, const OutputOptions& output) {
  const bool from_files = !options.files.empty();
  if (!from_files && (!options.site.empty() || !options.user.empty())) {
    throw InputError("--site and --user are for files; for other people's jobs here, use --all-users");
  }
  site.profile();
  const Scope scope = make_scope({}, options.range, os::now(), !from_files);
  if (!from_files && !options.range.given())
    site.note("importing " + scope.title + "; --since reaches further back");
  Table table(import_columns(), output, site.console());
  const ImportRequest request{site, options, scope.range, table};
  try {
    const Exit status = from_files ? import_files(request) : import_from_scheduler(request);
    table.finish();
    return status;
  } catch (const UnreachableError&) {
    table.finish();
    throw;
  }
}

}  // namespace rq
