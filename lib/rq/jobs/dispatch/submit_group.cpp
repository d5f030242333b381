#include "rq/jobs/dispatch/submit_group.hpp"

#include <algorithm>
#include <tuple>

#include "rq/agent/command.hpp"
#include "rq/jobs/output_pattern.hpp"
#include "rq/ledger/submissions.hpp"

namespace rq {
namespace {

/// Schedulers refuse scripts of a few megabytes, and each task's command is in the script.
constexpr std::size_t max_command_bytes = 500'000;

std::string size_key(const Job& job) { return job.queue + describe(*job.grant); }

bool travel_together(const OutgoingJob& left, const OutgoingJob& right) {
  const auto shared = [](const OutgoingJob& outgoing) {
    const Job& job = outgoing.job;
    const JobSpec& spec = outgoing.spec;
    return std::tie(job.queue, job.partition, job.grant, outgoing.size_to_send, job.account, job.qos,
                    job.bundle, job.environment, spec.directory, spec.files, spec.output, spec.directives,
                    spec.throttle, spec.array_row, outgoing.fallback);
  };
  return shared(left) == shared(right) && left.spec.own_output.empty() == right.spec.own_output.empty() &&
         left.spec.array_index.has_value() == right.spec.array_index.has_value() &&
         left.job.wants_hold.value_or(false) == right.job.wants_hold.value_or(false);
}

// What the names have in common, since the scheduler has one name for a whole array.
std::string common_name(const SubmitGroup& group) {
  const Job& first = group.members.front().outgoing->job;
  std::string_view name = first.name;
  bool alike = true;
  for (const SubmitGroup::Member& member : group.members) {
    const std::string& other = member.outgoing->job.name;
    alike = alike && other == first.name;
    name = name.substr(0, std::ranges::mismatch(name, other).in1 - name.begin());
  }
  if (alike) return first.name;
  while (!name.empty() && !is_letter(name.back())) name.remove_suffix(1);
  return !name.empty() ? std::string(name) : "rq-batch";
}

// The file that a task opens itself, where the scheduler's one pattern cannot name each task's.
std::string own_output_of(const OutgoingJob& outgoing, const SubmitGroup& group) {
  if (group.members.size() == 1 || !has_field(outgoing.spec.output, 'i')) return outgoing.spec.own_output;
  return literal_path(with_own_fields(outgoing.job, outgoing.spec)).value();
}

// Tasks that shared one file would overwrite each other.
std::string output_for(const SubmitGroup& group) {
  const OutgoingJob& first = *group.members.front().outgoing;
  const JobSpec& spec = first.spec;
  if (!own_output_of(first, group).empty()) return "/dev/null";
  if (has_field(spec.output, 'i')) return with_own_fields(first.job, first.spec);
  if (!has_shared_output(spec) || (has_field(spec.output, 'a') && group.is_array)) return spec.output;
  return spec.output + (group.is_array ? ".%A_%a" : ".%j");
}

}  // namespace

GroupBuilder::GroupBuilder(const Site& site)
    : traits_(site.scheduler().traits()),
      max_array_size_(site.profile().site.max_array_size.value_or(traits_.max_array_size)) {}

bool GroupBuilder::has_room(std::size_t position, const OutgoingJob& next,
                            const Strings& profile_directives) const {
  const SubmitGroup& group = groups_[position];
  const auto& members = group.members;
  if (group.profile_directives != profile_directives || !travel_together(*members.back().outgoing, next))
    return false;
  // A name with both rq's id and the scheduler's needs a call of its own.
  if (has_field(next.spec.output, 'i') && !literal_path(with_own_fields(next.job, next.spec))) return false;
  if (!next.spec.array_index)
    return std::ssize(members) < max_array_size_ && command_bytes_[position] < max_command_bytes;
  // The user's own array is the scheduler's to accept or refuse, whatever its size.
  const auto index_of = [](const SubmitGroup::Member& member) { return *member.outgoing->spec.array_index; };
  const Count step = *next.spec.array_index - index_of(members.back());
  return step > 0 && (!traits_.single_range_arrays || members.size() < 2 ||
                      step == index_of(members[1]) - index_of(members[0]));
}

std::size_t GroupBuilder::group_for(const OutgoingJob& next, const Strings& profile_directives) const {
  const auto alike = groups_by_size_.find(size_key(next.job));
  if (alike == groups_by_size_.end()) return groups_.size();
  const auto found = std::find_if(alike->second.rbegin(), alike->second.rend(), [&](std::size_t group) {
    return has_room(group, next, profile_directives);
  });
  return found != alike->second.rend() ? *found : groups_.size();
}

void GroupBuilder::add(std::size_t group, SubmitGroup::Member member, Strings profile_directives) {
  if (group == groups_.size()) {
    groups_by_size_[size_key(member.outgoing->job)].push_back(group);
    groups_.push_back({.profile_directives = std::move(profile_directives)});
    command_bytes_.push_back(0);
  }
  for (const std::string& argument : member.outgoing->spec.arguments)
    command_bytes_[group] += argument.size();
  member.outgoing->goes_held = member.outgoing->job.wants_hold.value_or(false);
  groups_[group].members.push_back(std::move(member));
}

std::vector<SubmitGroup> GroupBuilder::finish() && {
  for (SubmitGroup& group : groups_) {
    const bool own_array = group.members.front().outgoing->spec.array_index.has_value();
    group.is_array = std::ssize(group.members) >= std::max<Count>(traits_.min_array_size, own_array ? 1 : 2);
    Count next_index = traits_.first_index;
    for (const SubmitGroup::Member& member : group.members) {
      OutgoingJob& outgoing = *member.outgoing;
      outgoing.job.task_index = !group.is_array ? std::nullopt
                                : own_array     ? outgoing.spec.array_index
                                                : next_index++;
    }
  }
  return std::move(groups_);
}

void open_submission(const Site& site, SubmitGroup& group, bool recorded, bool at_once) {
  const Instant now = site.now();
  group.record = {.site = site.name(),
                  .token = os::random_token(),
                  .status = at_once ? SendStatus::sending : SendStatus::reserved,
                  .created = now,
                  .deadline = now + site.profile().site.command_timeout + (at_once ? 1s : 2min),
                  .owner = site.processes().self(),
                  .recorded = recorded,
                  .name = common_name(group)};
  const auto is_measured = [](const SubmitGroup::Member& member) {
    return member.outgoing->agent.measure == true;
  };
  if (std::ranges::any_of(group.members, is_measured))
    group.record.measured_in = site.spool().root() / group.record.token;
  group.goes_at_once = at_once;
  insert_submission(site.ledger(), group.record);
  for (const SubmitGroup::Member& member : group.members) member.outgoing->job.submission = group.record.id;
}

namespace {

Submission submission_without_body(const Site& site, const SubmitGroup& group) {
  const Job& job = group.members.front().outgoing->job;
  const JobSpec& spec = group.members.front().outgoing->spec;
  const Directives extra = site.scheduler().read_directives(group.profile_directives);
  const std::string output = output_for(group);
  const bool nodes_see_log = site.scheduler().traits().sandbox.empty();
  // A job that may continue keeps its log when the scheduler requeues it, too.
  const auto adds_to_log = [&](const SubmitGroup::Member& member) {
    const Job& one = member.outgoing->job;
    return one.attempts > 0 || (one.continues_left > 0 && nodes_see_log);
  };
  Submission submission{.token = group.record.token,
                        .name = group.record.name,
                        .partition = job.partition,
                        .account = job.account.empty() ? extra.account : job.account,
                        .qos = job.qos.empty() ? extra.qos : job.qos,
                        .grant = *job.grant,
                        .sent = group.members.front().outgoing->size_to_send,
                        .output = output.empty() ? extra.output : output,
                        .directives = extra.options,
                        .directory = spec.directory,
                        .files = spec.files,
                        .folder = site.spool().root() / group.record.token,
                        .appends = std::ranges::any_of(group.members, adds_to_log),
                        .may_wait = spec.defer || !job.pool.empty(),
                        .interactive = spec.interactive,
                        .on_terminal = spec.on_terminal};
  if (os::is_writable(spec.script_folder)) submission.script_folder = spec.script_folder;
  submission.directives.insert(submission.directives.end(), spec.directives.begin(), spec.directives.end());
  if (group.is_array) submission.array = Array{.throttle = spec.throttle};
  for (const SubmitGroup::Member& member : group.members) {
    if (group.is_array) submission.array->indices.push_back(*member.outgoing->job.task_index);
  }
  if (group.members.front().outgoing->goes_held)
    submission.directives.push_back(site.scheduler().traits().hold_directive);
  return submission;
}

// In a sandbox the job has a copy of the agent, whose records would not come back.
Strings agent_words(const AgentOptions& options, const Submission& submission, const Traits& traits) {
  const bool measures = options.measure == true && traits.sandbox.empty();
  if (!measures && !options.warning_signal) return {};
  return job_command(traits.sandbox.empty() ? agent_program() : agent_copy(submission),
                     measures ? submission.folder : Path(), options);
}

}  // namespace

void record_files(const Site& site, const SubmitGroup& group) {
  try {
    const Submission submission = submission_without_body(site, group);
    save_submission_files(
        site.ledger(), group.record.id,
        submission.interactive ? JobFiles{submission.directory} : site.scheduler().files_of(submission));
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the call meets this too, and reports it
  }
}

Submission submission_for(const Site& site, const SubmitGroup& group) {
  Submission submission = submission_without_body(site, group);
  const Traits traits = site.scheduler().traits();
  WrapperPlan wrapper{.folder = submission.folder,
                      .record = group.record.recorded && !submission.interactive,
                      .appends = submission.appends};
  for (const auto& [outgoing, setting] : group.members) {
    Strings argv = outgoing->spec.interpreter;
    if (!argv.empty()) {
      wrapper.needed_files = {script_copy(submission)};
      argv.push_back(wrapper.needed_files.front().string());
    }
    argv.insert(argv.end(), outgoing->spec.arguments.begin(), outgoing->spec.arguments.end());
    wrapper.tasks.push_back({.id = outgoing->job.id,
                             .array_index = outgoing->job.task_index,
                             .ordinal = outgoing->spec.ordinal,
                             .own_index = group.is_array ? std::nullopt : outgoing->spec.array_index,
                             .argv = std::move(argv),
                             .output = own_output_of(*outgoing, group),
                             .setting = setting,
                             .attempt = outgoing->job.attempts + 1,
                             .counts_starts = outgoing->agent.continues > 0,
                             .agent = agent_words(outgoing->agent, submission, traits)});
    wrapper.tells_age = wrapper.tells_age || outgoing->spec.is_pack || !wrapper.tasks.back().agent.empty();
  }
  submission.body = wrapper_body(wrapper, traits);
  return submission;
}

}  // namespace rq
