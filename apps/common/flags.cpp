#include "common/flags.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/match.hpp"

namespace rq::cli {
namespace {

struct UsageWord {
  std::string_view word;
  std::string_view meaning;
};

// The help explains each of these where its usage lines have it.
constexpr auto usage_words = std::to_array<UsageWord>({
    {"REQUEST", "any of the flags under Size and Request, or none"},
    {"CHANGE", "a flag under Size, --queue, --account, --qos, --priority or an option of the scheduler"},
    {"SELECTOR",
     "rq's job ids (12,13), the word all, or terms such as name=align*, state=failed or job_id=4711"},
});

// Completions read the help, so it has one line a flag, whatever layout this version of CLI11 prefers.
class HelpFormatter final : public CLI::Formatter {
 public:
  explicit HelpFormatter(std::string usage) : usage_(std::move(usage)) {}

  // The prompt keeps completions from taking an example for a form of the command.
  void add_example(const std::string& command) { examples_ += "  $ " + command + "\n"; }

  std::string make_help(const CLI::App* app, std::string /*name*/, CLI::AppFormatMode mode) const override {
    std::string help =
        fmt::format("{}\n\nUsage:\n  {}\n\n", app->get_description(), replace_all(usage_, "\n", "\n  "));
    for (const auto& [word, meaning] : usage_words) {
      if (contains(usage_, word)) help += fmt::format("A {} is {}.\n", word, meaning);
    }
    help += make_groups(app, mode);
    if (!examples_.empty()) help += "\nExamples:\n" + examples_;
    help += fmt::format("\nSee man {} for the details, or man rq-tutorial if you are new to rq.\n",
                        split_once(app->get_name(), ' ').first);
    return replace_all(help, "\n\n\n", "\n\n");
  }

  std::string make_option(const CLI::Option* flag, bool /*is_positional*/) const override {
    const std::string short_name = flag->get_snames().empty() ? "" : "-" + flag->get_snames()[0] + ",";
    return fmt::format("  {:<24}  {}\n", trim(short_name + flag->get_name() + " " + flag->get_option_text()),
                       flag->get_description());
  }

 private:
  std::string usage_;
  std::string examples_;
};

struct Flag {
  /// Like "--json" or "-P,--parsable".
  std::string names;
  /// Empty for a switch.
  std::string value_name;
  std::string help;
  std::string group;
  std::function<void(const std::string&)> use;

  std::string_view long_name() const { return std::string_view(names).substr(names.find("--")); }
  bool is_named(std::string_view name) const {
    return name == long_name() || (!names.starts_with("--") && name == split_once(names, ',').first);
  }
  bool may_be_meant_by(std::string_view argument) const {
    if (argument.starts_with("--")) return split_once(argument, '=').first == long_name();
    return argument.starts_with('-') && !names.starts_with("--");
  }
};

InputError missing_value(std::string_view flag) {
  return InputError(fmt::format("{} needs a value; is a shell variable empty?", flag));
}

}  // namespace

// CLI11 is more lenient than a job's options can afford: it reads -hold as -h -o ld, and gives "--name=" the
// next word. So each flag is checked against what was typed, as soon as CLI11 has read it.
class Flags::Parser {
 public:
  Parser(const std::string& command, const std::string& summary) : app(summary, command) {}

  const Flag* find(std::string_view name) const {
    const auto found = std::ranges::find_if(flags, [&](const Flag& flag) { return flag.is_named(name); });
    return found != flags.end() ? &*found : nullptr;
  }

  // CLI11 compares each new flag with all earlier ones, which would be a fifth of a short command's work.
  void hand_over_typed_flags() {
    const bool wants_help = has(arguments, "-h") || has(arguments, "--help");
    for (const Flag& flag : flags) {
      const auto means_it = [&](const std::string& argument) { return flag.may_be_meant_by(argument); };
      if (!wants_help && std::ranges::none_of(arguments, means_it)) continue;
      flag.value_name.empty() ? hand_over_switch(flag) : hand_over_option(flag);
    }
  }

