#include "pbs/captures.hpp"

namespace rq::test {

TEST_CASE("PBS: a script's directives are counted or passed on", "[pbs]") {
  const FakeCommands pbs("pbs");
  const Directives read = pbs->read_script(
      "#!/bin/bash\n#PBS -N a -q long -A p1 -V\n# note\n\n#PBS -l "
      "select=2:ncpus=8:mpiprocs=8:mem=16GB:ngpus=1,walltime=10:00\n"
      "#PBS -J 0-8:2%2 -W depend=afterok:5.s -joe # why\necho\n#PBS -l walltime=5\n");
  CHECK(read.size == Size{.nodes = 2, .cores = 8, .mem = GiB * 16, .gpus = 1, .time = 10min});
  CHECK((read.name == "a" && read.account == "p1" && read.partitions == Strings{"long"}));
  CHECK(read.array == Array{{0, 2, 4, 6, 8}, 2});
  CHECK_THAT(read.warnings.at(0), mentions("line 8"));
  const std::string words =
      pbs.words({.grant = {.nodes = 2, .cores = 8, .mem = GiB}, .directives = read.options});
  CHECK_THAT(words, mentions("-l select=2:mem=1gb:mpiprocs=8:ncpus=8 ") &&
                        mentions("-W depend=afterok:5.s") && mentions("-j oe"));
  CHECK_THAT(words, !mentions("place") && !mentions("-V"));

  const Directives bare = pbs->read_directives({"-l mem=30,ncpus=2,walltime=90", "-l place=excl"});
  CHECK(bare.size == Size{.cores = 2, .mem = Bytes{30}, .time = 90s, .exclusive = true});
  CHECK_THAT(bare.warnings.at(0), mentions("30 bytes"));
  CHECK(pbs->read_directives({"-l nodes=2:ppn=4,mem=8gb"}).size ==
        Size{.nodes = 2, .cores = 4, .mem = GiB * 4});
  for (const std::string bad :
       {"-l mem=1.5gb", "-l walltime=1-00:00:00", "-l select=1:ncpus=1,mem=1gb",
        "-l select=1:ncpus=1+2:ncpus=4", "-l select=1:ncpus=x", "-I", "-t 1-3", "-q", "-N 'a", "-J 5-1"}) {
    CHECK_THAT(error_of([&] { pbs->read_script("#!/bin/sh\n#PBS " + bad); }), mentions("line 2: "));
  }
}

TEST_CASE("PBS: a grant becomes chunks, in the site's dialect", "[pbs]") {
  const FakeCommands pbs("pbs");
  const Grant grant{.nodes = 2, .cores = 3, .gpus = 1, .mem = MiB * 2100, .time = 36h};
  CHECK_THAT(
      pbs.words(
          {.token = "ab", .name = "1 a$(b)", .grant = grant, .directives = {"-l select=:model=x", "-v A=1"}}),
      mentions("-l place=scatter -l select=2:mem=2100mb:model=x:ncpus=3:ngpus=1 -l walltime=36:00:00 -f -N "
               "job1_a__b_") &&
          mentions("-m n") && mentions("-v RQ_SUBMISSION=ab,A=1"));
  CHECK_THAT(pbs.words({.grant = {.nodes = 2, .cores = 3, .layout = {.tasks = 5}}}),
             mentions("select=1:mpiprocs=3:ncpus=3+1:mpiprocs=2:ncpus=2"));
  CHECK_THAT(pbs.words({.array = Array{{4}}}), mentions("-J 4-5:2") && mentions("-r y"));
  CHECK_THAT(FakeCommands("pbs", {{"request", "job"}, {"gpu_resource", "gpu"}}).words({.grant = grant}),
             mentions("-l gpu=2 -l mem=4200mb -l ncpus=6 -l walltime"));
  CHECK_THROWS_AS(pbs.words({.array = Array{{1, 2, 5}}}), UnsupportedError);
  CHECK_THROWS_AS(pbs.words({.qos = "high"}), UnsupportedError);
  CHECK_THAT(error_of([&] { pbs.words({.grant = {.gpus = 1, .gpu_type = "a100"}}); }),
             mentions("gpu_type_resource"));
}

TEST_CASE("PBS: a job without memory asks for its share, where the queue would give it everything", "[pbs]") {
  if (!have_captures()) return;
  const FakeCommands pbs("pbs");
  pbs.answer("qstat", "if [ $1 = -Bf ]; then " + replay({"server.json"}) + "; fi; " + replay({"queues.txt"}));
  CHECK_FALSE(pbs->forgets_jobs());
  CHECK_THAT(pbs.words({.grant = {.cores = 2}}), mentions("select=1:mem=8gb:ncpus=2"));
  CHECK_THAT(pbs.words({.partition = "route"}), mentions("select=1:mem=4gb:ncpus=1"));
  CHECK_THAT(pbs.words({.partition = "debug"}), mentions("select=1:ncpus=1"));
  CHECK(pbs.calls() == "qstat -Bf\nqstat -Qf\n");
  const SchedulerSetup again{{.command_dir = pbs.folder.path().string()}, pbs.folder.path() / "state"};
  CHECK_FALSE(backend_named("pbs").connect(again)->forgets_jobs());
  CHECK(pbs.calls().empty());
  CHECK(FakeCommands("pbs")->forgets_jobs());
}

TEST_CASE("PBS: the job starts in its directory with its environment, which qstat never sees", "[pbs]") {
  const FakeCommands pbs("pbs");
  const std::string odd = "it's $(x) \"a\",\nb";
  const Submission submission{.name = "n m",
                              .array = Array{{2, 3}},
                              .output = "%x %j-%%'.log",
                              .directory = pbs.folder.path(),
                              .environment = os::Environment({"ODD=" + odd, "NCPUS=9", "PBS_JOBID=old",
                                                              "UID=5", "BASH_FUNC_f%%=() { echo in f\n}"}),
                              .body = "f; echo \"$ODD|$NCPUS|$PBS_JOBID|$PWD\" >&2",
                              .folder = pbs.folder.path() / "spool"};
  const Invocation invocation = pbs->prepare(submission);
  CHECK_THAT(join(invocation.argv, " ") + invocation.input, !mentions("ODD"));
  pbs.answer("qsub", "cd /; env -i 'PBS_JOBID=7[3].s' PBS_ARRAY_INDEX=3 NCPUS=2 /bin/bash && echo '7[].s'");
  CHECK(pbs->submit(submission, invocation).base_id == "7[].s");
  CHECK(os::read_file(pbs.folder.path() / "n m 7_3-%'.log") ==
        "in f\n" + odd + "|2|7[3].s|" + pbs.folder.path().string() + "\n");
  CHECK(pbs->job_id("7[].s", 3) == "7[3].s");
}

TEST_CASE("Torque: nodes, ppn and the two forms of memory", "[pbs]") {
  const FakeCommands torque("torque");
  const Directives read = torque->read_script(
      "#PBS -l nodes=2:ppn=8:gpus=1:fast,pmem=1gb,walltime=1:02:00:00\n#PBS -t 1,10-11%2 -d /w -n\n");
  CHECK(read.size ==
        Size{.nodes = 2, .cores = 8, .mem_per_core = GiB, .gpus = 1, .time = 26h, .exclusive = true});
  CHECK((read.array == Array{{1, 10, 11}, 2} && read.directory == "/w"));
  CHECK(torque->read_directives({"-l nodes=2:ppn=2,mem=8gb"}).size.mem == GiB * 4);
  CHECK(torque->read_directives({"-l procs=9"}).size.tasks == 9);
  for (const char* bad : {"-l select=1", "-J 1-3", "-l nodes=1:ppn=2+2:ppn=3", "-L tasks=2"})
    CHECK_THROWS_AS(torque->read_directives({bad}), InputError);

  CHECK_THAT(torque.words({.grant = {.exclusive = true}}), mentions(" -n "));
  const Grant one{.cores = 4, .mem = GiB * 8};
  CHECK_THAT(torque.words({.name = "a-name-of-twenty-five", .grant = one}),
             mentions("-l mem=8gb -l nodes=1:ppn=4") && mentions("-N a-name-of-twent "));
  CHECK_THAT(torque.words({.grant = {.nodes = 2, .cores = 4, .gpus = 1, .mem = GiB * 8},
                           .array = Array{{0, 2, 4, 5}, 3},
                           .directives = read.options}),
             mentions("-l nodes=2:ppn=4:gpus=1:fast -l pmem=2gb -t 0,2,4-5%3"));
  CHECK_THAT(FakeCommands("torque", {{"memory", "pmem"}}).words({.grant = one}), mentions("pmem=2gb"));
}

}  // namespace rq::test
