// What alerts do as hours and days pass.
#include <memory>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "jobs/simulation.hpp"
#include "rq/alerts/store.hpp"
#include "rq/watch/news.hpp"

namespace rq::simulator {
namespace {

/// Alerts go to real programs, which write them to files.
struct AlertedWorld {
  World world;
  test::ScratchFolder folder;
  Path calls = folder.write("calls", "");
  std::string hook = fmt::format("[queue.a]\n[notify]\ncommand = 'cat >> {}'\n", calls.string());

  /// What rq-watch --quiet does.
  News watch() {
    const PassReport report = world.pass();
    News news;
    world.run([&](const Site& site) { news = take_news(site, report, sound_alerts(site, report)); });
    return news;
  }

  void fail_a_job(const std::string& name) {
    world.behaviour_of = [](const Job&) { return Behaviour{.exit_code = 1}; };
    world.submit(request_for(name));
    world.wait(2min);
    world.pass();
  }

  /// One field of each call of notify.command.
  Strings heard(const char* field) const {
    const std::string text = os::read_file(calls).value();
    Strings values;
    for (const std::string_view line : split_lines(text))
      values.push_back(nlohmann::json::parse(line).at(field).get<std::string>());
    return values;
  }
};

TEST_CASE_METHOD(AlertedWorld, "A mail that failed goes out days later, and the command is not repeated",
                 "[alerts]") {
  const Path mails = folder.write("mails", "");
  const Path sendmail = folder.write_program("sendmail", "echo try later >&2; exit 75");
  world.write_profile(hook + fmt::format("email = 'me@example.org'\nsendmail = '{}'", sendmail.string()));
  fail_a_job("doomed");
  CHECK_THAT(watch().faults.at(0), test::mentions("try later"));
  CHECK(watch().faults.empty());

  world.wait(3 * one_day);
  folder.write_program("sendmail", fmt::format("grep ^Subject: >> {}", mails.string()));
  CHECK(watch().faults.empty());
  CHECK(watch().faults.empty());
  CHECK(os::read_file(mails) == "Subject: [rq test] job 1 (doomed) ended: failed, exit status 1\n");
  CHECK(heard("kind") == Strings{"job_failed"});
}

TEST_CASE_METHOD(AlertedWorld, "Turning alerts on sends no old news, and old events are pruned", "[alerts]") {
  fail_a_job("last_year");
  world.wait(358 * one_day);
  fail_a_job("last_week");
  world.wait(7 * one_day);
  fail_a_job("just_now");
  world.write_profile(hook);
  watch();
  CHECK(heard("message") == Strings{"job 3 (just_now) ended: failed, exit status 1; its log is " +
                                    (std::filesystem::current_path() / "3.out").string()});
  Strings kept;
  for (const Event& event : events_after(world.ledger(), "test", 0)) kept.push_back(event.subject);
  CHECK(kept == Strings{"2", "3"});
}

TEST_CASE_METHOD(AlertedWorld, "A budget that stays used up is reported again after its period", "[alerts]") {
  const auto set_budget = [&](int hours) {
    world.write_profile(hook + fmt::format("[[limit]]\ncore_hours = {}\nperiod = '30d'", hours));
  };
  set_budget(10);
  world.scheduler().conditions.drained = {"a"};
  SubmitRequest request = request_for("long");
  request.options.request.flags.time = 9h;
  world.submit(request);
  watch();
  set_budget(8);
  watch();
  world.wait(29 * one_day);
  watch();
  CHECK(heard("kind") == Strings{"budget_warning", "budget_exhausted"});
  world.wait(one_day);
  watch();
  CHECK(heard("kind") == Strings{"budget_warning", "budget_exhausted", "budget_exhausted"});
}

TEST_CASE_METHOD(AlertedWorld, "An outage counts from the first listing that failed", "[alerts]") {
  world.write_profile(hook);
  world.submit(request_for("waiting"));
  world.scheduler().conditions.down = true;
  world.pass();
  world.wait(1h);
  CHECK_THAT(watch().events.at(0).message, test::mentions("has not answered since"));
  CHECK(watch().events.empty());
  CHECK(heard("kind") == Strings{"scheduler_unreachable"});
}

TEST_CASE_METHOD(AlertedWorld, "A process on another host is lost only once its heartbeat expires",
                 "[alerts]") {
  world.write_profile(hook);
  const Instant beat = world.clock().now();
  save_heartbeat(world.ledger(), {"login2/boot/77/1", "test", "manager", beat, beat + 5min});
  // The real os::Processes judges, since it must not take the process for one of this host.
  const auto events_after_waiting = [&](Seconds delay) {
    world.wait(delay);
    News news;
    world.run([&](const Site& simulated) {
      Site::Parts parts = simulated.parts();
      parts.processes = std::make_shared<os::Processes>();
      const Site site(parts);
      news = take_news(site, {}, sound_alerts(site, {}));
    });
    return news.events;
  };
  CHECK(events_after_waiting(5min).empty());
  CHECK_THAT(events_after_waiting(1s).at(0).message, test::mentions("process 77 on login2"));
  CHECK(events_after_waiting(1s).empty());
  CHECK(heard("kind") == Strings{"heartbeat_lost"});
}

}  // namespace
}  // namespace rq::simulator
