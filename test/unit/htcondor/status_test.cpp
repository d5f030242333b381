#include <map>

#include "rq/scheduler/htcondor/jobs.hpp"
#include "rq/scheduler/htcondor/slots.hpp"
#include "rq/scheduler/registry.hpp"
#include "support/test.hpp"

namespace rq::htcondor {
namespace {

/// The line that -af prints for an ad written as "A=1;B=two words"; the later of two wins.
std::string printed(const Projection& projection, const std::string& attributes) {
  std::map<std::string_view, std::string_view> values;
  for (const std::string_view item : split(attributes, ';')) {
    values[split_once(item, '=').first] = split_once(item, '=').second;
  }
  Strings fields;
  for (const Strings& names : {projection.values, projection.texts}) {
    for (const std::string& name : names)
      fields.emplace_back(values.contains(name) ? values[name] : "undefined");
  }
  return join(fields, "\t") + "\n";
}

const std::string ran_once =
    "ClusterId=7;ProcId=0;RequestCpus=1;JobStartDate=1000;JobCurrentStartDate=1000;NumJobStarts=1;"
    "RemoteWallClockTime=10.0;JobStatus=4;ExitCode=0;";

Observation observed(const std::string& attributes, bool in_history = true) {
  const std::string line = printed(job_projection(), ran_once + attributes);
  return observe_job(parse_ads(line, job_projection()).at(0), in_history, from_epoch(2000));
}

TEST_CASE("completed is not success", "[htcondor]") {
  CHECK(observed("ExitSignal=15").state == State::completed);
  CHECK(observed("ExitCode=3").state == State::failed);
  CHECK(observed("ExitBySignal=true;ExitSignal=9").runs.at(0).exit_code == 137);
}

TEST_CASE("a removed job ends as what it was held for", "[htcondor]") {
  const auto removed = [](const std::string& hold) {
    return observed("JobStatus=3;LastJobStatus=5;" + hold);
  };
  CHECK(removed("LastHoldReasonCode=21;LastHoldReason=memory usage exceeded").state == State::out_of_memory);
  CHECK(removed("LastHoldReasonCode=46").state == State::timeout);
  CHECK(removed("LastHoldReasonCode=1").state == State::cancelled);
  CHECK(removed("LastJobStatus=2;LastHoldReasonCode=46").state == State::cancelled);
  const Observation unopened = removed("LastHoldReasonCode=7;LastHoldReason=/memory/x;NumJobStarts=0");
  CHECK(unopened.state == State::failed);
  CHECK(unopened.runs.empty());
  CHECK(removed("EnteredCurrentStatus=5000").runs.at(0).ended == from_epoch(1010));
  CHECK(observed("JobStatus=3;LastJobStatus=2", false).state == State::running);
}

TEST_CASE("every attempt is billed at the size that it asked for", "[htcondor]") {
  const auto runs =
      observed(
          "JobCurrentStartDate=1021;NumJobStarts=2;RemoteWallClockTime=31;LastRemoteWallClockTime=19;"
          "RequestCpus=2;CpusProvisioned=2;CumulativeSlotTime=50;RemoteUserCpu=5;CumulativeRemoteUserCpu=8")
          .runs;
  REQUIRE(runs.size() == 2);
  CHECK(runs[0].elapsed * *runs[0].cores + runs[1].elapsed * *runs[1].cores == 50s);
  CHECK(runs[0].cpu == 3s);
  CHECK(observed("JobCurrentStartDate=1013;RemoteWallClockTime=12;LastRemoteWallClockTime=1").runs.size() ==
        1);
  CHECK(observed("CpusProvisioned=32").runs.at(0).cores == 1);
  CHECK(observed("JobStatus=2;RemoteWallClockTime=0;ServerTime=1500", false).runs.at(0).elapsed == 500s);
  CHECK_FALSE(observed("ResidentSetSize_RAW=0").runs.at(0).peak_mem);
}

TEST_CASE("silence is an empty queue only if the command succeeded", "[htcondor]") {
  const test::ScratchFolder stand_ins;
  const auto pool = backend().connect({.site = {.command_dir = stand_ins.path().string()}});
  const StatusQuery query{{{.token = "abc", .base_id = "7", .job_id = "7.0"}}};
  stand_ins.write_program("condor_q", "true");
  stand_ins.write_program("condor_history", "true");
  stand_ins.write_program("condor_rm", "exit 1");
  CHECK(pool->observe(query).complete);
  CHECK_NOTHROW(pool->cancel(query.jobs));
  stand_ins.write_program("condor_history", "exit 1");
  CHECK_FALSE(pool->observe(query).complete);
  for (const char* fault : {"exit 1", "printf '7\\t0\\t'", "printf '7\\t0\\n'"}) {
    stand_ins.write_program("condor_q", fault);
    CHECK_THROWS_AS(pool->observe(query), UnreachableError);
    CHECK_THROWS_AS(pool->cancel(query.jobs), UnreachableError);
  }
}

TEST_CASE("thousands of jobs are selected by one constraint", "[htcondor]") {
  std::vector<JobRef> jobs;
  for (Count at = 0; at < 1500; ++at) {
    jobs.push_back({.token = "array", .base_id = "1", .index = at});
    jobs.push_back({.token = std::to_string(at), .base_id = "2"});
  }
  const Strings constraints = job_constraints(jobs);
  REQUIRE(constraints.size() == 1);
  CHECK_THAT(constraints[0], test::mentions(R"(RqToken =?= "array" && RqIndex >= 0 && RqIndex <= 1499)"));
}

TEST_CASE("slots of one shape are one queue, with memory that survives rounding", "[htcondor]") {
  std::string listing;
  for (const char* slot :
       {"TotalSlotMemory=2047", "TotalSlotMemory=2000", "TotalSlotMemory=9000;Arch=ppc64le",
        "TotalSlotMemory=8192;TotalSlotGPUs=2;GPUs_DeviceName=NVIDIA A100"}) {
    listing += printed(slot_projection(),
                       std::string("Arch=X86_64;FileSystemDomain=Here;TotalSlotCpus=8.0;") + slot);
  }
  listing +=
      printed(slot_projection(), "Arch=X86_64;FileSystemDomain=far;TotalSlotCpus=64;TotalSlotMemory=9000");
  const Discovery found = discover_shapes(parse_ads(listing, slot_projection()), "X86_64", "here");
  CHECK_THAT(found.notes.at(1), test::mentions("1 slot whose FileSystemDomain"));
  REQUIRE(found.queues.size() == 2);
  CHECK(found.queues[0].queue.mem.max == MiB * 1920);
  CHECK(found.queues[1].queue.gpu_types == Strings{"nvidia_a100"});
}

}  // namespace
}  // namespace rq::htcondor
