#include "rq/scheduler/slurm/directives.hpp"

#include "support/test.hpp"

namespace rq::slurm {
using test::error_of;
using test::mentions;

TEST_CASE("#SBATCH lines are read with sbatch's spellings and quoting", "[slurm]") {
  const Directives read = script_directives(R"(#!/bin/bash
#SBATCH -c2 --ntasks-per-n 4 -N 2-3  # two or three
#SBATCH --mem=1G --mem 2048 -t 1-2 -Wp a,b

#SBATCH -J "a \"b\" #c" --gres=nvme:1,gpu:a100:2 -a 1-5:2%2
#SBATCH --mail-type=ALL --mail-type END -H -o out-%N.txt#cut
  #SBATCH -c 9
echo
#SBATCH -c 8
)");
  CHECK(read.size == Size{.nodes = 3,
                          .min_nodes = 2,
                          .cores_per_task = 2,
                          .tasks_per_node = 4,
                          .mem = GiB * 2,
                          .gpus = 2,
                          .gpu_type = "a100",
                          .time = 26h});
  CHECK(read.name == "a \"b\" #c");
  CHECK(read.output == "out-%N.txt");
  CHECK(read.partitions == Strings{"a", "b"});
  CHECK(read.array == Array{{1, 3, 5}, 2});
  CHECK(read.wait);
  CHECK(read.options == Strings{"--gres=nvme:1", "--mail-type=END", "--hold"});
  CHECK(read.warnings.size() == 2);
}

TEST_CASE("bare numbers in directives mean what they mean to Slurm", "[slurm]") {
  const auto size = [](const std::string& directive) { return listed_directives({directive}).size; };
  CHECK(size("-t 30").time == 30min);
  CHECK(size("-t 30:01").time == 31min);
  CHECK(size("-t 1-2:03").time == 26h + 3min);
  CHECK(size("--mem-per-cpu=500").mem_per_core == MiB * 500);
  CHECK(size("--mem=0").all_mem);
  CHECK(size("-G 3").total_gpus == 3);
  CHECK(size("-w n[01-03],m").nodes == 4);
  CHECK(size("--exclusive").exclusive);
  CHECK_FALSE(size("--exclusive=user").exclusive);
}

TEST_CASE("directives that are malformed or cannot be counted are refused with their line", "[slurm]") {
  const std::string directive =
      GENERATE("hetjob", "--wrap=ls", "-M other", "--test-only", "-O", "--mem=1.5G", "-t 1h", "-t 0",
               "-J a b", "-J 'a", "--gp=2", "-c", "-c 0", "-Z", "--mem=1G --mem-per-cpu=1G",
               "--gres=gpu:a:1,gpu:b:1", "--ntasks-per-socket=2");
  CAPTURE(directive);
  CHECK(
      error_of([&] { script_directives("#!/bin/sh\n#SBATCH " + directive + "\n"); }).starts_with("line 2: "));
}

TEST_CASE("SBATCH variables are read like directives", "[slurm]") {
  const Directives read =
      environment_directives(os::Environment({"SBATCH_TIMELIMIT=5", "SBATCH_PARTITION=p",
                                              "SBATCH_RESERVATION=r", "SBATCH_WAIT=0", "SBATCH_EXCLUSIVE="}));
  CHECK(read.size == Size{.time = 5min, .exclusive = true});
  CHECK(read.partitions == Strings{"p"});
  CHECK(read.options == Strings{"--reservation=r"});
  CHECK_FALSE(read.wait);
  CHECK_THAT(error_of([] { environment_directives(os::Environment({"SLURM_CLUSTERS=x"})); }),
             mentions("SLURM_CLUSTERS"));
}

}  // namespace rq::slurm
