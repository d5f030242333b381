// sbatch's options: their spellings, the variables that set them, and how words become options.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rq/scheduler/types.hpp"

namespace rq::slurm {

struct OptionSpec {
  enum class Value { none, required, optional };

  std::string_view name;
  Value value = Value::required;
  char letter = 0;
};

/// A variable that sbatch takes for an option.
struct OptionVariable {
  std::string_view variable;
  std::string_view option;
  /// It could change the allocation, the cluster or the waiting, so sbatch must not see it.
  bool withheld = false;
};

const OptionSpec* option_named(std::string_view name);
/// Of two for one option, the later wins.
std::span<const OptionVariable> option_variables();

/// A piece of text, and where it was written for messages: "line 3".
struct DirectiveWord {
  std::string text;
  std::string place;
};

/// Splits what follows #SBATCH by sbatch's rules, which are not the shell's. Throws InputError.
void append_words(std::string_view text, const std::string& place, std::vector<DirectiveWord>& words);

struct Option {
  /// The whole long name, without dashes.
  std::string name;
  std::optional<std::string> value;
  std::string place;

  /// "--name=value".
  std::string word() const { return "--" + name + (value ? "=" + *value : ""); }
  /// The reverse of word().
  static Option from_word(std::string_view word);
  [[noreturn]] void refuse(std::string_view why) const;
};

/// The name of the mark between the components of a heterogeneous job.
inline constexpr std::string_view next_component = ":";

/// Reads words as getopt does. Unknown long options are kept, since plug-ins add their own. Throws
/// InputError.
std::vector<Option> parse_options(std::span<const DirectiveWord> words);

/// The value of the last of these Option::word()s that has the name.
std::optional<std::string> last_value(const Strings& words, std::string_view name);

/// One word of a directive that stands for exactly this text.
std::string directive_word(const std::string& text);

/// For Backend::read_option. It takes no option that rq does not know, which is more likely a typing mistake
/// than a plug-in's option.
TypedOption read_typed_option(std::span<const std::string> words);

}  // namespace rq::slurm
