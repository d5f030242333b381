// Order, parents, keys and running again.
#include "jobs/simulation.hpp"

namespace rq::simulator {
namespace {

Count rows_changed_by_a_pass(World& world) {
  const auto versions = [&] { return world.ledger().value<Count>("SELECT sum(version) FROM job").value(); };
  const Count before = versions();
  world.pass();
  return versions() - before;
}

SubmitRequest rows_of(const World& world, const std::string& text) {
  SubmitRequest request = request_for("rows");
  request.batch = world.write_file("rows.csv", text);
  return request;
}

void fail_once(World& world, const std::string& name) {
  world.behaviour_of = [name](const Job& job) {
    return Behaviour{.exit_code = job.name == name && job.attempts == 0};
  };
}

}  // namespace

TEST_CASE("urgent jobs pass a backlog, by flag or by class, and room is not kept from them", "[campaign]") {
  World world("[queue.a]\n[class.urgent]\npriority = 9\n[[limit]]\njobs = 1");
  world.submit(many(4, deferred(request_for("backlog"))));
  SubmitRequest by_flag = deferred(request_for("flag"));
  by_flag.options.request.priority = 5;
  world.submit(by_flag);
  SubmitRequest by_class = deferred(request_for("class"));
  by_class.options.request.job_class = "urgent";
  world.submit(by_class);
  world.run([](const Site& site) { update_jobs(site, {.ids = {4}}, {.priority = 1}); });
  world.run_to_the_end();
  std::vector<JobId> order;
  for (const Task& task : world.scheduler().tasks) order.push_back(task.job.id);
  CHECK(order == std::vector<JobId>{1, 6, 5, 4, 2, 3});
}

TEST_CASE("a pass does not look behind the first job of a line that cannot move", "[campaign]") {
  World world("[queue.a]\n[[limit]]\njobs = 1");
  world.scheduler().conditions.drained = {"a"};
  world.submit(deferred(unlike_jobs(world, 20)));
  world.submit(many(20, after("1", request_for("children"))));
  // A pass that read these rows would set them aside.
  world.ledger().run("UPDATE job SET recipe = '{' WHERE id NOT IN (1, 2, 21)");
  world.pass();
  CHECK(rows_changed_by_a_pass(world) == 0);
  CHECK(world.events("job_blocked") == 0);
}

TEST_CASE("neither an idle pass nor a submission costs more with ten times the backlog", "[campaign]") {
  const auto cost_behind = [](Count backlog) {
    World world("[queue.a]\n[[limit]]\njobs = 1\n[[limit]]\ncore_hours = 1e6\nperiod = 'month'");
    world.scheduler().conditions.drained = {"a"};
    world.submit(many(backlog, deferred(request_for("backlog"))));
    world.submit(many(backlog, after("1", request_for("children"))));
    world.pass();
    world.wait(20s);
    SubmitRequest keyed = deferred(request_for("keyed"));
    keyed.options.key = "k";
    Count steps = 0;
    world.run([&](const Site& site) {
      steps = world.ledger_steps([&] {
        // A sample of the cluster counts the deferred jobs, though from an index alone.
        run_pass(site, PassScope::jobs, {});
        submit(site, keyed, {});
      });
    });
    return steps;
  };
  CHECK(cost_behind(500) < cost_behind(50) + 100);
}

TEST_CASE("a job that is too large for what a budget has left lets smaller ones pass", "[campaign]") {
  World world("[queue.a]\n[[limit]]\ncore_hours = 1\nperiod = 'year'");
  world.behaviour_of = [](const Job&) { return Behaviour{.duration = 20min}; };
  world.submit(deferred(rows_of(world, "time\n50m\n55m\n55m\n45m\n30m\n")));
  world.wait(1h);
  world.pass();
  CHECK((world.job(5).state == State::pending && jobs_in(world, State::deferred) == 3));
}

TEST_CASE("a batch's key knows its rows by what they run", "[campaign]") {
  World world;
  const auto submit_keyed = [&](const std::string& text) {
    SubmitRequest request = rows_of(world, text);
    request.options.key = "k";
    return ids_of(world.submit(request));
  };
  CHECK(submit_keyed("command,time\na,5m\nb,5m\nb,5m\n") == std::vector<JobId>{1, 2, 3});
  CHECK(submit_keyed("Time;Command\n9m;b\n5m;new\n5m;a\n5m;b\n5m;b\n") == std::vector<JobId>{2, 4, 1, 3, 5});
  world.run_to_the_end();
}

TEST_CASE("a key that counts by position refuses a changed file", "[campaign]") {
  World world;
  SubmitRequest request = many(2, request_for("rows"));
  request.options.key = "k";
  world.submit(request);
  request = rows_of(world, "command\nother\n");
  request.options.key = "k";
  CHECK_THROWS_AS(world.submit(request), InputError);
  CHECK_THAT(world.notes.back(), test::mentions("put new rows at the end"));
}

TEST_CASE("rows wait for earlier rows by key, and not for a row that was not placed", "[campaign]") {
  World world("[queue.a]\nmax_cores = 2");
  const auto jobs = world.submit(
      rows_of(world, "key,after,cores\na1,,1\nsum1,key=a*,1\na2,,1\nsum2,key=a*,1\nbig,,9\nlast,big,1\n"));
  CHECK(ids_of(jobs) == std::vector<JobId>{1, 2, 3, 4, 0, 0});
  CHECK(parents_at(world.ledger(), world.job(2).gate).size() == 1);
  CHECK(parents_at(world.ledger(), world.job(4).gate).size() == 2);
  world.run_to_the_end();
  CHECK(jobs_in(world, State::completed) == 4);
}

TEST_CASE("--after by class means the latest run at this site", "[campaign]") {
  World world;
  fail_once(world, "old");
  const auto of_class = [](const std::string& name) {
    SubmitRequest request = request_for(name);
    request.options.request.job_class = "x";
    return request;
  };
  world.submit(of_class("old"));
  world.run_to_the_end();
  world.submit(many(2, of_class("new")));
  Job elsewhere{.site = "elsewhere", .source = JobSource::imported, .settled = true, .job_class = "x"};
  insert_job(world.ledger(), elsewhere);
  const Job child = world.submit(after("class=x", request_for("child"))).front().job;
  CHECK(parents_at(world.ledger(), child.gate).size() == 2);
  world.run_to_the_end();
  CHECK(world.job(child.id).state == State::completed);
  CHECK(world.submit(after("class=x", request_for("late"))).front().job.state == State::pending);
}

TEST_CASE("a job runs again under its id and key, with the children that were cancelled for it",
          "[campaign]") {
  World world;
  fail_once(world, "a");
  const SubmitRequest chain = rows_of(world, "name,key,after\na,a,\nb,b,a\nc,c,b\nd,d,a\n");
  world.submit(chain);
  world.cancel({4});
  world.run_to_the_end();
  CHECK(jobs_in(world, State::cancelled) == 3);
  CHECK(ids_of(world.again({1}, {.size = {.cores = 2}})) == std::vector<JobId>{1, 2, 3});
  world.run_to_the_end();
  CHECK((world.job(1).attempts == 2 && world.job(1).grant->cores == 2 && world.job(2).grant->cores == 1));
  CHECK((jobs_in(world, State::completed) == 3 && world.job(4).state == State::cancelled));
  CHECK(ids_of(world.submit(chain)) == std::vector<JobId>{1, 2, 3, 5});
  CHECK(world.again({4}).empty());
  CHECK_THAT(world.notes.back(), test::mentions("key now belongs to job 5"));
}

TEST_CASE("a child of two failed parents comes back with the second", "[campaign]") {
  World world;
  fail_once(world, "parent");
  world.submit(many(2, request_for("parent")));
  world.submit(after("1,2", request_for("child")));
  world.run_to_the_end();
  CHECK(ids_of(world.again({1})) == std::vector<JobId>{1});
  CHECK(ids_of(world.again({2})) == std::vector<JobId>{2, 3});
  world.run_to_the_end();
  CHECK(jobs_in(world, State::completed) == 3);
}

TEST_CASE("a script is kept for 30 days", "[campaign]") {
  World world;
  fail_once(world, "script");
  SubmitRequest request = many(2, request_for("script"));
  request.script = world.write_file("job.sh", "#!/bin/sh\nwork\n");
  world.submit(request);
  world.run_to_the_end();
  world.wait(29 * one_day);
  world.pass();
  CHECK(world.again({1}).front().was(SendStatus::accepted));
  world.run_to_the_end();
  world.wait(31 * one_day);
  world.pass();
  CHECK(world.again({2}).empty());
  CHECK(world.ledger().value<Count>("SELECT count(*) FROM script") == 0);
}

TEST_CASE("the children of a lost job come back when it turns up", "[campaign]") {
  World world;
  world.behaviour_of = [](const Job&) { return Behaviour{.duration = 9min}; };
  world.submit(rows_of(world, "key,after\na,\nb,a\nc,b\n"));
  world.scheduler().conditions.lists_nothing = true;
  make_passes(world, 3);
  CHECK((world.job(1).state == State::lost && jobs_in(world, State::cancelled) == 2));
  world.scheduler().conditions.lists_nothing = false;
  make_passes(world, 1);
  world.run_to_the_end();
  CHECK(jobs_in(world, State::completed) == 3);
}

TEST_CASE("one pass cancels a whole chain", "[campaign]") {
  World world;
  std::string text = "key,after\nj0,\n";
  for (int row = 1; row < 300; ++row)
    text += "j" + std::to_string(row) + ",j" + std::to_string(row - 1) + "\n";
  world.submit(rows_of(world, text));
  world.cancel({1});
  CHECK(rows_changed_by_a_pass(world) == 299);
  CHECK(jobs_in(world, State::cancelled) == 300);
}

}  // namespace rq::simulator
