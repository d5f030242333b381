#include "watch/log_printer.hpp"

#include <fmt/format.h>

#include "rq/jobs/endings.hpp"
#include "rq/jobs/logs/files.hpp"
#include "rq/ledger/jobs.hpp"

namespace rq::cli {
namespace {

std::string why_no_log(const Job& job, const JobFiles& files) {
  if (files.output == "/dev/null") return "its output is discarded";
  if (job.attempts == 0) return "it never ran";
  return "the ledger has no output file for it: it ran on a terminal, or was submitted by another tool or an "
         "older rq";
}

}  // namespace

// Until a job has started, a file of that name is some other job's.
void LogPrinter::find_sources(Ledger& ledger, std::optional<Count> last_lines) {
  visit_jobs(ledger, {.ids = ids_}, {}, [&](const Job& job, const std::vector<Attempt>& attempts) {
    if (attempts.empty()) return;
    for (const std::string& path : log_paths({"", attempts.back().output, attempts.back().error})) {
      if (!paths_.insert(path).second) continue;
      Source& source = sources_.emplace_back(Source{job.id, LogReader(path)});
      if (last_lines) source.reader.skip_to_last(*last_lines);
    }
  });
}

void LogPrinter::print_ends(Ledger& ledger, Count lines) {
  find_sources(ledger, lines);
  for (Source& source : sources_) print_more(source, true);
  visit_jobs(ledger, {.ids = ids_}, {}, [&](const Job& job, const std::vector<Attempt>& attempts) {
    if (!attempts.empty() || is_final(job.state) || ids_.size() > 1) return;
    const std::string output = latest_files(ledger, job, attempts).output;
    console_.note(fmt::format("{} has not started{}", job_title(job),
                              output.empty() ? "" : "; its output will be " + output));
  });
}

void LogPrinter::print_news(Ledger& ledger) {
  find_sources(ledger, std::nullopt);
  for (Source& source : sources_) print_more(source, false);
}

void LogPrinter::print_more(Source& source, bool is_last_time) {
  bool has_grown = false;
  for (std::string bytes; !(bytes = source.reader.read_more()).empty(); has_grown = true) {
    source.unfinished += bytes;
    const std::size_t line_end = source.unfinished.find_last_of("\r\n");
    const bool holds_back = console_.is_interactive() && line_end != std::string::npos;
    const std::size_t length = holds_back ? line_end + 1 : source.unfinished.size();
    print(source, std::string_view(source.unfinished).substr(0, length));
    source.unfinished.erase(0, length);
  }
  if (is_last_time || !has_grown) print(source, std::exchange(source.unfinished, {}));
  console_.flush();
}

void LogPrinter::print(const Source& source, std::string_view bytes) {
  if (bytes.empty()) return;
  const std::string& path = source.reader.path().native();
  if ((ids_.size() > 1 || sources_.size() > 1) && std::exchange(printing_, path) != path) {
    if (!is_at_line_start_) console_.print_line();
    console_.print_line(
        console_.styled(fmt::format("==> job {}: {} <==", source.job, printable(path)), Style::bold));
  }
  console_.is_interactive() ? console_.print(harmless_log(bytes)) : console_.print(bytes);
  is_at_line_start_ = bytes.ends_with('\n');
}

bool LogPrinter::finish(Ledger& ledger) {
  for (Source& source : sources_) print_more(source, true);
  if (!is_at_line_start_ && console_.is_interactive()) console_.print_line();
  bool is_whole = true;
  for (const Source& source : sources_) {
    const std::string fault = source.reader.fault();
    if (!fault.empty())
      console_.note(fmt::format("cannot read {}, the log of job {}: {}", source.reader.path().string(),
                                source.job, fault));
    is_whole = is_whole && fault.empty();
  }
  Count unstarted = 0;
  visit_jobs(ledger, {.ids = ids_}, {}, [&](const Job& job, const std::vector<Attempt>& attempts) {
    if (attempts.empty() && (ids_.size() > 1 || !is_final(job.state))) return void(++unstarted);
    const JobFiles files =
        attempts.empty() ? JobFiles{} : JobFiles{"", attempts.back().output, attempts.back().error};
    if (!log_paths(files).empty()) return;
    console_.note(fmt::format("{} has no log: {}", job_title(job), why_no_log(job, files)));
    is_whole = false;
  });
  if (unstarted > 0 && ids_.size() > 1)
    console_.note(fmt::format("{} of these {} jobs {} not started", unstarted, ids_.size(),
                              unstarted == 1 ? "has" : "have"));
  return is_whole;
}

}  // namespace rq::cli
