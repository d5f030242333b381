#include "pbs/captures.hpp"
#include "rq/scheduler/pbs/accounting.hpp"
#include "rq/scheduler/pbs/cluster.hpp"
#include "rq/scheduler/torque/xml.hpp"

namespace rq::test {
namespace {

struct ImportedLog {
  std::vector<Observation> jobs;
  std::vector<std::size_t> bad_lines;

  explicit ImportedLog(const std::string& text) {
    TextReader log = TextReader::from_bytes(text, "log");
    pbs::read_accounting_log(log, {[&](Observation&& job) { jobs.push_back(std::move(job)); },
                                   [&](std::size_t line, const std::string&) { bad_lines.push_back(line); }});
  }
};

std::vector<pbs::Record> records_in(const std::string& name) {
  return pbs::read_listing(capture(name)).records;
}

const Queue& discovered(const Discovery& discovery, std::string_view name) {
  for (const DiscoveredQueue& found : discovery.queues) {
    if (found.queue.name == name) return found.queue;
  }
  throw Error("no queue " + std::string(name));
}

}  // namespace

TEST_CASE("PBS: folded text, wide text and JSON tell the same of a job in each state", "[pbs]") {
  if (!have_captures()) return;
  struct Expected {
    std::string name;
    State state;
    std::size_t runs;
    std::optional<int> exit_code;
  };
  for (const auto& [name, state, runs, exit_code] :
       std::vector<Expected>{{"queued", State::pending, 0},
                             {"held", State::held, 0},
                             {"running", State::running, 1},
                             {"finished", State::completed, 1, 0},
                             {"failed", State::failed, 1, 3},
                             {"walltime", State::timeout, 1},
                             {"deleted-queued", State::cancelled, 0},
                             {"deleted-running", State::cancelled, 1, 143},
                             {"rerun", State::completed, 1, 0}}) {
    const Observation wide = jobs_in(capture(name + "-fw.txt")).at(0);
    for (const char* form : {"-f.txt", "-fw.txt", ".json"}) {
      CAPTURE(name, form);
      const Observation job = jobs_in(capture(name + form)).at(0);
      CHECK(job.state == state);
      REQUIRE(job.runs.size() == runs);
      CHECK((job.runs == wide.runs && job.held == wide.held && job.reason == wide.reason));
      CHECK(job.all_runs == (name != "rerun"));
      if (runs > 0) CHECK(job.runs[0].exit_code == exit_code);
    }
  }
  const Observation job = jobs_in(capture("finished-fw.txt")).at(0);
  CHECK(
      (job.job_id == "1.pbs1" && job.user == "alice" && job.account == "proj1" && job.partition == "short"));
  CHECK(job.runs.at(0) == Run{.started = from_epoch(1798171558),
                              .ended = from_epoch(1798171563),
                              .elapsed = 4s,
                              .state = State::completed,
                              .exit_code = 0,
                              .cores = 2,
                              .gpus = 0,
                              .nodes = 1,
                              .mem = GiB,
                              .cpu = 3s,
                              .peak_mem = KiB * 7480,
                              .node = "pbs1"});
  CHECK(jobs_in(capture("running-fw.txt")).at(0).held ==
        Size{.nodes = 2, .cores = 4, .mem = GiB * 2, .gpus = 0, .time = 1h});
  CHECK(jobs_in(capture("qmove-after.txt")).at(0).held.mem == GiB * 128);
  CHECK(jobs_in(capture("qalter-raise-after.txt")).at(2).held.cores == 4);
  CHECK(jobs_in(capture("qalter-lower-after.txt")).at(2).held.time == 5min);
}

TEST_CASE("PBS: a finished job is not a success for having no exit status", "[pbs]") {
  if (!have_captures()) return;
  const Observation dropped = jobs_in(capture("dependency-failed.txt")).at(0);
  CHECK((dropped.state == State::cancelled && dropped.runs.empty() && dropped.ended));
  CHECK(jobs_in(capture("killed-by-signal.txt")).at(1).runs.at(0).exit_code == 137);
  // Reconstructed, by changing a capture.
  const std::string late = capture("walltime-fw.txt");
  CHECK(jobs_in(replace_all(late, "= -29", "= -27")).at(0).state == State::out_of_memory);
  CHECK(jobs_in(replace_all(late, "= -29", "= -11")).at(0).runs.at(0).interrupted);
  CHECK(jobs_in(replace_all(late, "job_state = F", "job_state = E")).at(0).state == State::running);
}

TEST_CASE("PBS: tasks do not inherit their array's start or exit status", "[pbs]") {
  if (!have_captures()) return;
  const auto active = jobs_in(capture("array-active-t.json"));
  REQUIRE(active.size() == 5);
  CHECK((active[1].job_id == "10[1].pbs1" && active[1].base_id == "10[].pbs1" && active[1].index == 1));
  CHECK((active[1].state == State::failed && active[2].state == State::running));
  CHECK((active[3].state == State::pending && active[3].runs.empty()));
  CHECK((!active[0].runs.at(0).peak_mem && !active[0].runs.at(0).cpu));
  CHECK(jobs_in(capture("array-finished-xt.json")).at(1).runs.at(0).exit_code == 3);
  const auto deleted = jobs_in(capture("array-deleted-xt.json"));
  CHECK((deleted.size() == 3 && deleted[2].state == State::cancelled && deleted[2].runs.empty()));
  // Reconstructed: without history, ended tasks are copies of their array too.
  CHECK(jobs_in(replace_all(capture("array-active-t.json"), "\"Q\"", "\"X\"")).size() == 3);
}

TEST_CASE("PBS: odd variables, names and bytes do not spoil a listing", "[pbs]") {
  if (!have_captures()) return;
  for (const char* name : {"env-odd.json", "env-odd-f.txt", "env-odd-fw.txt", "r23-env-odd-invalid.json",
                           "env-latin1-invalid.json"}) {
    CAPTURE(name);
    const auto jobs = jobs_in(capture(name));
    CHECK((jobs.size() == 1 && jobs[0].state == State::held && jobs[0].held.cores == 1));
  }
  CHECK(jobs_in(capture("r23-numeric-name.json")).at(0).name == "1e5");
  CHECK(jobs_in(capture("r23-several-ids.json")).size() == 3);
  CHECK(jobs_in(capture("several-ids-E.json")).size() == 2);
  CHECK(records_in("qstat-empty.json").empty());
  for (const char* name : {"queues.txt", "queues.json"})
    CHECK(records_in(name).at(2).text("max_queued") == "[o:PBS_ALL=10],[u:PBS_GENERIC=2]");
  CHECK(records_in("r23-queues.json").at(0).text("max_queued") == "[o:PBS_ALL=10],[u:PBS_GENERIC=2]");

  // Reconstructed from bug reports.
  const pbs::Listing reported = pbs::read_listing(
      R"({"Jobs":{"1.s":{"a":005,"b":-00,"c":"it\'s","d":"a "b", c"},"Jobs":{"2.s":{"Variable_List":{"RQ_SUBMISSION":1234e56789012345},"job_state":"Q"}}})");
  REQUIRE((reported.whole && reported.records.size() == 2));
  CHECK((reported.records[0].text("c") == "it's" && reported.records[0].text("d") == "a \"b\", c"));
  CHECK(pbs::observations_of(reported.records, {}).at(0).token == "1234e56789012345");
}

TEST_CASE("PBS: output that is cut short never gives a job another outcome", "[pbs]") {
  if (!have_captures()) return;
  for (const char* name : {"finished-fw.txt", "finished.json"}) {
    const std::string whole = capture(name);
    std::size_t seen = 0;
    for (std::size_t length = 0; length + 3 < whole.size(); length += 7)
      seen += jobs_in(whole.substr(0, length)).size();
    CHECK(seen == 0);
  }
}

TEST_CASE("PBS: records from large sites", "[pbs]") {
  if (!have_captures()) return;
  const auto aurora = jobs_in(capture("pbs/qstat-xf-aurora.json"));
  REQUIRE(aurora.size() == 4);
  const Run& run = aurora[0].runs.at(0);
  CHECK((aurora[0].state == State::timeout && !aurora[0].all_runs && aurora[0].held.cores == 208));
  CHECK((run.cores == 8320 && run.nodes == 40 && run.elapsed == 6h + 84s && run.cpu == 45682h + 59min + 56s));
  CHECK(is_waiting(aurora[3].state));
  const auto gadi = jobs_in(capture("pbs/qstat-f-gadi.txt") + "\n\n");
  CHECK((gadi.at(0).state == State::running && gadi[0].runs.empty() && gadi[0].account == "a01"));
  CHECK((gadi.at(2).held.cores == 48 && gadi[2].held.mem == GiB * 32));
  CHECK(jobs_in(capture("pbs/qstat-xf-openpbs23.json")).at(2).state == State::running);
}

TEST_CASE("PBS: the queue sample tells waiting for room from waiting otherwise", "[pbs]") {
  if (!have_captures()) return;
  using Activity = QueueSample::Activity;
  const std::string queued = capture("queued-fw.txt");
  const std::string text = queued + capture("held-fw.txt") + capture("running-fw.txt") +
                           capture("finished-fw.txt") + replace_all(queued, "Not Running", "Can Never Run");
  const auto jobs = pbs::sample_of(pbs::read_listing(text).records, {}, "bob").jobs;
  REQUIRE(jobs.size() == 4);
  CHECK((jobs[0].activity == Activity::waiting_for_resources && jobs[0].cores_each == 32 && !jobs[0].mine));
  CHECK((jobs[1].activity == Activity::waiting_otherwise && jobs[3].activity == Activity::waiting_otherwise));
  CHECK((jobs[2].activity == Activity::running && jobs[2].cores_each == 8));
}

TEST_CASE("PBS: discovery follows limits, routes and access lists", "[pbs]") {
  if (!have_captures()) return;
  const pbs::Cluster live{
      {}, records_in("server.json").at(0), records_in("queues.txt"), records_in("pbsnodes.json")};
  const Discovery found = pbs::discovery_of(live, "alice", {});
  CHECK((found.queues.size() == 4 && found.site_name == "pbs1" && found.max_array_size == 10'000));
  const Queue& first = found.queues.at(0).queue;
  CHECK((first.name == "short" && first.cores.max == 8 && first.mem.max == GiB * 32 && first.time.max == 1h));
  CHECK((first.default_time == 10min && !first.default_mem_per_core));
  CHECK((first.is_default && !discovered(found, "long").is_default));
  CHECK((discovered(found, "route").time.max == 120h && discovered(found, "debug").mem.max == GiB * 128));
  CHECK_THAT(found.notes.at(0), mentions("open is left out"));
  const Topology topology = pbs::topology_of(live);
  CHECK((topology.node_groups.size() == 1 && topology.node_groups[0].cores == 32 && !topology.others_hidden));

  const pbs::Cluster aurora{
      {}, records_in("pbs/qstat-Bf-aurora.json").at(0), records_in("pbs/qstat-Qf-aurora.json"), {}};
  const Discovery open = pbs::discovery_of(aurora, "nobody", {});
  CHECK((open.queues.size() == 3 && open.queues[0].queue.name == "prod"));
  CHECK((discovered(open, "prod").time.max == 18h && discovered(open, "prod").nodes.max == 2048));
  CHECK(discovered(open, "debug").time.min == 5min);
  CHECK(discovered(pbs::discovery_of(aurora, "acl009", {"daos_admin"}), "validation").enabled);
  CHECK(discovered(pbs::discovery_of(aurora, "nobody", {"daos_admin"}), "alcf_daos_cn").enabled);
  CHECK(pbs::history_duration(aurora.server, pbs::Product::pbs) == 120h);
  CHECK(records_in("pbs/pbsnodes-openpbs23.json").at(0).size("resources_available.mem") == GiB);
}

TEST_CASE("PBS: discovery keeps a queue's totals, minima and caps, and leaves out reservations", "[pbs]") {
  if (!have_captures()) return;
  const auto discovery = [](const std::string& queues, const std::string& nodes) {
    const std::string sites = "openpbs-live/sites/";
    return pbs::discovery_of(
        {{}, records_in("server.json").at(0), records_in(sites + queues), records_in(sites + nodes)}, "alice",
        {});
  };
  const Discovery like = discovery("running-reservation-queues.txt", "two-like-hosts-pbsnodes.json");
  const Queue& first = discovered(like, "short");
  CHECK((first.nodes.max == 2 && first.max_total_cores == 8 && first.max_total_mem == GiB * 32));
  CHECK((first.priority == 0 && discovered(like, "debug").priority < 0));
  CHECK_THROWS(discovered(like, "R91"));
  CHECK_THAT(like.notes.back(), mentions("R91") && mentions("reservation"));

  const Discovery unlike = discovery("resources-min-queues.txt", "two-shapes-pbsnodes.json");
  const Queue& gpu = discovered(unlike, "gpu");
  CHECK((gpu.gpus.min == 1 && gpu.gpus.max == 2 && gpu.max_total_gpus == 2 && gpu.cores.max == 16));
  CHECK_THROWS(discovered(unlike, "gpu-2"));
  // A job may span both hosts if it asks of each no more than the smaller has.
  const Queue& both = discovered(unlike, "big-3");
  CHECK((both.cores.min == 8 && both.cores.max == 16 && both.nodes.max == 2 && both.gpus.max == 0));
}

TEST_CASE("PBS: a waiting task does not take its reason from a sibling", "[pbs]") {
  if (!have_captures()) return;
  const std::string text = capture("openpbs-live/sites/queued-tasks-say-subjob-finished.txt");
  const Observation first = jobs_in(text).at(0);
  CHECK((first.state == State::pending && first.reason.empty()));
  CHECK(jobs_in(replace_all(text, "Subjob finished", "Not Running: x")).at(0).reason == "Not Running: x");
}

TEST_CASE("Torque: every form of request is read back", "[pbs]") {
  // Reconstructed.
  const auto held = [](const std::string& attributes) {
    const std::string lines = replace_all(",job_state = Q," + attributes, ",", "\n    ");
    return jobs_in("Job Id: 1.s" + lines + "\n\n", pbs::Product::torque).at(0).held;
  };
  CHECK(held("Resource_List.nodes = 2:ppn=2,Resource_List.vmem = 8gb").mem == GiB * 4);
  CHECK(held("Resource_List.mem = 1gb,Resource_List.vmem = 8gb").mem == GiB);
  CHECK(held("Resource_List.mppwidth = 96,Resource_List.mppnodect = 4").cores == 24);
  CHECK(held("req_information.task_count.0 = 2,req_information.lprocs.0 = 4").cores == 8);
  CHECK(held("Resource_List.nodes = 1:ppn=1+1:ppn=4,Variable_List = RQ_SUBMISSION=ab") == Size{});
}

TEST_CASE("PBS: an end record without usage still has its run, and says which start that was", "[pbs]") {
  for (const auto& [status, state] : {std::pair{"0", State::completed}, {"1", State::failed}}) {
    const ImportedLog log(
        std::string("03/02/2026 10:00:00;E;55.s;user=pat ctime=90 start=100 Resource_List.ncpus=4 "
                    "end=7300 run_count=3 Exit_status=") +
        status + "\n");
    const Run& run = log.jobs.at(0).runs.at(0);
    CHECK((run.state == state && run.elapsed == 2h && run.cores == 4 && !run.cpu && run.start_number == 3));
  }
}

TEST_CASE("PBS: an accounting log gives every run, and jobs deleted while queued", "[pbs]") {
  if (!have_captures()) return;
  const std::string text = capture("accounting.log");
  CHECK((pbs::is_accounting_log(text) && !pbs::is_accounting_log("JobID|State\n")));
  const ImportedLog live("nonsense\n" + text);
  REQUIRE(live.jobs.size() == 3);
  CHECK(live.bad_lines == std::vector<std::size_t>{1});
  CHECK((live.jobs[0].job_id == "10[1].pbs1" && live.jobs[0].state == State::failed));
  CHECK((live.jobs[1].state == State::cancelled && live.jobs[1].runs.empty() &&
         live.jobs[1].name == "rq-deleted"));
  const auto& runs = live.jobs[2].runs;
  CHECK((runs.size() == 2 && runs[0].elapsed == 18s && runs[0].state == State::pending &&
         runs[1].elapsed == 5s));
  CHECK((live.jobs[2].all_runs && live.jobs[2].state == State::completed));
  CHECK(ImportedLog(text.substr(0, text.find("session=834"))).bad_lines == std::vector<std::size_t>{11});

  const ImportedLog casper(capture("pbs/accounting-casper.log"));
  REQUIRE((casper.jobs.size() == 4 && casper.bad_lines.empty()));
  CHECK((casper.jobs[0].state == State::failed && casper.jobs[0].held.mem == Bytes{30} &&
         casper.jobs[0].runs.size() == 2));
  CHECK((casper.jobs[1].account == "SCSG0001" && casper.jobs[1].runs.at(0).elapsed == 216s));
}

TEST_CASE("Torque: cores come from the hosts, and exit statuses are its own", "[pbs]") {
  if (!have_captures()) return;
  const Observation running = jobs_in(capture("torque/qstat-f-running.txt"), pbs::Product::torque).at(0);
  CHECK((running.runs.at(0).cores == 4 && running.held.cores == 4 && running.held.mem == GiB * 4));
  CHECK((running.runs[0].cpu == 676s && running.runs[0].started == from_epoch(1508473505)));
  const Observation late =
      jobs_in(capture("torque/qstat-f-walltime-exceeded.txt"), pbs::Product::torque).at(0);
  CHECK((late.state == State::timeout && late.runs.at(0).elapsed == 14s));

  const auto jobs =
      pbs::observations_of(torque::read_xml_listing(capture("torque/qstat-tx-arrays.xml")).records,
                           {.product = pbs::Product::torque});
  REQUIRE(jobs.size() == 7);
  for (std::size_t at = 0; at < 3; ++at) CHECK(jobs[at].runs.at(0).cores == 2);
  CHECK((jobs[3].held.nodes == 3 && jobs[0].runs[0].started == from_epoch(1562156185)));
  CHECK((jobs[5].index == 2 && jobs[5].name == "STDIN" && jobs[5].base_id.starts_with("166[].ip-")));

  // Reconstructed.
  const ImportedLog log(
      "10/20/2017 04:30:55;E;5.s;user=u jobname=a queue=q ctime=100 start=110 owner=u@s exec_host=n/0-3+m/1 "
      "Resource_List.nodes=1:ppn=4+1 end=124 Exit_status=-11 resources_used.cput=9 "
      "resources_used.walltime=00:00:14\n");
  CHECK((log.jobs.at(0).state == State::timeout && log.jobs[0].runs.at(0).cores == 5 &&
         log.jobs[0].runs[0].cpu == 9s));
}

TEST_CASE("Torque: discovery gives each shape of node that is in service", "[pbs]") {
  if (!have_captures()) return;
  // The queue is reconstructed.
  pbs::Cluster cluster{{.product = pbs::Product::torque},
                       {},
                       pbs::read_listing("Queue: batch\n    enabled = True\n    started = True\n\n").records,
                       torque::read_xml_listing(capture("torque/pbsnodes-x.xml")).records};
  cluster.nodes.push_back(torque::read_xml_listing(capture("torque/pbsnodes-gpu.txt") + "\n").records.at(0));
  const Discovery found = pbs::discovery_of(cluster, "alice", {});
  REQUIRE(found.queues.size() == 2);
  const Queue& small = discovered(found, "batch");
  const Queue& large = discovered(found, "batch-2");
  CHECK((small.cores.max == 4 && small.mem.max == MiB * 7631 && small.nodes.max == 3 && small.gpus.max == 0));
  CHECK((large.cores.max == 36 && large.gpus.max == 4 && large.partition == "batch"));
  CHECK((pbs::topology_of(cluster).node_groups.at(0).cores == 44 && pbs::topology_of(cluster).others_hidden));
}

}  // namespace rq::test
