#include "rq/scheduler/gridengine/request.hpp"

#include "rq/scheduler/gridengine/cell.hpp"
#include "rq/scheduler/gridengine/directives.hpp"
#include "rq/scheduler/gridengine/resizing.hpp"
#include "rq/scheduler/registry.hpp"
#include "support/fake_commands.hpp"

namespace rq::gridengine {
namespace {

using test::error_of;
using test::mentions;

std::string qsub_line(Submission submission, const Dialect& dialect = {}) {
  submission.token = "0123456789abcdef";
  submission.directory = "/work";
  return join(qsub_invocation(submission, dialect, "smp").argv, " ");
}

/// What qsub gets for a script's lines, after the options that every job has.
std::string request_sent(const std::string& lines, Submission submission = {}) {
  submission.directives = parse_script("#$ " + lines, {}).options;
  const std::string environment = named_environment(submission.directives);
  const std::string line = join(qsub_invocation(submission, {.gpu_resource = "gpu"}, environment).argv, " ");
  return std::string(trim(line.substr(line.find("-j y") + 4)));
}

SubmitAnswer qsub_answer(int status, const std::string& out, const std::string& err = "") {
  return read_answer({.end = os::CommandResult::End::exited, .status = status, .out = out, .err = err});
}

TEST_CASE("a script's options become the request", "[gridengine]") {
  const Directives found = parse_script(
      "#!/bin/bash\n#$ -cwd -V -l h_vmem=1g,h_rt=1::,scratch=2G # why\n#$HOME/old\ntrue\n#$ -pe threads 2-4\n"
      "#$ -t 1-5:2 -tc 2 -o out.$JOB_ID.$TASK_ID -q a.q,b.q -P lab\n#$ -soft -l h_rt=5\n",
      {});
  CHECK(found.size == Size{.cores = 4, .min_cores = 2, .mem_per_core = Bytes{1'000'000'000}, .time = 1h});
  CHECK(found.array == Array{{1, 3, 5}, 2});
  CHECK(found.output == "out.%A.%a");
  CHECK(found.partitions == Strings{"a.q", "b.q"});
  CHECK(found.options == Strings{"-l h_vmem=1g,h_rt=1::,scratch=2G", "-pe threads 2-4", "-q a.q,b.q",
                                 "-soft -l h_rt=5 -hard"});
  CHECK(parse_directives({"-pe mpi 64"}, {}).size.tasks == 64);
  CHECK(parse_directives({"-l h_vmem=1G"}, {.memory_per_slot = false}).size.mem == GiB);
}

TEST_CASE("what qsub refuses, or submits nothing for, is refused with their line", "[gridengine]") {
  for (const std::string line :
       {"-l h_vmem=2GB", "-l h_rt=10:00", "-pe smp 0", "-t 0-3", "-@ /none", "-N", "-verify"}) {
    CHECK_THAT(error_of([&] { parse_script("\n#$ " + line, {}); }), mentions("line 2: "));
  }
}

TEST_CASE("what qsub takes is taken, and counted at its most", "[gridengine]") {
  const auto read = [](const std::string& lines) { return parse_script("#!/bin/sh\n#$ " + lines, {}); };
  for (const std::string spelling : {"exclusive", "excl=TRUE", "exclusive=1", "h_rt=5,ex=true"})
    CHECK(read("-l " + spelling).size.exclusive);
  CHECK_FALSE(read("-l exclusive=false").size.exclusive);
  CHECK(read("-pe smp 2-").size == Size{.cores = 2, .exclusive = true});
  CHECK(read("-pe smp 8,2").size.cores == 8);
  CHECK(read("-pe smp -4").size == Size{.cores = 4, .min_cores = 1});
  CHECK(read("-l h_rt=INFINITY,h_vmem=0").size == Size{.all_mem = true, .all_time = true});
  CHECK(read("-l h_rt=INFINITY").warnings.size() == 1);
  CHECK(read("-soft\n#$ -l h_rt=4#why").size == Size{.time = 4s});
  CHECK(read("-b y -N it's").name == "its");
  CHECK(read("-l h_rt=5 -clear -l gpu=2").size == Size{.gpus = 2});
  CHECK(read("-scope master -l h_rt=5").options == Strings{"-scope master -l h_rt=5 -scope global"});
  CHECK(read("-S n1:/bin/csh,/bin/bash").interpreter == Strings{"/bin/bash"});
  const test::ScratchFolder folder;
  const std::string file = folder.write("options", "# why\n-l h_rt=7\n").string();
  CHECK(read("-@ " + file).options == Strings{"-l h_rt=7"});
  folder.write("options", "-@ " + file);
  CHECK_THAT(error_of([&] { read("-@ " + file); }), mentions("too many files"));
}

TEST_CASE("a request goes as written, but for what rq decided", "[gridengine]") {
  const Grant host{.cores = 32, .mem = GiB * 64, .exclusive = true};
  for (const std::string lines :
       {"-l exclusive", "-pe smp 2-8 -l h_vmem=1g,h_rt=1:: -l gpu", "-q a.q@n1,b.q"})
    CHECK(request_sent(lines, {.grant = host,
                               .sent = {.size = {.cores = 8, .gpus = 1, .mem = GiB, .time = 1h}}}) == lines);
  const std::string script = "-pe smp 2-8 -l h_vmem=1g,h_rt=5,a=b -l gpu=1";
  const Grant size{.cores = 4, .mem = GiB, .time = 9s};
  CHECK(request_sent(script, {.sent = {size, {.time = true}}}) ==
        "-pe smp 2-8 -l h_vmem=1g,a=b -l gpu=1 -l h_rt=9");
  CHECK(request_sent(script, {.sent = {size, {.cores = true, .gpus = true}}}) ==
        "-pe smp 4 -l h_vmem=1g,h_rt=5,a=b");
  CHECK(request_sent("-q a.q@n1,b.q,c.q", {.partition = "a.q,b.q"}) == "-q a.q@n1,b.q");
  CHECK(request_sent("-q *@@big", {.partition = "a.q"}) == "-q a.q@@big");
  const Submission whole{.grant = host, .sent = SentSize::for_all_of({.exclusive = true})};
  CHECK(request_sent("-pe smp", whole) == "-pe smp 32 -l h_vmem=2048M");
  CHECK(request_sent("-l exclusive=true", whole) == "-l exclusive=true");
  CHECK(qsub_line({.directives = {"-h", "-clear"}}).starts_with("-clear -terse"));
}

TEST_CASE("a job that asks for disk is submitted, with a note", "[gridengine]") {
  const test::FakeCommands cell("gridengine");
  cell.answer("qsub", "echo 7");
  CHECK(cell->prepare({}).notes.empty());
  const Submission submission{.sent = SentSize::for_all_of({.disk = GiB}),
                              .directory = cell.folder.path(),
                              .folder = cell.folder.path()};
  const SubmitAnswer answer = cell->submit(submission, cell->prepare(submission));
  CHECK(answer.status == SendStatus::accepted);
  CHECK_THAT(cell->prepare(submission).notes.at(0), mentions("disk"));
}

TEST_CASE("memory and GPUs are divided among slots as the site counts them", "[gridengine]") {
  const Submission submission{.sent = SentSize::for_all_of({.cores = 3, .gpus = 2, .mem = GiB})};
  CHECK_THAT(qsub_line(submission, {.gpu_resource = "gpu"}), mentions("-pe smp 3 -l gpu=2,h_vmem=342M"));
  const Dialect other{
      .memory_resource = "mem", .memory_per_slot = false, .gpu_resource = "g", .gpus_per_slot = true};
  CHECK_THAT(qsub_line(submission, other), mentions("-l g=0.666666,mem=1024M"));
  CHECK(size_of({{"g", "0.666666"}}, 3, other).gpus == 2);
}

TEST_CASE("qsub is told the shell, checks the request and takes no unsafe text", "[gridengine]") {
  const std::string line = qsub_line({.name = "1 a:b", .output = "a,b:$HOME"});
  CHECK_THAT(line, mentions("-S /bin/bash -C  -b n -w e -N _1_a_b -A rq-0123456789abcdef"));
  CHECK_THAT(line, mentions("-o /dev/null"));
  CHECK_THAT(qsub_line({.directives = {"-l mf=1G"}}), !mentions("-w e"));
  CHECK_THAT(qsub_line({.directives = {"-l mf=1G"}}, {.verify = true}), mentions("-w e"));
  CHECK_THAT(qsub_line({.name = "x", .directives = {"-A lab"}}),
             mentions("-A lab -N x.rq-0123456789abcdef -wd"));
  CHECK_THROWS_AS(qsub_line({.array = parse_array("1,2,7")}), UnsupportedError);
}

TEST_CASE("qsub's answer is unknown unless it is recognised", "[gridengine]") {
  using enum SendStatus;
  CHECK(qsub_answer(0, "JSV: 2 cores added\n5.1-3:1\n").base_id == "5");
  CHECK(qsub_answer(0, "3\n4\n").status == unknown);
  CHECK(qsub_answer(1, "", "Unable to run job: unknown resource \"foo\"\nExiting.\n").status == refused);
  CHECK(qsub_answer(1, "", "Unable to run job: unable to send message to qmaster").status == not_sent);
  CHECK(qsub_answer(1, "", "Unable to run job: failed receiving gdi request response").status == unknown);
  CHECK(qsub_answer(0, "Unable to run job: job rejected: no project\n").status == refused);
  CHECK(qsub_answer(0, "Welcome\n").status == unknown);
  CHECK(qsub_answer(1, "4\n", "Unable to run job").status == unknown);
  CHECK(qsub_answer(25, "", "Unable to run job: job rejected: only 5 jobs are allowed").temporary);
}

TEST_CASE("qalter restates every resource", "[gridengine]") {
  const Resources current{{"h_rt", "60"}, {"h_vmem", "1G"}, {"site", "1"}};
  CHECK(qalter_options({.to = {.time = 200s}, .sent = SentSize::for_all_of({.time = 200s})}, current, {},
                       "") == Strings{"-l", "h_rt=200,h_vmem=1G,site=1"});
  CHECK(qalter_options({.to_partition = "b.q", .directives = {"-l big"}}, current, {}, "") ==
        Strings{"-l", "big=true,h_rt=60,h_vmem=1G", "-q", "b.q"});
  CHECK(qalter_options({.from = {.cores = 8},
                        .to = {.cores = 8, .time = 9s},
                        .from_partition = "a.q",
                        .to_partition = "a.q",
                        .directives = {"-pe smp 2-8"},
                        .sent = {{.cores = 8, .time = 9s}, {.time = true}}},
                       {}, {}, "smp") == Strings{"-l", "h_rt=9"});
}

TEST_CASE("a qsub without qconf is another scheduler's", "[gridengine]") {
  const test::ScratchFolder folder;
  folder.write_program("qsub", "true");
  CHECK_FALSE(backend().is_installed(folder.path().string()));
  folder.write_program("qconf", "true");
  CHECK(backend().is_installed(folder.path().string()));
}

TEST_CASE("discovery reads what may be booked, and shared hosts count once", "[gridengine]") {
  const std::vector<Host> hosts{
      {"n1", GiB * 23, {{"a.q", 32}, {"b.q", 32}}, {{"slots", "32"}, {"mem_free", "128G"}}},
      {"n2", GiB * 8, {{"c.q", 4}}, {}}};
  const Discovery found = discover_queues(
      {.complexes =
           parse_complexes("h_vmem h_vmem MEMORY <= YES NO 0 0\nmem_free mf MEMORY <= YES JOB 0 0\n"),
       .rules = {{"make", "$round_robin"}, {"threads", "$pe_slots"}},
       .queues = parse_objects("qname a.q\nqtype BATCH\npe_list make \\\n  threads\nh_rt 1:0:0,[n1=2:0:0]\n"
                               "qname b.q\nqtype BATCH\nh_rt INFINITY\nqname c.q\nqtype BATCH\n"),
       .hosts = hosts,
       .usable = {"a.q@n1", "b.q@n1"}});
  CHECK(found.dialect == std::map<std::string, std::string>{{"memory_per", "job"},
                                                            {"memory_resource", "mem_free"},
                                                            {"single_node_pe", "threads"}});
  REQUIRE(found.queues.size() == 2);
  CHECK(found.queues[0].queue.mem.max == GiB * 128);
  CHECK(found.queues[0].queue.time.max == 2h);
  CHECK_FALSE(found.queues[1].queue.time.max);
  CHECK(found.queues[1].queue.cores.max == 1);
  CHECK(topology_of(hosts).node_groups.at(0).cores == 32);
  CHECK(topology_of(hosts).node_groups.size() == 2);
}

}  // namespace
}  // namespace rq::gridengine
