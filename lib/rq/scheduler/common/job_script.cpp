#include "rq/scheduler/common/job_script.hpp"

#include <fmt/format.h>

#include "rq/base/shell.hpp"
#include "rq/scheduler/common/replies.hpp"
#include "rq/scheduler/script/launcher.hpp"

namespace rq {
namespace {

// Not shell_quote, whose $'' form split_shell_words does not undo.
std::string directive_word(const std::string& text) {
  return shell_quote(text) == text ? text : "'" + replace_all(text, "'", "'\\''") + "'";
}

/// One bash word for an output pattern, which names the file only once the job has its number.
std::string output_word(const Submission& submission, const JobExpressions& job) {
  const std::string number = '"' + job.number + '"';
  const std::string index = submission.array ? '"' + job.index + '"' : "0";
  const OutputFields fields{submission.array ? number + "_" + index : number, number, index,
                            shell_quote(replace_all(submission.name, "/", "_"))};
  return expand_output(submission.output, fields, shell_quote);
}

}  // namespace

std::string SubmitOption::text() const { return value.empty() ? flag : flag + " " + directive_word(value); }

void SubmitOption::refuse(std::string_view why) const {
  throw InputError(fmt::format("{}{}: {}", line > 0 ? fmt::format("line {}: ", line) : "",
                               in_quotes(value.empty() ? flag : flag + " " + value), why));
}

Count SubmitOption::count(std::string_view digits, Count least) const {
  const auto number = reported_count(digits);
  if (!number || *number < least) {
    refuse(fmt::format("{} is not a whole number from {} to {}", in_quotes(digits), least, max_count));
  }
  return *number;
}

Array SubmitOption::array(std::string_view indices) const {
  try {
    return parse_array(indices);
  } catch (const InputError& error) {
    refuse(error.what());
  }
}

void on_line(std::size_t number, const std::function<void()>& read) {
  try {
    read();
  } catch (const InputError& error) {
    throw InputError(fmt::format("line {}: {}", number, error.what()));
  }
}

std::vector<DirectiveLine> leading_directives(std::string_view script, std::string_view prefix,
                                              Strings& warnings) {
  std::vector<DirectiveLine> directives;
  std::size_t number = 0;
  bool in_head = true;
  for (const std::string_view whole : split_lines(script)) {
    ++number;
    const std::string_view line = trim(whole);
    if (!line.starts_with(prefix) || (line.size() > prefix.size() && is_letter(line[prefix.size()]))) {
      in_head = in_head && (line.empty() || line.starts_with('#') || (number == 1 && line == ":"));
    } else if (!in_head) {
      warnings.push_back(fmt::format("line {}: {} after the first command is ignored", number, prefix));
      break;
    } else {
      on_line(number, [&] { directives.push_back({split_shell_words(line.substr(prefix.size())), number}); });
    }
  }
  return directives;
}

std::vector<DirectiveLine> split_directives(const Strings& directives) {
  std::vector<DirectiveLine> lines;
  lines.reserve(directives.size());
  for (const std::string& directive : directives) lines.push_back({split_shell_words(directive)});
  return lines;
}

std::string plain_job_name(std::string_view name, std::size_t limit) {
  const std::string start = !name.empty() && is_letter(name.front()) ? "" : "job";
  return (start + to_alphanumeric(name, '_', ".-")).substr(0, limit);
}

std::string enter_and_redirect(const Submission& submission, const JobExpressions& job, bool keep_errors) {
  std::string text = fmt::format("cd -- {} || exit 1\n", shell_quote(submission.directory.string()));
  if (submission.output.empty()) return text;
  const std::string file = output_word(submission, job);
  // Tasks that share one file must not cut off each other's output.
  const bool shared = submission.array && !contains_any(submission.output, {"%a", "%j"});
  if (!shared && !submission.appends) text += fmt::format(": >{} || exit 1\n", file);
  return text + fmt::format("exec >>{}{} || exit 1\n", file, keep_errors ? "" : " 2>&1");
}

TypedOption typed_option(std::span<const std::string> words, std::size_t count) {
  Strings quoted;
  for (const std::string& word : words.first(std::min(count, words.size())))
    quoted.push_back(directive_word(word));
  return {quoted.size(), join(quoted, " ")};
}

}  // namespace rq
