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
  CHECK(join(read.options, " ") ==
        "--cpus-per-task=2 --ntasks-per-node=4 --nodes=2-3 --mem=1G --mem=2048 --time=1-2 "
        "--gres=nvme:1,gpu:a100:2 --mail-type=ALL --mail-type=END --hold");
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

TEST_CASE("every way that sbatch takes to state a size is counted", "[slurm]") {
  const auto [directive, size] = GENERATE(table<std::string, Size>({
      {"--nodes=-4", {.nodes = 4, .min_nodes = 1}},
      {"-N 2-", {.nodes = 2}},
      {"-N 8,2,4", {.nodes = 8, .min_nodes = 2}},
      {"-N 1k", {.nodes = 1024}},
      {"-n 16 --mincpus=2", {.tasks = 16}},
      {"--mincpus=6", {.cores = 6}},
      {"-n 8 -N 2 --ntasks-per-node=2", {.nodes = 2, .tasks = 8}},
      {"-O -n 500 -N 2", {.nodes = 2}},
      {"--sockets-per-node=2 --cores-per-socket=4", {.tasks_per_node = 8}},
      {"-B 2:3", {.tasks_per_node = 6}},
      {"--ntasks-per-socket=2", {}},
      {"--gres=gpu:a:1,gpu:b:2", {.gpus = 3}},
      {"--gpus=4 --gpus-per-node=2", {.nodes = 2, .gpus = 2, .total_gpus = 4}},
      {"--gpus=4 --ntasks-per-gpu=2", {.tasks = 8, .total_gpus = 4}},
      {"-n 6 --ntasks-per-gpu=2", {.tasks = 6, .total_gpus = 3}},
      {"--gres=gpu:2 --ntasks-per-gpu=3", {.tasks_per_node = 6, .gpus = 2}},
      {"--gpus-per-socket=2 --sockets-per-node=2 -n 1", {.tasks = 1, .gpus = 4}},
      {"-n 2 --tres-per-task=cpu=4,gres/gpu:a100=1",
       {.cores_per_task = 4, .tasks = 2, .gpus_per_task = 1, .gpu_type = "a100"}},
      {"-t 0", {.all_time = true}},
      {"-t UNLIMITED", {.all_time = true}},
      {"--hint=nomultithread", {.one_thread_per_core = true}},
  }));
  CAPTURE(directive);
  CHECK(listed_directives({directive}).size == size);
}

TEST_CASE("a heterogeneous job is the sum of its components, and fits by those in the first's partition",
          "[slurm]") {
  const Directives read = script_directives(R"(#!/bin/sh
#SBATCH -c 2 --mem=1G -t 10
#SBATCH hetjob
#SBATCH -n 64 --mem-per-cpu=100M
#SBATCH hetjob
#SBATCH -p gpu -c 8 --gres=gpu:2 --mem=2G -J "a b"
)");
  CHECK(read.size == Size{.nodes = 1,
                          .cores = 2,
                          .mem = GiB,
                          .gpus = 0,
                          .total_gpus = 2,
                          .time = 10min,
                          .total_cores = 74,
                          .total_mem = MiB * 9472});
  CHECK(read.partitions.empty());
  CHECK_THAT(read.warnings.at(0), mentions("sum of its 3 components"));
}

TEST_CASE("-M may name this cluster, --wrap holds a command, and an array may have brackets", "[slurm]") {
  const auto is_own = [](const std::string& name) { return name == "alpha"; };
  CHECK(listed_directives({"-M alpha"}, is_own).options.empty());
  CHECK(listed_directives({"-M alpha"}, is_own).warnings.empty());
  CHECK_THAT(listed_directives({"-M beta,alpha"}, is_own).warnings.at(0), mentions("this cluster"));
  CHECK_THAT(error_of([&] { listed_directives({"-M beta"}, is_own); }), mentions("another cluster"));
  CHECK(listed_directives({"--wrap='echo a'"}).command == "echo a");
  CHECK(listed_directives({"--array=[0-2]%2"}).array == Array{{0, 1, 2}, 2});
}

TEST_CASE("a constraint takes part in matching where it speaks of every node", "[slurm]") {
  const auto features = [](const std::string& text) { return listed_directives({"-C " + text}).features; };
  CHECK(features("fast") == Strings{"fast"});
  CHECK(features("fast&ib") == Strings{"fast&ib"});
  CHECK(features("fast,ib") == Strings{"fast&ib"});
  CHECK(features("gold|rome") == Strings{"gold", "rome"});
  CHECK(features("[rack1*2&rack2*4]").empty());
}

TEST_CASE("directives that are malformed, or with which rq would lose the job, are refused with their line",
          "[slurm]") {
  const std::string directive =
      GENERATE("-M other", "--test-only", "--mem=1.5G", "-t 1h", "-J a b", "-J 'a", "--gp=2", "-c", "-c 0",
               "-Z", "--mem=1G --mem-per-cpu=1G", "-N 4-2", "-N x", "-G a:b");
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
  CHECK(read.options == Strings{"--exclusive", "--time=5", "--reservation=r"});
  CHECK_FALSE(read.wait);
  CHECK_THAT(error_of([] { environment_directives(os::Environment({"SLURM_CLUSTERS=x"})); }),
             mentions("SLURM_CLUSTERS"));
}

}  // namespace rq::slurm
