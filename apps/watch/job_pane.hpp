// The jobs of the live view: their list, the one that is selected, and its page.
#pragma once

#include <string_view>
#include <vector>

#include "rq/os/terminal.hpp"
#include "rq/watch/job_overview.hpp"

namespace rq::cli {

class JobPane {
 public:
  /// Reads the list. The selection stays with its job.
  void refresh(const Site& site);
  /// Reads the page of the job that is open, if one is.
  void refresh_page(const Site& site, os::TerminalSize size, bool unicode);
  void press(std::string_view keys);

  /// The header, and a row for each job with a mark before the selected one.
  Strings list(std::size_t width) const;
  /// The selected job's row in that list; 0 if there is none.
  std::size_t selected_row() const;
  /// Empty unless a job is open.
  const Strings& page() const { return page_; }
  /// What the keys do now.
  std::string_view help() const;

 private:
  void move_selection(std::ptrdiff_t rows);

  std::vector<JobLine> jobs_;
  JobId selected_ = 0;
  bool is_open_ = false;
  Strings page_;
};

}  // namespace rq::cli
