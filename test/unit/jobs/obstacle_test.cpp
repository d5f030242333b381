// Work that waits in the ledger is never thrown away, and one job's trouble stops no other.
#include "jobs/simulation.hpp"

namespace rq::simulator {
namespace {

constexpr const char* no_room = "[queue.a]\n[[limit]]\njobs = 0\nwhen = 'Mon-Sun'";

SubmitRequest in_work_folder(const World& world, const std::string& name) {
  SubmitRequest request = deferred(request_for(name));
  request.directives = {"chdir=" + world.work_folder().string()};
  return request;
}

}  // namespace

TEST_CASE("a closed queue or a full controller holds jobs and their children, with one alert",
          "[obstacles]") {
  World world(no_room);
  world.submit(deferred(unlike_jobs(world, 50)));
  world.submit(after("1", request_for("child")));
  auto& conditions = world.scheduler().conditions;
  GENERATE(true, false) ? void(conditions.full = true) : void(conditions.closed = {"a"});
  world.write_profile("[queue.a]");
  make_passes(world, 60);
  CHECK(jobs_in(world, State::deferred) == 51);
  CHECK(world.job(50).reason.kind == Reason::Kind::blocked);
  CHECK(world.events("job_blocked") == 1);
  // After 1, 2, 3, 5, 9 and 17 minutes, and then every 15.
  CHECK(world.scheduler().refusals == 8);
  conditions = {};
  world.run_to_the_end();
  CHECK(jobs_in(world, State::completed) == 51);
}

TEST_CASE("a folder that is away for one pass holds only its own jobs, and only for that pass",
          "[obstacles]") {
  World world(no_room);
  world.show_work_folder(true);
  world.submit(many(3, in_work_folder(world, "there")));
  world.submit(deferred(request_for("here")));
  world.write_profile("[queue.a]");
  world.show_work_folder(false);
  CHECK(world.pass().released == 1);
  CHECK_THAT(describe(world.job(3).reason), test::mentions("work does not exist"));
  world.show_work_folder(true);
  CHECK(world.pass().released == 3);
  CHECK(world.events("job_blocked") == 1);
}

TEST_CASE("a job that is refused for good after it has waited holds up none of its like", "[obstacles]") {
  World world(no_room);
  world.submit(many(3, deferred(request_for("three"))));
  world.write_profile("[queue.a]");
  world.scheduler().conditions.submit_faults = {SubmitFault::refused, SubmitFault::refused,
                                                SubmitFault::refused};
  make_passes(world, 3);
  CHECK(world.job(1).state == State::deferred);
  world.run_to_the_end();
  CHECK((jobs_in(world, State::completed) == 3 && world.events("job_blocked") == 1));
}

TEST_CASE("a damaged row or a class's bad directive stops neither later jobs nor pools", "[obstacles]") {
  World world(no_room);
  SubmitRequest odd = deferred(request_for("odd"));
  odd.options.request.job_class = "odd";
  world.submit(odd);
  world.submit(many(2, deferred(request_for("plain"))));
  world.ledger().run("UPDATE job SET recipe = ? WHERE id = 2", GENERATE("{", R"({"umask": 4e58})"));
  world.write_profile(
      "[queue.a]\n[class.odd]\ndirectives = ['bad']\n"
      "[pool.p]\ncommand = 'work'\ndemand = 'ask'\ndirectory = '/'\ncores = 1\ntime = '10m'");
  world.demand = "1";
  CHECK(world.pass().released == 1);
  CHECK(jobs_in(world, State::pending) == 2);
  world.pass();
  CHECK_THAT(describe(world.job(1).reason), test::mentions("no such directive"));
  CHECK_THAT(describe(world.job(2).reason), test::mentions("damaged"));
  CHECK(world.events("job_blocked") == 2);
}

TEST_CASE("a deferred job whose submission never arrived waits again, and keeps its key", "[obstacles]") {
  World world;
  SubmitRequest request = deferred(request_for("keyed"));
  request.options.key = "k";
  world.scheduler().conditions.submit_faults = {SubmitFault::request_lost};
  world.submit(request);
  world.run_to_the_end();
  CHECK(world.job(1).state == State::completed);
  CHECK(world.submit(request).front().job.id == 1);
}

TEST_CASE("a pass remembers a cap, and sends what has left in one call", "[obstacles]") {
  World world;
  world.scheduler().conditions.submit_cap = 5;
  world.submit(many(100, deferred(request_for("many"))));
  const Count refusals = world.scheduler().refusals;
  world.wait(2min);
  CHECK(world.pass().released == 5);
  CHECK(world.job(6).submission == world.job(10).submission);
  CHECK((world.scheduler().refusals == refusals + 1 && world.events("job_blocked") == 0));
  world.scheduler().conditions.submit_cap = 200;
  world.wait(20s);
  CHECK(world.pass().released == 90);
}

TEST_CASE("a job is sent under its own profile, and waits while that is gone", "[obstacles]") {
  World world;
  const std::string other = "[queue.b]\n[defaults]\ncores = 4\n[[limit]]\njobs = 1";
  world.write_other_profile("b.toml", other, "account = 'lab'");
  SubmitRequest request = many(3, deferred(request_for("other")));
  request.options.request.flags.cores.reset();
  world.next_profile = "b.toml";
  world.submit(request);
  world.promises().most_jobs = 1;
  world.write_other_profile("b.toml", "");
  make_passes(world, 3);
  CHECK((jobs_in(world, State::deferred) == 2 && world.events("job_blocked") == 1));
  world.write_other_profile("b.toml", other, "account = 'lab'");
  world.run_to_the_end();
  CHECK((world.job(3).queue == "b" && world.job(3).grant->cores == 4));
}

TEST_CASE("a restored backup sends no job that has run since, retries included", "[obstacles]") {
  World world("[queue.a]\n[[limit]]\njobs = 2");
  world.behaviour_of = [](const Job& job) { return Behaviour{.duration = job.id == 3 ? 11min : 1min}; };
  SubmitRequest request = many(6, deferred(request_for("six")));
  request.options.retries = 1;
  world.submit(request);
  world.restore_backup_after([&] { world.run_to_the_end(); });
  CHECK(jobs_in(world, State::deferred) == 4);
  world.run_to_the_end();
  CHECK((jobs_in(world, State::completed) == 6 && world.scheduler().tasks.size() == 7));
}

TEST_CASE("After a restore, a retry that went to another queue counts there at once", "[jobs]") {
  World world("[queue.a]\nmax_mem = '1G'\n[queue.b]\nmax_mem = '8G'\n[[limit]]\nqueue = 'b'\njobs = 1");
  world.behaviour_of = [](const Job& job) { return Behaviour{job.queue == "b" ? 9min : 5s, GiB + MiB, 0}; };
  SubmitRequest grows = request_for("grows");
  grows.options.retries = 1;
  world.submit(grows);
  world.restore_backup_after([&] { make_passes(world, 1); });
  make_passes(world, 1);
  CHECK((world.job(1).queue == "b" && world.job(1).state == State::running));
}

}  // namespace rq::simulator
