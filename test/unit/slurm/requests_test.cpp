#include "rq/scheduler/slurm/requests.hpp"

#include "rq/scheduler/registry.hpp"
#include "rq/scheduler/slurm/directives.hpp"
#include "rq/scheduler/slurm/update.hpp"
#include "support/test.hpp"

namespace rq::slurm {
using test::mentions;

TEST_CASE("the whole request goes to sbatch as arguments, the token first", "[slurm]") {
  Submission submission{
      .token = "0123456789abcdef",
      .name = "-x",
      .partition = "p",
      .sent = SentSize::for_all_of({.nodes = 2, .cores = 3, .gpus = 1, .mem = MiB * 1000, .time = 61s}),
      .array = Array{{0, 1, 2}, 2},
      .directives = {"--comment=hi", "--gres=nvme:1", "--constraint=a|b", "--constraint=c", "--gres=nvme:2",
                     "--hold"}};
  const auto words = [&](MemoryStyle style) {
    return join(sbatch_invocation("sbatch", submission, style).argv, " ");
  };
  CHECK(words(MemoryStyle::per_node) ==
        "sbatch --comment=rq:0123456789abcdef hi --parsable --ignore-pbs --job-name=-x --partition=p --hold "
        "--nodes=2 --cpus-per-task=3 --mem=1000M --time=00:02:00 --gres=gpu:1,nvme:2 --constraint=(a|b)&c "
        "--array=0-2%2");
  CHECK_THAT(words(MemoryStyle::per_core), mentions(" --mem-per-cpu=334M ") && !mentions("--mem="));
  submission = {.sent = SentSize::for_all_of({.cores = 8, .layout = {.tasks = 8, .free_nodes = true}})};
  CHECK(words(MemoryStyle::per_node).ends_with("--ignore-pbs --ntasks=8"));
}

TEST_CASE("the user's options go as written, but for what rq decided", "[slurm]") {
  const auto sent = [](const std::string& written, const SentSize& size = {}) {
    const Submission submission{.grant = {.cores = 32, .gpus = 4, .mem = GiB * 64},
                                .sent = size,
                                .directives = listed_directives({written}).options};
    const Strings argv = sbatch_invocation("sbatch", submission, MemoryStyle::per_node).argv;
    return join(Strings(argv.begin() + 4, argv.end()), " ");
  };
  for (const char* written :
       {"--nodes=2", "--nodes=2 --exclusive", "--mem=0",
        "--gpus-per-node=2 --cpus-per-gpu=3 --mem-per-gpu=1gb", "--mail-type=begin --mail-type=end",
        "--time=0", "--ntasks=1 : --ntasks=4 --partition=gpu"})
    CHECK(sent(written) == written);
  CHECK(sent("--mem-per-cpu=1G --gpus=2", {.size = {.mem = GiB}, .decided = {.mem = true}}) ==
        "--gpus=2 --mem=1024M");
  CHECK(sent("--mem=1G", {.size = {.mem = GiB * 64}, .decided = {.mem = true}, .all_mem = true}) ==
        "--mem=0");
  CHECK(sent("--tres-per-task=cpu=2,license/x=1", {.size = {.cores = 4}, .decided = {.cores = true}}) ==
        "--tres-per-task=license/x=1 --cpus-per-task=4");
  CHECK(sent("--gres=gpu:1,io --mem-per-gpu=1G", {.decided = {.gpus = true}}) == "--gres=io");
  CHECK(sent("--gpus=2", {.size = {.gpus = 2}, .queue_gpu_type = "a100"}) == "--gpus=a100:2");
  CHECK(sent("--gres=io,gpu", {.size = {.gpus = 1, .gpu_type = "v100"}, .decided = {.gpu_type = true}}) ==
        "--gres=io,gpu:v100:1");
  CHECK(sent("--time=5 : --time=5 --ntasks=2", {.size = {.time = 1h}, .decided = {.time = true}}) ==
        "--time=01:00:00 : --ntasks=2");
}

TEST_CASE("a job's variable for its cores per task agrees with an update", "[slurm]") {
  const Submission submission{.body = "echo \"$SLURM_TRES_PER_TASK\""};
  const auto seen = [&](const std::string& stale) {
    return os::run({.argv = {"bash"},
                    .input = sbatch_invocation("sbatch", submission, MemoryStyle::per_node).input,
                    .environment = os::Environment(
                        {"PATH=/usr/bin:/bin", "SLURM_CPUS_PER_TASK=4", "SLURM_TRES_PER_TASK=" + stale})})
        .out;
  };
  CHECK(seen("cpu:2") == "cpu:4\n");
  CHECK(seen("gres/gpu=1,cpu=12,license/x=2") == "gres/gpu=1,cpu=4,license/x=2\n");
  CHECK(seen("gres/gpu=1") == "gres/gpu=1\n");
}

TEST_CASE("variables that would steer sbatch reach only the job", "[slurm]") {
  Submission submission{.environment = os::Environment(
                            {"SBATCH_WAIT=1", "SLURM_JOB_ID=4", "SLURM_MEM_PER_CPU=9", "SLURM_CONF=c"}),
                        .body = "true\n"};
  const Invocation invocation = sbatch_invocation("sbatch", submission, MemoryStyle::per_node);
  CHECK(invocation.environment.entries() == Strings{"SLURM_CONF=c"});
  CHECK(invocation.input.starts_with("#!/bin/bash\nexport SBATCH_WAIT=1\n"));
  CHECK(invocation.input.ends_with("\ntrue\n"));
  submission.directives = {"--export=NONE"};
  CHECK_THAT(sbatch_invocation("sbatch", submission, MemoryStyle::per_node).input, !mentions("SBATCH_WAIT"));
}

TEST_CASE("only a clear answer from sbatch settles a submission", "[slurm]") {
  using enum SendStatus;
  const auto answer = [](int status, const std::string& out, const std::string& err = "") {
    return read_sbatch_answer({os::CommandResult::End::exited, status, out, err, "sbatch"});
  };
  const std::string failed = "sbatch: error: Batch job submission failed: ";
  CHECK(answer(0, "You have 12 hours left\n34;rqtest\n").base_id == "34");
  CHECK(answer(0, "Submitted batch job 34 on cluster x\n").status == accepted);
  for (const char* out : {"", "Welcome\n", "12\n34\n", "3"}) CHECK(answer(0, out).status == unknown);
  CHECK(answer(1, "", failed + "Socket timed out on send/recv operation").status == unknown);
  CHECK(answer(1, "", "something new").status == unknown);
  CHECK(answer(0, failed + "Invalid account\n").status == refused);
  CHECK(answer(0, failed + "Socket timed out on send/recv operation\n").status == unknown);
  CHECK(answer(1, "", failed + "Unable to contact slurm controller (connect failure)").status == not_sent);
  CHECK(answer(1, "", failed + "Invalid partition name specified").status == refused);
  CHECK(answer(1, "", "QOSMaxSubmitJobPerUserLimit\n" + failed + "Job violates accounting/QOS policy")
            .temporary);
  CHECK(read_sbatch_answer({.end = os::CommandResult::End::timed_out}).status == unknown);
}

TEST_CASE("an update names every field that holds a job at its old size", "[slurm]") {
  Change change{.from = {.cores = 4, .mem = GiB},
                .to = {.cores = 2, .mem = GiB * 2, .time = 1h},
                .from_partition = "a",
                .to_partition = "b"};
  change.sent = SentSize::for_all_of(change.to);
  CHECK(join(update_fields(change, MemoryStyle::per_node), " ") ==
        "Partition=b TimeLimit=01:00:00 NumCPUs=2 MinCPUsNode=2 CPUsPerTask=2 MinMemoryNode=2048");
  const Change more_memory{.from = {.cores = 1, .mem = GiB},
                           .to = {.cores = 5, .mem = MiB * 9000},
                           .sent = SentSize::for_all_of({.mem = MiB * 9000})};
  CHECK(update_fields(more_memory, MemoryStyle::per_node) == Strings{"MinMemoryNode=9000"});
  change.from.gpus = 1;
  CHECK_THROWS_AS(update_fields(change, MemoryStyle::per_node), UnsupportedError);
  const std::vector<JobRef> jobs{
      {.job_id = "9_2"}, {.job_id = "7"}, {.job_id = "9_1"}, {.job_id = "9_5"}, {}};
  CHECK(id_expressions(jobs) == Strings{"7", "9_[1-2,5]"});
}

TEST_CASE("a job adds up its billed cores over all nodes", "[slurm]") {
  const std::string script = "echo \"" + backend().connect({})->traits().cores_expression + "\"";
  CHECK(os::run({.argv = {"bash", "-c", "SLURM_JOB_CPUS_PER_NODE='4(x2),3'; " + script}}).out == "11\n");
}

}  // namespace rq::slurm
