#include "rq/scheduler/slurm/status/dump.hpp"

#include <algorithm>
#include <map>

#include "support/test.hpp"

namespace rq::slurm {
namespace {

struct Dumped {
  std::map<std::string, Observation> jobs;
  std::vector<std::size_t> bad_lines;
};

Dumped dumped(const std::string& text) {
  REQUIRE(recognises_dump(text));
  Dumped result;
  TextReader reader = TextReader::from_bytes(text, "dump");
  read_dump(reader, {[&](Observation&& job) { CHECK(result.jobs.emplace(job.job_id, job).second); },
                     [&](std::size_t line, const std::string&) { result.bad_lines.push_back(line); }});
  return result;
}

}  // namespace

TEST_CASE("a real site's sacct output gives one job for each job row", "[slurm]") {
  const auto rows = test::shared_text("samples/slurm/sacct-P-fox-2025.txt");
  if (!rows) return;
  const Dumped read = dumped(
      "JobID|JobIDRaw|User|Account|State|Start|End|AveCPU|AveDiskRead|AveDiskWrite|AveRSS|AveVMSize|"
      "ElapsedRaw|"
      "ExitCode|Layout|MaxRSS|MaxVMSize|MinCPU|ReqCPUS|ReqMem|ReqNodes|Reservation|Submit|Suspended|"
      "SystemCPU|"
      "TimelimitRaw|UserCPU|NodeList|Partition|AllocTRES|Priority|JobName\n" +
      *rows);
  const auto is_job = [](std::string_view line) { return !contains(split_once(line, '|').first, "."); };
  CHECK(std::ssize(read.jobs) == std::ranges::count_if(split_lines(*rows), is_job));
  CHECK(read.bad_lines.empty());
  const Observation& job = read.jobs.at("1956882");
  CHECK(job.state == State::out_of_memory);
  CHECK(job.runs.at(0).cores == 24);
  CHECK(job.runs.at(0).gpus == 1);
  CHECK(job.runs.at(0).elapsed == 14183s);
  CHECK(job.runs.at(0).peak_mem == KiB * 617032140);
  CHECK_FALSE(read.jobs.at("1879824").runs.at(0).cpu);
}

TEST_CASE("names, titles and bad rows cost a dump no other job", "[slurm]") {
  const Dumped read = dumped(
      "March\n\nstate|JOBNAME|Job ID|start|Elapsed|NCPUS|ReqMem\n"
      "COMPLETED|a|b|1|2026-03-01T08:00:00Z|01:00|4|1Gc\n"
      "COMPLETED|cut\n"
      "FAILED|x|2|1000|junk|1|\n"
      "COMPLETED|batch|2.batch|1000|01:00|1|\n"
      "TIMEOUT|two\nlines|3|1000|1-00:00:00|2|3Gn\n"
      "CANCELLED by 5|t|4_[1-3,7%2]|None|00:00|1|0n\n"
      "PENDING|t|5_[1,3,1...]|Unknown|00:00|1|0n\n");
  CHECK(read.bad_lines == std::vector<std::size_t>{5, 6, 11});
  CHECK(read.jobs.size() == 8);
  CHECK(read.jobs.at("1").name == "a|b");
  CHECK(read.jobs.at("1").runs.at(0).mem == GiB * 4);
  CHECK(read.jobs.at("3").name == "two\nlines");
  CHECK(read.jobs.at("3").held.mem == GiB * 3);
  CHECK(read.jobs.at("4_7").runs.empty());
}

TEST_CASE("a spreadsheet's copy of a dump reads like the dump, in local time", "[slurm]") {
  const Observation job = dumped(
                              "\"JobID\";JobName;State;Start;End;AllocCPUS;ReqMem\n"
                              "1;\"a;\"\"b\";COMPLETED;2026-03-01 08:00:00;2026-03-01 09:00:00;2;1,5G\n")
                              .jobs.at("1");
  CHECK(job.name == "a;\"b");
  CHECK(job.held.mem == MiB * 1536);
  CHECK(job.runs.at(0).started == to_instant("2026-03-01T08:00", Zone::local));
  CHECK(job.runs.at(0).elapsed == 1h);
  CHECK_FALSE(recognises_dump("name,state,cores\n"));
  CHECK_THAT(test::error_of([] { dumped("JobID|Start|End\n"); }), test::mentions("no State column"));
  CHECK_THAT(test::error_of([] { dumped("JobID  State  End\n----- -----\n"); }), test::mentions("sacct -P"));
}

TEST_CASE("every run of a requeued job is kept, and a job's peak is that of all its tasks", "[slurm]") {
  const Dumped read = dumped(
      "JobID|State|ExitCode|Submit|Start|End|AllocTRES|TotalCPU|NTasks|MaxRSS|TRESUsageInTot\n"
      "1|NODE_FAIL|0:0|90|100|110|cpu=4,mem=1G|00:00:00|||\n"
      "2|COMPLETED|0:0|90|100|110|cpu=4,mem=1G|00:01.5|||\n"
      "2.0|COMPLETED|0:0|90|100|105|cpu=4|00:01|4|10M|mem=40M\n"
      "2.1|COMPLETED|0:0|90|105|110|cpu=2|00:00|2|20M|mem=30M\n"
      "2.2|COMPLETED|0:0|90|105|110|cpu=1|00:00|1|20M|\n"
      "3|COMPLETED|0:0|90|100|110|cpu=4,mem=1G|00:01|||\n"
      "3.0|COMPLETED|0:0|90|100|110|cpu=4|00:01|4|10M|\n"
      "4|FAILED|0:9|90|100|110|cpu=1,mem=1G|00:01|||\n"
      "4.batch|CANCELLED by 0|0:9|90|100|110|cpu=1|00:01|1||\n"
      "5|FAILED|0:9|90|100|110|cpu=1,mem=1G|00:01|||\n"
      "5.batch|CANCELLED|0:9|90|100|110|cpu=1|00:01|1|3M|\n"
      "1|COMPLETED|0:0|110|200|230|cpu=4,mem=1G|01:00|||\n");
  const Observation& requeued = read.jobs.at("1");
  REQUIRE(requeued.runs.size() == 2);
  CHECK(requeued.submitted == from_epoch(90));
  CHECK(requeued.runs[0].state == State::pending);
  CHECK(requeued.runs[0].interrupted);
  CHECK_FALSE(requeued.runs[0].cpu);
  CHECK(requeued.runs[1].elapsed == 30s);
  CHECK(read.jobs.at("2").runs.at(0).cpu == 1500ms);
  CHECK(read.jobs.at("2").runs.at(0).peak_mem == MiB * 50);
  CHECK_FALSE(read.jobs.at("3").runs.at(0).peak_mem);
  CHECK(read.jobs.at("4").state == State::out_of_memory);
  CHECK(read.jobs.at("5").state == State::failed);
  CHECK(read.jobs.at("5").runs.at(0).exit_code == 137);
}

TEST_CASE("a node's peak is the most that one may have had", "[slurm]") {
  const Dumped read = dumped(
      "JobID|State|Start|End|AllocTRES|NTasks|MaxRSS|TRESUsageInTot\n"
      "1|COMPLETED|100|110|cpu=4,node=2|||\n"
      "1.batch|COMPLETED|100|110|cpu=2,node=1|1|389M|mem=389M\n"
      "2|COMPLETED|100|110|cpu=8,node=2|||\n"
      "2.0|COMPLETED|100|110|cpu=8,node=2|8|10M|mem=80M\n"
      "3|COMPLETED|100|110|cpu=4,node=4|||\n"
      "3.0|COMPLETED|100|110|cpu=4,node=4|4|50M|mem=53M\n"
      "4|COMPLETED|100|110|cpu=8,node=2|||\n"
      "4.0|COMPLETED|100|110|cpu=4,node=1|4|10M|mem=40M\n");
  const auto run = [&](const char* id) { return read.jobs.at(id).runs.at(0); };
  CHECK(run("1").peak_on_a_node() == MiB * 389);
  CHECK((run("2").peak_on_a_node() == MiB * 70 && run("2").even_node_peak_mem == MiB * 40));
  CHECK(run("3").peak_on_a_node() == MiB * 50);
  CHECK(run("4").peak_on_a_node() == MiB * 40);
}

TEST_CASE("GPU use is weighed by the length of each step, and unknown where Slurm cannot measure it",
          "[slurm]") {
  const Dumped read = dumped(
      "JobID|State|Start|End|AllocTRES|NTasks|TRESUsageInAve|TRESUsageInMax\n"
      "1|COMPLETED|100|200|cpu=4,gres/gpu=4|||\n"
      "1.batch|COMPLETED|100|200|cpu=4|1|gres/gpuutil=0|gres/gpumem=0\n"
      "1.0|COMPLETED|100|150|cpu=4|4|gres/gpuutil=80|gres/gpumem=30000M\n"
      "2|COMPLETED|100|200|cpu=1,gres/gpu=4|||\n"
      "2.batch|COMPLETED|100|200|cpu=1|1|gres/gpuutil=396|\n"
      "3|COMPLETED|100|200|cpu=1,gres/gpu=1|||\n"
      "3.batch|COMPLETED|100|200|cpu=1|1|gres/gpumem=0,gres/gpuutil=0|\n"
      "4|COMPLETED|100|200|cpu=1,gres/gpu:1g.10gb=1,gres/gpu=1|||\n"
      "4.batch|COMPLETED|100|200|cpu=1|1|gres/gpumem=0,gres/gpuutil=0|\n"
      "5|COMPLETED|100|200|cpu=1,gres/gpu=1|||\n"
      "5.extern|COMPLETED|100|200|cpu=1|1|gres/gpuutil=0|\n");
  const auto run = [&](const char* id) { return read.jobs.at(id).runs.at(0); };
  CHECK((run("1").gpu_time == 160s && run("1").peak_gpu_mem == MiB * 30000));
  CHECK(run("2").gpu_time == 396s);
  CHECK(run("3").gpu_time == 0s);
  CHECK_FALSE((run("4").gpu_time || run("4").peak_gpu_mem || run("5").gpu_time));
}

}  // namespace rq::slurm
