#include "rq/os/process.hpp"
#include "support/fake_commands.hpp"

namespace rq::test {
namespace {

/// What bsub gets for a script's lines, up to the job's name.
std::string sizes_sent(const FakeCommands& lsf, const std::string& lines, const SentSize& sent) {
  const std::string words =
      lsf.words({.sent = sent, .directives = lsf->read_script("#BSUB " + lines).options});
  const std::size_t start = words.find("bsub ") + 4;
  return std::string(trim(words.substr(start, words.find(" -J ") - start)));
}

}  // namespace

TEST_CASE("LSF: a script's directives mean what LSF says", "[lsf]") {
  const FakeCommands lsf("lsf");
  const Directives read = lsf->read_script(
      "#!/bin/bash\n#BSUB -J \"a[1-5:2]%2\" -q 'short long' -P p1\n#BSUB -n 32 -W 10:00 -x\n"
      "#BSUB -R \"select[avx] span[ptile=16]\" -R 'rusage[mem=4096:lic=1]'\n#BSUB -gpu "
      "num=2:mode=shared:gmodel=V100 -w done(5)\n");
  CHECK(read.size == Size{.nodes = 2,
                          .cores = 16,
                          .mem = GiB * 4,
                          .gpus = 2,
                          .gpu_type = "V100",
                          .time = 10h,
                          .exclusive = true});
  CHECK(
      (read.name == "a" && read.array == Array{{1, 3, 5}, 2} && read.partitions == Strings{"short", "long"}));
  CHECK(read.options == Strings{"-n 32", "-W 10:00", "-x", "-R 'select[avx] span[ptile=16]'",
                                "-R 'rusage[mem=4096:lic=1]'", "-gpu num=2:mode=shared:gmodel=V100",
                                "-w 'done(5)'"});
  CHECK(lsf->read_directives({"-qlong -Zs -Pp"}).partitions == Strings{"long"});
  CHECK(lsf->read_directives({"-n8", "-W 90"}).size == Size{.tasks = 8, .time = 90min});
  CHECK(lsf->read_directives({"-n 4", "-R span[ptile=16]"}).size == Size{.cores = 4});
  for (const std::string bad : {"-W 1:00:00", "-n 8,4", "-J a[0-3]", "-Is", "-pack jobs", "-R '2*{select[a}'",
                                "-R span[hosts=1", "-hostfile /none", "-R rusage[mem=x]", "-q", "sleep"}) {
    CHECK_THAT(error_of([&] { lsf->read_script("#!/bin/sh\n#BSUB " + bad); }), mentions("line 2: "));
  }
}

TEST_CASE("LSF: what cannot be counted exactly is counted at its most, with a note", "[lsf]") {
  const FakeCommands lsf("lsf", {{"unit", "MB"}});
  const auto counted_as = [&](const std::string& lines) {
    const Directives read = lsf->read_script("#BSUB " + lines);
    CHECK(read.warnings.size() == 1);
    return read.size;
  };
  CHECK(counted_as("-n 4,8 -R span[hosts=1]") == Size{.cores = 8, .min_cores = 4});
  CHECK(counted_as("-nnodes 2") == Size{.nodes = 2, .exclusive = true});
  CHECK(counted_as("-n 2 -R 'affinity[socket(1)]'").exclusive);
  CHECK(counted_as("-yaml job.yaml").exclusive);
  CHECK(counted_as("-R '1*{rusage[mem=900]} + 8*{span[ptile=4] rusage[mem=100]}'") ==
        Size{.nodes = 3, .cores = 4, .mem = MiB * 900, .total_cores = 9, .total_mem = MiB * 1100});
  CHECK(counted_as("-n 4 -R '{rusage[mem=10]} || {1*{a || b} + {rusage[mem=20]}}@5'") ==
        Size{.tasks = 4, .mem = MiB * 20, .total_cores = 4, .total_mem = MiB * 20});
  const auto size = [&](const std::string& lines) { return lsf->read_script("#BSUB " + lines).size; };
  CHECK(size("-R 'rusage[mem=1||mem=3:a=1||mem=2]'").mem == MiB * 3);
  CHECK(size("-R 'rusage[mem=(50 10):duration=(5)]'").mem == MiB * 50);
  CHECK(size("-n 3 -R 'affinity[core(2)*2]'") == Size{.cores_per_task = 4, .tasks = 3});
  CHECK(size("-n 8 -R \"span[ptile='!']\"") == Size{.tasks = 8});
  CHECK(size("-hostfile " + lsf.folder.write("hosts", "a 4\n# b 9\nc\n").string()) == Size{.tasks = 5});
  CHECK(size("-gpu mode=shared").gpus == 1);
  CHECK(lsf->read_directives({"-gpu mode=shared"}).size == Size{});
}

TEST_CASE("LSF: a script's options go as written, and none is added", "[lsf]") {
  const FakeCommands lsf("lsf");
  const SentSize counted_only{
      .size = {.nodes = 2, .cores = 4, .gpus = 1, .mem = GiB, .time = 1h, .exclusive = true}};
  for (const std::string lines : {"", "-n 4 -R rusage[mem=2GB]", "-M 4096", "-n 4,8 -x -W 10/hostA",
                                  "-R b -R a -R order[ut] -R order[mem]", "-gpu mode=shared:num=2", "-gpu -",
                                  "-nnodes 2", "-R 2*{a}+4*{b}", "-u a -f x -f y", "-cwd /scratch/%J"}) {
    CHECK(sizes_sent(lsf, lines, counted_only) == lines);
  }
  CHECK_THAT(lsf.words({.partition = "a,b"}), mentions("-q a b -o"));
  CHECK_THAT(lsf->prepare({.directives = {"-cwd /scratch/%J"}, .directory = "/home"}).input,
             !mentions("/home"));
}

TEST_CASE("LSF: what rq decides replaces that part alone", "[lsf]") {
  const FakeCommands lsf("lsf");
  const SentSize mem{.size = {.cores = 4, .mem = GiB}, .decided = {.mem = true}};
  CHECK(sizes_sent(lsf, "-R 'a rusage[lic=1, mem=9:duration=5]'", mem) ==
        "-R a rusage[lic=1, mem=1024MB:duration=5]");
  CHECK(sizes_sent(lsf, "-R 'rusage[mem=1||mem=2:a=1]'", mem) == "-R rusage[mem=1024MB||mem=1024MB:a=1]");
  CHECK(sizes_sent(lsf, "-n 4 -M 9!", mem) == "-n 4 -M 1024MB!");
  CHECK(sizes_sent(lsf, "-M 9 -R rusage[mem=9]", mem) == "-R rusage[mem=1024MB] -M 1024MB");
  CHECK(sizes_sent(lsf, "", mem) == "-M 1024MB -R rusage[mem=1024MB]");
  const SentSize cores{.size = {.cores = 2, .mem = GiB}, .decided = {.cores = true}};
  CHECK(sizes_sent(lsf, "-n 8 -R 'span[ptile=4] rusage[mem=9]'", cores) ==
        "-R rusage[mem=9] -n 2 -R span[hosts=1]");
  CHECK(sizes_sent(lsf, "-nnodes 2", {.size = {.nodes = 3}, .decided = {.nodes = true, .cores = true}}) ==
        "-nnodes 3");
  CHECK(sizes_sent(lsf, "-gpu num=2:mps=yes", {.size = {.gpus = 1}, .decided = {.gpus = true}}) ==
        "-gpu num=1:mps=yes");
  CHECK(sizes_sent(lsf, "-gpu num=2 -R rusage[ngpus_physical=2:a=1]", {.decided = {.gpus = true}}) ==
        "-R rusage[a=1]");
  CHECK(sizes_sent(lsf, "-gpu num=2", {.size = {.gpus = 2}, .queue_gpu_type = "V100"}) ==
        "-gpu num=2:gmodel=V100");
  CHECK(sizes_sent(lsf, "", {.size = {.exclusive = true}, .decided = {.exclusive = true}}) == "-x");
  // A queue's settings for GPUs, or those of a job that 0.1.0 left waiting.
  CHECK_THAT(lsf.words({.directives = {"-gpu mode=shared"}}), !mentions("-gpu"));
  CHECK_THAT(lsf.words({.sent = SentSize::for_all_of({.gpus = 2}), .directives = {"-gpu mode=shared"}}),
             mentions("bsub -gpu num=2:mode=shared -J"));
}

TEST_CASE("LSF: bmod gets only what changes", "[lsf]") {
  const FakeCommands lsf("lsf");
  lsf.answer("bmod", "");
  const std::vector<JobRef> jobs{{.base_id = "5"}};
  const Grant from{.cores = 4, .mem = GiB, .time = 1h};
  const auto call_for = [&](const Grant& to, const Decided& decided) {
    lsf->update(jobs, {.from = from,
                       .to = to,
                       .directives = {"-n 2,4", "-R span[hosts=1]", "-R rusage[mem=1GB]", "-W 60"},
                       .sent = {to, decided}});
    return lsf.calls();
  };
  CHECK(call_for({.cores = 4, .mem = GiB, .time = 2h}, {.time = true}) == "bmod -W 2:00 5\n");
  CHECK(call_for({.cores = 4, .mem = GiB * 2, .time = 1h}, {.mem = true}) ==
        "bmod -R span[hosts=1] -R rusage[mem=2048MB] 5\n");
  CHECK(call_for(from, {}).empty());
}

TEST_CASE("LSF: memory follows the site's unit and its two scopes", "[lsf]") {
  const Submission submission{.sent = SentSize::for_all_of({.nodes = 2, .cores = 4, .mem = GiB * 6})};
  const FakeCommands plain("lsf");
  CHECK_THAT(plain.words(submission), mentions("-n 8 -M 12288MB -R rusage[mem=6144MB] span[ptile=4]"));
  CHECK(plain->read_directives({"-M 4096"}).size.mem == MiB * 4);
  CHECK_THAT(FakeCommands("lsf", {{"unit_suffix", "false"}}).words(submission),
             mentions("-M 12582912 -R rusage[mem=6144] span[ptile=4]"));
  const FakeCommands per_task(
      "lsf", {{"unit", "GB"}, {"unit_suffix", "false"}, {"reserve_scope", "task"}, {"limit_scope", "host"}});
  CHECK_THAT(per_task.words(submission), mentions("-M 6 -R rusage[mem=2] span[ptile=4]"));
  CHECK(per_task->read_directives({"-R rusage[mem=2]"}).size.mem_per_core == GiB * 2);
  CHECK(per_task->read_directives({"-R rusage[mem=512MB/host]"}).size.mem == MiB * 512);
  CHECK_THAT(FakeCommands("lsf", {{"limit_scope", "none"}}).words(submission), !mentions("-M"));
}

TEST_CASE("LSF: a submission keeps its name, carries its token and mails nothing", "[lsf]") {
  const FakeCommands lsf("lsf");
  const Submission submission{.token = "00ff",
                              .name = "a b[1]",
                              .sent = SentSize::for_all_of({.cores = 2, .gpus = 1, .time = 29s}),
                              .array = Array{{1, 2, 3, 9}, 2},
                              .directives = {"-Jd mine", "-R avx", "-R select[fast]"},
                              .environment = os::Environment({"BSUB_QUIET=1", "A=1"})};
  CHECK_THAT(lsf.words(submission),
             mentions("-R avx -R select[fast] -n 2 -gpu num=1 -R span[hosts=1] -W 0:01 ") &&
                 mentions("-J a_b_1_[1-3,9]%2 -Jd rq:00ff mine -o lsf-%J_%I.out"));
  const Invocation invocation = lsf->prepare(submission);
  CHECK((invocation.input.starts_with("#!/bin/bash") && invocation.environment.get("A") == "1"));
  CHECK((invocation.environment.get("LSB_NTRIES") == "1" && !invocation.environment.get("BSUB_QUIET")));
  CHECK_THAT(FakeCommands("lsf", {{"gpu_resource", "ngpus_excl_p"}}).words(submission),
             mentions("rusage[ngpus_excl_p=1]") && !mentions("-gpu"));
  CHECK_THROWS_AS(lsf.words({.array = Array{{0, 1}}}), UnsupportedError);
  CHECK_THROWS_AS(lsf.words({.qos = "high"}), UnsupportedError);
}

TEST_CASE("LSF: bsub's answer (reconstructed)", "[lsf]") {
  const FakeCommands lsf("lsf");
  const auto answer_to = [&](const std::string& words, int status) {
    lsf.answer("bsub", "echo " + shell_quote(words) + (status == 0 ? "" : " >&2; exit 255"));
    return lsf.submit();
  };
  const SubmitAnswer accepted = answer_to("Balance: 5\nJob <123> is submitted to default queue <normal>.", 0);
  CHECK((accepted.status == SendStatus::accepted && accepted.base_id == "123" &&
         accepted.message == "Balance: 5"));
  CHECK(answer_to("x: No such queue. Job not submitted.", 255).status == SendStatus::refused);
  CHECK(answer_to("Pending job threshold reached. Job not submitted.", 255).temporary);
  CHECK(answer_to("LSF is down. Please wait ...", 255).status == SendStatus::not_sent);
  CHECK(answer_to("Failed in an LSF library call: Communication time out. Job not submitted.", 255).status ==
        SendStatus::unknown);
  CHECK(answer_to("No such reservation. Job not submitted.", 0).status == SendStatus::refused);
  CHECK(answer_to("Communication timed out. Job not submitted.", 0).status == SendStatus::unknown);
  CHECK(answer_to("Job <0> is submitted to queue <normal>.", 0).status == SendStatus::unknown);
}

TEST_CASE("LSF: bkill and bmod never get an empty or zero id (reconstructed)", "[lsf]") {
  const FakeCommands lsf("lsf");
  lsf.answer("bkill", "echo 'Job <5>: Job has already finished' >&2; exit 255");
  lsf.answer("bmod", "");
  std::vector<JobRef> jobs{{.token = "00ff"},
                           {.base_id = "0"},
                           {.base_id = "000"},
                           {.base_id = "-u"},
                           {.base_id = "9", .index = 0}};
  lsf->cancel(jobs);
  CHECK(lsf->update(jobs, {}).empty());
  CHECK(lsf.calls().empty());
  jobs.insert(jobs.end(), {{.base_id = "5"}, {.base_id = "7", .index = 2}, {.base_id = "7", .index = 3}});
  lsf->cancel(jobs);
  CHECK(lsf.calls() == "bkill 5 7[2-3]\n");
  const std::vector<JobRef> adopted{{.job_id = "8"}, {.job_id = "9[4]"}};
  lsf->cancel(adopted);
  CHECK(lsf.calls() == "bkill 8 9[4]\n");
  CHECK(lsf->update(jobs, {.from = {.gpus = 1},
                           .to = {.mem = GiB},
                           .to_partition = "long",
                           .directives = {"-R select[avx]"},
                           .sent = SentSize::for_all_of({.mem = GiB})})
            .empty());
  CHECK_THAT(lsf.calls(),
             mentions("bmod -R select[avx] -R rusage[mem=1024MB] -M 1024MB -gpun -q long 7[2-3]\n"));
  lsf.answer("bkill", "echo 'Job <5>: User permission denied' >&2; exit 255");
  CHECK_THAT(error_of([&] { lsf->cancel(jobs); }), mentions("permission denied"));
}

TEST_CASE("LSF: the launcher names each host once", "[lsf]") {
  const FakeCommands lsf("lsf");
  lsf.answer("blaunch", "");
  Strings argv = lsf->traits().per_node_launcher;
  argv.emplace_back("worker");
  const os::Environment environment({"PATH=" + lsf.folder.path().string(), "LSB_MCPU_HOSTS=a 4 b 4"});
  CHECK(os::run({.argv = argv, .environment = environment}).ok());
  CHECK(lsf.calls() == "blaunch -z a b  worker\n");
}

}  // namespace rq::test
