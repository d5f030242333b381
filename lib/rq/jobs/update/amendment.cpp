#include "rq/jobs/update/amendment.hpp"

#include "rq/jobs/id_mixups.hpp"
#include "rq/jobs/update/directives.hpp"

namespace rq {

UpdateRequest amendment_of(const Site& site, const Request& flags, const Strings& directives) {
  const Directives all = directives.empty() ? Directives{} : site.scheduler().read_directives(directives);
  if (all.array || !(all.name + all.output + all.directory + all.command).empty() || !all.interpreter.empty())
    throw InputError(
        "a job's name, output, array, folder and command cannot be changed; cancel it and submit it again");
  for (const std::string& warning : all.warnings) site.note(warning);
  note_ledger_ids(site, all.dependencies);
  UpdateRequest amendment{.size = all.size,
                          .queues = flags.queues,
                          .priority = flags.priority,
                          .partitions = all.partitions,
                          .features = all.features,
                          .account = flags.account.empty() ? all.account : flags.account,
                          .qos = flags.qos.empty() ? all.qos : flags.qos};
  overlay(amendment.size, flags.flags);
  amendment.agent = flags.agent;
  for (const std::string& directive : directives) {
    const Directives one = site.scheduler().read_directives({directive});
    if (one.size == Size{} && one.partitions.empty())
      amendment.options = concat(std::move(amendment.options), one.options);
    if (one.size != Size{} && one.options.size() > 1)
      site.note("only the size is taken from " + in_quotes(directive) + "; give any other option by itself");
  }
  return amendment;
}

void amend(JobSpec& spec, const UpdateRequest& amendment) {
  Request& request = spec.request;
  overlay(request.flags, amendment.size);
  overlay(request.agent, amendment.agent);
  if (states_mem(amendment.size) || amendment.size.auto_mem) request.least_mem.reset();
  if (amendment.size.time || amendment.size.auto_time) request.least_time.reset();
  if (!amendment.partitions.empty()) request.partitions = amendment.partitions;
  if (!amendment.partitions.empty() || !amendment.queues.empty()) request.queues = amendment.queues;
  if (!amendment.features.empty()) request.features = amendment.features;
  if (!amendment.account.empty()) request.account = amendment.account;
  if (!amendment.qos.empty()) request.qos = amendment.qos;
  if (amendment.priority) request.priority = amendment.priority;
  replace_options(spec, amendment.options);
}

}  // namespace rq
