// The command line. Only flags.cpp includes CLI11, which is slow to compile.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "rq/base/strings.hpp"
#include "rq/table/console.hpp"

namespace rq::cli {

/// Thrown once help or the version has been printed.
struct Answered {};

class Flags {
 public:
  /// `usage` has the forms of the command, one a line.
  Flags(const std::string& command, const std::string& summary, std::string usage);
  ~Flags();

  /// The heading in the help for the flags that follow.
  void group(std::string heading);
  /// `names` is like "--json" or "-P,--parsable".
  void add_switch(const std::string& names, const std::string& help, bool& target);
  /// `use` gets the value each time the flag is given. An InputError from it is reported with the flag.
  void add(const std::string& names, const std::string& value_name, const std::string& help,
           std::function<void(const std::string&)> use);
  /// For text that must not be empty; the last one given counts.
  void add(const std::string& names, const std::string& value_name, const std::string& help,
           std::string& target);

  /// From the first word that is no flag on, all are `words`, unless one of these switches came first.
  void stop_at_first_word(const Strings& unless);

  struct Parsed {
    Strings words;
    /// What follows "--".
    std::optional<Strings> command;
  };
  /// Throws InputError or Answered.
  Parsed parse(const Strings& arguments, Console& console);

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
