// Friction from a log file, which needs no scheduler, ledger or profile.
#include <map>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/friction/log.hpp"
#include "rq/friction/sources.hpp"
#include "rq/input/swf.hpp"
#include "rq/os/environment.hpp"
#include "rq/os/identity.hpp"
#include "rq/scheduler/registry.hpp"

namespace rq {
namespace {

constexpr Count rows_between_progress = 4096;

void refuse_terms(const Selector& unusable, const std::string& file) {
  if (unusable.ids.empty() && unusable.terms.empty()) return;
  throw InputError(fmt::format("the jobs in {} cannot be selected by {}", file,
                               unusable.terms.empty() ? "ledger id" : unusable.terms.front().key + "="));
}

FrictionFindings measure_file(FrictionLog log, const FrictionQuery& query, const std::string& file) {
  const TimeRange extent = log.extent();
  const bool is_empty = log.size() == 0;
  const bool has_mine = log.has_mine();
  FrictionFindings findings = std::move(log).measure(query, extent);
  if (is_empty) {
    findings.notes.insert(findings.notes.begin(), file + " has no job with known times and cores.");
    throw InputError(join(findings.notes, " "));
  }
  if (!has_mine) {
    const Selector users = terms_with(query.selector, {"user"});
    throw InputError(
        fmt::format("{} has no job of user {}; say who you are in it with --user", file,
                    in_quotes(users.terms.empty() ? os::login_name() : users.terms[0].globs[0])));
  }
  findings.source = FrictionSource::file;
  findings.origin = file;
  sum_up_groups(findings, query);
  if (findings.overall.friction.total.observed_hours <= 0) {
    findings.notes.push_back(fmt::format("The jobs in the file date from {} to {}.",
                                         format_instant(extent.since), format_instant(extent.until)));
  }
  return findings;
}

void read_swf_jobs(SwfReader& reader, const Selector& selector, FrictionLog& log,
                   const ProgressCallback& progress) {
  std::map<std::optional<std::int64_t>, Owner> owners;
  for (Count rows = 1;; ++rows) {
    if (rows % rows_between_progress == 0) progress(rows, reader.text().progress());
    std::optional<SwfJob> row;
    try {
      row = reader.next();
    } catch (const InputError& error) {
      log.skip(error.what());
      continue;
    }
    if (!row) return;
    // Only a row that shows a whole job, running at a known time on known processors, counts.
    if (row->is_partial() || !row->submitted || !row->wait || row->run <= 0s || row->processors <= 0)
      continue;
    const auto [owner, is_new] = owners.try_emplace(row->user, Owner::other);
    if (is_new && row->user && meets_terms(selector, "user", std::to_string(*row->user)))
      owner->second = Owner::me;
    log.add({.owner = owner->second,
             .submitted = *row->submitted,
             .started = *row->submitted + *row->wait,
             .ended = *row->submitted + *row->wait + *row->run,
             .cores = *row->processors,
             .time_limit = row->requested_time});
  }
}

FrictionFindings friction_in_swf(TextReader text, const FrictionQuery& query,
                                 const ProgressStarter& start_stage) {
  const std::string file = text.name();
  refuse_terms(terms_without(query.selector, {"user"}), file);
  if (query.selector.terms.empty())
    throw InputError(fmt::format(
        "say who you are in {} with --user NUMBER; your number is the 12th field of your rows", file));
  const std::vector<NodeGroup>& given = query.options.groups;
  if (!given.empty() && !has(given.front().partitions, ""))
    throw InputError("an SWF log has no partitions, so give --capacity as a plain number");
  SwfReader reader(std::move(text));
  FrictionLog log({{{""}, given.empty() ? reader.header().capacity() : given.front().cores}});
  read_swf_jobs(reader, query.selector, log, start_stage("reading " + file));
  FrictionFindings findings = measure_file(std::move(log), query, file);
  const std::string& zone = reader.header().time_zone;
  if (!reader.header().start_time) {
    findings.notes.emplace_back("The log has no UnixStartTime, so its days and hours are not the real ones.");
  } else if (!zone.empty() && zone != os::variable("TZ")) {
    findings.notes.push_back(fmt::format("Hours are in your time zone; for the log's own, set TZ={}.", zone));
  }
  return findings;
}

FrictionFindings friction_in_dump(TextReader& text, const Backend& backend, const FrictionQuery& query,
                                  const ProgressStarter& start_stage) {
  refuse_terms(OwnerTest::ledger_part(query.selector), text.name());
  const OwnerTest test(query.selector, std::nullopt);
  FrictionLog log(query.options.groups);
  const ProgressCallback progress = start_stage("reading " + text.name());
  Count rows = 0;
  const auto add = [&](Observation&& job) {
    log.add(job, test.owner_of(job));
    if (++rows % rows_between_progress == 0) progress(rows, text.progress());
  };
  backend.read_dump(text, {add, [&](std::size_t line, const std::string& why) {
                             log.skip(fmt::format("{}:{}: {}", text.name(), line, why));
                           }});
  FrictionFindings findings = measure_file(std::move(log), query, text.name());
  if (findings.groups.size() > 1 && query.options.groups.empty()) {
    findings.notes.emplace_back(
        "Each partition is taken to have nodes of its own; join those that share them with --capacity "
        "A,B=CORES.");
  }
  return findings;
}

}  // namespace

FrictionFindings friction_in_file(const std::string& path, const FrictionQuery& query,
                                  const ProgressStarter& start_stage) {
  TextReader text = TextReader::open(path);
  if (looks_like_swf(text.peek())) return friction_in_swf(std::move(text), query, start_stage);
  if (const Backend* const backend = backend_recognising(text.peek()))
    return friction_in_dump(text, *backend, query, start_stage);
  throw InputError(fmt::format(
      "{} is neither an SWF log nor a scheduler's accounting; rq-usage-friction(1) shows how to make a dump",
      text.name()));
}

}  // namespace rq
