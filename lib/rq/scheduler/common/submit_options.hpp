// What the submit commands other than sbatch have in common: options, and directives in a script.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rq/base/error.hpp"
#include "rq/scheduler/types.hpp"

namespace rq {

/// An option of a submit command, such as "-q" and "short".
struct SubmitOption {
  std::string flag;
  std::string value;
  /// From 1; 0 if it is not from a script.
  std::size_t line = 0;

  /// As an element of Directives::options.
  std::string text() const;
  /// Throws an InputError that says where the option is.
  [[noreturn]] void refuse(std::string_view why) const;
  /// `digits`, a part of the value, as a count; else refuses.
  Count count(std::string_view digits, Count least = 1) const;
  /// The same for an array's indices and throttle.
  Array array(std::string_view indices) const;
};

/// In the order in which they were written, with repeats.
using SubmitOptions = std::vector<SubmitOption>;

/// The last option with this flag; null if there is none.
const SubmitOption* last_use(const SubmitOptions& options, std::string_view flag);
bool has_option(const SubmitOptions& options, std::string_view flag);
void remove_flag(SubmitOptions& options, std::string_view flag);
/// Makes this the flag's only use, unless `value` is empty.
void set_option(SubmitOptions& options, const std::string& flag, const std::string& value);
/// The options as the words of a command line.
Strings option_words(const SubmitOptions& options);

struct DirectiveLine {
  Strings words;
  std::size_t line = 0;
};

/// Runs `read`, and puts "line N: " before the message of an InputError from it.
void on_line(std::size_t number, const std::function<void()>& read);

/// The directives before the script's first command. One after it earns a warning. Throws InputError.
std::vector<DirectiveLine> leading_directives(std::string_view script, std::string_view prefix,
                                              Strings& warnings);
std::vector<DirectiveLine> split_directives(const Strings& directives);

/// Letters, digits and `.-_` only, with a letter first and at most `limit` characters.
std::string plain_job_name(std::string_view name, std::size_t limit);

/// The first `count` words as one directive that split_shell_words() reads.
TypedOption typed_option(std::span<const std::string> words, std::size_t count);

}  // namespace rq
