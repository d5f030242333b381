#include "rq/scheduler/local/backend.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "rq/os/clock.hpp"
#include "rq/os/identity.hpp"
#include "rq/os/process.hpp"
#include "rq/scheduler/local/store.hpp"
#include "support/test.hpp"

using namespace rq;
using test::mentions;

namespace {

// The runner is this same executable, whose main belongs to Catch2. glibc passes main's arguments here.
[[gnu::constructor]] void serve_as_local_runner(int argc, char** argv) {
  if (const auto status = local::run_helper({argv, static_cast<std::size_t>(argc)})) _exit(*status);
}

template <typename Condition>
void eventually(Condition holds) {
  for (const os::Stopwatch clock; !holds(); os::sleep_for(10ms)) {
    if (clock.elapsed() > 60s) FAIL("it never happened");
  }
}

struct Laptop {
  test::ScratchFolder scratch;
  local::Store store{scratch.path() / "state/local"};
  std::unique_ptr<Scheduler> scheduler =
      local::backend().connect({.site = {.dialect = {{"cores", "2"}, {"mem", "1G"}, {"kill_delay", "1s"}}},
                                .state_folder = scratch.path() / "state"});

  JobRef submit(const std::string& body, Submission job = {}) const {
    job.token = os::random_token();
    job.body = body;
    job.directory = scratch.path();
    job.folder = scratch.path() / job.token;
    job.environment.set("PATH", os::search_path());
    const SubmitAnswer answer = scheduler->submit(job, scheduler->prepare(job));
    REQUIRE(answer.message.empty());
    REQUIRE(answer.status == SendStatus::accepted);
    return {.token = job.token, .base_id = answer.base_id};
  }
  std::vector<Observation> tasks(const JobRef& job) const { return scheduler->observe({{job}}).jobs; }
  Observation look(const JobRef& job) const { return tasks(job).at(0); }
  Observation finished(const JobRef& job) const {
    eventually([&] { return std::ranges::all_of(tasks(job), &Observation::settled); });
    return look(job);
  }
  std::string text(const Path& name) const { return os::read_file(scratch.path() / name).value_or(""); }
  std::string awaited_text(const Path& name) const {
    eventually([&] { return text(name).ends_with('\n'); });
    return std::string(trim(text(name)));
  }
  /// A job that fills the machine until it is cancelled.
  JobRef block() const {
    JobRef job = submit("echo $$ >blocker; exec sleep 100", {.grant = {.cores = 2}});
    awaited_text("blocker");
    return job;
  }
  void cancel(const JobRef& job) const { scheduler->cancel({&job, 1}); }
  local::TaskFiles files(const JobRef& job) const {
    return store.task(*store.submission(std::stol(job.base_id)), 0);
  }
};

// A dying process holds its locks until it is a zombie.
void await_death(const std::string& pid) {
  eventually([&] {
    const std::string status = os::read_file("/proc/" + pid + "/status").value_or("");
    return status.empty() || contains(status, "(zombie)");
  });
}

void kill_holder(const local::LockPlace& place) {
  const pid_t holder = local::lock_holder(place).value();
  REQUIRE(holder > 0);
  kill(holder, SIGKILL);
  await_death(std::to_string(holder));
}

}  // namespace

TEST_CASE("a local job runs detached, with the submitter's environment and umask", "[local]") {
  const Laptop laptop;
  const os::Descriptor callers(dup2(STDERR_FILENO, 77));
  const mode_t before = umask(027);
  const JobRef job =
      laptop.submit("echo $A ${SLURM_ARRAY_TASK_ID-none}; umask >&2; ls /proc/$$/fd/77 2>&-; exit 3",
                    {.environment = os::Environment({"A=b", "SLURM_ARRAY_TASK_ID=4"})});
  umask(before);
  const Observation seen = laptop.finished(job);
  CHECK(seen.state == State::failed);
  CHECK(seen.runs.at(0).exit_code == 3);
  CHECK(laptop.text("rq-1.out") == "b none\n0027\n");
  CHECK(laptop.look({.token = job.token}).job_id == "1");
  CHECK(laptop.tasks({.token = "another", .base_id = "1"}).empty());
  eventually([&] { return !local::lock_holder(laptop.store.runner_lock()); });
  CHECK_FALSE(os::file_exists(laptop.store.root() / "jobs/1/environment"));
}

