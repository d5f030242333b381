#include "common/flags.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/match.hpp"

namespace rq::cli {

class Flags::Parser {
 public:
  struct Known {
    /// The long name.
    std::string name;
    std::string group;
    bool takes_value = false;
  };

  Parser(const std::string& command, const std::string& summary, std::string forms)
      : app(summary, command), usage(std::move(forms)) {
    app.set_help_flag();
  }

  /// A switch has no `value_name`. Returns the long name.
  std::string remember(const std::string& names, const std::string& value_name, const std::string& help) {
    // Completions read this listing, and the layout of CLI11's own differs from version to version.
    if (std::exchange(listed_group, group) != group) listing += fmt::format("\n{}:\n", group);
    listing += fmt::format("  {:<24}  {}\n", trim(names + " " + value_name), help);
    const auto spellings = split(names, ',');
    for (const std::string_view spelling : spellings) {
      known.emplace(spelling, Known{std::string(spellings.back()), group, !value_name.empty()});
    }
    return std::string(spellings.back());
  }

  const Known& find(const std::string& flag) const {
    const auto found = known.find(flag);
    if (found != known.end()) return found->second;
    Strings names;
    for (const auto& [spelling, entry] : known) names.push_back(spelling);
    const std::string hint = flag.starts_with("--") ? suggest(flag, names) : "";
    throw InputError(
        fmt::format("unknown flag {}{}", in_quotes(flag),
                    contains(hint, "did you mean") ? hint : "; see " + app.get_name() + " --help"));
  }

  std::string help() const {
    return fmt::format("{}\n\nUsage:\n  {}\n{}\nSee man {}.\n", app.get_description(),
                       replace_all(usage, "\n", "\n  "), listing, split_once(app.get_name(), ' ').first);
  }

  CLI::App app;
  std::string usage;
  std::string group = "Options";
  std::string listing;
  std::string listed_group;
  std::map<std::string, Known> known;
  std::set<std::string> given;
  std::optional<Strings> stop_unless;
};

Flags::Flags(const std::string& command, const std::string& summary, std::string usage)
    : parser_(std::make_unique<Parser>(command, summary, std::move(usage))) {}

Flags::~Flags() = default;

void Flags::group(std::string heading) { parser_->group = std::move(heading); }

void Flags::add_switch(const std::string& names, const std::string& help, bool& target) {
  parser_->remember(names, "", help);
  parser_->app.add_flag_callback(names, [&target] { target = true; });
}

void Flags::add(const std::string& names, const std::string& value_name, const std::string& help,
                std::function<void(const std::string&)> use) {
  const auto take = [name = parser_->remember(names, value_name, help),
                     use = std::move(use)](const CLI::results_t& values) {
    try {
      // parse() puts a character before each value, so that CLI11 reads nothing into it.
      for (const std::string& value : values) use(value.substr(1));
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", name, error.what()));
    }
    return true;
  };
  parser_->app.add_option(names, take)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void Flags::add(const std::string& names, const std::string& value_name, const std::string& help,
                std::string& target) {
  add(names, value_name, help, [&target](const std::string& value) { target = value; });
}

void Flags::stop_at_first_word(Strings unless) { parser_->stop_unless = std::move(unless); }

Flags::Parsed Flags::parse(const Strings& arguments, Console& console) {
  Parsed parsed;
  Strings flags;
  const auto stops = [&] {
    const auto& unless = parser_->stop_unless;
    return unless && std::ranges::none_of(*unless, [&](const std::string& name) { return given(name); });
  };
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    if (*word == "--") {
      parsed.command.emplace(word + 1, arguments.end());
      break;
    }
    if (*word == "--help" || *word == "-h" || *word == "--version") {
      console.print(*word == "--version" ? parser_->app.get_name() + " " RQ_VERSION "\n" : parser_->help());
      throw Answered{};
    }
    if (!word->starts_with('-') || *word == "-") {
      parsed.words.insert(parsed.words.end(), word, stops() ? arguments.end() : word + 1);
      if (stops()) break;
      continue;
    }
    const auto [spelling, attached] = split_once(*word, '=');
    const Parser::Known& flag = parser_->find(std::string(spelling));
    const bool has_attached = spelling.size() != word->size();
    if (has_attached && !flag.takes_value) throw InputError(flag.name + " takes no value");
    parser_->given.insert(flag.name);
    flags.push_back(flag.name);
    if (!flag.takes_value) continue;
    const std::string value = has_attached                  ? std::string(attached)
                              : word + 1 != arguments.end() ? *++word
                                                            : "";
    if (value.empty()) throw InputError(flag.name + " needs a value; is a shell variable empty?");
    flags.push_back("=" + value);
  }
  try {
    std::ranges::reverse(flags);
    parser_->app.parse(flags);
  } catch (const CLI::Error& error) {
    throw InputError(error.what());
  }
  return parsed;
}

bool Flags::given(const std::string& name) const { return parser_->given.contains(name); }

void Flags::exclude(const std::string& name, const Strings& others) const {
  for (const std::string& other : others) {
    if (other != name && given(name) && given(other))
      throw InputError(fmt::format("{} does not go with {}", name, other));
  }
}

void Flags::restrict(const std::string& name, const Strings& groups, const Strings& allowed) const {
  for (const std::string& other : parser_->given) {
    if (!has(groups, parser_->find(other).group) && !has(allowed, other)) exclude(name, {other});
  }
}

}  // namespace rq::cli
