// What the four commands share: their common flags, and how a failure becomes a message and a status.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "common/flags.hpp"
#include "rq/jobs/options.hpp"
#include "rq/model/selector.hpp"
#include "rq/site/open.hpp"
#include "rq/table/console.hpp"
#include "rq/table/table.hpp"

namespace rq::cli {

/// The heading of the flags that every command has.
inline constexpr const char* common_group = "Files and output";

class Program {
 public:
  Program(std::string name, Strings arguments)
      : name_(std::move(name)), arguments_(std::move(arguments)), console_(std::in_place, name_) {}

  Strings& arguments() { return arguments_; }
  /// Adds the common flags and parses. With `short_columns`, -o selects columns. A command that has
  /// --directive takes the options of the site's scheduler too.
  Flags::Parsed parse(Flags& flags, bool short_columns = true);
  /// Answers --list-columns, if it was given, by throwing Answered.
  void offer_columns(const std::vector<Column>& columns);
  template <typename Row>
  void offer_columns(const Columns<Row>& columns) {
    offer_columns(columns.list());
  }

  /// The files that the flags name. Notes go to the console.
  SiteOptions site_options(Writes writes);
  Site open_site(Writes writes, Reach reach);
  /// Later sites have this one's profile and ledger, whatever the working folder is by then.
  void keep_to_files_of(const Site& site);
  Console& console() { return *console_; }
  const OutputOptions& output() const { return output_; }

 private:
  Flags::Sorted sort_for_scheduler(const Flags& flags);

  std::string name_;
  Strings arguments_;
  std::optional<Console> console_;
  SiteOptions files_;
  /// The profiles that have been read, by the value of --profile. One from a pipe cannot be read again.
  std::map<std::string, Profile> profiles_;
  OutputOptions output_;
  bool list_columns_ = false;
};

/// Undoes what a caller can have done to this process's streams and signals.
void prepare_process();

int run_main(int argc, char** argv, const char* name, Exit (*body)(Program&));

/// The SIZE and REQUEST flags, and with `submits` those of a submission.
void add_option_flags(Flags& flags, JobOptions& options, Strings& directives, bool submits);

/// The words of a selector on the command line, where "-" reads more from standard input.
Strings selector_words(const Strings& words);
Selector read_selector(const Strings& words);

/// Throws InputError if the command line has any words besides its flags.
void refuse_words(const Flags::Parsed& parsed);

/// For a listing that is empty. A script can tell that by itself, so only people are told.
void note_no_match(Program& program);

}  // namespace rq::cli
