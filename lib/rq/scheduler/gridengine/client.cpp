#include "rq/scheduler/gridengine/client.hpp"

#include <unistd.h>

#include <algorithm>

#include "rq/base/error.hpp"
#include "rq/os/identity.hpp"
#include "rq/scheduler/common/id_lists.hpp"

namespace rq::gridengine {
namespace {

/// qacct selects by the start of a job, which may be this long before its end.
constexpr Seconds longest_likely_job = 31 * one_day;

std::string site_variable(const SiteSettings& site, const char* name, const char* fallback) {
  const auto found = site.env.find(name);
  const std::string value = found == site.env.end() ? os::variable(name) : found->second;
  return value.empty() ? fallback : value;
}

/// A cell that changed its format keeps the old file.
Path current_accounting_file(const Path& folder) {
  const Path classic = folder / "accounting";
  const Path json_lines = folder / "accounting.jsonl";
  const auto modified = os::modified_at(json_lines);
  return modified && modified >= os::modified_at(classic) ? json_lines : classic;
}

}  // namespace

Client::Client(const SiteSettings& site)
    : commands_(site, {}),
      // Debian's commands have this root built in.
      common_folder_(Path(site_variable(site, "SGE_ROOT", "/var/lib/gridengine")) /
                     site_variable(site, "SGE_CELL", "default") / "common"),
      accounting_file_(site.setting("accounting_file", current_accounting_file(common_folder_).string())) {}

std::vector<QueueEntry> Client::listing(const std::string& user, bool with_projects) const {
  // The states are named, because a .sge_qstat file may choose others.
  const Strings argv{"qstat", "-xml", "-r", "-s", "prs", "-u", user};
  std::vector<QueueEntry> entries = parse_listing(commands_.output(argv));
  if (!with_projects || entries.empty()) return entries;
  // Only -ext shows projects, and it leaves out the times.
  std::map<std::string, std::string> projects;
  for (QueueEntry& entry : parse_listing(commands_.output({"qstat", "-xml", "-ext", "-u", user}))) {
    projects[entry.number] = std::move(entry.project);
  }
  for (QueueEntry& entry : entries) entry.project = projects[entry.number];
  return entries;
}

std::map<std::string, JobDetails> Client::details(const std::set<std::string>& numbers) const {
  std::map<std::string, JobDetails> jobs;
  for (const std::string& list : id_lists({numbers.begin(), numbers.end()})) {
    jobs.merge(parse_details(commands_.output({"qstat", "-xml", "-j", list})));
  }
  return jobs;
}

bool Client::can_read_accounting() const { return ::access(accounting_file_.c_str(), R_OK) == 0; }

void Client::read_records(const std::string& user, Instant since, const RecordSink& sink,
                          const std::function<void(const std::string&)>& bad_record) const {
  const auto keep = [&](Record&& record) {
    if (user.empty() || record.owner == user) sink(std::move(record));
  };
  const auto read_line = [&](std::string_view line) {
    std::optional<Record> record;
    try {
      // Most lines are other people's, and need no parsing.
      if (contains(line, user)) record = parse_record(line);
    } catch (const InputError& error) {
      bad_record(error.what());
    }
    if (record) keep(std::move(*record));
  };
  if (read_lines_since(accounting_file_, since, read_line)) return;

  Strings argv{"qacct", "-b", format_utc(std::max(from_epoch(1), since - longest_likely_job), "%Y%m%d%H%M")};
  if (!user.empty()) argv.insert(argv.end(), {"-o", user});
  argv.emplace_back("-j");
  const os::CommandResult result = commands_.query(argv);
  if (!result.ok()) SchedulerCommands::fail(result);
  parse_qacct(result.out, keep);
}

Strings Client::names(Strings argv) const {
  const os::CommandResult result = commands_.query(std::move(argv));
  const std::string said = lower_case(result.err);
  if (result.exited_with(1) && (said.starts_with("no ") || contains(said, "no queues remaining"))) return {};
  if (!result.ok()) SchedulerCommands::fail(result);
  return word_list(result.out);
}

std::vector<Settings> Client::objects(const std::string& option, const Strings& object_names) const {
  if (object_names.empty()) return {};
  Strings argv{"qconf"};
  for (const std::string& name : object_names) argv.insert(argv.end(), {option, name});
  return parse_objects(commands_.output(argv));
}

std::map<std::string, Complex> Client::complexes() const {
  return parse_complexes(commands_.output({"qconf", "-sc"}));
}

AllocationRules Client::allocation_rules(const std::string& queue) const {
  AllocationRules rules;
  for (Settings& environment : objects("-sp", names({"qconf", "-spl"}))) {
    rules[environment["pe_name"]] = environment["allocation_rule"];
  }
  if (queue.empty()) return rules;
  // qsub has the better words for a queue that does not exist.
  const std::vector<Settings> found = parse_objects(commands_.query({"qconf", "-sq", queue}).out);
  return found.size() == 1 ? offered_by(found[0], std::move(rules)) : rules;
}

std::vector<Host> Client::hosts() const {
  std::vector<Host> found = parse_hosts(commands_.output({"qhost", "-xml", "-q"}));
  Strings host_names;
  for (const Host& host : found) host_names.push_back(host.name);
  // qhost shows only the hardware and what is still free.
  std::vector<Settings> settings = objects("-se", host_names);
  if (settings.size() != found.size())
    throw UnreachableError("qconf did not describe every host that qhost lists");
  for (std::size_t at = 0; at < found.size(); ++at)
    add_resources(found[at].capacity, settings[at]["complex_values"]);
  return found;
}

CellConfiguration Client::configuration() const {
  return {.complexes = complexes(),
          .rules = allocation_rules(""),
          .queues = objects("-sq", names({"qconf", "-sql"})),
          .hosts = hosts(),
          .usable = names({"qselect", "-U", os::login_name()})};
}

Settings Client::global_settings() const {
  Settings settings;
  for (Settings& part : parse_objects(commands_.output({"qconf", "-sconf"}))) settings.merge(part);
  return settings;
}

}  // namespace rq::gridengine