  std::string checked_value(const CLI::Option& flag, const std::string& read) const {
    const bool is_attached = just_read().starts_with('-') && just_read() != read;
    const std::string& typed = is_attached ? just_read() : just_read(1);
    check_spelling(flag, typed);
    std::string value(contains(typed, "=") ? split_once(typed, '=').second : just_read());
    if (value.empty()) throw missing_value(flag.get_name());
    return value;
  }

  [[noreturn]] void refuse_unknown(std::string_view argument) const {
    const std::string_view typed = split_once(argument, '=').first;
    Strings names;
    for (const Flag& flag : flags) names.emplace_back(flag.long_name());
    const auto meant = typed.starts_with("--") ? near_miss(typed, names) : std::nullopt;
    throw InputError(
        fmt::format("unknown flag {}; {}", in_quotes(typed),
                    meant ? "did you mean " + in_quotes(*meant) + "?" : "see " + app.get_name() + " --help"));
  }

  CLI::App app;
  std::shared_ptr<HelpFormatter> formatter;
  std::vector<Flag> flags;
  std::string group = "Options";
  Strings arguments;
  /// CLI11 takes the arguments from the back of this list.
  Strings unread;
  IsLastWord stops;
  /// The first flag that is not rq's.
  std::string foreign;

 private:
  void hand_over_switch(const Flag& flag) {
    CLI::Option* option = app.add_flag(flag.names)->description(flag.help)->group(flag.group);
    option->trigger_on_parse()->each([this, option, &flag](const std::string& value) {
      check_spelling(*option, just_read());
      if (contains(just_read(), "=")) throw InputError(fmt::format("{} takes no value", flag.long_name()));
      flag.use(value);
    });
  }

  void hand_over_option(const Flag& flag) {
    CLI::Option* option = app.add_option(flag.names)->description(flag.help)->option_text(flag.value_name);
    option->group(flag.group)->trigger_on_parse()->each([this, option, &flag](const std::string& read) {
      const std::string value = checked_value(*option, read);
      try {
        flag.use(value);
      } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", flag.long_name(), error.what()));
      }
    });
  }

  const std::string& just_read(std::size_t earlier = 0) const {
    return arguments[arguments.size() - unread.size() - 1 - earlier];
  }

  void check_spelling(const CLI::Option& flag, std::string_view typed) const {
    if (!flag.check_name(std::string(split_once(typed, '=').first))) refuse_unknown(typed);
  }
};

Flags::Flags(const std::string& command, const std::string& summary, std::string usage)
    : parser_(std::make_unique<Parser>(command, summary)) {
  parser_->app.set_help_flag();
  parser_->formatter = std::make_shared<HelpFormatter>(std::move(usage));
  parser_->app.formatter(parser_->formatter);
  // Words are taken from what CLI11 leaves over, since as positionals it would split "[a,b]" into a list.
  parser_->app.allow_extras();
}

Flags::~Flags() = default;

void Flags::example(const std::string& command) { parser_->formatter->add_example(command); }

void Flags::group(std::string heading) { parser_->group = std::move(heading); }

void Flags::add_switch(const std::string& names, const std::string& help, bool& target) {
  add_switch(names, help, [&target] { target = true; });
}

void Flags::add_switch(const std::string& names, const std::string& help, std::function<void()> action) {
  add(names, "", help, [action = std::move(action)](const std::string& /*true*/) { action(); });
}

void Flags::add(const std::string& names, const std::string& value_name, const std::string& help,
                std::function<void(const std::string&)> use) {
  parser_->flags.push_back({names, value_name, help, parser_->group, std::move(use)});
}

void Flags::add(const std::string& names, const std::string& value_name, const std::string& help,
                std::string& target) {
  add(names, value_name, help, [&target](const std::string& value) { target = value; });
}

void Flags::stop_at_first_word(IsLastWord stops) { parser_->stops = std::move(stops); }

