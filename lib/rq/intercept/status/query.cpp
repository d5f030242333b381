#include "rq/intercept/status/query.hpp"

#include <getopt.h>

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "rq/intercept/status/slurm_words.hpp"
#include "rq/model/shown_id.hpp"
#include "rq/os/process.hpp"

namespace rq {
namespace {

/// getopt_long gives this and more for a long option, by its place in the table.
constexpr int first_long_option = 256;

void add_list_items(std::string_view list, Strings& items) {
  bool in_brackets = false;
  for (const std::string_view piece : split_words(list, ",")) {
    in_brackets ? void(items.back().append(",").append(piece)) : void(items.emplace_back(piece));
    in_brackets = contains(items.back(), "[") && !contains(items.back(), "]");
  }
}

}  // namespace

bool FrontEndArguments::has_option(std::string_view name) const {
  return std::ranges::count(options, name, &Given::name) > 0;
}

std::optional<std::string> FrontEndArguments::value(std::string_view name) const {
  std::optional<std::string> last;
  for (const Given& given : options) last = given.name == name ? given.value : last;
  return last;
}

Strings FrontEndArguments::items(std::string_view name) const {
  Strings all;
  for (const Given& given : options) {
    if (given.name == name) add_list_items(given.value.value_or(""), all);
  }
  return all;
}

Strings FrontEndArguments::options_without(const Strings& names) const {
  Strings kept;
  for (const Given& given : options) {
    if (!has(names, given.name)) kept.push_back("--" + given.name + (given.value ? "=" + *given.value : ""));
  }
  return kept;
}

FrontEndArguments read_front_end_arguments(const Strings& arguments, std::span<const FrontEndOption> table) {
  // The leading dash keeps the words in their order.
  std::string letters = "-";
  std::vector<option> long_options;
  for (const FrontEndOption& entry : table) {
    const auto colons = static_cast<std::size_t>(entry.value);
    if (entry.letter != 0) letters += entry.letter + std::string(colons, ':');
    long_options.push_back({entry.name, static_cast<int>(colons), nullptr,
                            first_long_option + static_cast<int>(long_options.size())});
  }
  long_options.emplace_back();
  const Strings words = concat({""}, arguments);
  const std::vector<char*> argv = os::exec_pointers(words);
  FrontEndArguments read;
  opterr = optind = 0;
  for (;;) {
    const std::size_t at = std::max(optind, 1);
    const int found = getopt_long(static_cast<int>(words.size()), argv.data(), letters.c_str(),
                                  long_options.data(), nullptr);
    if (found == -1) break;
    if (found == '?') throw NotUnderstood("the option " + in_quotes(words.at(at)));
    if (found == 1) {
      add_list_items(optarg, read.words);
      continue;
    }
    const FrontEndOption& entry =
        found >= first_long_option
            ? table[found - first_long_option]
            : *std::ranges::find(table, static_cast<char>(found), &FrontEndOption::letter);
    read.options.push_back(
        {entry.name, optarg != nullptr ? std::optional<std::string>{optarg} : std::nullopt});
  }
  for (const std::string& word : std::span(words).subspan(optind)) add_list_items(word, read.words);
  return read;
}

bool names_shown_id(const Strings& arguments) {
  return std::ranges::any_of(arguments, [](std::string word) {
    std::ranges::replace_if(word, std::not_fn(is_digit), ' ');
    return std::ranges::any_of(split_words(word), [](std::string_view number) {
      return is_shown_id(to_integer(number).value_or(0));
    });
  });
}

bool JobFilter::admits(const ShownJob& job) const {
  const auto lists = [](const Strings& wanted, std::string_view value) {
    return wanted.empty() || has(wanted, value);
  };
  const Strings in = word_list(job.partition + "," + job.asked_partitions, ",");
  // A deferred job has no account until the scheduler has given it the default.
  return lists(names, job.name) && lists(states, slurm_state_of(job.state).name) &&
         (job.account.empty() || lists(accounts, job.account)) &&
         (partitions.empty() || std::ranges::find_first_of(in, partitions) != in.end());
}

void require_own_user(const Strings& users) {
  for (const std::string& user : users) {
    if (user != os::login_name() && to_integer(user) != os::user_id())
      throw NotUnderstood("the jobs of " + in_quotes(user));
  }
}

Strings long_state_names(const Strings& states) {
  Strings names;
  for (const std::string& state : states) {
    const auto name = long_state_name(state);
    if (!name) throw NotUnderstood("the state " + in_quotes(state));
    names.emplace_back(*name);
  }
  return names;
}

NamedJobs look_up_ids(Ledger& ledger, const Workflow& workflow, const Strings& ids) {
  NamedJobs named;
  std::set<JobId> seen;
  for (const std::string& id : ids) {
    const auto name = to_shown_name(id);
    name ? void(++named.own_ids) : named.foreign.push_back(id);
    if (!name || name->is_step) continue;
    for (ShownJob& job : jobs_named(ledger, workflow.site, *name)) {
      if (seen.insert(job.ledger_id).second) named.own.push_back(std::move(job));
    }
  }
  std::ranges::sort(named.own, {}, &ShownJob::ledger_id);
  return named;
}

std::vector<ShownJob> listable_jobs(Ledger& ledger, const Workflow& workflow, Instant since) {
  std::vector<ShownJob> jobs;
  if (workflow.scheduler == "slurm") jobs = other_queued_jobs(ledger, workflow.site);
  std::erase_if(jobs, [&](const ShownJob& job) { return job.ended && job.ended < since; });
  std::ranges::move(intercepted_jobs(ledger, workflow.site, since), std::back_inserter(jobs));
  return jobs;
}

}  // namespace rq
