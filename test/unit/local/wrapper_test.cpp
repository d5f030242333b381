#include "rq/scheduler/script/wrapper.hpp"

#include <algorithm>

#include "rq/os/process.hpp"
#include "support/test.hpp"

using namespace rq;
using test::mentions;

namespace {

const Traits wrapper_traits{.index_variable = "TASK", .cores_expression = "$SLOTS"};

struct Wrapped {
  test::ScratchFolder scratch;
  WrapperPlan plan{.folder = scratch.path()};

  WrappedTask& add(const std::string& script) {
    return plan.tasks.emplace_back(WrappedTask{.id = 7, .argv = {"bash", "-c", script}});
  }
  os::CommandResult run(Strings variables = {}, const std::string& input = "") const {
    variables.push_back("PATH=" + os::search_path());
    return os::run({.argv = {"bash", scratch.write("job.sh", wrapper_body(plan, wrapper_traits))},
                    .input = input,
                    .environment = os::Environment(variables),
                    .directory = scratch.path(),
                    .deadline = 15s});
  }
};

}  // namespace

TEST_CASE("a job sees its grant and nothing of an enclosing job or of the wrapper", "[wrapper]") {
  Wrapped job;
  job.plan.record = GENERATE(false, true);
  job.add("env | grep -iE 'rq_|^A=|^SHELLOPTS' | sort; trap; cat; exit 3").setting = {
      .grant = {.cores = 2, .time = 90s}, .variables = {{"A", "$b 'c'"}}, .prologue = "set -af -- x; cat"};
  const auto result =
      job.run({"RQ_ID=1", "RQ_MEM_MB=5", "RQ_POOL=p", "RQ_LEDGER=l", "SHELLOPTS=errexit:nounset"}, "input");
  CHECK(result.out ==
        "A=$b 'c'\nRQ_ATTEMPT=1\nRQ_CORES=2\nRQ_GPUS=0\nRQ_ID=7\nRQ_LEDGER=l\nRQ_NODES=1\nRQ_TIME_S=90\n"
        "SHELLOPTS=braceexpand:errexit:hashall:interactive-comments:nounset\ninput");
  CHECK(result.err.empty());
  CHECK(result.exited_with(3));
}

TEST_CASE("arguments stay text and never start a line", "[wrapper]") {
  Wrapped job;
  job.scratch.write_program("-odd", "printf '[%s]' \"$@\"");
  WrappedTask& task = job.add("");
  task.argv = {"-odd", "", "a\n#SBATCH -N9", "$(id) *", "x=1"};
  task.setting.prologue = "PATH=$PWD:$PATH\n#SBATCH -N8";
  CHECK(job.run().out == "[][a\n#SBATCH -N9][$(id) *][x=1]");
  CHECK_FALSE(contains(wrapper_body(job.plan, wrapper_traits), "\n#"));
}

TEST_CASE("a large array stays short and each task finds itself", "[wrapper]") {
  Wrapped job;
  for (Count n = 0; n < 1000; ++n) {
    WrappedTask& task = job.add(n == 500 ? "echo other $RQ_ID" : "echo $RQ_ID $RQ_INDEX");
    task.id = 100 + n + (n > 900 ? 50 : 0);
    task.array_index = 1 + 2 * n;
    task.ordinal = n;
  }
  job.plan.tasks[3].output = "own output";
  CHECK(std::ranges::count(wrapper_body(job.plan, wrapper_traits), '\n') < 50);
  CHECK(job.run({"TASK=1"}).out == "100 0\n");
  CHECK(job.run({"TASK=1001"}).out == "other 600\n");
  CHECK(job.run({"TASK=1999"}).out == "1149 999\n");
  CHECK(job.run({"TASK=7"}).out.empty());
  CHECK(os::read_file(job.scratch.path() / "own output") == "103 3\n");
  CHECK_THAT(job.run({"TASK=2"}).err, mentions("no task of this array"));
  CHECK(job.run().exited_with(1));
}

TEST_CASE("the last update replaces the whole setting", "[wrapper]") {
  Wrapped job;
  WrappedTask& task = job.add("echo $RQ_MEM_MB ${OLD-none} $NEW $TASK");
  task.own_index = 4;
  task.setting = {.grant = {.mem = GiB}, .variables = {{"OLD", "1"}}, .prologue = "echo old"};
  const auto publish = [&](const std::vector<std::int64_t>& ids, Count gigabytes) {
    publish_setting(job.plan.folder, ids, {.grant = {.mem = GiB * gigabytes}, .variables = {{"NEW", "n"}}});
  };
  publish({7}, 2);
  publish({9, 7, 5}, 3);
  publish({6, 8}, 4);
  CHECK(job.run().out == "3072 none n 4\n");
}

TEST_CASE("a failing prologue fails the job", "[wrapper]") {
  Wrapped job;
  job.plan.record = GENERATE(false, true);
  job.add("echo ran").setting.prologue = GENERATE("false", "exit 0", "if", "return");
  const auto result = job.run();
  CHECK(result.exited_with(1));
  CHECK(result.out.empty());
  CHECK_THAT(result.err, mentions("the prologue failed"));
}

