// The part of Server that changes waiting jobs.
#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "rq/base/shell.hpp"
#include "rq/scheduler/common/id_lists.hpp"
#include "rq/scheduler/pbs/routes.hpp"
#include "rq/scheduler/pbs/server.hpp"

namespace rq::pbs {
namespace {

/// The lesser of two sizes in each part, so that a queue whose maxima allow either size allows this one.
SentSize lesser_of(const Grant& from, SentSize to) {
  Grant& size = to.size;
  if (from.total_cores() < size.total_cores() && to.decided.any_layout()) {
    size.nodes = from.nodes;
    size.cores = from.cores;
    size.layout = from.layout;
  }
  size.gpus = std::min(from.gpus, size.gpus);
  if (size.gpus == 0) size.gpu_type.clear();
  size.mem_per_core.reset();
  if (from.mem && size.mem) size.mem = std::min(from.mem, size.mem);
  if (from.time && size.time) size.time = std::min(from.time, size.time);
  return to;
}

/// The ids that qmove's complaints are about; all of them if it names none.
std::set<std::string> ids_refused(const Strings& ids, std::string_view refusals) {
  const auto words = split_words(refusals);
  const std::set<std::string_view> named(words.begin(), words.end());
  std::set<std::string> refused;
  for (const std::string& id : ids) {
    if (named.contains(id)) refused.insert(id);
  }
  return refused.empty() && !refusals.empty() ? std::set<std::string>(ids.begin(), ids.end()) : refused;
}

/// What a job now has for the resources of `changed`.
Resources present_values(const Record& job, const Resources& changed) {
  Resources present;
  for (const Resource& resource : changed) {
    const std::string_view value = job.text("Resource_List." + resource.name);
    if (!value.empty()) present.set(resource.name, std::string(value));
  }
  return present;
}

}  // namespace

Resources Server::changed_resources(const Change& change, const SentSize& sent) const {
  const OptionList options = read_options(split_directives(change.directives), dialect_.product);
  const Grant& from = change.from;
  const Grant& to = change.to;
  const bool layout = from.nodes != to.nodes || from.cores != to.cores || from.layout != to.layout ||
                      from.gpus != to.gpus || from.gpu_type != to.gpu_type || from.exclusive != to.exclusive;
  const bool mem = from.mem != to.mem || from.mem_per_core != to.mem_per_core;
  const bool disk = from.disk != to.disk;
  const Resources written = resources_in(options).resources;
  Resources changed;
  for (const Resource& resource : resources_to_send(options, sent, to)) {
    const std::string& name = resource.name;
    // A flag may also have put a value back to the script's own.
    const bool is_rqs = resource.value != written.value_of(name);
    const bool is_size = has({"nodes", "ncpus", "procs", "mppwidth", dialect_.gpu_resource}, name);
    const bool changes = name.ends_with("walltime") ? from.time != to.time
                         : name == "select"         ? layout || mem || disk
                         : name.ends_with("mem")    ? mem || (layout && is_rqs)
                         : name == "file"           ? disk
                                                    : (layout && (is_rqs || is_size)) || (disk && is_rqs);
    if (changes) changed.set(resource);
  }
  if (!change.qos.empty()) set_qos(change.qos, changed);
  return changed;
}

std::string Server::alter(const Resources& resources, const Strings& ids) const {
  return resources.empty() ? "" : run_on(concat({"qalter"}, resources.arguments()), ids);
}

std::string Server::alter_and_move(const Change& change, const std::string& queue, const Strings& ids) {
  const Resources wanted = changed_resources(change, change.sent);
  std::map<std::string, Resources> before;
  for (const Strings& part : wanted.empty() ? std::vector<Strings>{} : split_ids(ids)) {
    for (const Record& job : list_jobs(part).listing.records) before[job.name] = present_values(job, wanted);
  }
  // Each step must be within the limits of the queue that the job is in at the time.
  const bool too_large = !alter(wanted, ids).empty();
  if (too_large) alter(changed_resources(change, lesser_of(change.from, change.sent)), ids);
  Strings complaints{run_on({"qmove", queue}, ids)};
  const std::set<std::string> stayed = ids_refused(ids, complaints.front());
  Strings moved;
  std::map<Strings, Strings> restoring;
  for (const std::string& id : ids)
    (stayed.contains(id) ? restoring[before[id].arguments()] : moved).push_back(id);
  for (const auto& [arguments, alike] : restoring) {
    if (!arguments.empty()) run_on(concat({"qalter"}, arguments), alike);
  }
  if (too_large) complaints.push_back(alter(wanted, moved));
  std::erase(complaints, "");
  return join(complaints, "\n");
}

std::string Server::alter_along_route(const Change& change, const Record& route, const Strings& ids) {
  const Cluster& cluster = settings();
  std::string refusal;
  if (leads_to(cluster, route, change.from_partition)) {
    refusal = alter(changed_resources(change, change.sent), ids);
    if (!contains(refusal, "resource limits")) return refusal;
  }
  // The route itself would send the job back by its old size, so the job goes straight to a destination.
  const Record* const end = destination_for(cluster, route, change.to);
  if (end == nullptr)
    return fmt::format("no destination of the routing queue {} takes this size", route.name);
  if (end->name == change.from_partition) return refusal;
  if (end->is_true("from_route_only")) {
    return fmt::format(
        "it would need queue {}, which takes jobs only from a routing queue; cancel it and submit it again",
        end->name);
  }
  return alter_and_move(change, end->name, ids);
}

std::string Server::update(std::span<const JobRef> jobs, const Change& change) {
  Strings complaints;
  const Strings ids = alterable_ids(jobs, complaints);
  if (ids.empty()) return join(complaints, "\n");
  if (!change.account.empty()) complaints.push_back(run_on({"qalter", "-A", change.account}, ids));
  for (const std::string& option : change.edited)
    complaints.push_back(run_on(concat({"qalter"}, split_shell_words(option)), ids));
  if (const Record* const route = routing_queue(settings(), change.to_partition)) {
    complaints.push_back(alter_along_route(change, *route, ids));
  } else if (!change.to_partition.empty() && change.to_partition != change.from_partition) {
    complaints.push_back(alter_and_move(change, change.to_partition, ids));
  } else {
    complaints.push_back(alter(changed_resources(change, change.sent), ids));
  }
  std::erase(complaints, "");
  return join(complaints, "\n");
}

// qalter has no way to unset an attribute.
bool Server::can_edit(const std::string& option, bool removes) const {
  return !removes &&
         has({"-a", "-c", "-l", "-m", "-M", "-p", "-r", "-R", "-W"}, split_once(option, ' ').first);
}

std::string Server::set_hold(std::span<const JobRef> jobs, bool held) {
  Strings complaints;
  const Strings ids = alterable_ids(jobs, complaints);
  complaints.push_back(run_on({held ? "qhold" : "qrls"}, ids));
  std::erase(complaints, "");
  return join(complaints, "\n");
}

}  // namespace rq::pbs
