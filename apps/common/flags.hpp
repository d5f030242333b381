// The command line. Only flags.cpp includes CLI11, which is slow to compile.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "rq/base/strings.hpp"
#include "rq/scheduler/types.hpp"
#include "rq/table/console.hpp"

namespace rq::cli {

/// Thrown once help or the version has been printed.
struct Answered {};

class Flags {
 public:
  /// `usage` has the forms of the command, one a line.
  Flags(const std::string& command, const std::string& summary, std::string usage);
  ~Flags();

  /// A command line for the end of the help.
  void example(const std::string& command);
  /// The heading in the help for the flags that follow.
  void group(std::string heading);
  /// `names` is like "--json" or "-P,--parsable".
  void add_switch(const std::string& names, const std::string& help, bool& target);
  void add_switch(const std::string& names, const std::string& help, std::function<void()> action);
  /// `use` gets the value each time the flag is given. An InputError from it is reported with the flag.
  void add(const std::string& names, const std::string& value_name, const std::string& help,
           std::function<void(const std::string&)> use);
  /// For text that must not be empty; the last one given counts.
  void add(const std::string& names, const std::string& value_name, const std::string& help,
           std::string& target);

  /// Is asked of each word that is not a flag. Once it says yes, that word and all that follow go into
  /// Parsed::words unread, as a script and its arguments must.
  using IsLastWord = std::function<bool(const Strings& before, const std::string& word)>;
  void stop_at_first_word(IsLastWord stops);

  using OptionReader = TypedOption (*)(std::span<const std::string> words);
  /// The command line, sorted by the flags that have been added so far.
  struct Sorted {
    /// The words that rq parses, with each of the scheduler's options turned into a --directive.
    Strings own;
    /// A script and its arguments.
    Strings rest;
    std::string profile;
    /// The first flag that is not rq's.
    std::string foreign;
  };
  /// Without a reader, no option is a scheduler's.
  Sorted sort(const Strings& arguments, OptionReader read_option = nullptr) const;
  /// Those of the words that are long flags of this command.
  Strings flags_among(const Strings& words) const;

  struct Parsed {
    Strings words;
    /// What follows "--".
    std::optional<Strings> command;
  };
  /// Throws InputError or Answered.
  Parsed parse(const Sorted& sorted, Console& console);

  bool given(const std::string& name) const;
  /// Throws InputError if `name` was given with any of `others`.
  void exclude(const std::string& name, const Strings& others) const;
  /// Throws InputError if `name` was given with any flag outside these groups and `allowed`.
  void restrict(const std::string& name, const Strings& groups, const Strings& allowed) const;

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace rq::cli