TEST_CASE("local limits and measurements cover the whole process tree", "[local]") {
  const Laptop laptop;
  const JobRef hungry = laptop.submit(
      "for n in 1 2 3 4; do (setsid bash -c 'printf -v x %12000000s; sleep 100; :' &); done; sleep 100",
      {.grant = {.mem = MiB * 45}});
  const JobRef slow = laptop.submit("sleep 100", {.grant = {.time = 1s}});
  const JobRef busy = laptop.submit(
      "(bash -c 'ulimit -t 1; while :; do :; done' &) | cat; setsid sleep 100 & echo $! >straggler");
  CHECK(laptop.finished(hungry).state == State::out_of_memory);
  CHECK(laptop.look(hungry).runs.at(0).peak_mem > MiB * 45);
  CHECK(laptop.finished(slow).state == State::timeout);
  CHECK(laptop.look(slow).runs.at(0).exit_code == 128 + SIGTERM);
  CHECK(laptop.finished(busy).state == State::completed);
  CHECK(laptop.look(busy).runs.at(0).cpu > 900ms);
  CHECK_FALSE(os::file_exists("/proc/" + laptop.awaited_text("straggler")));
}

TEST_CASE("local jobs start in order as cores, memory and throttles allow", "[local]") {
  const Laptop laptop;
  const JobRef blocker = laptop.block();
  const std::string step = "echo -n \"<$SLURM_ARRAY_TASK_ID\" >>log; sleep 0.05; echo -n '>' >>log";
  laptop.submit(step, {.grant = {.cores = 64}, .array = parse_array("1")});
  laptop.submit(step, {.grant = {.mem = MiB * 600}, .array = parse_array("2-3")});
  laptop.submit(step, {.grant = {.cores = 2}, .array = parse_array("4")});
  const JobRef last =
      laptop.submit(step, {.name = "n", .array = parse_array("5-9:2%1"), .output = "%x-%A-%a-%j%%"});
  const auto sample = laptop.scheduler->sample_queue().jobs;
  CHECK(sample.size() == 8);
  CHECK(std::ranges::count(sample, QueueSample::Activity::waiting_otherwise, &QueueSample::Jobs::activity) ==
        2);
  CHECK(laptop.scheduler->live_load({&blocker, 1}).at(0).mem > Bytes{});
  laptop.cancel({.job_id = "5_7"});
  laptop.cancel(blocker);
  laptop.finished(last);
  CHECK(laptop.text("log") == "<1><2><3><4><5><9>");
  CHECK(os::file_exists(laptop.scratch.path() / "n-5-9-5_9%"));
  CHECK(laptop.look({.job_id = "5_7"}).state == State::cancelled);
  CHECK(laptop.look({.job_id = "5_7"}).runs.empty());

  const auto remembered = [&](TimeRange range) {
    int jobs = 0;
    laptop.scheduler->read_history({range}, {.job = [&](Observation&&) { ++jobs; }});
    return jobs;
  };
  CHECK(remembered({}) == 8);
  CHECK(remembered({.since = os::now() + 1h}) == 0);
}

TEST_CASE("a waiting local job can be resized, and a stubborn one is killed", "[local]") {
  const Laptop laptop;
  const JobRef stubborn =
      laptop.submit("trap 'echo warned' TERM; echo >ready; while :; do sleep 1 & wait; done");
  const JobRef waiting = laptop.submit("echo $SLURM_CPUS_PER_TASK", {.grant = {.cores = 2}});
  laptop.awaited_text("ready");
  CHECK(laptop.look(waiting).state == State::pending);
  const std::vector both{stubborn, waiting};
  CHECK(laptop.scheduler->update(both, {.to = {.mem = GiB}}) == "job 1 is no longer waiting");
  CHECK(laptop.finished(waiting).held.mem == GiB);
  CHECK(laptop.text("rq-2.out") == "1\n");
  laptop.scheduler->cancel(both);
  CHECK(laptop.finished(stubborn).state == State::cancelled);
  CHECK(laptop.look(stubborn).runs.at(0).exit_code == 128 + SIGKILL);
  CHECK_THAT(laptop.text("rq-1.out"), mentions("warned"));
  CHECK(laptop.look(waiting).state == State::completed);
}

