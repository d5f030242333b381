#include "common/program.hpp"

#include <fcntl.h>

#include <algorithm>
#include <csignal>
#include <new>

#include "rq/base/match.hpp"
#include "rq/input/text_reader.hpp"
#include "rq/intercept/search_path.hpp"
#include "rq/scheduler/local/backend.hpp"
#include "rq/scheduler/registry.hpp"

namespace rq::cli {

Flags::Parsed Program::parse(Flags& flags, bool short_columns) {
  bool json = false;
  bool csv = false;
  bool parsable = false;
  bool no_header = false;
  ColourChoice colour = ColourChoice::automatic;
  flags.group(common_group);
  flags.add("--profile", "FILE", "The TOML file of queues, classes and limits; or set RQ_PROFILE",
            files_.profile);
  flags.add("--ledger", "FILE", "The SQLite file in which rq records your jobs; or set RQ_LEDGER",
            files_.ledger);
  flags.add_switch("--json", "Print one JSON object on each line", json);
  flags.add_switch("--csv", "Print comma-separated values", csv);
  flags.add_switch("-P,--parsable", "Print values separated by |, as sacct -P does", parsable);
  flags.add(short_columns ? "-o,--columns" : "--columns", "A,B",
            "Print only these columns; +C adds column C to the usual ones", output_.columns);
  flags.add_switch("--list-columns", "List the columns that --columns can choose from", list_columns_);
  flags.add_switch("--noheader", "Leave out titles and the row of column names", no_header);
  flags.add("--color", "WHEN", "When to use colour: auto, always or never", [&](const std::string& word) {
    const Strings choices{"auto", "always", "never"};
    if (!has(choices, word)) throw InputError("unknown value " + in_quotes(word) + suggest(word, choices));
    colour = static_cast<ColourChoice>(std::ranges::find(choices, word) - choices.begin());
  });
  Flags::Sorted sorted = flags.sort(arguments_);
  if (!sorted.foreign.empty() && !flags.flags_among({"--directive"}).empty())
    sorted = sort_for_scheduler(flags);
  Flags::Parsed parsed = flags.parse(sorted, console());
  flags.exclude("--json", {"--csv", "--parsable"});
  flags.exclude("--csv", {"--parsable"});
  output_.format = json ? Format::json : csv ? Format::csv : parsable ? Format::parsable : Format::text;
  output_.header = !no_header;
  if (colour != ColourChoice::automatic) console_.emplace(name_, colour);
  return parsed;
}

// The profile names the scheduler, but only that scheduler's syntax tells whether a --profile is rq's flag,
// an option's value or the script's argument. So each syntax is tried, until one finds a profile that names
// it.
Flags::Sorted Program::sort_for_scheduler(const Flags& flags) {
  std::exception_ptr first_fault;
  std::map<std::string, const Backend*> by_profile;
  for (const Backend& backend : backends()) {
    Flags::Sorted sorted = flags.sort(arguments_, backend.read_option);
    const auto [known, is_new] = by_profile.try_emplace(sorted.profile);
    try {
      const SiteOptions options{.profile = sorted.profile};
      if (is_new) known->second = &backend_for(options, profiles_[sorted.profile] = load_profile(options));
    } catch (const Error&) {
      if (!first_fault) first_fault = std::current_exception();
    }
    if (known->second == &backend) return sorted;
  }
  if (first_fault) std::rethrow_exception(first_fault);
  return flags.sort(arguments_);
}

void Program::offer_columns(const std::vector<Column>& columns) {
  if (list_columns_) {
    list_columns(columns, console());
    throw Answered{};
  }
  // A mistyped column is found before anything is done.
  check_columns(columns, output_);
}

SiteOptions Program::site_options(Writes writes) {
  return {files_.profile, files_.ledger, writes, [this](const std::string& text) { console().note(text); }};
}

Site Program::open_site(Writes writes, Reach reach) {
  const SiteOptions options = site_options(writes);
  auto read = profiles_.extract(options.profile);
  return rq::open_site(options, reach, read ? std::move(read.mapped()) : load_profile(options));
}

void Program::keep_to_files_of(const Site& site) {
  files_.ledger = site.ledger().path();
  if (site.profile_file() != no_profile) files_.profile = site.profile_file();
}

void prepare_process() {
  // A closed standard stream would be reused for the ledger, and printing would then write into it.
  for (int stream = 0; stream <= 2; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
  // An ignored SIGCHLD would hide children's statuses. An ignored SIGXFSZ makes a size limit an error.
  std::signal(SIGCHLD, SIG_DFL);
  std::signal(SIGXFSZ, SIG_IGN);
}

int run_main(int argc, char** argv, const char* name, Exit (*body)(Program&)) {
  if (const auto status = local::run_helper({argv, static_cast<std::size_t>(argc)})) return *status;
  prepare_process();
  leave_interception();
  Program program(name, Strings(argv + std::min(argc, 1), argv + argc));
  try {
    Exit status = Exit::done;
    try {
      status = body(program);
    } catch (const Answered&) {
      status = Exit::done;
    }
    program.console().flush();
    return static_cast<int>(status);
  } catch (const Error& error) {
    program.console().note(error.what());
    return static_cast<int>(error.status());
  } catch (const std::bad_alloc&) {
    program.console().note("out of memory");
  } catch (const std::exception& error) {
    program.console().note(error.what());
  }
  return static_cast<int>(Exit::failure);
}

void add_option_flags(Flags& flags, JobOptions& options, Strings& directives, bool submits) {
  for (const OptionField& field : option_fields()) {
    if (field.use == OptionField::Use::column || (field.use == OptionField::Use::submission && !submits))
      continue;
    flags.group(field.use == OptionField::Use::size      ? "Size"
                : field.use == OptionField::Use::request ? "Request"
                                                         : "Submission");
    const std::string name = "--" + replace_all(field.name, "_", "-");
    if (*field.value_name == 0) {
      flags.add_switch(name, field.help, [&] { field.apply(options, {"true"}); });
    } else {
      flags.add(name == "--output" ? "-o,--output" : name, field.value_name, field.help,
                [&](const std::string& value) { field.apply(options, {value}); });
    }
  }
  flags.add("--directive", "TEXT",
            "Pass an option to the scheduler, overriding the script's; most work without this flag",
            [&](const std::string& text) { directives.push_back(text); });
}

Strings selector_words(const Strings& words) {
  Strings all;
  for (const std::string& word : words) {
    all.push_back(word == "-" ? read_text_file(word, MiB * 256) : word);
    if (word == "-" && contains(all.back(), "=")) throw InputError("standard input must hold ids only");
  }
  return all;
}

Selector read_selector(const Strings& words) { return Selector::parse(selector_words(words)); }

void refuse_words(const Flags::Parsed& parsed) {
  const Strings words = parsed.words.empty() ? parsed.command.value_or(Strings{}) : parsed.words;
  if (!words.empty()) throw InputError("unexpected argument " + in_quotes(words.front()) + "; see --help");
}

void note_no_match(Program& program) {
  if (program.output().format == Format::text) program.console().note("no job matches");
}

}  // namespace rq::cli
