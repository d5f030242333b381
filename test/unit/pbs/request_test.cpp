#include "pbs/captures.hpp"
#include "rq/plan/shape.hpp"

namespace rq::test {
namespace {

/// What qsub gets before rq's own options.
std::string size_words(const FakeCommands& site, const Submission& submission) {
  const std::string words = site.words(submission);
  const std::size_t start = words.find(' ');
  return std::string(trim(words.substr(start, std::min(words.find(" -f "), words.find(" -N ")) - start)));
}

/// The same for a job with these directives and flags, planned for a queue of 32-core nodes.
std::string sent_for(const FakeCommands& site, const std::string& directives, const Size& flags = {}) {
  const Directives read = site->read_script("#PBS " + directives);
  const Profile profile;
  const Queue queue{.cores = {.max = 32}, .mem = {.max = GiB * 128}, .gpus = {.max = 4}, .nodes = {.max = 8}};
  const Request request{.flags = flags, .script = read.size, .script_is_sent = true};
  const ResolvedRequest resolved = resolve(profile, request);
  return size_words(site, {.grant = shape(resolved, queue),
                           .sent = size_to_send(profile, resolved, queue),
                           .directives = read.options});
}

std::string sent_for(const FakeCommands& site, const Grant& grant, const Strings& directives = {}) {
  return size_words(site, {.grant = grant, .sent = SentSize::for_all_of(grant), .directives = directives});
}

Size size_of(const FakeCommands& site, const std::string& directives) {
  return site->read_directives({directives}).size;
}

}  // namespace

TEST_CASE("PBS: a script's directives are counted or passed on", "[pbs]") {
  const FakeCommands pbs("pbs");
  const Directives read = pbs->read_script(
      "#!/bin/bash\n#PBS -N a -q long -A p1 -V\n# note\n\n#PBS -l "
      "select=2:ncpus=8:mpiprocs=8:mem=16GB:ngpus=1,walltime=10:00,place=scatter\n"
      "#PBS -J 0-8:2%2 -W depend=afterok:5.s -joe # why\necho\n#PBS -l walltime=5\n");
  CHECK(read.size == Size{.nodes = 2, .cores = 8, .mem = GiB * 16, .gpus = 1, .time = 10min});
  CHECK((read.name == "a" && read.account == "p1" && read.partitions == Strings{"long"}));
  CHECK(read.array == Array{{0, 2, 4, 6, 8}, 2});
  CHECK_THAT(read.warnings.at(0), mentions("line 8"));
  CHECK_THAT(
      pbs.words({.directives = read.options}),
      mentions("qsub -l select=2:ncpus=8:mpiprocs=8:mem=16gb:ngpus=1 -l walltime=10:00 -l place=scatter "
               "-f -W depend=afterok:5.s -j oe -N") &&
          !mentions("-V"));

  const Directives bare = pbs->read_directives({"-l mem=30,ncpus=2,walltime=90", "-l place=excl"});
  CHECK(bare.size == Size{.cores = 2, .mem = Bytes{30}, .time = 90s, .exclusive = true});
  CHECK_THAT(bare.warnings.at(0), mentions("30 bytes"));
  CHECK(size_of(pbs, "-l nodes=2:ppn=4,mem=8gb") == Size{.nodes = 2, .cores = 4, .mem = GiB * 4});
  CHECK(size_of(pbs, "-l nodes=n1:ppn=4+n2:ppn=4#excl") == Size{.nodes = 2, .cores = 4, .exclusive = true});
  CHECK(size_of(pbs, "-l select=2,place=scatter:group=exclusive") == Size{.nodes = 2});
  CHECK(size_of(pbs, "-l min_walltime=60,max_walltime=5:00").time == 5min);
  CHECK(size_of(pbs, "-l walltime=0").all_time);
  CHECK(size_of(pbs, "-l select=:model=x") == Size{});
  CHECK(pbs->read_directives({"-W group_list=a,block=true"}).wait);
  for (const std::string bad :
       {"-l mem=1.5gb", "-l walltime=1-00:00:00", "-l select=1:ncpus=1,mem=1gb", "-l select=1:ncpus=x",
        "-l select=0", "-I", "-u some-other-user", "-t 1-3", "-q", "-N 'a", "-J 5-1"}) {
    CHECK_THAT(error_of([&] { pbs->read_script("#!/bin/sh\n#PBS " + bad); }), mentions("line 2: "));
  }
}

TEST_CASE("PBS: like chunks share nodes where the queue has too few, and are resized one by one", "[pbs]") {
  const FakeCommands pbs("pbs");
  const auto counted_in = [&](const Queue& queue, const std::string& directives) {
    const Request request{.script = size_of(pbs, directives), .script_is_sent = true};
    return shape(resolve(Profile{}, request), queue);
  };
  const std::string eight = "-l select=8:ncpus=1:mem=1gb";
  const Grant packed = counted_in({.nodes = {.max = 3}}, eight);
  CHECK(
      (packed.nodes == 3 && packed.cores == 3 && packed.total_cores() == 8 && packed.total_mem() == GiB * 8));
  CHECK(counted_in({.cores = {.min = 8}, .nodes = {}}, eight).nodes == 1);
  CHECK(counted_in({.nodes = {.max = 3}}, eight + ",place=scatter").nodes == 8);
  CHECK(counted_in({}, "-l select=1:ncpus=1+2:ncpus=3").cores == 7);
  CHECK(sent_for(pbs, "-l select=16:ncpus=1:mem=1gb", {.mem = GiB * 2}) == "-l select=16:ncpus=1:mem=2gb");
  CHECK(sent_for(pbs, "-l select=2:ncpus=8", {.nodes = 4}) == "-l select=4:ncpus=8 -l place=scatter");
}

TEST_CASE("PBS: unlike chunks are counted by their sums", "[pbs]") {
  const FakeCommands pbs("pbs");
  const std::string select = "-l select=1:ncpus=1:mem=8gb+2:ncpus=4:mem=1gb:ngpus=1";
  Size apart{.nodes = 3,
             .cores = 4,
             .mem = GiB * 8,
             .gpus = 1,
             .total_gpus = 2,
             .total_cores = 9,
             .total_mem = GiB * 10};
  CHECK(size_of(pbs, select + ",place=scatter") == apart);
  apart.min_nodes = 1;
  CHECK(size_of(pbs, select) == apart);
  const Size packed = size_of(pbs, select + ",place=pack");
  CHECK((packed.nodes == 1 && packed.cores == 9 && packed.mem == GiB * 10 && packed.gpus == 2));
}

TEST_CASE("PBS: a script's first value for a resource counts, and a command line's last", "[pbs]") {
  const FakeCommands pbs("pbs");
  const Directives script = pbs->read_script("#PBS -l walltime=5:00\n#PBS -l walltime=9:00\n");
  CHECK((script.size.time == 5min && script.options == Strings{"-l walltime=5:00"}));
  CHECK_THAT(script.warnings.at(0), mentions("line 2") && mentions("ignored"));
  CHECK(size_of(pbs, "-l walltime=5:00 -l walltime=9:00").time == 9min);
  CHECK(FakeCommands("torque")->read_script("#PBS -l walltime=5:00\n#PBS -l walltime=9:00\n").size.time ==
        9min);
}

TEST_CASE("PBS: -S names the interpreter of a script that has no #! line", "[pbs]") {
  const FakeCommands pbs("pbs");
  CHECK(pbs->read_script("#PBS -S /bin/ksh@old,/bin/tcsh\n").interpreter == Strings{"/bin/tcsh"});
  CHECK(pbs->read_script("#!/usr/bin/perl\n#PBS -S /bin/sh\n").interpreter.empty());
}

TEST_CASE("PBS and Torque: what rq did not decide is sent as it was written", "[pbs]") {
  const FakeCommands pbs("pbs");
  for (const std::string written :
       {"", "-l select=2", "-l select=ncpus=4", "-l select=8:ncpus=1", "-l select=1:ncpus=0:ngpus=0",
        "-l place=vscatter:exclhost -l select=2:ncpus=8:mem=10gb",
        "-l select=2:mpiprocs=2:ncpus=4+1:host=a:ncpus=1", "-l ncpus=4 -l mem=4096mb -l walltime=600",
        "-l nodes=2:ppn=4:fast#excl -l mem=8gb", "-l mem=0", "-l min_walltime=60"}) {
    CHECK(sent_for(pbs, written) == written);
  }
  const FakeCommands torque("torque");
  for (const std::string written :
       {"", "-l nodes=2", "-l nodes=2:fast:ppn=8:gpus=1:exclusive_process -l mem=8gb -l pvmem=2gb",
        "-l nodes=1:ppn=2+n7:ppn=3", "-l procs=96 -l pmem=1gb", "-l nodes=1:ppn=4 -l procs=8", "-l ncpus=4",
        "-l mppwidth=96 -l mppnppn=24", "-l size=24", "-l vmem=4gb", "-l nodes=1:ppn=2 -n",
        "-l naccesspolicy=singlejob", "-L tasks=2:lprocs=4 -L tasks=1:lprocs=all:place=node"}) {
    CHECK(sent_for(torque, written) == written);
  }
}

TEST_CASE("PBS: a flag changes its own part of what was written", "[pbs]") {
  const FakeCommands pbs("pbs", {{"gpu_type_resource", "model"}, {"disk_resource", "jobfs"}});
  const std::string two = "-l select=2:mem=1gb:ncpus=8:mpiprocs=8 -l place=scatter";
  CHECK(sent_for(pbs, two, {.mem = GiB * 3}) == "-l select=2:mem=3gb:ncpus=8:mpiprocs=8 -l place=scatter");
  CHECK(sent_for(pbs, two, {.nodes = 4}) == "-l select=4:mem=1gb:ncpus=8:mpiprocs=8 -l place=scatter");
  CHECK(sent_for(pbs, two, {.time = 1h}) == two + " -l walltime=01:00:00");
  CHECK(sent_for(pbs, two, {.exclusive = true}) == two + ":excl");
  CHECK(sent_for(pbs, two, {.gpus = 0}) == two);
  CHECK(sent_for(pbs, "-l select=1:ngpus=1:model=a", {.gpus = 0}) == "-l select=1:ngpus=0");
  CHECK(sent_for(pbs, "-l select=1:ngpus=1", {.gpu_type = "a"}) == "-l select=1:ngpus=1:model=a");
  CHECK(sent_for(pbs, "-l select=1,jobfs=1gb", {.disk = GiB * 2}) == "-l select=1 -l jobfs=2gb");
  CHECK(sent_for(pbs, "", {.mem = GiB}) == "-l select=1:mem=1gb");
  CHECK(sent_for(pbs, "", {.time = 1h}) == "-l walltime=01:00:00");
  CHECK(sent_for(pbs, "", {.exclusive = true}) == "-l select=1:ncpus=32 -l place=excl");
  CHECK(sent_for(pbs, "-l ncpus=2", {.mem = GiB}) == "-l ncpus=2 -l mem=1gb");
  CHECK(sent_for(pbs, "-l ncpus=2,arch=x", {.nodes = 2}) == "-l select=2:ncpus=2:arch=x -l place=scatter");
  CHECK(sent_for(pbs, "-l nodes=2:ppn=4", {.mem = GiB}) == "-l nodes=2:ppn=4 -l mem=2gb");
  CHECK(sent_for(pbs, "-l nodes=2:ppn=4:fast,mem=2gb", {.gpus = 1}) ==
        "-l place=scatter -l select=2:ncpus=4:mpiprocs=4:fast=True:mem=1gb:ngpus=1");
  CHECK(sent_for(pbs, "-l min_walltime=60,max_walltime=90", {.time = 1h}) ==
        "-l min_walltime=60 -l max_walltime=01:00:00");
  const SentSize typed{.size = {.gpus = 1}, .decided = {.gpus = true}, .queue_gpu_type = "a100"};
  CHECK(size_words(pbs, {.sent = typed}) == "-l select=1:ngpus=1:model=a100");
  CHECK(size_words(FakeCommands("pbs"), {.sent = typed}) == "-l select=1:ngpus=1");
}

TEST_CASE("PBS: a size from flags becomes chunks, in the site's dialect", "[pbs]") {
  const FakeCommands pbs("pbs");
  const Grant grant{.nodes = 2, .cores = 3, .gpus = 1, .mem = MiB * 2100, .time = 36h};
  CHECK(sent_for(pbs, grant, {"-l select=:model=x"}) ==
        "-l select=2:model=x:ncpus=3:mem=2100mb:ngpus=1 -l place=scatter -l walltime=36:00:00");
  CHECK_THAT(pbs.words({.token = "ab", .name = "1 a$(b)", .directives = {"-v A=1", "-v B"}}),
             mentions("-f -N job1_a__b_") && mentions("-m n") && mentions("-v RQ_SUBMISSION=ab,A=1,B"));
  CHECK(sent_for(pbs, Grant{.nodes = 2, .cores = 3, .layout = {.tasks = 5, .free_nodes = true}}) ==
        "-l select=1:ncpus=3:mpiprocs=3+1:ncpus=2:mpiprocs=2");
  CHECK_THAT(pbs.words({.array = Array{{4}}}), mentions("-J 4-5:2") && mentions("-r y"));
  const FakeCommands totals("pbs", {{"request", "job"}, {"gpu_resource", "gpu"}});
  CHECK(sent_for(totals, grant) == "-l ncpus=6 -l mem=4200mb -l gpu=2 -l walltime=36:00:00");
  CHECK(sent_for(totals, "-l select=2:ncpus=4:mem=1gb+1") == "-l ncpus=9 -l mem=2gb");
  CHECK(sent_for(totals, "-l mem=1gb,storage=a+b") == "-l mem=1gb -l storage=a+b");
  CHECK_THROWS_AS(pbs.words({.array = Array{{1, 2, 5}}}), UnsupportedError);
  CHECK_THROWS_AS(pbs.words({.qos = "high"}), UnsupportedError);
  CHECK_THAT(error_of([&] { sent_for(pbs, Grant{.gpus = 1, .gpu_type = "a100"}); }),
             mentions("gpu_type_resource"));
}

TEST_CASE("PBS and Torque: a job that 0.1.0 left waiting goes out whole", "[pbs]") {
  const Grant grant{.nodes = 2, .cores = 8, .mem = GiB};
  CHECK(sent_for(FakeCommands("pbs"), grant, {"-l select=:mpiprocs=8", "-l place="}) ==
        "-l select=2:mpiprocs=8:ncpus=8:mem=1gb");
  CHECK(sent_for(FakeCommands("torque"), grant, {"-l nodes=:fast"}) == "-l nodes=2:ppn=8:fast -l pmem=128mb");
}

TEST_CASE("PBS: the server's settings are asked for once an hour", "[pbs]") {
  if (!have_captures()) return;
  const FakeCommands pbs("pbs");
  pbs.answer("qstat", "if [ $1 = -Bf ]; then " + replay({"server.json"}) + "; fi; " + replay({"queues.txt"}));
  CHECK_FALSE(pbs->forgets_jobs());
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

TEST_CASE("Torque: every form of request is counted", "[pbs]") {
  const FakeCommands torque("torque");
  const Directives read = torque->read_script(
      "#PBS -l nodes=2:ppn=8:gpus=1:fast,pmem=1gb,walltime=1:02:00:00\n#PBS -t 1,10-11%2 -d /w -n\n");
  CHECK(read.size ==
        Size{.nodes = 2, .cores = 8, .mem_per_core = GiB, .gpus = 1, .time = 26h, .exclusive = true});
  CHECK((read.array == Array{{1, 10, 11}, 2} && read.directory == "/w"));
  CHECK(size_of(torque, "-l nodes=2:ppn=2,mem=8gb,vmem=99gb").mem == GiB * 4);
  CHECK(size_of(torque, "-l nodes=2:ppn=2,vmem=8gb").mem == GiB * 4);
  CHECK(size_of(torque, "-l pvmem=2gb").mem_per_core == GiB * 2);
  CHECK(size_of(torque, "-l procs=9") == Size{.tasks = 9});
  CHECK(size_of(torque, "-l size=24") == Size{.tasks = 24});
  CHECK(size_of(torque, "-l mppwidth=96,mppdepth=2,mppnppn=12,mppmem=2gb") ==
        Size{.cores_per_task = 2, .tasks = 96, .tasks_per_node = 12, .mem_per_core = GiB});
  CHECK(size_of(torque, "-l nodes=1:ppn=2+2:ppn=3,pmem=1gb") ==
        Size{.nodes = 3, .cores = 3, .mem = GiB * 3, .total_cores = 8, .total_mem = GiB * 8});
  CHECK(size_of(torque, "-l nodes=1:ppn=4,procs=8").total_cores == 12);
  const Size tasks = size_of(torque, "-L tasks=2:lprocs=4:memory=1gb:gpus=1 -L tasks=1:place=core=2");
  CHECK((tasks.total_cores == 10 && tasks.total_mem == GiB * 2 && tasks.total_gpus == 2 && !tasks.exclusive));
  const Size whole = size_of(torque, "-L tasks=3:lprocs=all:place=node");
  CHECK((whole.exclusive && whole.nodes == 3 && !whole.min_nodes));
  CHECK(size_of(torque, "-W x=NACCESSPOLICY:SINGLEJOB").exclusive);
  CHECK_THAT(torque->read_directives({"-l select=1"}).warnings.at(0), mentions("PBS Pro's form"));
  for (const char* bad : {"-J 1-3", "-l nodes=1:ppn=x", "-L lprocs=2"})
    CHECK_THROWS_AS(torque->read_directives({bad}), InputError);
}

TEST_CASE("Torque: a flag changes its own part, in the user's spelling", "[pbs]") {
  const FakeCommands torque("torque");
  CHECK(sent_for(torque, "-l nodes=2:fast:ppn=8", {.cores = 4}) == "-l nodes=2:fast:ppn=4");
  CHECK(sent_for(torque, "-l nodes=2:ppn=8,mem=8gb", {.nodes = 4}) == "-l nodes=4:ppn=8 -l mem=16gb");
  CHECK(sent_for(torque, "-l nodes=1:gpus=1:shared", {.gpus = 0}) == "-l nodes=1");
  CHECK(sent_for(torque, "-l vmem=1gb", {.mem = GiB * 2}) == "-l vmem=2gb");
  CHECK(sent_for(torque, "-l mem=1gb,vmem=9gb", {.mem = GiB * 2}) == "-l mem=2gb -l vmem=9gb");
  CHECK(sent_for(torque, "-l mem=1gb,vmem=1gb", {.mem = GiB * 2}) == "-l mem=2gb -l vmem=2gb");
  CHECK(sent_for(torque, "-l procs=8", {.tasks = 64}) == "-l procs=64");
  CHECK(sent_for(torque, "-l procs=8", {.nodes = 2}) == "-l nodes=2:ppn=4");
  CHECK(sent_for(torque, "-l ncpus=4", {.cores = 2}) == "-l ncpus=2");
  CHECK(sent_for(torque, "-l ncpus=4", {.gpus = 1}) == "-l nodes=1:ppn=4:gpus=1");
  CHECK(sent_for(torque, "-l mppwidth=96", {.tasks = 48}) == "-l mppwidth=48");
  CHECK(sent_for(torque, "", {.mem = GiB}) == "-l mem=1gb");
  CHECK(sent_for(torque, "-l nodes=1:ppn=2", {.exclusive = true}) == "-l nodes=1:ppn=2 -n");

  const Grant one{.cores = 4, .mem = GiB * 8};
  CHECK(sent_for(torque, one) == "-l nodes=1:ppn=4 -l mem=8gb");
  CHECK(sent_for(torque, Grant{.nodes = 2, .cores = 4, .gpus = 1, .mem = GiB * 8, .gpu_type = "k80"}) ==
        "-l nodes=2:ppn=4:gpus=1:k80 -l pmem=2gb");
  CHECK(sent_for(FakeCommands("torque", {{"memory", "pmem"}}), one) == "-l nodes=1:ppn=4 -l pmem=2gb");
  const auto in_form = [&](const char* form, const Strings& directives = {}) {
    return sent_for(FakeCommands("torque", {{"memory", form}}), one, concat({"-l nodes=1"}, directives))
        .substr(17);
  };
  CHECK(in_form("vmem") == "-l vmem=8gb");
  CHECK(in_form("vmem", {"-l mem=1gb,vmem=99gb"}) == "-l vmem=8gb");
  CHECK(in_form("pvmem") == "-l pvmem=2gb");
  CHECK(in_form("pmem+vmem") == "-l pmem=2gb -l vmem=8gb");
  CHECK(in_form("pmem+vmem", {"-l pmem=1gb,vmem=99gb"}) == "-l pmem=2gb -l vmem=99gb");
  CHECK(in_form("pmem+vmem", {"-l mem=1gb"}) == "-l pmem=2gb -l vmem=8gb");
  CHECK_THAT(torque.words({.name = "a-name-of-twenty-five", .qos = "high", .array = Array{{0, 2, 4, 5}, 3}}),
             mentions("-l qos=high -t 0,2,4-5%3 -N a-name-of-twent "));
}

}  // namespace rq::test