Flags::Sorted Flags::sort(const Strings& arguments, OptionReader read_option) const {
  Sorted sorted;
  Strings flags;
  for (std::span<const std::string> rest = arguments; !rest.empty();) {
    const std::string& word = rest.front();
    const std::string name(split_once(word, '=').first);
    // A colon stands between the parts of a heterogeneous job.
    const bool is_flag = (word.starts_with('-') && word != "-") || word == ":";
    const Flag* const own = is_flag ? parser_->find(name) : nullptr;
    std::size_t length = word == "--" ? rest.size() : 1;
    if (own != nullptr) {
      flags.push_back(name);
      if (!own->value_name.empty() && name == word) length = std::min<std::size_t>(2, rest.size());
      if (name == "--profile")
        sorted.profile = name == word ? rest[length - 1] : word.substr(name.size() + 1);
    } else if (is_flag && !has({"--", "-h", "--help", "--version"}, word)) {
      if (sorted.foreign.empty()) sorted.foreign = name;
      // To sbatch, -output would be a file named "utput".
      const bool lacks_a_dash = parser_->find("-" + name) != nullptr;
      if (const TypedOption option =
              read_option != nullptr && !lacks_a_dash ? read_option(rest) : TypedOption{};
          option.words > 0) {
        sorted.own.push_back("--directive=" + option.directive);
        rest = rest.subspan(option.words);
        continue;
      }
    } else if (!is_flag && parser_->stops && parser_->stops(flags, word)) {
      sorted.rest.assign(rest.begin(), rest.end());
      break;
    } else if (!is_flag) {
      flags.push_back(word);
    }
    sorted.own.insert(sorted.own.end(), rest.begin(), rest.begin() + static_cast<std::ptrdiff_t>(length));
    rest = rest.subspan(length);
  }
  return sorted;
}

Strings Flags::flags_among(const Strings& words) const {
  Strings flags;
  for (const std::string& word : words) {
    std::string name(split_once(word, '=').first);
    if (name == "--") break;
    if (name.starts_with("--") && name != "--help" && name != "--version" && parser_->find(name) != nullptr)
      flags.push_back(std::move(name));
  }
  return flags;
}

Flags::Parsed Flags::parse(const Sorted& sorted, Console& console) {
  const Strings& arguments = sorted.own;
  parser_->foreign = sorted.foreign;
  CLI::App& app = parser_->app;
  const auto answer = [&console](const std::string& text) {
    console.print(text);
    throw Answered{};
  };
  // The help leaves out flags whose group has no name.
  group("");
  add_switch("-h,--help", "", [&] { answer(app.help()); });
  add_switch("--version", "", [&] { answer(app.get_name() + " " RQ_VERSION "\n"); });
  parser_->arguments = arguments;
  parser_->hand_over_typed_flags();
  parser_->unread.assign(arguments.rbegin(), arguments.rend());
  try {
    app.parse(parser_->unread);
  } catch (const CLI::ArgumentMismatch&) {
    throw missing_value(split_once(arguments.back(), '=').first);
  } catch (const CLI::Error& error) {
    throw InputError(error.what());
  }

  const Strings left = app.remaining();
  const auto is_flag = [](const std::string& word) { return word.starts_with('-') && word != "-"; };
  const auto flag = std::ranges::find_if(left, is_flag);
  if (flag == left.end()) return {.words = concat(left, sorted.rest)};
  if (*flag != "--") parser_->refuse_unknown(*flag);
  return {.words = Strings(left.begin(), flag), .command = Strings(flag + 1, left.end())};
}

bool Flags::given(const std::string& name) const {
  const CLI::Option* flag = parser_->app.get_option_no_throw(name);
  return flag != nullptr && flag->count() > 0;
}

void Flags::exclude(const std::string& name, const Strings& others) const {
  if (!given(name)) return;
  for (const std::string& other : others) {
    if (other == name || !given(other)) continue;
    throw InputError(
        fmt::format("{} does not go with {}", name,
                    other == "--directive" && !parser_->foreign.empty() ? parser_->foreign : other));
  }
}

void Flags::restrict(const std::string& name, const Strings& groups, const Strings& allowed) const {
  for (const CLI::Option* other : parser_->app.parse_order()) {
    if (!has(groups, other->get_group()) && !has(allowed, other->get_name()))
      exclude(name, {other->get_name()});
  }
}

}  // namespace rq::cli
