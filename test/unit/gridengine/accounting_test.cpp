#include <fmt/format.h>

#include "rq/scheduler/gridengine/client.hpp"
#include "rq/scheduler/gridengine/qstat.hpp"
#include "rq/scheduler/gridengine/record.hpp"
#include "rq/scheduler/registry.hpp"
#include "support/fake_commands.hpp"

namespace rq::gridengine {
namespace {

/// A line of the accounting file, for a job of two slots with 100 s and 100M a slot.
struct Line {
  int failed = 0;
  int exit_status = 0;
  int wall = 10;
  Count max_virtual = 0;
  int start = 2000;
  double cpu = 3.5;
  std::string parallel_task = "NONE";

  std::string text() const {
    return fmt::format(
        "a.q:n1:lab:ann:job:7:rq-0123456789abcdef:0:1000:{}:{}:{}:{}:{}:1.0:0.5:4096.0:0:0:0:0:0:0:0:0:0:0:0:"
        "0:0:0:"
        "NONE:dept:smp:2:0:{}:0:0:-l h_rt=100,h_vmem=100M -pe smp 2:0:{}:{}:0:0\n",
        start, start > 0 ? start + wall : 0, failed, exit_status, wall, cpu, parallel_task, max_virtual);
  }
};

/// The same job in accounting.jsonl. Releases before May 2025 call the last group "usage".
std::string json_line(int start = 1'798'000'000, std::string_view group = "eusage") {
  return fmt::format(
      R"({{"job_number":7,"task_number":3,"start_time":{0}123456,"end_time":{1}123456,"owner":"ann",)"
      R"("account":"rq-0123456789abcdef","qname":"a.q","slots":2,"job_name":"a\"b:c","submission_time":{0}000000,)"
      R"("category":"-scope global -hard -l h_rt=100,h_vmem=100M -pe smp 2","failed":0,"exit_status":3,)"
      R"("usage":{{"rusage":{{"ru_wallclock":10,"ru_utime":1.0,"ru_stime":0.5,"ru_maxrss":4096}},)"
      R"("{2}":{{"cpu":3.5,"maxvmem":8388608.0}}}}}})"
      "\n",
      start, start + 10, group);
}

std::vector<Observation> dumped(const std::string& text, std::vector<std::size_t>* bad_rows = nullptr) {
  std::vector<Observation> jobs;
  TextReader reader = TextReader::from_bytes(text, "accounting");
  backend().read_dump(reader, {[&](Observation&& job) { jobs.push_back(std::move(job)); },
                               [&](std::size_t line, const std::string&) { bad_rows->push_back(line); }});
  return jobs;
}

TEST_CASE("the failure code and the request tell how a job ended", "[gridengine]") {
  const auto state = [](const Line& line) { return dumped(line.text()).at(0).state; };
  CHECK(state({}) == State::completed);
  CHECK(state({0, 3}) == State::failed);
  CHECK(state({30, 100}) == State::failed);
  CHECK(state({100, 137}) == State::cancelled);
  CHECK(state({100, 139}) == State::failed);
  CHECK(state({37, 137, 101}) == State::timeout);
  CHECK(state({37, 137, 10, (MiB * 210).count()}) == State::out_of_memory);
}

TEST_CASE("a job's records add up, and what was not measured is unknown", "[gridengine]") {
  const std::string lost_attempt = Line{.failed = 25, .wall = 0, .start = 0}.text();
  CHECK(dumped(lost_attempt).empty());
  const auto jobs = dumped(lost_attempt + Line{.parallel_task = "1.n2"}.text() + Line{}.text());
  REQUIRE(jobs.size() == 1);
  CHECK(jobs[0].token == "0123456789abcdef");
  CHECK_FALSE(jobs[0].all_runs);
  REQUIRE(jobs[0].runs.size() == 1);
  CHECK(jobs[0].runs[0].cpu == 7s);
  CHECK_FALSE(jobs[0].runs[0].peak_mem);
  const Run reserved = dumped(Line{.max_virtual = (MiB * 200).count(), .cpu = 20}.text()).at(0).runs.at(0);
  CHECK(reserved.cpu == 1500ms);
  CHECK_FALSE(reserved.peak_mem);
}

TEST_CASE("a bad row is reported and the rest is kept", "[gridengine]") {
  const std::string text =
      "# Version: 8.1.9\n" + Line{}.text() + "a.q:cut\n" + Line{.cpu = 1e300}.text() + Line{}.text();
  std::vector<std::size_t> bad_rows;
  CHECK(backend().recognises_dump(text));
  CHECK_FALSE(backend().recognises_dump("JobID|State\n"));
  CHECK(dumped(text, &bad_rows).size() == 2);
  CHECK(bad_rows == std::vector<std::size_t>{3, 4});
}

TEST_CASE("only the recent end of a long accounting file is read", "[gridengine]") {
  const test::ScratchFolder folder;
  std::string text;
  for (int start = 1; start <= 10'000; ++start) text += Line{.wall = 0, .start = start}.text();
  std::vector<Instant> ends;
  REQUIRE(read_lines_since(folder.write("accounting", text + "a.q:being written"), from_epoch(9000),
                           [&](std::string_view line) { ends.push_back(*parse_record(line)->ended); }));
  CHECK(ends.front() <= from_epoch(9000));
  CHECK(ends.front() > from_epoch(5000));
  CHECK(ends.back() == from_epoch(10'000));
}

TEST_CASE("qacct's dates are UTC and its resident size is 1024 times too small", "[gridengine]") {
  std::vector<Record> records;
  parse_qacct(
      "=========\nqname  a.q\njobnumber 3\ntaskid undefined\nqsub_time Fri Jan  2 00:00:00 1970\nstart_time "
      "-/-\n"
      "end_time -/-\nslots 1\nfailed 30 : application error\nexit_status 137  (Killed)\nru_wallclock 4s\n"
      "ru_utime 0.011s\nru_stime 0.000s\nru_maxrss 201.000KB\ncpu 0.011s\nmaxvmem 2.000MB\nOWNER "
      "CPU\n=========\nann 1\n",
      [&](Record&& record) { records.push_back(std::move(record)); });
  REQUIRE(records.size() == 1);
  CHECK(records[0].submitted == from_epoch(86'400));
  CHECK(records[0].max_resident == MiB * 201);
  CHECK(records[0].max_virtual == MiB * 2);
}

TEST_CASE("Open Cluster Scheduler's accounting.jsonl is read (reconstructed)", "[gridengine]") {
  const std::string text =
      json_line() + "{\"job_number\":\n{\"job_number\":8}\n" + json_line(1'798'000'000, "usage");
  CHECK(backend_recognising(text)->name == "gridengine");
  CHECK(backend().recognises_dump(text.substr(0, 200)));
  CHECK_FALSE(backend().recognises_dump(R"({"name":"job_number","qname":1})"));
  std::vector<std::size_t> bad_rows;
  const auto jobs = dumped(text, &bad_rows);
  CHECK(bad_rows == std::vector<std::size_t>{2, 3});
  REQUIRE(jobs.size() == 2);
  for (const Observation& job : jobs) {
    CHECK((job.job_id == "7.3" && job.name == "a\"b:c" && job.token == "0123456789abcdef" &&
           job.user == "ann"));
    const Run& run = job.runs.at(0);
    CHECK((run.started == from_epoch(1'798'000'000) && run.elapsed == 10s && run.exit_code == 3));
    CHECK((run.cores == 2 && run.cpu == 3500ms && run.mem == MiB * 200 && run.peak_mem == MiB * 8));
  }
}

TEST_CASE("the recent end of a cell's accounting.jsonl is found without a setting", "[gridengine]") {
  const test::ScratchFolder root;
  os::make_folders(root.path() / "cell/common");
  std::string text;
  for (int at = 0; at < 3000; ++at) text += json_line(1'798'000'000 + at);
  root.write("cell/common/accounting.jsonl", text);
  const Client client({.env = {{"SGE_ROOT", root.path().string()}, {"SGE_CELL", "cell"}}});
  Count records = 0;
  client.read_records("ann", from_epoch(1'798'002'900), [&](Record&&) { ++records; }, {});
  CHECK((records >= 110 && records < 1000));
}

TEST_CASE("Open Cluster Scheduler's qacct has ISO dates and no units (reconstructed)", "[gridengine]") {
  std::vector<Record> records;
  parse_qacct(
      "=========\nqname  a.q\njobnumber 3\ntaskid undefined\npe_taskid NONE\nqsub_time 1970-01-02 "
      "00:00:00.123456\n"
      "start_time 1970-01-02 00:00:05.999999\nend_time -/-\nslots 1\nfailed 0\nexit_status 0\nru_wallclock "
      "4\n"
      "ru_utime 0.011\nru_stime 0.000\nru_maxrss 2048\ncpu 0.011\nmaxvmem 1048576\n",
      [&](Record&& record) { records.push_back(std::move(record)); });
  CHECK((records.at(0).submitted == from_epoch(86'400) && records.at(0).started == from_epoch(86'405)));
  CHECK((records.at(0).max_resident == MiB * 2 && records.at(0).max_virtual == MiB));
}

TEST_CASE("a waiting job keeps its list of queues and the upper end of its slots", "[gridengine]") {
  const auto observed = [](std::string_view range) {
    const std::string xml = fmt::format(
        "<?xml version='1.0'?><job_info><job_info><job_list><JB_job_number>2</JB_job_number><state>qw</state>"
        "<slots>2</slots><requested_pe name='smp'>{}</requested_pe><hard_req_queue>a.q@n1</hard_req_queue>"
        "<hard_req_queue>b.q</hard_req_queue></job_list></job_info></job_info>",
        range);
    return observe_entry(parse_listing(xml).at(0), {}, {}, from_epoch(0)).at(0);
  };
  CHECK(observed("2-8").partition == "a.q,b.q");
  CHECK(observed("2-8").held.cores == 8);
  CHECK_FALSE(observed("2-9999999").held.cores);
}

TEST_CASE("qstat's states are read task by task", "[gridengine]") {
  const auto observed = [](std::string_view state) {
    const std::string xml = fmt::format(
        "Notice\n<?xml version='1.0'?><job_info><job_info><job_list><JB_job_number>2</JB_job_number>"
        "<state>{}</state><tasks>3-7:2</tasks></job_list></job_info></job_info>",
        state);
    CHECK_THROWS_AS(parse_listing(xml.substr(0, xml.size() - 11)), UnreachableError);
    return observe_entry(parse_listing(xml).at(0), {}, {}, from_epoch(0)).at(2);
  };
  CHECK(observed("qw").job_id == "2.7");
  CHECK(observed("Rq").state == State::pending);
  CHECK(observed("hqw").state == State::held);
  CHECK(observed("Eqw").state == State::held);
  CHECK(observed("hr").state == State::running);
  CHECK(parse_details("<?xml version='1.0'?><unknown_jobs><ST_name>9</ST_name></unknown_jobs>").empty());
}

TEST_CASE("the slots of a job on several nodes are not taken for its cores on each", "[gridengine]") {
  const auto held = [](const std::string& environment) {
    const test::ScratchFolder stand_ins;
    stand_ins.write_program("qstat", fmt::format(R"(echo '<?xml version="1.0"?><job_info><job_info><job_list>
<JB_job_number>7</JB_job_number><state>qw</state><slots>8</slots><requested_pe name="{}"/>
</job_list></job_info></job_info>')",
                                                 environment));
    const auto cell = backend().connect({.site = {.command_dir = stand_ins.path().string()}});
    return cell->observe({{{.base_id = "7", .job_id = "7"}}}).jobs.at(0).held;
  };
  CHECK(held("smp").cores == 8);
  CHECK_FALSE(held("mpi4").cores);
}

TEST_CASE("a job in the error state has failed, but only cancel deletes it", "[gridengine]") {
  const test::FakeCommands cell("gridengine");
  cell.answer("qdel", "");
  cell.answer("qstat", R"([[ $2 == -j ]] || exec echo '<?xml version="1.0"?><job_info><job_info><job_list>
<JB_job_number>7</JB_job_number><state>Eqw</state></job_list></job_info></job_info>'
echo '<?xml version="1.0"?><detailed_job_info><djob_info><element><JB_job_number>7</JB_job_number>
<JB_account>rq-0123456789abcdef</JB_account></element></djob_info></detailed_job_info>')");
  const std::vector<JobRef> own{{.token = "0123456789abcdef", .base_id = "7", .job_id = "7"}};
  const Observation seen = cell->observe({own}).jobs.at(0);
  CHECK((seen.state == State::failed && seen.must_be_removed));
  const Observation adopted = cell->observe({{{.job_id = "7"}}}).jobs.at(0);
  CHECK((adopted.state == State::held && !adopted.must_be_removed));
  CHECK_THAT(cell.calls(), !test::mentions("qdel"));
  cell->cancel(own);
  CHECK_THAT(cell.calls(), test::mentions("qdel 7"));
}

TEST_CASE("a reused job number is not cancelled, and a missing job has not ended", "[gridengine]") {
  const test::ScratchFolder stand_ins;
  stand_ins.write_program("qstat", R"([[ $2 == -j ]] || exec echo '<?xml version="1.0"?><job_info/>'
echo '<?xml version="1.0"?><detailed_job_info><djob_info><element><JB_job_number>7</JB_job_number>
<JB_account>rq-ffffffffffffffff</JB_account></element></djob_info></detailed_job_info>')");
  stand_ins.write_program("qdel", "echo 'unable to contact qmaster'; exit 1");
  const SiteSettings site{.command_dir = stand_ins.path().string(),
                          .dialect = {{"accounting_file", (stand_ins.path() / "accounting").string()}}};
  const auto cell = backend().connect({site});
  std::vector<JobRef> jobs{{.token = "0123456789abcdef", .base_id = "7", .job_id = "7"}};
  CHECK_NOTHROW(cell->cancel(jobs));
  CHECK(cell->forgets_jobs());
  CHECK_FALSE(cell->observe({jobs}).complete);
  stand_ins.write("accounting", "");
  CHECK(cell->observe({jobs}).complete);
  CHECK(cell->observe({jobs}).jobs.empty());
  jobs[0].token = "ffffffffffffffff";
  CHECK_THROWS_AS(cell->cancel(jobs), UnreachableError);
}

}  // namespace
}  // namespace rq::gridengine
