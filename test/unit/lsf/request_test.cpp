#include "rq/os/process.hpp"
#include "support/fake_commands.hpp"

namespace rq::test {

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
  CHECK(read.options == Strings{"-w 'done(5)'", "-R 'select[avx] rusage[lic=1]'", "-gpu mode=shared"});
  CHECK(lsf->read_directives({"-n8", "-W 90"}).size == Size{.tasks = 8, .time = 90min});
  CHECK(lsf->read_directives({"-n 4", "-R span[ptile=16]"}).size == Size{.cores = 4});
  for (const std::string bad :
       {"-W 1:00:00", "-n 4,8", "-J a[0-3]", "-Is", "-nnodes 2", "-R '2*{select[a]}'", "-R affinity[core(4)]",
        "-R 'rusage[mem=1||mem=2]'", "-R rusage[mem=x]", "-q", "sleep"}) {
    CHECK_THAT(error_of([&] { lsf->read_script("#!/bin/sh\n#BSUB " + bad); }), mentions("line 2: "));
  }
}

TEST_CASE("LSF: memory follows the site's unit and its two scopes", "[lsf]") {
  const Submission submission{.grant = {.nodes = 2, .cores = 4, .mem = GiB * 6}};
  const FakeCommands plain("lsf");
  CHECK_THAT(plain.words(submission), mentions("-n 8 -R rusage[mem=6144MB] span[ptile=4] -M 12288MB"));
  CHECK(plain->read_directives({"-M 4096"}).size.mem == MiB * 4);
  CHECK_THAT(FakeCommands("lsf", {{"unit_suffix", "false"}}).words(submission),
             mentions("mem=6144] span[ptile=4] -M 12582912 "));
  const FakeCommands per_task(
      "lsf", {{"unit", "GB"}, {"unit_suffix", "false"}, {"reserve_scope", "task"}, {"limit_scope", "host"}});
  CHECK_THAT(per_task.words(submission), mentions("rusage[mem=2] span[ptile=4] -M 6 "));
  CHECK(per_task->read_directives({"-R rusage[mem=2]"}).size.mem_per_core == GiB * 2);
  CHECK(per_task->read_directives({"-R rusage[mem=512MB/host]"}).size.mem == MiB * 512);
  CHECK_THAT(FakeCommands("lsf", {{"limit_scope", "none"}}).words(submission), !mentions("-M"));
}

TEST_CASE("LSF: a submission keeps its name, carries its token and mails nothing", "[lsf]") {
  const FakeCommands lsf("lsf");
  const Submission submission{.token = "00ff",
                              .name = "a b[1]",
                              .grant = {.cores = 2, .gpus = 1, .time = 29s},
                              .array = Array{{1, 2, 3, 9}, 2},
                              .directives = {"-Jd mine", "-R avx", "-R select[fast]"},
                              .environment = os::Environment({"BSUB_QUIET=1", "A=1"})};
  CHECK_THAT(lsf.words(submission),
             mentions("-n 2 -R select[(avx) && (fast)] span[hosts=1] -W 0:01 -gpu num=1 ") &&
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
                           .directives = {"-R select[avx]"}})
            .empty());
  CHECK_THAT(
      lsf.calls(),
      mentions("bmod -n 1 -R select[avx] rusage[mem=1024MB] span[hosts=1] -M 1024MB -gpun -q long 7[2-3]\n"));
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