TEST_CASE("epilogues follow the job, and leave its exit status alone", "[wrapper]") {
  Wrapped job;
  job.plan.record = GENERATE(false, true);
  const int status = GENERATE(0, 3);
  WrappedTask& task = job.add("cat; exit " + std::to_string(status));
  const JobSetting setting{.prologue = "scratch=/x",
                           .epilogues = {"echo $scratch $RQ_CORES; exit 9", "echo $RQ_EXIT_STATUS"}};
  if (GENERATE(false, true)) {
    publish_setting(job.plan.folder, std::vector<std::int64_t>{7}, setting);
  } else {
    task.setting = setting;
  }
  const auto result = job.run({}, "input\n");
  CHECK(result.out == "input\n/x 1\n" + std::to_string(status) + "\n");
  CHECK_THAT(result.err, mentions("an epilogue failed with status 9"));
  CHECK(result.exited_with(status));
}

TEST_CASE("an epilogue runs after a signal to the wrapper or to all of the job", "[wrapper]") {
  Wrapped job;
  job.plan.record = GENERATE(false, true);
  const auto [script, status] = GENERATE(table<std::string, int>(
      {{"sleep 20 & trap 'kill -KILL $!; exit 9' INT; sleep 0.1; kill -INT $RQ_WRAPPER_PID; wait", 9},
       {"sleep 0.1; kill -TERM 0", 143}}));
  job.add(script).setting.epilogues = {"echo after $RQ_EXIT_STATUS"};
  const auto result = job.run();
  CHECK(result.out == "after " + std::to_string(status) + "\n");
  CHECK(result.exited_with(status));
}

TEST_CASE("in a sandbox a job takes its script and its updates from the copy of its folder", "[wrapper]") {
  Wrapped job;
  const Path script = Path("/not/here/token") / "job-script";
  job.plan = {.folder = script.parent_path(), .needed_files = {script}};
  job.add("").argv = {"bash", script, "/not/here/other"};
  job.scratch.write("token/job-script", "echo $RQ_CORES $1");
  publish_setting(job.scratch.path() / "token", std::vector<std::int64_t>{7}, {.grant = {.cores = 5}});
  const Traits traits{.sandbox = "\"$1\""};
  CHECK(os::run({.argv = {"bash", "-c", wrapper_body(job.plan, traits), "rq", job.scratch.path()}}).out ==
        "5 /not/here/other\n");
  job.plan.tasks[0].output = "logs/7.out";
  CHECK_THAT(test::error_of([&] { wrapper_body(job.plan, traits); }), mentions("without a folder"));
}

TEST_CASE("a job waits for files that show late, but not for ever", "[wrapper]") {
  Wrapped job;
  job.plan.needed_files = {job.scratch.path() / "late"};
  WrappedTask& task = job.add("cat late");
  SECTION("late") {
    task.setting.prologue = "(sleep 0.1; echo here >draft; mv draft late) &";
    CHECK(job.run().out == "here\n");
  }
  SECTION("never") {
    task.setting.prologue = "command() { ((SECONDS += 10)); }";
    CHECK_THAT(job.run().err, mentions("site.spool_dir"));
  }
}

TEST_CASE("a recording wrapper forwards signals and records each run", "[wrapper]") {
  Wrapped job;
  job.plan.record = true;
  const std::string name = GENERATE("TERM", "INT", "HUP", "USR1", "USR2", "QUIT", "XCPU");
  job.add("sleep 20 & trap 'kill -KILL $!; exit 9' $SIGNAL; kill -s $SIGNAL $PPID; wait");
  CHECK(job.run({"SLOTS=6", "SIGNAL=" + name}).exited_with(9));
  const auto runs = read_run_records(job.plan.folder).at(7);
  REQUIRE(runs.size() == 1);
  CHECK(runs[0].signalled);
  CHECK(runs[0].run.state == State::failed);
  CHECK(runs[0].run.exit_code == 9);
  CHECK(runs[0].run.cores == 6);
}

TEST_CASE("a recording wrapper ends when it and its job are signalled together", "[wrapper]") {
  Wrapped job;
  job.plan.record = true;
  job.add("sleep 0.02; kill -TERM 0");
  for (int run = 0; run < 20; ++run) REQUIRE(job.run().exited_with(143));
}

TEST_CASE("records survive a requeue, a killed wrapper and damage", "[wrapper]") {
  Wrapped job;
  job.plan.record = true;
  WrappedTask& task = job.add("for ((i = 0; i < 30000; ++i)); do :; done");
  CHECK(job.run().ok());
  task.argv.back() = "kill -KILL $PPID";
  job.run();
  job.scratch.write("run-7-1-1", "alive 160\nstarted 100\nended 2");
  job.scratch.write("run-7-1-2", "alive 160\nstarted x\n");
  const auto runs = read_run_records(job.plan.folder).at(7);
  REQUIRE(runs.size() == 3);
  CHECK(runs[0].run == Run{.started = from_epoch(100), .elapsed = 60s});
  const auto done = std::ranges::find(runs, State::completed, [](const auto& r) { return r.run.state; });
  REQUIRE(done != runs.end());
  CHECK(done->run.cpu > 5ms);
  CHECK_FALSE(done->signalled);
}

TEST_CASE("a job runs although its record cannot be written", "[wrapper]") {
  Wrapped job;
  job.plan.record = true;
  job.plan.folder /= "missing";
  job.add("echo ran");
  const auto result = job.run();
  CHECK(result.ok());
  CHECK(result.out + result.err == "ran\n");
}
