#include "rq/plan/placeholders.hpp"

#include "jobs/simulation.hpp"
#include "rq/site/check.hpp"
#include "support/fake_commands.hpp"

namespace rq::test {
namespace {

TEST_CASE("placeholders are filled in, and other braces are kept", "[plan]") {
  const Placeholders job{{.nodes = 2, .cores = 4, .mem = MiB * 2500}};
  CHECK(job.fill("{nodes}x{cores} {gpus} {mem_mb} {mem_gb} {{cores}}") == "2x4 0 2500 2 {4}");
  for (const char* text : {"member(x, {1, 2})", "{mem}", "${cores}", "{cores", "{}", "{"})
    CHECK(job.fill(text) == text);
  CHECK(job.fill_each({"a={time_s}", "b", "c={input_bytes}"}) == Strings{"b"});
}

TEST_CASE("a directive may restate a job's size, but not add to it", "[plan]") {
  const Placeholders job{{.cores = 4, .gpus = 1, .mem = GiB}};
  const auto options = [&](const char* backend, const Strings& written) {
    return profile_directives(*FakeCommands(backend), written, job).options;
  };
  CHECK(options("torque", {"-l vmem={mem_mb}mb"}) == Strings{"-l vmem=1024mb"});
  CHECK(options("slurm", {"--gres=gpu:k80:{gpus}"}) == Strings{"--gres=gpu:k80:1"});
  for (const Strings& written : {Strings{"--mem-per-cpu={mem_mb}"}, Strings{"--gres=gpu:{cores}"},
                                 Strings{"--ntasks={cores}"}, Strings{"--comment={cores}", "--mem=1M"}})
    CHECK_THAT(error_of([&] { options("slurm", written); }), mentions("rq cannot plan for"));
}

TEST_CASE("an update leaves no job with a directive for its old size", "[plan]") {
  simulator::World world("[queue.a]\ndirectives = ['scratch={mem_mb}']");
  world.scheduler().conditions.drained = {"a"};
  const JobId id = world.submit(simulator::request_for("job")).at(0).job.id;
  const auto update = [&](const Size& size) {
    UpdateOutcome outcome;
    world.run([&](const Site& site) { outcome = update_jobs(site, {.ids = {id}}, {.size = size}).at(0); });
    return outcome;
  };
  CHECK(update({.time = 1h}).kind == UpdateOutcome::Kind::changed);
  CHECK_THAT(update({.mem = GiB * 2}).reasons.at(0),
             mentions("'scratch={mem_mb}' depends on the job's size"));
  CHECK(world.job(id).grant->mem == GiB);
  world.scheduler().conditions.traits.updates_directives = true;
  CHECK(update({.mem = GiB * 2}).kind == UpdateOutcome::Kind::changed);
}

}  // namespace
}  // namespace rq::test
