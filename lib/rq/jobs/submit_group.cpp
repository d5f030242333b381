#include "rq/jobs/submit_group.hpp"

#include <algorithm>
#include <tuple>

#include "rq/jobs/directives.hpp"
#include "rq/site/spool.hpp"

namespace rq {
namespace {

/// Schedulers refuse scripts of a few megabytes, and each task's command is in the script.
constexpr std::size_t max_command_bytes = 500'000;

bool travel_together(const Order& left, const Order& right) {
  const auto shared = [](const Order& order) {
    const Job& job = order.job;
    const Recipe& recipe = order.recipe;
    return std::tie(job.queue, job.grant, job.account, job.qos, job.bundle, recipe.directory, recipe.output,
                    recipe.directives, recipe.throttle);
  };
  return shared(left) == shared(right) && left.recipe.own_output.empty() == right.recipe.own_output.empty() &&
         left.recipe.array_index.has_value() == right.recipe.array_index.has_value();
}

// What the names have in common, since the scheduler has one name for a whole array.
std::string common_name(const Parcel& parcel) {
  const Job& first = parcel.members.front().order->job;
  std::string_view name = first.name;
  bool alike = true;
  for (const Parcel::Member& member : parcel.members) {
    const std::string& other = member.order->job.name;
    alike = alike && other == first.name;
    name = name.substr(0, std::ranges::mismatch(name, other).in1 - name.begin());
  }
  if (alike) return first.name;
  while (!name.empty() && !is_letter(name.back())) name.remove_suffix(1);
  return !name.empty() ? std::string(name) : "rq-batch";
}

// Tasks that shared one file would overwrite each other.
std::string output_for(const Parcel& parcel) {
  const Recipe& recipe = parcel.members.front().order->recipe;
  if (!recipe.own_output.empty()) return "/dev/null";
  const std::string patterns = replace_all(recipe.output, "%%", "");
  const bool several = recipe.ordinal && !recipe.array_index;
  if (!several || recipe.output.empty() || recipe.output.starts_with("/dev/") || contains(patterns, "%j")) {
    return recipe.output;
  }
  if (contains(patterns, "%a") && parcel.is_array) return recipe.output;
  return recipe.output + (parcel.is_array ? ".%A_%a" : ".%j");
}

}  // namespace

Packer::Packer(Session& session, bool arrays)
    : traits_(session.scheduler().traits()),
      max_array_size_(session.profile().site.max_array_size.value_or(traits_.max_array_size)),
      arrays_(arrays) {}

void Packer::add(Order& order, JobSetting setting, Strings profile_directives) {
  std::string size = order.job.queue + describe(*order.job.grant);
  Parcel* group = nullptr;
  for (auto [found, end] = groups_by_size_.equal_range(size); found != end && group == nullptr; ++found) {
    Parcel& candidate = groups_[found->second];
    const Order& last = *candidate.members.back().order;
    const bool keeps_order = !order.recipe.array_index || order.recipe.array_index > last.recipe.array_index;
    if (keeps_order && candidate.profile_directives == profile_directives && travel_together(last, order)) {
      group = &candidate;
    }
  }
  if (group == nullptr) {
    if (arrays_ || order.recipe.array_index) groups_by_size_.emplace(std::move(size), groups_.size());
    group = &groups_.emplace_back(Parcel{.profile_directives = std::move(profile_directives)});
  }
  group->members.push_back({&order, std::move(setting)});
}

void Packer::split(Parcel whole, std::vector<Parcel>& parcels) const {
  const auto index_of = [](const Parcel::Member& member) { return member.order->recipe.array_index; };
  const bool own_array = index_of(whole.members.front()).has_value();
  std::size_t bytes = 0;
  const auto has_room = [&](const std::vector<Parcel::Member>& members, const Parcel::Member& next) {
    // The user's own array is the scheduler's to accept or refuse, and its throttle holds only while it is
    // whole.
    if (!own_array) return std::ssize(members) < max_array_size_ && bytes < max_command_bytes;
    return !traits_.single_range_arrays || members.size() < 2 ||
           *index_of(next) - *index_of(members.back()) == *index_of(members[1]) - *index_of(members[0]);
  };
  const std::size_t first = parcels.size();
  for (Parcel::Member& member : whole.members) {
    if (parcels.size() == first || !has_room(parcels.back().members, member)) {
      parcels.push_back({.profile_directives = whole.profile_directives});
      bytes = 0;
    }
    for (const std::string& argument : member.order->recipe.arguments) bytes += argument.size();
    parcels.back().members.push_back(std::move(member));
  }
  for (std::size_t at = first; at < parcels.size(); ++at) {
    Parcel& parcel = parcels[at];
    parcel.is_array =
        std::ssize(parcel.members) >= std::max<Count>(traits_.min_array_size, own_array ? 1 : 2);
    Count next_index = traits_.first_index;
    for (Parcel::Member& member : parcel.members) {
      member.order->job.task_index = !parcel.is_array ? std::nullopt
                                     : own_array      ? index_of(member)
                                                      : next_index++;
    }
  }
}

std::vector<Parcel> Packer::finish() && {
  std::vector<Parcel> parcels;
  for (Parcel& group : groups_) split(std::move(group), parcels);
  return parcels;
}

Submission submission_for(Session& session, const Parcel& parcel) {
  const auto& [job, recipe] = *parcel.members.front().order;
  const Directives extra = profile_directives(session.scheduler(), parcel.profile_directives);
  const std::string output = output_for(parcel);
  Submission submission{.token = parcel.record.token,
                        .name = common_name(parcel),
                        .partition = job.partition,
                        .account = job.account.empty() ? extra.account : job.account,
                        .qos = job.qos.empty() ? extra.qos : job.qos,
                        .grant = *job.grant,
                        .output = output.empty() ? extra.output : output,
                        .directives = extra.others,
                        .directory = recipe.directory,
                        .folder = session.spool() / parcel.record.token};
  submission.directives.insert(submission.directives.end(), recipe.directives.begin(),
                               recipe.directives.end());
  if (parcel.is_array) submission.array = Array{.throttle = recipe.throttle};

  WrapperPlan wrapper{.folder = submission.folder, .record = parcel.record.recorded};
  for (const auto& [order, setting] : parcel.members) {
    if (parcel.is_array) submission.array->indices.push_back(*order->job.task_index);
    Strings argv = order->recipe.interpreter;
    if (!argv.empty()) {
      wrapper.needed_files = {script_path(session, job.bundle)};
      argv.push_back(wrapper.needed_files.front().string());
    }
    argv.insert(argv.end(), order->recipe.arguments.begin(), order->recipe.arguments.end());
    wrapper.tasks.push_back({.id = order->job.id,
                             .array_index = order->job.task_index,
                             .ordinal = order->recipe.ordinal,
                             .own_index = parcel.is_array ? std::nullopt : order->recipe.array_index,
                             .argv = std::move(argv),
                             .output = order->recipe.own_output,
                             .setting = setting});
  }
  submission.body = wrapper_body(wrapper, session.scheduler().traits());
  return submission;
}

}  // namespace rq
