#include <array>

#include "rq/intercept/status/commands.hpp"

namespace rq {
namespace {

constexpr auto scancel_options = [] {
  using enum FrontEndOption::Value;
  return std::to_array<FrontEndOption>({{"account", 'A'},
                                        {"batch", 'b', none},
                                        {"clusters", 'M'},
                                        {"full", 'f', none},
                                        {"jobname"},
                                        {"me", 0, none},
                                        {"name", 'n'},
                                        {"partition", 'p'},
                                        {"quiet", 'Q', none},
                                        {"signal", 's'},
                                        {"state", 't'},
                                        {"user", 'u'},
                                        {"verbose", 'v', none}});
}();

}  // namespace

Cancellation read_scancel(Ledger& ledger, const Workflow& workflow, const Strings& arguments) {
  const FrontEndArguments asked = read_front_end_arguments(arguments, scancel_options);
  const JobFilter filter{concat(asked.items("name"), asked.items("jobname")), asked.items("partition"),
                         asked.items("account"), long_state_names(asked.items("state"))};
  const bool by_filter = asked.words.empty();
  if (by_filter && asked.options_without({"batch", "clusters", "full", "quiet", "signal", "verbose"}).empty())
    throw InputError("No job identification provided");
  // An empty shell variable must not mean every job.
  for (const auto& [name, value] : asked.options) {
    if (value && word_list(*value, ",").empty() && name != "clusters")
      throw InputError("--" + name + " has no value");
  }
  if (by_filter && !has({"", "all"}, asked.value("clusters").value_or("")))
    throw NotUnderstood("the option --clusters");
  require_own_user(asked.items("user"));
  for (const std::string& id : asked.words) {
    if (to_shown_name(id).value_or(ShownName{}).is_step) throw NotUnderstood("the step " + in_quotes(id));
  }
  const bool only_signals =
      !has({"kill", "sigkill", "9"}, lower_case(asked.value("signal").value_or("kill")));
  NamedJobs named = look_up_ids(ledger, workflow, asked.words);
  if (only_signals && workflow.scheduler != "slurm")
    throw NotUnderstood("the option --signal on " + workflow.scheduler);
  if (by_filter) named.own = intercepted_jobs(ledger, workflow.site, distant_future);

  Cancellation cancellation;
  for (const ShownJob& job : named.own) {
    // Whether a deferred job would get the account is not known, and a cancellation cannot be undone.
    if (is_final(job.state) || !filter.admits(job) || (job.account.empty() && !filter.accounts.empty()))
      continue;
    if (!only_signals) {
      cancellation.jobs.push_back(job.ledger_id);
    } else if (!by_filter && !job.scheduler_id.empty()) {
      named.foreign.push_back(job.scheduler_id);
    } else if (!by_filter) {
      throw Error("job " + job.task_id() + " has not started, so it cannot be signalled");
    }
  }
  if (by_filter || !named.foreign.empty())
    cancellation.rest = concat(asked.options_without({}), named.foreign);
  return cancellation;
}

}  // namespace rq
