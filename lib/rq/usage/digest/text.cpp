// The digest as plain text, which has to stand on its own in a mail.
#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "rq/table/plain_text.hpp"
#include "rq/usage/digest/digest.hpp"
#include "rq/usage/digest/words.hpp"

namespace rq {
namespace {

constexpr std::size_t mail_line_width = 76;
constexpr std::size_t mail_bar_width = 30;

std::string wrapped(std::string_view sentence, std::string_view indent = "") {
  return wrap_words(sentence, mail_line_width, indent);
}

std::string underlined(std::string_view title) {
  return fmt::format("\n{}\n{:-<{}}\n", title, "", title.size());
}

std::string queues_as_text(const Digest& digest) {
  if (digest.queues.empty()) return "";
  std::string text = underlined("Core-hours by queue");
  for (const QueueUsage& usage : digest.queues) {
    text += fmt::format("{:<20} {:>10}  {}", printable(usage.queue), svg::figure(usage.core_hours),
                        counted(usage.jobs, "job"));
    if (digest.previous_range) {
      text += fmt::format(", previously {} ({})", svg::figure(usage.previous_core_hours),
                          words::change(usage.core_hours, usage.previous_core_hours));
    }
    text += "\n";
  }
  return text;
}

std::string totals_as_text(const std::string& key, const std::vector<UsageTotal>& totals) {
  std::string text = totals.empty() ? "" : underlined("Core-hours by " + key);
  for (const UsageTotal& total : totals) {
    text += fmt::format("{:<20} {:>10}  {}{}\n", printable(words::name_or_none(total)),
                        svg::figure(total.core_hours), counted(total.jobs, "job"),
                        total.gpu_hours > 0 ? ", " + svg::figure(total.gpu_hours) + " GPU-hours" : "");
  }
  return text;
}

std::string timeline_as_text(const Digest& digest) {
  const auto hours = [](const svg::StackedBar& bar) {
    return std::reduce(bar.values.begin(), bar.values.end());
  };
  double largest = 0;
  for (const svg::StackedBar& bar : digest.timeline) largest = std::max(largest, hours(bar));
  if (largest <= 0) return "";
  std::string text = underlined("Core-hours by " + digest.step);
  for (const svg::StackedBar& bar : digest.timeline) {
    text += trim(fmt::format("{:<10} {:>10}  {}", bar.label, svg::figure(hours(bar)),
                             draw_bar(hours(bar) / largest, mail_bar_width, false)));
    text += "\n";
  }
  return text;
}

std::string budgets_as_text(const Digest& digest) {
  std::string text = underlined("Budgets");
  if (digest.budgets.empty()) text += wrapped(words::no_budgets);
  if (digest.has_others && !digest.budgets.empty()) text += wrapped(words::budgets_are_own);
  for (const BudgetForecast& budget : digest.budgets) {
    text += wrapped(words::budget_title(budget));
    text += wrapped(words::budget_use(budget) + ". " + words::budget_forecast(budget), "  ");
  }
  return text;
}

std::string waste_as_text(const Digest& digest) {
  std::string text = underlined("Waste") + wrapped(words::waste(digest));
  for (const WasteGroup& group : digest.worst) {
    const Waste& waste = group.waste;
    text +=
        "\n" + wrapped(fmt::format("{} ({}){}", words::class_of(group), counted(group.jobs, "job"),
                                   waste.wasted_core_hours
                                       ? ": " + svg::figure(*waste.wasted_core_hours) + " core-hours wasted"
                                       : ""));
    text +=
        wrapped(fmt::format("Efficiency: CPU {}, memory {}, time {}", words::percent(waste.cpu.efficiency()),
                            words::percent(waste.mem.efficiency()), words::percent(waste.time.efficiency())),
                "  ");
    text += wrapped("Fix: " + group.fix, "  ");
  }
  return text;
}

}  // namespace

std::string digest_headline(const Digest& digest) {
  return printable(fmt::format("rq: {} core-hours, {}{}", svg::figure(digest.total.core_hours),
                               words::period(digest.scope.range, digest.scope.title),
                               digest.subject.empty() ? "" : " (" + digest.subject + ")"));
}

std::string digest_text(const Digest& digest) {
  std::string text =
      wrapped(fmt::format("Cluster usage, {}{}", words::period(digest.scope.range, digest.scope.title),
                          digest.subject.empty() ? "" : " (" + digest.subject + ")")) +
      "\n" +
      wrapped(trim(
          fmt::format("{} {} {}", words::whose_jobs(digest), words::usage(digest), words::gaps(digest))));
  if (digest.shows(Section::usage)) text += queues_as_text(digest);
  if (digest.shows(Section::users)) text += totals_as_text("user", digest.users);
  if (digest.shows(Section::accounts)) text += totals_as_text("account", digest.accounts);
  if (digest.shows(Section::budgets)) text += budgets_as_text(digest);
  if (digest.shows(Section::waste)) text += waste_as_text(digest);
  if (digest.shows(Section::friction))
    text += underlined("Friction") + wrapped(words::friction(digest.friction));
  return text + timeline_as_text(digest);
}

}  // namespace rq
