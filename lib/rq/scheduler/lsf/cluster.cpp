#include "rq/scheduler/lsf/cluster.hpp"

#include <fmt/format.h>

#include "rq/scheduler/common/replies.hpp"
#include "rq/scheduler/lsf/jobs.hpp"
#include "rq/scheduler/lsf/queue_shapes.hpp"

namespace rq::lsf {
namespace {

/// The value of the last "NAME = value" line, in lower case.
std::string parameter(std::string_view text, std::string_view name) {
  std::string value;
  for (const std::string_view line : split_lines(text)) {
    const auto [key, rest] = split_once(split_once(line, '#').first, '=');
    if (trim(key) == name) value = lower_case(replace_all(trim(rest), "\"", ""));
  }
  return value;
}

HostShapes hosts_of(const ClusterText& cluster) {
  HostShapes hosts;
  for (const Row& row : read_rows(cluster.slots).value_or(std::vector<Row>{})) {
    const Count slots = reported_count(row.text("MAX")).value_or(0);
    if (slots > 0 && !contains_any(row.text("STATUS"), {"unavail", "unreach", "closed_Adm"})) {
      hosts[std::string(row.text("HOST_NAME"))].cores = slots;
    }
  }
  constexpr std::size_t memory_column = 5;
  for (const std::string_view line : split_lines(cluster.hosts)) {
    const auto words = split_words(line);
    const auto host = words.size() > memory_column ? hosts.find(std::string(words[0])) : hosts.end();
    if (host != hosts.end()) host->second.mem = to_bytes(words[memory_column]);
  }
  // A line for each GPU; only a host's first has its name.
  auto host = hosts.end();
  for (const std::string_view line : split_lines(cluster.gpus)) {
    const auto words = split_words(line);
    if (words.size() < 3) continue;
    const bool named = !is_space(line.front());
    if (named) host = hosts.find(std::string(words[0]));
    if (host != hosts.end() && all_digits(words[named ? 1 : 0])) ++host->second.gpus;
  }
  return hosts;
}

/// From "all ~slow/ fast/+2 node7", in which a slash marks a group.
std::set<std::string> hosts_named(std::string_view list, std::string_view groups, const HostShapes& hosts) {
  std::set<std::string> chosen;
  for (std::string_view word : split_words(list)) {
    const bool excluded = word.starts_with('~');
    word = word.substr(excluded ? 1 : 0);
    std::vector<std::string_view> members{word.substr(0, word.find_first_of("/+"))};
    for (const std::string_view line :
         contains(word, "/") ? split_lines(groups) : std::vector<std::string_view>{}) {
      if (split_once(line, ' ').first == members.front()) members = split_words(line);
    }
    for (const std::string_view member : members) {
      if (member == "all" || member == "others") {
        for (const auto& [name, shape] : hosts) chosen.insert(name);
      } else if (hosts.contains(std::string(member))) {
        excluded ? void(chosen.erase(std::string(member))) : void(chosen.emplace(member));
      }
    }
  }
  return chosen;
}

/// Several limits can share a heading line, each with a value and a unit below it.
void read_limits(std::string_view heading, std::string_view values, bool defaults, QueueOnHosts& limits) {
  const auto names = split_words(heading);
  const auto words = split_words(values);
  Queue& queue = limits.queue;
  std::size_t at = 0;
  for (const std::string_view name : names) {
    if (at >= words.size()) return;
    if (name == "TASKLIMIT" || name == "PROCLIMIT") {
      // "[least [default]] most"
      if (names.size() == 1) limits.total_cores = reported_count(words.back());
      ++at;
      continue;
    }
    const std::string_view number = words[at++];
    std::string_view unit;
    if (at < words.size() && !is_digit(words[at].front())) unit = words[at++];
    if (at < words.size() && words[at] == "of") at += 2;
    const auto minutes = name == "RUNLIMIT" ? to_real(number) : std::nullopt;
    if (minutes && *minutes > 0 && *minutes < 5e7)
      (defaults ? queue.default_time : queue.time.max) = Seconds{round_up(*minutes * 60)};
    if (name == "MEMLIMIT" && !defaults) limits.total_mem = to_bytes(fmt::format("{}{}", number, unit));
  }
}

struct LsfQueue {
  QueueOnHosts limits;
  std::string status;

