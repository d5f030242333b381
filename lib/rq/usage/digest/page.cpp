// The digest as a page. Mail clients drop SVG and often the style sheet too, so every chart has its figures
// beside it in words or in a table, and tables carry their alignment as attributes.
#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "rq/table/html.hpp"
#include "rq/usage/digest/digest.hpp"
#include "rq/usage/digest/words.hpp"

namespace rq {
namespace {

using html::element;
using html::Markup;
using svg::figure;

constexpr const char* page_head = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { margin: 0; padding: 24px 12px; background: #f3f5f8; color: #1c2430;
       font: 14px/1.45 system-ui, -apple-system, "Segoe UI", Roboto, Helvetica, Arial, sans-serif; }
.page { max-width: 820px; margin: 0 auto; overflow-wrap: break-word; }
.card { margin: 14px 0; padding: 14px 20px; background: #fff; border: 1px solid #dfe4ea; border-radius: 8px; }
h1 { margin: 0; font-size: 24px; }
h2 { margin: 0 0 4px; font-size: 16px; }
p { margin: 4px 0 8px; }
svg { display: block; margin: 6px 0; }
.wide { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th { font-size: 12px; font-weight: 600; }
th, td { padding: 5px 8px; border-bottom: 1px solid #dfe4ea; }
th:first-child, td:first-child { padding-left: 0; min-width: 7em; overflow-wrap: anywhere; }
th:last-child, td:last-child { padding-right: 0; }
tr:last-child td, .joined td, .figures td { border-bottom: 0; }
.joined td { padding-bottom: 0; }
.fix { padding-top: 1px; font-size: 13px; }
.figures tr { display: flex; flex-wrap: wrap; gap: 4px 24px; }
.figures td { flex: 1 0 auto; min-width: 0; padding: 0; }
.figures b { display: block; font-size: 24px; line-height: 1.2; }
code { font: 600 12.5px ui-monospace, Menlo, Consolas, monospace; white-space: nowrap; color: #1d62b4; }
summary { margin-top: 6px; cursor: pointer; }
.quiet, .fix, th, svg, summary { color: #586474; }
.alarm { color: #c0332e; font-weight: 600; }
@media (prefers-color-scheme: dark) {
  body { background: #11161d; color: #e4e9f0; }
  .card { background: #1a212b; }
  .card, th, td { border-color: #2e3846; }
  .quiet, .fix, th, svg, summary { color: #a3aebd; }
  code { color: #84b8f5; }
  .alarm { color: #ff8f8a; }
}
</style>
)";

Markup page_card(const std::string& title, const Markup& content) {
  return element("div", {{"class", "card"}}, element("h2", title) + content);
}

Markup quiet_line(const Markup& text) { return element("p", {{"class", "quiet"}}, text); }

Markup page_cells(const char* kind, const std::vector<Markup>& cells) {
  Markup row;
  for (const Markup& cell : cells)
    row += element(kind, {{"align", row.source().empty() ? "left" : "right"}}, cell);
  return row;
}

Markup page_table(const std::vector<Markup>& headings, const Markup& rows) {
  return element("div", {{"class", "wide"}},
                 element("table", {{"cellpadding", 4}}, element("tr", page_cells("th", headings)) + rows));
}

Markup key_figures(const Digest& digest) {
  const auto tile = [](const std::string& value, const char* what) {
    return element("td", element("b", value) + " " + element("span", {{"class", "quiet"}}, what));
  };
  const UsageTotal& total = digest.total;
  Markup tiles = tile(figure(total.core_hours), "core-hours");
  if (digest.previous_core_hours > 0) {
    tiles += tile(words::change(total.core_hours, digest.previous_core_hours), "on the previous period");
  }
  if (total.gpu_hours > 0) tiles += tile(figure(total.gpu_hours), "GPU-hours");
  tiles += tile(figure(static_cast<double>(total.jobs)), total.jobs == 1 ? "job" : "jobs");
  if (const auto used = digest.waste.cpu.efficiency()) tiles += tile(words::percent(used), "CPU efficiency");
  if (const auto used = digest.waste.gpu.efficiency()) tiles += tile(words::percent(used), "GPU efficiency");
  if (const auto used = digest.waste.mem.efficiency())
    tiles += tile(words::percent(used), "memory efficiency");
  return element("div", {{"class", "card wide"}},
                 element("table", {{"class", "figures"}, {"cellpadding", 4}}, element("tr", tiles)));
}

Markup queue_table(const Digest& digest) {
  Markup rows;
  std::size_t series = 0;
  for (const QueueUsage& usage : digest.queues) {
    const char* const colour = svg::series_colours.at(std::min(series++, svg::series_colours.size() - 1));
    const Markup swatch = element("span", {{"style", fmt::format("color:{}", colour)}}, "\u25a0 ");
    std::vector<Markup> cells{(usage.core_hours > 0 ? swatch : Markup{}) + usage.queue,
                              figure(static_cast<double>(usage.jobs)), figure(usage.core_hours)};
    if (digest.previous_range) {
      cells.emplace_back(figure(usage.previous_core_hours));
      cells.emplace_back(words::change(usage.core_hours, usage.previous_core_hours));
    }
    rows += element("tr", page_cells("td", cells));
  }
  std::vector<Markup> headings{"Queue", "Jobs", "Core-hours"};
  if (digest.previous_range) headings.insert(headings.end(), {"Previous period", "Change"});
  return page_table(headings, rows);
}

Markup timeline_table(const Digest& digest) {
  const bool compares = digest.previous_core_hours > 0;
  Markup rows;
  for (const svg::StackedBar& bar : digest.timeline) {
    std::vector<Markup> cells{bar.label, figure(std::reduce(bar.values.begin(), bar.values.end()))};
    if (compares) cells.emplace_back(bar.comparison ? figure(*bar.comparison) : "");
    rows += element("tr", page_cells("td", cells));
  }
  std::vector<Markup> headings{"When", "Core-hours"};
  if (compares) headings.emplace_back("Previous period");
  return element("details", element("summary", "The figures by " + digest.step) + page_table(headings, rows));
}

Markup usage_card(const Digest& digest) {
  const std::string title = fmt::format("Core-hours by {} and queue", digest.step);
  if (digest.queues.empty()) {
    return page_card(title,
                     element("p", words::usage(digest)) +
                         quiet_line("rq-usage import brings in earlier jobs, and --since all shows them."));
  }
  const char* const key = digest.previous_core_hours > 0 ? " The dashed line shows that period." : "";
  return page_card(title, quiet_line(words::usage(digest) + key) +
                              svg::stacked_bars(digest.timeline, digest.series, title) + queue_table(digest) +
                              timeline_table(digest));
}

Markup totals_card(const Digest& digest, const std::string& heading, const std::vector<UsageTotal>& totals) {
  const UsageTotal& all = digest.total;
  const bool has_gpus = all.gpu_hours > 0;
  const bool has_rates = figure(all.charge) != figure(all.core_hours);
  Markup rows;
  for (const UsageTotal& total : totals) {
    std::vector<Markup> cells{words::name_or_none(total), figure(static_cast<double>(total.jobs)),
                              figure(total.core_hours)};
    if (has_gpus) cells.emplace_back(figure(total.gpu_hours));
    if (has_rates) cells.emplace_back(figure(total.charge));
    cells.emplace_back(all.charge > 0 ? words::percent(total.charge / all.charge) : "\u2013");
    rows += element("tr", page_cells("td", cells));
  }
  std::vector<Markup> headings{heading, "Jobs", "Core-hours"};
  if (has_gpus) headings.emplace_back("GPU-hours");
  if (has_rates) headings.emplace_back("Charge");
  headings.emplace_back(has_rates ? "Share of charge" : "Share");
  return totals.empty() ? Markup{} : page_card("By " + lower_case(heading), page_table(headings, rows));
}

Markup budgets_card(const Digest& digest) {
  Markup content = digest.budgets.empty() ? quiet_line(words::no_budgets) : Markup{};
  if (digest.has_others && !digest.budgets.empty()) content = quiet_line(words::budgets_are_own);
  for (const BudgetForecast& budget : digest.budgets) {
    const LimitUse& use = budget.use;
    const double allowed = use.limit->allowed;
    const bool alarming = budget.runs_out || use.spent >= allowed;
    content += element(
        "p", element("b", words::budget_title(budget)) + ": " + words::budget_use(budget) + ". " +
                 element("span", {{"class", alarming ? "alarm" : "quiet"}}, words::budget_forecast(budget)));
    content += svg::meter(allowed > 0 ? use.spent / allowed : 1, allowed > 0 ? use.committed / allowed : 0,
                          alarming, words::budget_use(budget));
  }
  return page_card("Budgets", content);
}

// Each flag, with its value, stands out as something to type.
Markup with_flags_marked(std::string_view fix) {
  Markup marked;
  for (std::size_t flag = fix.find(" --"); flag != std::string_view::npos; flag = fix.find(" --")) {
    const std::size_t value = std::min(fix.find(' ', flag + 1), fix.size() - 1);
    const std::size_t end = std::min(fix.find_first_of(" ;,", value + 1), fix.size());
    marked += Markup(fix.substr(0, flag + 1)) + element("code", fix.substr(flag + 1, end - flag - 1));
    fix.remove_prefix(end);
  }
  return marked + fix;
}

Markup waste_card(const Digest& digest) {
  const auto known = [](std::optional<double> value, const std::function<std::string(double)>& show) {
    return value ? show(*value) : "\u2013";
  };
  const bool has_gpus = digest.waste.gpu.unused().has_value();
  Markup rows;
  for (const WasteGroup& group : digest.worst) {
    const Waste& waste = group.waste;
    std::vector<Markup> cells{element("b", words::class_of(group)),
                              figure(static_cast<double>(group.jobs)),
                              known(waste.cpu.efficiency(), words::percent),
                              known(waste.mem.efficiency(), words::percent),
                              known(waste.time.efficiency(), words::percent),
                              known(waste.wasted_core_hours, figure),
                              known(waste.mem.unused(), figure)};
    if (has_gpus) cells.emplace_back(known(waste.gpu.unused(), figure));
    rows += element("tr", {{"class", "joined"}}, page_cells("td", cells));
    rows += element("tr", element("td", {{"colspan", has_gpus ? "8" : "7"}, {"class", "fix"}},
                                  with_flags_marked(group.fix)));
  }
  std::vector<Markup> headings{
      "Class", "Jobs", "CPU used", "Memory used", "Time used", "Wasted core-hours", "Unused GB-hours"};
  if (has_gpus) headings.emplace_back("Idle GPU-hours");
  const Markup table = page_table(headings, rows);
  return page_card("Worst waste",
                   quiet_line(words::waste(digest)) + (digest.worst.empty() ? Markup{} : table));
}

Markup friction_card(const Digest& digest) {
  if (!digest.friction.has_figures())
    return page_card("Friction", quiet_line(words::friction(digest.friction)));
  const std::string waiting = "Other people's waiting jobs, on average, by hour of the week";
  return page_card("Friction", quiet_line(words::friction(digest.friction)) + element("p", waiting) +
                                   svg::week_map(words::others_waiting(digest.friction), "#e0702a", waiting));
}

}  // namespace

std::string digest_page(const Digest& digest) {
  const std::string made = replace_all(format_instant(digest.scope.now).substr(0, 16), "T", " at ");
  const std::string whose = words::whose_jobs(digest);
  Markup page =
      element("h1", "Cluster usage, " + words::period(digest.scope.range, digest.scope.title)) +
      quiet_line(digest.subject + (digest.subject.empty() || whose.empty() ? "" : " \u00b7 ") + whose) +
      key_figures(digest);
  if (digest.shows(Section::usage)) page += usage_card(digest);
  if (digest.shows(Section::users)) page += totals_card(digest, "User", digest.users);
  if (digest.shows(Section::accounts)) page += totals_card(digest, "Account", digest.accounts);
  if (digest.shows(Section::budgets)) page += budgets_card(digest);
  if (digest.shows(Section::waste)) page += waste_card(digest);
  if (digest.shows(Section::friction)) page += friction_card(digest);
  if (!digest.gaps.empty()) page += quiet_line(words::gaps(digest));
  page += quiet_line("Made by rq-usage on " + made + ".");
  return page_head + element("title", digest_headline(digest)).source() + "\n</head>\n" +
         element("body", element("div", {{"class", "page"}}, page)).source() + "\n</html>\n";
}

}  // namespace rq
