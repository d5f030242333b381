#include <algorithm>
#include <map>

#include "rq/base/match.hpp"
#include "usage/reports.hpp"

namespace rq::cli {
namespace {

const std::map<std::string, Exit (*)(Program&)>& forms() {
  static const std::map<std::string, Exit (*)(Program&)> all{
      {"summary", run_summary}, {"jobs", run_jobs},         {"budgets", run_budgets},
      {"backup", run_backup},   {"import", run_import},     {"waste", run_waste},
      {"sizing", run_sizing},   {"friction", run_friction}, {"prune", run_prune}};
  return all;
}

// The form is the first word that is not a flag or a flag's value.
Exit run(Program& program) {
  const Strings switches{"--json",     "--csv",          "-P",     "--parsable",
                         "--noheader", "--list-columns", "--help", "-h"};
  Strings& words = program.arguments();
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string word = words[at];
    if (const auto form = forms().find(word); form != forms().end()) {
      words.erase(words.begin() + static_cast<std::ptrdiff_t>(at));
      return form->second(program);
    }
    if (word.starts_with('-') && word != "-") {
      if (!has(switches, word) && !contains(word, "=")) ++at;
    } else if (word != "all" && !word.empty() && std::ranges::all_of(word, is_letter)) {
      Strings names;
      for (const auto& entry : forms()) names.push_back(entry.first);
      throw InputError("unknown report " + in_quotes(word) + suggest(word, names));
    }
  }
  return run_summary(program);
}

}  // namespace

}  // namespace rq::cli

int main(int argc, char** argv) { return rq::cli::run_main(argc, argv, "rq-usage", rq::cli::run); }
