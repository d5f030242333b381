#include "watch/live_view.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include <fmt/format.h>

#include "rq/table/plain_text.hpp"
#include "rq/table/width.hpp"
#include "rq/watch/report.hpp"
#include "watch/listing.hpp"

namespace rq::cli {
namespace {

constexpr std::size_t live_bar_width = 12;
constexpr std::size_t longest_sparkline = 400;
/// The place of the list of jobs among the blocks of the screen.
constexpr std::size_t job_block = 1;
constexpr RecentEvents live_events{.within = one_day, .most = 10};

template <typename Row>
Strings table_lines(const Columns<Row>& columns, const std::vector<Row>& rows) {
  Console page = Console::capturing();
  print_table(columns, rows, {}, page);
  return word_list(page.captured(), "\n");
}

std::string framed_bar(double part, double whole, bool unicode) {
  return "[" + draw_bar(whole > 0 ? part / whole : 0, live_bar_width, unicode) + "]";
}

Strings queue_lines(std::vector<QueueStatus> queues, bool unicode) {
  double all_cores = 0;
  for (const QueueStatus& queue : queues) all_cores += static_cast<double>(queue.cores);
  std::erase_if(queues, [](const QueueStatus& queue) { return queue.jobs.empty(); });
  const auto pending = [](const QueueStatus& queue) {
    return queue.count(State::submitting) + queue.count(State::pending);
  };
  const auto held = [](const QueueStatus& queue) { return queue.count(State::held); };
  const auto share = [&](const QueueStatus& queue) {
    return framed_bar(static_cast<double>(queue.cores), all_cores, unicode);
  };
  using enum ColumnKind;
  Strings lines = table_lines<QueueStatus>(
      {{"queue", text, "", &QueueStatus::name},
       {"deferred", count, "", [](const QueueStatus& queue) { return queue.count(State::deferred); }},
       {"pending", count, "", pending},
       {"held", count, "", held, std::ranges::any_of(queues, held)},
       {"running", count, "", [](const QueueStatus& queue) { return queue.count(State::running); }},
       {"cores", count, "", &QueueStatus::cores},
       {"share", text, "", share},
       {"mem_bytes", bytes, "", &QueueStatus::mem},
       {"gpus", count, "", &QueueStatus::gpus}},
      queues);
  for (const std::string& wait : wait_lines(queues)) lines.push_back("  " + wait);
  return lines;
}

Strings limit_lines(const std::vector<LimitUse>& uses, bool unicode, std::size_t width) {
  using enum ColumnKind;
  return table_lines<LimitUse>(
      {{"limit", text, "", [&](const LimitUse& use) { return short_title(use, width, 40); }},
       {"used", ratio, "", share_taken},
       {"share", text, "",
        [&](const LimitUse& use) { return framed_bar(use.used(), use.limit->allowed, unicode); }},
       {"taken", text, "",
        [](const LimitUse& use) {
          return describe_taken(use) + (use.active ? "" : " (does not apply now)");
        }}},
      uses);
}

// The reason why a pool does not grow ends its line, and must not be cut off.
Strings folded(std::string_view text, std::size_t columns, std::size_t most_lines) {
  Strings lines;
  for (std::string indent; !text.empty() && lines.size() < most_lines; indent = "    ") {
    std::size_t end = fitting_length(text, columns - std::min(columns, indent.size()));
    const std::size_t space = text.rfind(' ', end);
    if (end < text.size() && space != std::string_view::npos && space > end / 2) end = space;
    if (end == 0) break;
    lines.push_back(indent + std::string(text.substr(0, end)));
    text = trim(text.substr(end));
  }
  return lines;
}

// Each block gets a row in turn, so that a long one cannot push the others off the screen. The jobs get two.
std::vector<std::size_t> share_rows(const std::vector<Strings>& blocks, std::size_t rows) {
  std::vector<std::size_t> shares(blocks.size());
  for (bool grew = true; std::exchange(grew, false);) {
    for (std::size_t at = 0; at < blocks.size(); ++at) {
      // A block starts with a blank line, its header and a row.
      const bool gets_two = at == job_block && shares[at] + 2 <= blocks[at].size() && rows >= 2;
      const std::size_t more = shares[at] == 0 || gets_two ? 2 : 1;
      const std::size_t cost = shares[at] == 0 ? 3 : more;
      if (shares[at] + more > blocks[at].size() || cost > rows) continue;
      shares[at] += more;
      rows -= cost;
      grew = true;
    }
  }
  return shares;
}

}  // namespace

void LiveView::refresh(const Site& site, const PoolsReport& tended) {
  const SiteStatus status = site_status(site, tended, live_events);
  heading_ = status_heading(status);
  if (std::exchange(has_new_pass_, false) || held_.empty()) held_.emplace_back();
  if (held_.size() > longest_sparkline) held_.pop_front();
  held_.back() = 0;
  for (const QueueStatus& queue : status.queues) held_.back() += queue.running_cores;
  jobs_.refresh(site);
  classes_ = section_lines(class_section(status.classes));
  queues_ = queue_lines(status.queues, console_.has_unicode());
  limits_ = limit_lines(status.limits, console_.has_unicode(), console_.width());
  pools_.clear();
  for (const Section& section : pool_sections(status.pools, status.time))
    pools_.push_back(section_lines(section));
  events_ = {"EVENTS"};
  for (const Event& event : status.events | std::views::reverse) {
    const std::string time = format_instant(event.time);
    events_.push_back(fmt::format("{}  {}", split_once(time, 'T').second, printable(event.message)));
  }
  remarks_ = status_remarks(status);
}

std::string LiveView::sparkline(std::size_t width) const {
  const std::string label = fmt::format("cores held {:>5} ", held_.back());
  constexpr std::size_t room_for_peak = 14;
  const std::size_t points =
      std::clamp<std::size_t>(width - std::min(width, label.size() + room_for_peak), 1, held_.size());
  const auto first = held_.end() - static_cast<std::ptrdiff_t>(points);
  const Count peak = *std::max_element(first, held_.end());
  return fmt::format("{}{} peak {}", label,
                     draw_sparkline({first, held_.end()}, static_cast<double>(peak), console_.has_unicode()),
                     peak);
}

std::string LiveView::fitted(std::string_view text, Style style, os::TerminalSize size) const {
  return console_.styled(text.substr(0, fitting_length(text, size.columns)), style);
}

Strings LiveView::frame(const Strings& faults, os::TerminalSize size) const {
  const bool has_keys = size.rows > 8;
  size.rows -= has_keys ? 1 : 0;
  Strings lines = jobs_.page().empty() ? overview(faults, size) : job_page(size);
  lines.resize(size.rows);
  if (has_keys) lines.push_back(fitted(jobs_.help(), Style::dim, size));
  return lines;
}

// Of a page that is too long, the middle goes: its reason is at the top, and its latest output at the end.
Strings LiveView::job_page(os::TerminalSize size) const {
  Strings lines;
  for (const std::string& line : jobs_.page()) {
    for (const std::string& part : folded(line, size.columns, 2))
      lines.push_back(fitted(part, line.starts_with(' ') ? Style::plain : Style::bold, size));
  }
  const std::ptrdiff_t too_many = std::ssize(lines) - static_cast<std::ptrdiff_t>(size.rows);
  const auto top = static_cast<std::ptrdiff_t>(size.rows * 2 / 3);
  if (too_many > 0)
    *lines.erase(lines.begin() + top, lines.begin() + top + too_many) = fitted("  ...", Style::dim, size);
  return lines;
}

Strings LiveView::overview(const Strings& faults, os::TerminalSize size) const {
  Strings lines;
  const auto add = [&](std::string_view text, Style style) { lines.push_back(fitted(text, style, size)); };
  add(heading_, Style::bold);
  if (!held_.empty()) add(sparkline(size.columns), Style::plain);
  for (const std::string& fault : faults) {
    for (const std::string& line : folded(printable(fault), size.columns, 3)) add(line, Style::bad);
  }
  for (const std::string& remark : remarks_) add(printable(remark), Style::warning);

  std::vector<Strings> blocks{classes_, jobs_.list(size.columns), queues_, limits_};
  for (const Strings& table : pools_) {
    Strings& block = blocks.emplace_back();
    for (const std::string& row : table) {
      for (std::string& line : folded(row, size.columns, block.empty() ? 1 : 3))
        block.push_back(std::move(line));
    }
  }
  blocks.push_back(events_);
  const auto shares = share_rows(blocks, size.rows - std::min(size.rows, lines.size()));
  for (std::size_t at = 0; at < blocks.size(); ++at) {
    if (shares[at] == 0) continue;
    const std::size_t hidden = blocks[at].size() - shares[at];
    lines.emplace_back();
    add(blocks[at].front(), Style::bold);
    const bool says_more = hidden > 0 && shares[at] > 2;
    const std::size_t rows = shares[at] - (says_more ? 2 : 1);
    // The list of jobs scrolls with its selection.
    const std::size_t first = at == job_block ? std::max(jobs_.selected_row(), rows) - rows + 1 : 1;
    for (std::size_t row = first; row < first + rows; ++row)
      add(blocks[at][row], at == job_block && row == jobs_.selected_row() ? Style::bold : Style::plain);
    if (says_more) add(fmt::format("... and {} more", hidden + 1), Style::dim);
  }
  return lines;
}

}  // namespace rq::cli
