// squeue and sacct are stand-ins here, for answers and faults that a real Slurm does not give on demand.
#include <map>

#include "rq/scheduler/registry.hpp"
#include "rq/scheduler/slurm/status/listing.hpp"
#include "support/test.hpp"

namespace rq::slurm {
namespace {

// Prints each of its rows, "Field=value;Field=value", with the fields and the separator that were asked for.
constexpr std::string_view stand_in_body = R"(
echo "${0##*/} $*" >> "${0%/*}/calls"
for word; do
  case $word in
    --delimiter=*) end=${word#*=} ;;
    --format=*) fields=${word#*=} ;;
    --Format=*) end=${word##*:}; fields=${word#*=}; fields=${fields//":$end"/} ;;
  esac
done
echo "A banner"
[[ $* == *--noheader* ]] || echo "JOBID$end"
while IFS= read -r row; do
  for field in ${fields//,/ }; do
    value=
    [[ ";$row" =~ \;$field=([^;]*) ]] && value=${BASH_REMATCH[1]}
    printf '%b%s' "$value" "$end"
  done
  echo
done < "$0.rows"
)";

struct StandIns {
  test::ScratchFolder folder;
  const std::string token = "0123456789abcdef";
  const JobRef job{.token = token, .base_id = "7", .job_id = "7", .submitted = from_epoch(1'000'000)};

  void answer(const std::string& command, const std::string& rows, const std::string& first = "") const {
    folder.write_program(command, first + std::string(stand_in_body));
    folder.write(command + ".rows", rows);
  }
  std::unique_ptr<Scheduler> connect() const {
    return backend().connect(
        {.site = {.command_dir = folder.path().string()}, .state_folder = folder.path() / "state"});
  }
  Status observe(const JobRef& wanted) const { return connect()->observe({.jobs = {wanted}}); }
  std::string calls() const { return os::read_file(folder.path() / "calls").value_or(""); }
};

const std::string listed_end =
    "JobArrayID=7;State=FAILED;exit_code=768;SubmitTime=1000000;StartTime=1000010;EndTime=1000020;TimeUsed=0:"
    "10;"
    "NumCPUs=5;NodeList=c1\n";
const std::string recorded_end =
    "JobID=7;State=COMPLETED;Submit=1000000;Start=1000010;End=1000020;ElapsedRaw=10;AllocCPUS=5;"
    "SubmitLine=sbatch --comment=rq:0123456789abcdef --parsable\n";

}  // namespace

TEST_CASE_METHOD(StandIns, "a waiting job shows its true size, whatever its name, without sacct", "[slurm]") {
  answer("sacct", "");
  answer("squeue",
         "JobArrayID=7;State=PENDING;Reason=JobHeldUser;NumCPUs=1;MinCpus=5;tres-alloc=mem=9000M,node=1;"
         "Name=a|\\x1f\\n8|b;Comment=rq:0123456789abcdef x\n");
  const Status status = observe(job);
  REQUIRE(status.jobs.size() == 1);
  CHECK(status.jobs[0].name == "a|\x1f\n8|b");
  CHECK(status.jobs[0].token == token);
  CHECK(status.jobs[0].state == State::held);
  CHECK(status.jobs[0].held == Size{.nodes = 1, .cores = 5, .mem = MiB * 9000, .gpus = 0});
  CHECK_THAT(calls(), !test::mentions("sacct"));
}

TEST_CASE_METHOD(StandIns, "absent accounting is an answer, and failing accounting is not", "[slurm]") {
  answer("squeue", listed_end);
  const bool failing = GENERATE(false, true);
  answer("sacct", "",
         failing ? "echo 'sacct: error: refused' >&2; exit 1"
                 : "echo 'Slurm accounting storage is disabled' >&2; exit 1");
  const Status status = observe(job);
  CHECK(status.complete == !failing);
  CHECK(status.jobs.at(0).settled == !failing);
  CHECK(status.jobs.at(0).runs.at(0).exit_code == 3);
  CHECK(status.jobs.at(0).runs.at(0).cores == 5);
  CHECK(connect()->forgets_jobs());
}

TEST_CASE_METHOD(StandIns, "a purged job is found by id or token, and a reused id is not taken for it",
                 "[slurm]") {
  answer("squeue", "JobArrayID=7;State=RUNNING;Comment=rq:ffffffffffffffff\n");
  answer("sacct",
         "JobID=7;State=FAILED;Submit=500;Start=510;End=520;ElapsedRaw=10;AllocCPUS=1\n" + recorded_end);
  const Status status = observe(job);
  REQUIRE(status.jobs.size() == 1);
  CHECK(status.jobs[0].state == State::completed);
  CHECK(status.jobs[0].runs.size() == 1);
  answer("scancel", "");
  connect()->cancel({&job, 1});
  CHECK_THAT(calls(), !test::mentions("scancel"));
  answer("squeue", "");
  CHECK(observe({.token = token, .submitted = job.submitted}).jobs.at(0).job_id == "7");
}

TEST_CASE_METHOD(StandIns, "a plain job that gets the id at once is told by its command line", "[slurm]") {
  const std::string row = "JobID=7;State=FAILED;Submit=1000030;Start=1000030;End=1000040;Comment=theirs;";
  answer("squeue", "");
  answer("sacct", recorded_end + row + "SubmitLine=sbatch job.sh\n");
  const Status status = observe(job);
  REQUIRE(status.jobs.size() == 1);
  CHECK(status.jobs[0].state == State::completed);
  CHECK(status.jobs[0].runs.size() == 1);
  // These may be rq's own job, whose comment the site has replaced.
  answer("sacct", row + GENERATE("\n", "SubmitLine=sbatch --comment=theirs --parsable --ignore-pbs\n"));
  CHECK(observe(job).jobs.size() == 1);
}

TEST_CASE_METHOD(StandIns, "a task that was struck from a known array is cancelled", "[slurm]") {
  const JobRef task{.token = token, .base_id = "7", .job_id = "7_2", .index = 2, .submitted = job.submitted};
  answer("squeue", "");
  answer("sacct", "");
  CHECK(observe(task).jobs.empty());
  answer("sacct", "JobID=7_[1-3];State=PENDING;Submit=1000000\n");
  CHECK(observe(task).jobs.at(0).state == State::pending);
  answer("sacct", "JobID=7_[1,3];State=PENDING;Submit=1000000\n");
  CHECK(observe(task).jobs.at(0).state == State::cancelled);
}

TEST_CASE_METHOD(StandIns, "an sacct from before SubmitLine is asked without it", "[slurm]") {
  answer("squeue", "");
  answer("sacct", recorded_end,
         "[[ $* = *SubmitLine* ]] && { echo 'Invalid field requested: \"SubmitLine\"' >&2; exit 1; }");
  CHECK(observe(job).jobs.at(0).settled);
}

TEST_CASE_METHOD(StandIns, "a listing that fails or is cut short says nothing", "[slurm]") {
  answer("squeue", listed_end,
         GENERATE("exit 1", "[ -n \"$CUT\" ] || { CUT=1 \"$0\" \"$@\" | head -c 60; exit; }"));
  CHECK_THROWS_AS(observe(job), UnreachableError);
}

TEST_CASE_METHOD(StandIns, "accounting is probed once for many submissions", "[slurm]") {
  answer("sacct", "");
  CHECK_FALSE(connect()->forgets_jobs());
  CHECK_FALSE(connect()->forgets_jobs());
  CHECK(split_lines(calls()).size() == 1);
}

TEST_CASE("only jobs that would start if there were room wait for resources", "[slurm]") {
  using enum QueueSample::Activity;
  std::map<QueueSample::Activity, Count> cores;
  for (const auto& jobs :
       read_queue_sample("1|RUNNING|None|a|4|1|1|N/A|\n2|PENDING|Priority|a,b|1|5|1|1-19:2%3|\n"
                         "2|PENDING|AssocMaxJobsLimit|a|100|1|1|N/A|\n",
                         "|", 1)
           .jobs) {
    CHECK(jobs.mine == (jobs.activity == running));
    CHECK(jobs.partition == "a");
    cores[jobs.activity] += jobs.cores_each * jobs.count;
  }
  CHECK(cores == decltype(cores){{running, 4}, {waiting_for_resources, 15}, {waiting_otherwise, 135}});
}

TEST_CASE("live load adds up each step once", "[slurm]") {
  const auto loads = read_live_load(
      "9.batch|cpu=00:00:08,mem=100\n9.0|cpu=00:01:00,mem=50\n9.0|cpu=00:01:00,mem=50\n8.0|mem=1\n",
      {{"9", "5_1"}});
  REQUIRE(loads.size() == 1);
  CHECK(loads[0].job_id == "5_1");
  CHECK(loads[0].cpu == 68s);
  CHECK(loads[0].mem == Bytes{150});
}

}  // namespace rq::slurm