TEST_CASE("local jobs end truthfully when their keepers are killed", "[local]") {
  const Laptop laptop;
  const JobRef blocker = laptop.block();
  const std::string process = laptop.awaited_text("blocker");
  const JobRef next = laptop.submit("true");
  SECTION("the runner") {
    kill_holder(laptop.store.runner_lock());
    CHECK(laptop.look(blocker).state == State::running);
    eventually(
        [&] { return laptop.store.inbox().empty() && local::lock_holder(laptop.store.runner_lock()); });
    CHECK(laptop.look(next).state == State::pending);
    laptop.cancel(blocker);
    CHECK(laptop.finished(blocker).state == State::cancelled);
  }
  SECTION("the shepherd") {
    kill_holder(laptop.files(blocker).lock());
    CHECK(laptop.finished(blocker).state == State::failed);
    CHECK(laptop.look(blocker).runs.at(0).interrupted);
  }
  SECTION("everything, as at a reboot") {
    kill_holder(laptop.store.runner_lock());
    kill_holder(laptop.files(blocker).lock());
    kill(std::stoi(process), SIGKILL);
    await_death(process);
    CHECK(laptop.finished(blocker).state == State::lost);
    CHECK_FALSE(laptop.look(blocker).runs.at(0).exit_code);
  }
  await_death(process);
  CHECK(laptop.finished(next).state == State::completed);
}

TEST_CASE("deleting the local state ends the runner and its jobs", "[local]") {
  const Laptop laptop;
  laptop.block();
  const std::string runner = std::to_string(local::lock_holder(laptop.store.runner_lock()).value());
  os::remove_tree(laptop.store.root());
  await_death(runner);
  await_death(laptop.awaited_text("blocker"));
  CHECK_FALSE(os::file_exists(laptop.store.root()));
}

TEST_CASE("another host's job is left alone, and an unposted one is started", "[local]") {
  const Laptop laptop;
  local::StoredSubmission stored{
      .token = "far", .host = "elsewhere", .argv = {"/bin/true"}, .directory = laptop.scratch.path()};
  laptop.store.add(stored, {});
  laptop.store.task(stored, 0).record({.noted = from_epoch(100), .started = from_epoch(100)});
  CHECK(laptop.look({.token = "far"}).state == State::running);
  stored.token = "near";
  stored.host = os::host_name();
  laptop.store.add(stored, {});
  CHECK(laptop.finished({.token = "near"}).state == State::completed);
}

TEST_CASE("local failures say why, and old jobs go without freeing their ids", "[local]") {
  const Laptop laptop;
  const JobRef old = laptop.submit("true", {.output = "missing/out"});
  CHECK_THAT(laptop.finished(old).reason, mentions("cannot write its output missing/out"));
  const JobRef damaged = laptop.submit("true");
  laptop.finished(damaged);
  eventually([&] { return !local::lock_holder(laptop.store.runner_lock()); });
  os::write_file(laptop.store.root() / "jobs/2/0.state", "state=comp");
  CHECK(laptop.look(damaged).state == State::lost);
  laptop.store.prune(os::now() + local::retention + one_day);
  CHECK(laptop.tasks(old).empty());
  os::remove_tree(laptop.store.root() / "last-id");
  CHECK(laptop.finished(laptop.submit("true")).job_id == "3");
}

TEST_CASE("the local queue has the size of the machine, or the profile's", "[local]") {
  const auto cores = [](const std::string& setting) {
    return local::backend()
        .connect({.site = {.dialect = {{"cores", setting}}}})
        ->discover()
        .queues.at(0)
        .queue.cores.max;
  };
  CHECK(cores("") == to_integer(trim(os::run({.argv = {"nproc"}, .environment = os::Environment{}}).out)));
  CHECK(cores("48") == 48);
  CHECK_THAT(test::error_of([&] { cores("0"); }), mentions("site.local.cores"));
}

TEST_CASE("a Slurm script's resources count locally, and its cluster settings do not", "[local]") {
  const Directives read = Laptop().scheduler->read_script(
      "#!/bin/bash\n#SBATCH --mem=2G -t 10 -p gpu -A lab --qos=high\n#SBATCH --array=1-3 -C mc\ntrue\n");
  CHECK(read.size.mem == GiB * 2);
  CHECK(read.size.time == 10min);
  CHECK(read.array == parse_array("1-3"));
  CHECK((join(read.partitions, "") + read.account + read.qos + join(read.options, "")).empty());
}