  bool interactive_only = false;
};

std::vector<LsfQueue> queues_of(const ClusterText& cluster, const HostShapes& hosts) {
  std::vector<LsfQueue> queues;
  std::string_view previous;
  bool defaults = false;
  for (const std::string_view whole : split_lines(cluster.queues)) {
    const std::string_view line = trim(whole);
    const std::string_view heading = std::exchange(previous, line);
    if (whole.starts_with("QUEUE: ")) {
      const std::string name(trim(split_once(line, ':').second));
      queues.push_back(
          {.limits = {.queue = {.name = name, .partition = name, .nodes = {.max = std::nullopt}}}});
      defaults = false;
    }
    if (queues.empty()) continue;
    LsfQueue& queue = queues.back();
    if (contains(line, "This is the default queue") || contains(line, "one of the default queues"))
      queue.limits.queue.is_default = true;
    if (line.starts_with("SCHEDULING POLICIES:")) queue.interactive_only = contains(line, "ONLY_INTERACTIVE");
    if (line.ends_with("LIMITS:")) defaults = line.starts_with("DEFAULT");
    if (line.starts_with("HOSTS:"))
      queue.limits.hosts = hosts_named(split_once(line, ':').second, cluster.groups, hosts);
    if (heading.starts_with("PRIO NICE") && split_words(line).size() > 2) queue.status = split_words(line)[2];
    if (heading.ends_with("LIMIT")) read_limits(heading, line, defaults, queue.limits);
  }
  return queues;
}

void discover_dialect(const ClusterText& cluster, Discovery& discovery) {
  auto& dialect = discovery.dialect;
  for (const char* name : {"RESOURCE_RESERVE_PER_TASK", "RESOURCE_RESERVE_PER_SLOT"}) {
    if (parameter(cluster.parameters, name).starts_with('y')) dialect["reserve_scope"] = "task";
  }
  const std::string unit = parameter(cluster.config, "LSF_UNIT_FOR_LIMITS");
  if (!unit.empty() && contains("kmgt", unit.substr(0, 1))) dialect["unit"] = {upper_case(unit.front()), 'B'};
  const bool job_limit = parameter(cluster.config, "LSB_JOB_MEMLIMIT").starts_with('y');
  if (!job_limit && contains(parameter(cluster.config, "LSB_RESOURCE_ENFORCE"), "memory")) {
    discovery.notes.emplace_back(
        "memory is enforced by cgroups; if -M is multiplied by the slots here, set limit_scope = \"task\"");
  }
  discovery.notes.emplace_back(
      cluster.config.empty()
          ? "lsf.conf could not be read; set unit in [site.lsf] to the site's LSF_UNIT_FOR_LIMITS"
          : "check [site.lsf] against the site's guide, since a site's own filters can change what memory "
            "means");
}

}  // namespace

Discovery discovery_of(const ClusterText& cluster) {
  Discovery discovery{.max_array_size = reported_count(parameter(cluster.parameters, "MAX_JOB_ARRAY_SIZE"))};
  for (const std::string_view line : split_lines(cluster.identity)) {
    if (line.starts_with("My cluster name is ")) discovery.site_name = split_words(line).back();
  }
  discover_dialect(cluster, discovery);
  const HostShapes hosts = hosts_of(cluster);
  for (LsfQueue& queue : queues_of(cluster, hosts)) {
    if (queue.status != "Open:Active" || queue.interactive_only) {
      discovery.notes.push_back(fmt::format("queue {} is left out: it is {}", queue.limits.queue.name,
                                            queue.interactive_only ? "for interactive jobs" : queue.status));
      continue;
    }
    // MEMLIMIT bounds what -M may say, which is rq's amount for a whole job.
    const std::vector<DiscoveredQueue> found = shaped_queues(queue.limits, hosts);
    discovery.queues.insert(queue.limits.queue.is_default ? discovery.queues.begin() : discovery.queues.end(),
                            found.begin(), found.end());
  }
  return discovery;
}

Topology topology_of(const ClusterText& cluster) {
  const HostShapes hosts = hosts_of(cluster);
  std::vector<HostGroup> queues;
  for (LsfQueue& queue : queues_of(cluster, hosts))
    queues.push_back({{queue.limits.queue.partition}, std::move(queue.limits.hosts)});
  return {node_groups_of(queues, hosts), hides_other_jobs(cluster.parameters)};
}

ClusterSnapshot snapshot_of(const ClusterText& cluster, const QueueSample& jobs) {
  const HostShapes hosts = hosts_of(cluster);
  const std::vector<LsfQueue> queues = queues_of(cluster, hosts);
  ClusterSnapshot snapshot{.others_hidden = hides_other_jobs(cluster.parameters)};
  for (const Row& row : read_rows(cluster.slots).value_or(std::vector<Row>{})) {
    const auto host = hosts.find(std::string(row.text("HOST_NAME")));
    const auto taken = reported_count(row.text("NJOBS"));
    if (host == hosts.end() || !taken) continue;
    const NodeShape& shape = host->second;
    ClusterSnapshot::Node node{.kind = {.size = {*shape.cores, shape.mem.value_or(Bytes{}), shape.gpus},
                                        .counts_mem = false,
                                        .counts_gpus = shape.gpus == 0}};
    if (row.text("STATUS") == "ok") node.free.cores = *shape.cores - *taken;
    for (const LsfQueue& queue : queues) {
      if (!queue.status.ends_with(":Active") || !queue.limits.hosts.contains(host->first)) continue;
      node.kind.partitions.push_back(queue.limits.queue.name);
      if (queue.limits.queue.is_default) node.kind.partitions.emplace_back();
    }
    if (!node.kind.partitions.empty()) snapshot.nodes.push_back(std::move(node));
  }
  for (const QueueSample::Jobs& alike : jobs.jobs) {
    if (alike.activity == QueueSample::Activity::waiting_otherwise) continue;
    ClusterSnapshot::append(
        alike.activity == QueueSample::Activity::running ? snapshot.running : snapshot.waiting,
        {{.partitions = {alike.partition},
          .each = {.cores = 1},
          .parts = alike.cores_each,
          .parts_share_nodes = true},
         alike.count});
  }
  return snapshot;
}

bool hides_other_jobs(std::string_view parameters) {
  return reported_count(parameter(parameters, "SECURE_JOB_INFO_LEVEL")) > 1;
}

}  // namespace rq::lsf
