#include "rq/jobs/submit_group.hpp"

#include <algorithm>
#include <tuple>

#include "rq/jobs/bundle.hpp"
#include "rq/jobs/directives.hpp"

namespace rq {
namespace {

/// Schedulers refuse scripts of a few megabytes, and each task's command is in the script.
constexpr std::size_t max_command_bytes = 500'000;

bool travel_together(const Order& left, const Order& right) {
  const auto shared = [](const Order& order) {
    const Job& job = order.job;
    const JobSpec& spec = order.spec;
    return std::tie(job.queue, job.grant, job.account, job.qos, job.bundle, spec.directory, spec.output,
                    spec.directives, spec.throttle);
  };
  return shared(left) == shared(right) && left.spec.own_output.empty() == right.spec.own_output.empty() &&
         left.spec.array_index.has_value() == right.spec.array_index.has_value();
}

// What the names have in common, since the scheduler has one name for a whole array.
std::string common_name(const SubmitGroup& parcel) {
  const Job& first = parcel.members.front().order->job;
  std::string_view name = first.name;
  bool alike = true;
  for (const SubmitGroup::Member& member : parcel.members) {
    const std::string& other = member.order->job.name;
    alike = alike && other == first.name;
    name = name.substr(0, std::ranges::mismatch(name, other).in1 - name.begin());
  }
  if (alike) return first.name;
  while (!name.empty() && !is_letter(name.back())) name.remove_suffix(1);
  return !name.empty() ? std::string(name) : "rq-batch";
}

// Tasks that shared one file would overwrite each other.
std::string output_for(const SubmitGroup& parcel) {
  const JobSpec& spec = parcel.members.front().order->spec;
  if (!spec.own_output.empty()) return "/dev/null";
  const std::string patterns = replace_all(spec.output, "%%", "");
  const bool several = spec.ordinal && !spec.array_index;
  if (!several || spec.output.empty() || spec.output.starts_with("/dev/") || contains(patterns, "%j")) {
    return spec.output;
  }
  if (contains(patterns, "%a") && parcel.is_array) return spec.output;
  return spec.output + (parcel.is_array ? ".%A_%a" : ".%j");
}

}  // namespace

GroupBuilder::GroupBuilder(const Site& site, bool arrays)
    : traits_(site.scheduler().traits()),
      max_array_size_(site.profile().site.max_array_size.value_or(traits_.max_array_size)),
      arrays_(arrays) {}

void GroupBuilder::add(Order& order, JobSetting setting, Strings profile_directives) {
  std::string size = order.job.queue + describe(*order.job.grant);
  SubmitGroup* group = nullptr;
  for (auto [found, end] = groups_by_size_.equal_range(size); found != end && group == nullptr; ++found) {
    SubmitGroup& candidate = groups_[found->second];
    const Order& last = *candidate.members.back().order;
    const bool keeps_order = !order.spec.array_index || order.spec.array_index > last.spec.array_index;
    if (keeps_order && candidate.profile_directives == profile_directives && travel_together(last, order)) {
      group = &candidate;
    }
  }
  if (group == nullptr) {
    if (arrays_ || order.spec.array_index) groups_by_size_.emplace(std::move(size), groups_.size());
    group = &groups_.emplace_back(SubmitGroup{.profile_directives = std::move(profile_directives)});
  }
  group->members.push_back({&order, std::move(setting)});
}

void GroupBuilder::split(SubmitGroup whole, std::vector<SubmitGroup>& parcels) const {
  const auto index_of = [](const SubmitGroup::Member& member) { return member.order->spec.array_index; };
  const bool own_array = index_of(whole.members.front()).has_value();
  std::size_t bytes = 0;
  const auto has_room = [&](const std::vector<SubmitGroup::Member>& members,
                            const SubmitGroup::Member& next) {
    // The user's own array is the scheduler's to accept or refuse, and its throttle holds only while it is
    // whole.
    if (!own_array) return std::ssize(members) < max_array_size_ && bytes < max_command_bytes;
    return !traits_.single_range_arrays || members.size() < 2 ||
           *index_of(next) - *index_of(members.back()) == *index_of(members[1]) - *index_of(members[0]);
  };
  const std::size_t first = parcels.size();
  for (SubmitGroup::Member& member : whole.members) {
    if (parcels.size() == first || !has_room(parcels.back().members, member)) {
      parcels.push_back({.profile_directives = whole.profile_directives});
      bytes = 0;
    }
    for (const std::string& argument : member.order->spec.arguments) bytes += argument.size();
    parcels.back().members.push_back(std::move(member));
  }
  for (std::size_t at = first; at < parcels.size(); ++at) {
    SubmitGroup& parcel = parcels[at];
    parcel.is_array =
        std::ssize(parcel.members) >= std::max<Count>(traits_.min_array_size, own_array ? 1 : 2);
    Count next_index = traits_.first_index;
    for (SubmitGroup::Member& member : parcel.members) {
      member.order->job.task_index = !parcel.is_array ? std::nullopt
                                     : own_array      ? index_of(member)
                                                      : next_index++;
    }
  }
}

std::vector<SubmitGroup> GroupBuilder::finish() && {
  std::vector<SubmitGroup> parcels;
  for (SubmitGroup& group : groups_) split(std::move(group), parcels);
  return parcels;
}

Submission submission_for(const Site& site, const SubmitGroup& parcel) {
  const auto& [job, spec] = *parcel.members.front().order;
  const Directives extra = profile_directives(site.scheduler(), parcel.profile_directives);
  const std::string output = output_for(parcel);
  Submission submission{.token = parcel.record.token,
                        .name = common_name(parcel),
                        .partition = job.partition,
                        .account = job.account.empty() ? extra.account : job.account,
                        .qos = job.qos.empty() ? extra.qos : job.qos,
                        .grant = *job.grant,
                        .output = output.empty() ? extra.output : output,
                        .directives = extra.others,
                        .directory = spec.directory,
                        .folder = site.spool().root() / parcel.record.token};
  submission.directives.insert(submission.directives.end(), spec.directives.begin(), spec.directives.end());
  if (parcel.is_array) submission.array = Array{.throttle = spec.throttle};

  WrapperPlan wrapper{.folder = submission.folder, .record = parcel.record.recorded};
  for (const auto& [order, setting] : parcel.members) {
    if (parcel.is_array) submission.array->indices.push_back(*order->job.task_index);
    Strings argv = order->spec.interpreter;
    if (!argv.empty()) {
      wrapper.needed_files = {script_path(site, job.bundle)};
      argv.push_back(wrapper.needed_files.front().string());
    }
    argv.insert(argv.end(), order->spec.arguments.begin(), order->spec.arguments.end());
    wrapper.tasks.push_back({.id = order->job.id,
                             .array_index = order->job.task_index,
                             .ordinal = order->spec.ordinal,
                             .own_index = parcel.is_array ? std::nullopt : order->spec.array_index,
                             .argv = std::move(argv),
                             .output = order->spec.own_output,
                             .setting = setting});
  }
  submission.body = wrapper_body(wrapper, site.scheduler().traits());
  return submission;
}

}  // namespace rq
