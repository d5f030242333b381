#include "rq/intercept/failure_file.hpp"

#include <array>

#include <fmt/format.h>

#include "rq/base/shell.hpp"

namespace rq {
namespace {

constexpr std::string_view diverted_suffix = ".rq";

// A manager's command that writes the file: its start, a word with the path, and its end.
struct FailureCommand {
  std::string_view before;
  std::string_view file_name_end;
  std::string_view after;
  /// Shell text to add to that word.
  std::string_view diversion;
};

// Nextflow writes the same file for a success, which need not wait for a pass.
constexpr std::string_view unless_successful = R"sh($([ "$exit_status" = 0 ] || echo .rq))sh";
constexpr auto failure_commands = std::to_array<FailureCommand>({
    {"|| (touch ", ".jobfailed", "; exit 1)", diverted_suffix},
    {"printf -- $exit_status > ", "/.exitcode", "\n", unless_successful},
    {"printf $exit_status > ", "/.exitcode", "\n", unless_successful},
});

// A job that was killed outright wrote nothing, and its manager would wait in vain.
void publish_failure(const Path& file, State state, std::optional<int> exit_code) {
  const Path diverted = Path(file) += diverted_suffix;
  if (state == State::completed) return os::remove_tree(diverted);
  if (std::rename(diverted.c_str(), file.c_str()) == 0) return;
  if (os::is_writable(file.parent_path()) && !os::file_exists(file))
    os::write_file(file, std::to_string(exit_code > 0 ? *exit_code : 1));
}

}  // namespace

std::string divert_failure_file(std::string& script) {
  for (const FailureCommand& command : failure_commands) {
    const std::size_t found = script.rfind(command.before);
    if (found == std::string::npos) continue;
    const std::size_t start = found + command.before.size();
    const std::size_t end = script.find(command.after, start);
    if (end == std::string::npos) continue;
    try {
      const Strings words = split_shell_words(std::string_view(script).substr(start, end - start));
      if (words.size() != 1 || !words.front().starts_with('/') ||
          !words.front().ends_with(command.file_name_end))
        continue;
      script.insert(end, command.diversion);
      return words.front();
    } catch (const InputError&) {
      continue;
    }
  }
  return "";
}

void publish_failures(const Site& site) {
  std::vector<JobId> told;
  for (Query rows =
           site.ledger().query("SELECT id, failure_file, state, exit_code FROM intercepted_job i INDEXED BY "
                               "intercepted_untold CROSS JOIN job"
                               " ON job.id = i.job WHERE failure_file NOT NULL AND i.ended >= 0 AND site = ?",
                               site.name());
       rows.next();) {
    const auto id = rows.get<JobId>();
    const auto file = rows.get<std::string>();
    const auto state = rows.get<State>();
    const auto exit_code = rows.get<std::optional<int>>();
    try {
      site.spool().change([&] { publish_failure(file, state, exit_code); });
      told.push_back(id);
    } catch (const Error& error) {
      site.note(fmt::format("the manager of job {} has not been told of its failure: {}", id, error.what()));
    }
  }
  for (const JobId id : told)
    site.ledger().run("UPDATE intercepted_job SET failure_file = NULL WHERE job = ?", id);
}

}  // namespace rq
