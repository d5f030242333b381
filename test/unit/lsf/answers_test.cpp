#include "rq/scheduler/lsf/bacct.hpp"
#include "rq/scheduler/lsf/cluster.hpp"
#include "rq/scheduler/lsf/jobs.hpp"
#include "support/fake_commands.hpp"

namespace rq::test {
namespace {

Instant utc(std::string_view text) { return to_instant(text, Zone::utc).value(); }

Observation lsf_job(const lsf::Row& row) { return lsf::observation_of(row, {}, utc("2027-01-10")).value(); }

std::vector<lsf::Row> captured_rows(const std::string& name) {
  return lsf::read_rows(shared_text("samples/lsf/" + name).value()).value();
}

}  // namespace

TEST_CASE("LSF: real bjobs records, whose times have no year", "[lsf]") {
  if (!shared_file("samples/lsf")) return;
  const Observation done = lsf_job(captured_rows("bjobs-usage-fields.json").at(0));
  CHECK((done.state == State::completed && done.job_id == "22005" && done.account.empty() &&
         done.held.time == 10min));
  const Run& run = done.runs.at(0);
  CHECK((run.started == utc("2026-12-28T19:56") && run.ended == run.started + 1s && run.elapsed == 1s));
  CHECK((run.exit_code == 0 && run.cores == 1 && run.cpu == 1s && run.peak_mem == to_bytes("5.2G")));
  const auto finished = captured_rows("bjobs-finished.json");
  CHECK((lsf_job(finished.at(0)).ended == utc("2027-01-07T09:59") &&
         lsf_job(finished.at(5)).state == State::completed));
  const auto live = captured_rows("bjobs-run-pend.json");
  const Observation waiting = lsf_job(live.at(6));
  CHECK((waiting.state == State::pending && waiting.held.cores == 2 && waiting.held.mem == MiB * 512));
  CHECK_THAT(waiting.reason, mentions("no suitable hosts"));
  const auto sample = lsf::sample_of(live, "me").jobs;
  CHECK((sample.at(0).count == 4 && sample.at(1).activity == QueueSample::Activity::waiting_otherwise));
  CHECK_FALSE(lsf::read_rows(shared_text("samples/lsf/bjobs-default-multihost.txt").value()));
  CHECK(lsf::topology_of(
            {.queues = "QUEUE: a\nHOSTS: all\n", .slots = shared_text("samples/lsf/bhosts.json").value()})
            .node_groups.at(0)
            .cores == 4);
}

TEST_CASE("LSF: the reason, not the exit code, says how a job ended (reconstructed)", "[lsf]") {
  const auto job_with = [](const std::string& stat, const std::string& reason) {
    return lsf_job({{{"JOBID", "7"},
                     {"JOBINDEX", "2"},
                     {"JOB_NAME", "a[2]"},
                     {"JOB_DESCRIPTION", "rq:00ff mine"},
                     {"STAT", stat},
                     {"EXIT_CODE", "130"},
                     {"EXIT_REASON", reason},
                     {"START_TIME", "Apr 12 18:10:55 2025"},
                     {"FINISH_TIME", "Apr 12 22:27:01 2025 L"},
                     {"RUN_TIME", "34 second(s)"},
                     {"RUNTIMELIMIT", "3.0/hostA"}}});
  };
  const Observation failed = job_with("EXIT", "");
  CHECK((failed.state == State::failed && failed.job_id == "7[2]" && failed.name == "a" &&
         failed.token == "00ff"));
  CHECK((failed.runs.at(0).elapsed == 34s && failed.runs[0].started == utc("2025-04-12T18:10:55") &&
         failed.held.time == 3min));
  CHECK(job_with("EXIT", "TERM_RUNLIMIT: job killed").state == State::timeout);
  CHECK(job_with("EXIT", "job killed after reaching LSF memory usage limit").state == State::out_of_memory);
  CHECK(job_with("EXIT", "TERM_OWNER: job killed by owner").state == State::cancelled);
  CHECK(job_with("EXIT", "TERM_PREEMPT").runs.at(0).interrupted);
  CHECK(job_with("PSUSP", "").state == State::held);
  for (const char* stat : {"RUN", "SSUSP", "UNKWN", "ZOMBI"})
    CHECK_FALSE(job_with(stat, "").runs.at(0).ended);
}

TEST_CASE("LSF: bjobs is judged by its output, not its exit status (reconstructed)", "[lsf]") {
  const FakeCommands lsf("lsf");
  const auto status_from = [&](const std::string& script) {
    lsf.answer("bjobs", script);
    return lsf->observe({.jobs = {{.token = "00ff"}}});
  };
  const std::string twice =
      R"(echo Welcome; echo '{"COMMAND":"bjobs","RECORDS":[{"JOBID":"4","ERROR":"Job <4> is not found"},)"
      R"({"JOBID":"5","STAT":"PEND","JOB_DESCRIPTION":"rq:00ff"},{"JOBID":"6","STAT":"PEND","JOB_DESCRIPTION":"rq:00ff"})";
  const Status status = status_from("[ $LSB_NTRIES = 1 ] || exit; " + twice + "]}'; exit 255");
  CHECK((status.complete && status.jobs.size() == 2 && status.jobs[1].token == "00ff"));
  CHECK(status_from("echo No job found >&2; exit 255").jobs.empty());
  for (const std::string& script :
       Strings{twice + "'", "exit 0", "echo 'LSF is down. Please wait ...' >&2"}) {
    CHECK_THROWS_AS(status_from(script), UnreachableError);
  }
}

TEST_CASE("LSF: bacct's folded prose gives each run (reconstructed)", "[lsf]") {
  const auto entry = [](const std::string& start, const std::string& end) {
    return "----\n\nJob <12[3]>, Job Name <a[3]>, User <me>, Project <p1>, Status <EXIT>, Queue <nor\n"
           "                     mal>, Command <echo , User <x>>, Job Description <rq:00ff>\n"
           "Thu Dec 31 23:00:00: Submitted from host <h>, CWD <$HOME>;\nThu Dec 31 " +
           start +
           ": [3] dispatched 4 Task(s) on Host(s) <4*n>, Allocated 8 Slot(s\n                     ) on "
           "Host(s) <8*n>;\n" +
           end +
           "\n\nAccounting information about this job:\n     CPU_T     WAIT     TURNAROUND   STATUS     "
           "HOG_FACTOR    MEM    SWAP\n"
           "      12.50       5            101     exit         0.0010   7.5G      0M\n";
  };
  const auto jobs = lsf::read_bacct(
      entry("23:00:05", "Thu Dec 31 23:10:05: Completed <exit>; TERM_REQUEUE_OWNER: job requeued.") +
          entry("23:30:00", "Fri Jan  1 00:30:00: Completed <exit>; TERM_RUNLIMIT: job killed."),
      {}, utc("2027-01-10"));
  REQUIRE((jobs.size() == 1 && jobs[0].runs.size() == 2));
  const Observation& job = jobs[0];
  CHECK((job.job_id == "12[3]" && job.user == "me" && job.partition == "normal" && job.token == "00ff" &&
         job.state == State::timeout));
  CHECK((job.runs[0].elapsed == 10min && job.runs[0].state == State::pending && job.runs[1].elapsed == 1h));
  CHECK((job.runs[1].cores == 8 && job.runs[1].cpu == 12'500ms && job.runs[1].peak_mem == MiB * 7680 &&
         !job.runs[1].exit_code));
}

TEST_CASE("LSF: discovery takes maxima, not defaults, and only queues that run jobs (reconstructed)",
          "[lsf]") {
  const lsf::ClusterText cluster{
      .queues =
          "QUEUE: night\nPRIO NICE STATUS\n 30 20 Open:Inact\nHOSTS: b\n\nQUEUE: normal\n -- This is the "
          "default queue.\n"
          "PRIO NICE STATUS\n 30 20 Open:Active\nDEFAULT LIMITS:\n RUNLIMIT\n 60.0 min\n MEMLIMIT\n 1 "
          "G\nMAXIMUM LIMITS:\n"
          " CPULIMIT RUNLIMIT\n 20.0 min of a   1440.0 min of a\n TASKLIMIT\n 1 2 8\n FILELIMIT MEMLIMIT\n "
          "8000 K 16 G\nHOSTS:  all ~big/\n",
      .slots =
          R"({"COMMAND":"bhosts","RECORDS":[{"HOST_NAME":"a","MAX":"16"},{"HOST_NAME":"b","MAX":"64"}]})",
      .hosts = "HOST_NAME type model cpuf ncpus maxmem\na X m 1.0 16 62.5G\nb X m 1.0 64 1T\n",
      .gpus = "HOST_NAME gpu_id gpu_model\na 0 V100 418\n  1 V100 418\n",
      .groups = "GROUP_NAME HOSTS\nbig b\n",
      .parameters = "\tRESOURCE_RESERVE_PER_TASK = Y\n\tMAX_JOB_ARRAY_SIZE = 5000\n",
      .config = "#LSF_UNIT_FOR_LIMITS=KB\nLSF_UNIT_FOR_LIMITS=GB\n"};
  const Discovery found = lsf::discovery_of(cluster);
  REQUIRE(found.queues.size() == 1);
  const Queue& queue = found.queues[0].queue;
  CHECK((queue.cores.max == 8 && queue.mem.max == GiB * 16 && queue.gpus.max == 2 && queue.time.max == 24h &&
         queue.default_time == 1h));
  CHECK((found.dialect.at("unit") == "GB" && found.dialect.at("reserve_scope") == "task" &&
         found.max_array_size == 5000));
  const auto pools = lsf::topology_of(cluster).node_groups;
  CHECK((pools.size() == 2 && pools[0].cores == 64 && pools[1].cores == 16));
}

}  // namespace rq::test
