#include "rq/intercept/sbatch/call.hpp"

#include <algorithm>

#include "rq/intercept/failure_file.hpp"
#include "rq/intercept/sbatch/dependencies.hpp"
#include "rq/intercept/sbatch/file_names.hpp"
#include "rq/intercept/sbatch/other_schedulers.hpp"
#include "rq/jobs/directives.hpp"
#include "rq/scheduler/registry.hpp"
#include "rq/scheduler/slurm/options.hpp"

namespace rq {
namespace {

// The one option, or group of letters, with which the words start. It takes them off.
std::vector<slurm::Option> take_sbatch_option(std::span<const std::string>& words) {
  // An option that a plug-in adds has its value after an equals sign, or none.
  const std::size_t length = std::max<std::size_t>(slurm::read_typed_option(words).words, 1);
  std::vector<slurm::DirectiveWord> taken;
  for (const std::string& word : words.first(length)) taken.push_back({word, "the command line"});
  words = words.subspan(length);
  return slurm::parse_options(taken);
}

// The site as it would be with Slurm, for reading directives.
Site reading_as_slurm(const Site& site) {
  Site::Parts parts = site.parts();
  const Backend& slurm = backend_named("slurm");
  if (std::exchange(parts.backend, &slurm) != &slurm) parts.scheduler = slurm.connect({.read_only = true});
  return Site(std::move(parts));
}

bool may_be_retried(const Profile& profile, const JobOptions& options) {
  const std::optional<Count> continues = options.request.agent.continues;
  const auto allows = [&](const Layer& layer) {
    return (options.retries ? options.retries : layer.retry) > 0 ||
           (continues ? continues : layer.agent.continues) > 0;
  };
  const auto class_allows = [&](const JobClass* match) {
    return allows(match->layer) || std::ranges::any_of(match->rules, allows, &Rule::layer);
  };
  return allows(profile.defaults) ||
         std::ranges::any_of(profile.classes.matching(options.request.job_class), class_allows);
}

// Only one layer may retry, so rq does not where the manager would hear of the first failure.
void hide_or_forgo_retries(const Site& site, const ManagerJob& manager, WorkflowSubmission& submission) {
  JobOptions& options = submission.request.options;
  if (!may_be_retried(site.profile(), options) || !(manager.reports_by_file || manager.needs_real_id)) return;
  if (auto& script = submission.request.source->script; script && manager.reports_by_file)
    submission.failure_file = divert_failure_file(script->text);
  if (!submission.failure_file.empty()) return;
  options.retries = options.request.agent.continues = 0;
  site.note("rq does not retry jobs of class " + in_quotes(options.request.job_class) +
            ", since it cannot hide a retry from their manager; use the manager's own retries");
}

}  // namespace

std::optional<std::string> read_sbatch_arguments(const Strings& arguments, SbatchCall& call) {
  std::span<const std::string> rest = arguments;
  bool wraps = false;
  while (!rest.empty() && rest.front() != "--" &&
         ((rest.front().starts_with('-') && rest.front() != "-") || rest.front() == ":")) {
    for (const slurm::Option& option : take_sbatch_option(rest)) {
      call.submits_nothing =
          call.submits_nothing || has({"help", "usage", "version", "test-only"}, option.name);
      call.is_quiet = call.is_quiet || option.name == "quiet";
      if (option.name == "wrap") call.manager = recognise_manager(option.value.value_or(""));
      wraps = wraps || option.name == "wrap";
      call.directives.push_back(option.name == slurm::next_component ? option.name
                                                                     : slurm::directive_word(option.word()));
    }
  }
  if (!rest.empty() && rest.front() == "--") rest = rest.subspan(1);
  if (call.submits_nothing || (wraps && rest.empty())) return std::nullopt;
  if (wraps) throw InputError("Script arguments not permitted with --wrap option");
  if (rest.empty()) return "-";
  call.script_arguments.assign(rest.begin() + 1, rest.end());
  return rest.front() == "/dev/stdin" ? "-" : rest.front();
}

SbatchCall read_sbatch_call(const Strings& arguments) {
  SbatchCall call;
  if (const auto path = read_sbatch_arguments(arguments, call)) {
    call.script = capture_script(*path);
    call.manager = recognise_manager(call.script->text);
  }
  return call;
}

WorkflowSubmission submission_for_call(const Site& site, const Workflow& workflow, SbatchCall call) {
  require_scheduler(site);
  const JobSpec flags = decode_spec(workflow.flags);
  const bool is_slurm = site.backend().name == "slurm";
  if (call.manager.needs_real_id && !is_slurm)
    throw UnsupportedError("submitit needs a real Slurm, and this site has " + site.backend().name);
  Directives directives =
      gather_directives(reading_as_slurm(site), call.script ? &*call.script : nullptr, call.directives);
  if (directives.name.empty())
    directives.name = !call.script               ? "wrap"
                      : call.script->path == "-" ? "sbatch"
                                                 : Path(call.script->path).filename().string();

  WorkflowSubmission submission{.request = {.options = {.request = flags.request, .retries = flags.retries},
                                            .words = std::move(call.script_arguments),
                                            .hold = std::erase(directives.options, "--hold") > 0},
                                .partition = join(directives.partitions, ","),
                                .comment = slurm::last_value(directives.options, "comment").value_or(""),
                                .shows_real_id = call.manager.needs_real_id};
  Request& request = submission.request.options.request;
  if (request.job_class.empty()) request.job_class = call.manager.job_class;
  if (request.job_class.empty())
    request.job_class = class_from_manager_labels(directives.name, submission.comment);
  if (!request.input)
    measure_if_there(request, call.manager.inputs,
                     slurm::last_value(directives.options, "chdir").value_or(""));
  take_dependencies(site, directives, submission.request.options);
  if (!submission.shows_real_id)
    submission.name_task = is_slurm ? name_slurm_files : translate_directives(site, directives);
  if (!flags.directives.empty()) lay_over(directives, site.scheduler().read_directives(flags.directives));
  submission.request.source = {std::move(call.script), std::move(directives)};
  hide_or_forgo_retries(site, call.manager, submission);
  return submission;
}

}  // namespace rq
