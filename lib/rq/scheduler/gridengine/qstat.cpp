#include "rq/scheduler/gridengine/qstat.hpp"

#include <algorithm>

#include <pugixml.hpp>

#include "rq/base/error.hpp"

namespace rq::gridengine {
namespace {

/// Sites print notices before the document.
pugi::xml_node load_xml(pugi::xml_document& document, std::string_view text, std::string_view root) {
  text.remove_prefix(std::min(text.find("<?xml"), text.size()));
  if (!document.load_buffer(text.data(), text.size()) || document.document_element().name() != root) {
    throw UnreachableError("Grid Engine's answer was cut short, or is not an XML document named " +
                           std::string(root));
  }
  return document.document_element();
}

Count slots_in(std::string_view text, Count fallback) {
  return std::clamp(to_integer(text).value_or(fallback), Count{0}, max_count);
}

/// Some variants add milliseconds.
std::optional<Instant> listed_instant(std::string_view text) {
  return to_instant(split_once(text, '.').first, Zone::utc);
}

QueueEntry entry_from(const pugi::xml_node& job) {
  QueueEntry entry{.number = job.child_value("JB_job_number"),
                   .state = job.child_value("state"),
                   .name = job.child_value("JB_name"),
                   .owner = job.child_value("JB_owner"),
                   .project = job.child_value("JB_project"),
                   .queue = job.child_value("queue_name"),
                   .parallel_environment = job.child("requested_pe").attribute("name").value(),
                   .slots = std::max(Count{1}, slots_in(job.child_value("slots"), 1)),
                   .submitted = listed_instant(job.child_value("JB_submission_time")),
                   .started = listed_instant(job.child_value("JAT_start_time"))};
  if (!all_digits(entry.number) || entry.state.empty()) {
    throw UnreachableError("qstat listed a job without its number or its state");
  }
  Strings queues;
  entry.host = split_once(entry.queue, '@').second;
  if (!entry.queue.empty()) queues.emplace_back(queue_named_in(entry.queue));
  for (const pugi::xml_node& request : job.children("hard_req_queue")) {
    const std::string_view queue = queue_named_in(request.child_value());
    if (entry.queue.empty() && !queue.empty() && !has(queues, queue)) queues.emplace_back(queue);
  }
  entry.queue = join(queues, ",");
  for (const pugi::xml_node& request : job.children("hard_request")) {
    entry.resources[request.attribute("name").value()] = request.child_value();
  }
  try {
    if (job.child("tasks")) entry.tasks = parse_array(job.child_value("tasks")).indices;
    if (const std::string_view range = job.child_value("requested_pe");
        entry.is_waiting() && !range.empty()) {
      const auto most = most_slots_in(range);
      entry.slots = most.value_or(entry.slots);
      entry.has_open_range = !most;
    }
  } catch (const InputError& error) {
    throw UnreachableError(std::string("cannot read a range of tasks or slots from qstat: ") + error.what());
  }
  return entry;
}

LiveLoad load_from(const pugi::xml_node& task) {
  LiveLoad load;
  for (const pugi::xml_node& usage : task.child("JAT_scaled_usage_list").children()) {
    const std::string_view name = usage.child_value("UA_name");
    const auto value = to_real(usage.child_value("UA_value"));
    if (!value || *value < 0 || *value > 1e15) continue;
    if (name == "cpu") load.cpu = Milliseconds{round_up(*value * 1000)};
    if (name == "rss" || (name == "vmem" && !load.mem)) load.mem = Bytes{round_up(*value)};
  }
  return load;
}

JobDetails details_from(const pugi::xml_node& job) {
  JobDetails details{.name = job.child_value("JB_job_name"), .account = job.child_value("JB_account")};
  const std::string_view submitted = job.child_value("JB_submission_time");
  details.submitted =
      all_digits(submitted) ? to_stamp(to_integer(submitted).value_or(0)) : listed_instant(submitted);
  for (const pugi::xml_node& task : job.child("JB_ja_tasks").children()) {
    const Count number = to_integer(task.child_value("JAT_task_number")).value_or(1);
    for (const pugi::xml_node& message : task.child("JAT_message_list").children()) {
      // The words follow a time and a process: "12/25/2026 04:41:48 [1001:11787]: error: ...".
      const std::string_view text = message.child_value("QIM_message");
      details.errors[number] = contains(text, "]: ") ? text.substr(text.find("]: ") + 3) : text;
    }
    if (LiveLoad load = load_from(task); load.cpu) details.loads[number] = std::move(load);
  }
  return details;
}

}  // namespace

std::vector<QueueEntry> parse_listing(std::string_view xml) {
  pugi::xml_document document;
  std::vector<QueueEntry> entries;
  for (const pugi::xml_node& list : load_xml(document, xml, "job_info").children()) {
    for (const pugi::xml_node& job : list.children("job_list")) entries.push_back(entry_from(job));
  }
  return entries;
}

std::map<std::string, JobDetails> parse_details(std::string_view xml) {
  // With no job left, qstat succeeds and prints another kind of document.
  if (contains(xml, "<unknown_jobs")) return {};
  pugi::xml_document document;
  std::map<std::string, JobDetails> jobs;
  for (const pugi::xml_node& job :
       load_xml(document, xml, "detailed_job_info").child("djob_info").children()) {
    jobs[job.child_value("JB_job_number")] = details_from(job);
  }
  return jobs;
}

std::vector<Observation> observe_entry(const QueueEntry& entry, const JobDetails& details,
                                       const Dialect& dialect, Instant now) {
  Observation job{.base_id = entry.number,
                  .job_id = entry.number,
                  .state = State::running,
                  .user = entry.owner,
                  .account = entry.project,
                  .partition = entry.queue,
                  .submitted = entry.submitted ? entry.submitted : details.submitted,
                  .held = size_of(entry.resources, entry.slots, dialect)};
  if (entry.has_open_range) job.held = {.time = job.held.time};
  read_labels(job, entry.name, details.account);
  if (entry.is_waiting()) {
    job.state = entry.is_in_error() || contains(entry.state, "h") ? State::held : State::pending;
  } else if (entry.started) {
    job.runs = {{.started = *entry.started,
                 .elapsed = std::max(0s, now - *entry.started),
                 .cores = entry.slots,
                 .node = entry.host}};
  }
  std::vector<Observation> jobs(std::max<std::size_t>(1, entry.tasks.size()), job);
  for (std::size_t at = 0; at < jobs.size(); ++at) {
    if (!entry.tasks.empty()) jobs[at].index = entry.tasks[at];
    jobs[at].job_id = task_id(entry.number, jobs[at].index);
    if (!entry.is_in_error()) continue;
    const auto error = details.errors.find(jobs[at].index.value_or(1));
    jobs[at].reason = error == details.errors.end() ? "in the error state" : error->second;
  }
  return jobs;
}

QueueSample sample_of(const std::vector<QueueEntry>& entries, std::string_view user) {
  using enum QueueSample::Activity;
  QueueSample sample;
  for (const QueueEntry& entry : entries) {
    const auto waiting =
        entry.is_in_error() || contains(entry.state, "h") ? waiting_otherwise : waiting_for_resources;
    sample.jobs.push_back({.mine = entry.owner == user,
                           .activity = entry.is_waiting() ? waiting : running,
                           .partition = std::string(split_once(entry.queue, ',').first),
                           .cores_each = entry.slots,
                           .count = std::max<Count>(1, std::ssize(entry.tasks))});
  }
  return sample;
}

std::vector<Host> parse_hosts(std::string_view xml) {
  pugi::xml_document document;
  std::vector<Host> hosts;
  for (const pugi::xml_node& node : load_xml(document, xml, "qhost").children("host")) {
    Host host{.name = node.attribute("name").value(),
              .mem = to_memory(node.find_child_by_attribute("hostvalue", "name", "mem_total").child_value())};
    for (const pugi::xml_node& value : node.children("resourcevalue")) {
      if (std::string_view(value.attribute("dominance").value()) == "hc")
        host.left[value.attribute("name").value()] = value.child_value();
    }
    for (const pugi::xml_node& queue : node.children("queue")) {
      const auto value = [&](const char* name) {
        return std::string_view(queue.find_child_by_attribute("queuevalue", "name", name).child_value());
      };
      const Count slots = slots_in(value("slots"), 0);
      if (slots == 0) continue;
      const std::string name = queue.attribute("name").value();
      host.queue_slots[name] = slots;
      // An alarm only says that the host is busy.
      if (value("state_string").find_first_not_of('a') != std::string_view::npos) continue;
      host.open_slots[name] = value("state_string").empty() ? slots - slots_in(value("slots_used"), 0) -
                                                                  slots_in(value("slots_resv"), 0)
                                                            : 0;
    }
    if (!host.queue_slots.empty()) hosts.push_back(std::move(host));
  }
  return hosts;
}

}  // namespace rq::gridengine
