#include "watch/job_pane.hpp"

#include <algorithm>

#include "watch/listing.hpp"

namespace rq::cli {

void JobPane::refresh(const Site& site) {
  constexpr Count most_jobs = 100;
  jobs_ = notable_jobs(site, most_jobs);
}

void JobPane::refresh_page(const Site& site, os::TerminalSize size, bool unicode) {
  page_.clear();
  if (!is_open_) return;
  const auto read = [&](std::size_t lines) {
    return job_details(site.ledger(), selected_, site.now(), size.columns, unicode,
                       static_cast<Count>(lines));
  };
  // The log gets the rows that the rest leaves, above the line of keys.
  constexpr std::size_t fewest_lines = 4;
  page_ = read(fewest_lines);
  if (page_.size() + 1 < size.rows) page_ = read(fewest_lines + size.rows - page_.size() - 1);
  is_open_ = !page_.empty();
}

void JobPane::press(std::string_view keys) {
  while (!keys.empty()) {
    // An arrow is an escape, [ or O, and a letter.
    const bool is_arrow = keys.size() >= 3 && keys[0] == '\x1b' && (keys[1] == '[' || keys[1] == 'O');
    const char key = is_arrow ? keys[2] : keys[0];
    keys.remove_prefix(is_arrow ? 3 : 1);
    if (key == (is_arrow ? 'A' : 'k')) move_selection(-1);
    if (key == (is_arrow ? 'B' : 'j')) move_selection(1);
    if (key == (is_arrow ? 'D' : '\x1b')) is_open_ = false;
    if (is_arrow ? key != 'C' : key != '\n' && key != '\r') continue;
    if (!is_open_) move_selection(0);
    is_open_ = selected_ != 0 && (is_arrow || !is_open_);
  }
}

void JobPane::move_selection(std::ptrdiff_t rows) {
  if (jobs_.empty()) return;
  selected_ = jobs_[std::clamp<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(selected_row()) - 1 + rows, 0,
                                               std::ssize(jobs_) - 1)]
                  .id;
}

std::size_t JobPane::selected_row() const {
  const auto found = std::ranges::find(jobs_, selected_, &JobLine::id);
  return jobs_.empty() ? 0 : found == jobs_.end() ? 1 : found - jobs_.begin() + 1;
}

Strings JobPane::list(std::size_t width) const {
  Strings lines = section_lines(job_section(jobs_, std::max<std::size_t>(width, 2) - 2));
  for (std::size_t row = 0; row < lines.size(); ++row)
    lines[row].insert(0, row == selected_row() ? "> " : "  ");
  return lines;
}

std::string_view JobPane::help() const {
  if (is_open_) return "up/down: another job   Enter or Esc: back   q: quit";
  return jobs_.empty() ? "q: quit" : "up/down: select a job   Enter: its reason and log   q: quit";
}

}  // namespace rq::cli
