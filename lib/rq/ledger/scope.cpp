#include "rq/ledger/scope.hpp"

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/sites.hpp"

namespace rq {
namespace {

std::string short_instant(Instant instant) {
  std::string text = format_instant(instant);
  if (text.ends_with("T00:00:00")) text.resize(10);
  return text;
}

}  // namespace

Scope make_scope(Selector selector, const RangeFlags& flags, Instant now, bool has_default_range) {
  Scope scope{.selector = std::move(selector), .title = "all time", .now = now};
  TimeRange& range = scope.range;
  if (!flags.given()) {
    if (!has_default_range || !scope.selector.ids.empty()) return scope;
    range.since = now - 30 * one_day;
    scope.title = "the last 30 days";
    return scope;
  }
  if (!flags.period.empty() && (!flags.since.empty() || !flags.until.empty())) {
    throw InputError("give either --period, or --since and --until");
  }
  if (!flags.period.empty()) range = parse_period(flags.period, now);
  if (!flags.since.empty()) range.since = parse_when(flags.since, now, distant_past);
  if (!flags.until.empty()) range.until = parse_when(flags.until, now, distant_future);
  if (range.since >= range.until) {
    throw InputError(
        fmt::format("the range is empty: --since {} is not before --until {}, which is exclusive",
                    short_instant(range.since), short_instant(range.until)));
  }
  if (range == TimeRange{}) return scope;
  Strings parts;
  if (range.since != distant_past) parts.push_back("from " + short_instant(range.since));
  parts.push_back(range.until != distant_future ? "until " + short_instant(range.until) : "until now");
  scope.title = (flags.period.empty() ? "" : flags.period + ", ") + join(parts, " ");
  return scope;
}

std::string staleness_warning(Ledger& ledger, Instant now) {
  for (const SiteRecord& site : known_sites(ledger)) {
    if (site.listed > now - 15min || !has_unfinished_jobs(ledger, site.name)) continue;
    return fmt::format(
        "unfinished jobs at {} are as {}; run rq-watch to bring them up to date", site.name,
        site.listed ? "of " + approximate_duration(now - *site.listed) + " ago" : "they were when submitted");
  }
  return "";
}

}  // namespace rq
