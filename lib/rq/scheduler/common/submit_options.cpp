#include "rq/scheduler/common/submit_options.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/shell.hpp"
#include "rq/scheduler/common/replies.hpp"

namespace rq {
namespace {

// Not shell_quote, whose $'' form split_shell_words does not undo.
std::string directive_word(const std::string& text) {
  return shell_quote(text) == text ? text : "'" + replace_all(text, "'", "'\\''") + "'";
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

const SubmitOption* last_use(const SubmitOptions& options, std::string_view flag) {
  const auto found = std::find_if(options.rbegin(), options.rend(),
                                  [&](const SubmitOption& option) { return option.flag == flag; });
  return found == options.rend() ? nullptr : &*found;
}

bool has_option(const SubmitOptions& options, std::string_view flag) {
  return last_use(options, flag) != nullptr;
}

void remove_flag(SubmitOptions& options, std::string_view flag) {
  std::erase_if(options, [&](const SubmitOption& option) { return option.flag == flag; });
}

void set_option(SubmitOptions& options, const std::string& flag, const std::string& value) {
  if (value.empty()) return;
  remove_flag(options, flag);
  options.push_back({flag, value});
}

Strings option_words(const SubmitOptions& options) {
  Strings words;
  for (const SubmitOption& option : options) {
    words.push_back(option.flag);
    if (!option.value.empty()) words.push_back(option.value);
  }
  return words;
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

TypedOption typed_option(std::span<const std::string> words, std::size_t count) {
  Strings quoted;
  for (const std::string& word : words.first(std::min(count, words.size())))
    quoted.push_back(directive_word(word));
  return {quoted.size(), join(quoted, " ")};
}

}  // namespace rq
