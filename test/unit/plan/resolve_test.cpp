// What history and the classes make of a request.
#include "rq/plan/planner.hpp"
#include "support/test.hpp"

namespace rq::test {
namespace {

struct FixedAdvisor : Advisor {
  Advice<Bytes> mem_advice{GiB * 100};
  Advice<Seconds> time_advice{19h + 30min};

  Advice<Bytes> mem(const std::string& /*job_class*/, std::optional<Bytes> /*input*/) override {
    return mem_advice;
  }
  Advice<Seconds> time(const std::string& /*job_class*/, std::optional<Bytes> /*input*/) override {
    return time_advice;
  }
};

struct Advised {
  Advised(const std::string& toml, Request wanted, FixedAdvisor advisor = {})
      : profile(parse_profile(toml, "profile", {}).checked()),
        request(std::move(wanted)),
        resolved(resolve(profile, request, &advisor)),
        placement(place(profile, resolved, LimitBook(profile))) {}

  Profile profile;
  Request request;
  ResolvedRequest resolved;
  Placement placement;
};

std::string short_and_long(const std::string& more = "") {
  return "[queue.short]\nmax_time = \"1h\"\nmax_mem = \"32G\"\n"
         "[queue.long]\nmax_time = \"12h\"\nmax_mem = \"64G\"\n" +
         more;
}

Request auto_time_request() { return {.flags = {.auto_time = true}, .job_class = "a"}; }
Request auto_mem_request() { return {.flags = {.auto_mem = true}, .job_class = "a"}; }

}  // namespace

TEST_CASE("a learned time that no queue takes becomes the most that fits", "[plan]") {
  const auto [more, most] = GENERATE(
      table<std::string, Seconds>({{"", 12h},
                                   {"[margin]\ntime = \"10%\"", 12h},
                                   {"[[policy]]\nmax_time = \"8h\"", 8h},
                                   {"[[policy]]\nlifts = [\"max_time\"]\nmax_time = \"15h\"", 15h},
                                   {"[[limit]]\ncore_hours = 5\nperiod = \"month\"", 5h},
                                   {"[queue.off]\nmax_time = \"18h\"\nenabled = false", 12h},
                                   {"[queue.gpu]\nmax_time = \"18h\"\nmin_gpus = 1\nmax_gpus = 4", 12h},
                                   {"[class.a]\nqueue = \"short\"", 1h}}));
  CAPTURE(more);
  const Advised job(short_and_long(more), auto_time_request());
  CHECK(job.placement.status == Placed::yes);
  CHECK(job.placement.grant.time == most);
  REQUIRE(job.resolved.notes.size() == 1);
  CHECK_THAT(job.resolved.notes[0], mentions("to " + format_duration(most) + ", the most that fits"));
}

TEST_CASE("a class's learned memory and time both give way, in the queue that was named", "[plan]") {
  const std::string toml = short_and_long("[class.a]\nmem = \"auto\"\ntime = \"auto\"");
  const Advised anywhere(toml, {.job_class = "a"});
  CHECK(anywhere.resolved.notes ==
        Strings{"memory lowered from the learned 100G to 64G, the most that fits",
                "time lowered from the learned 19h30m to 12h, the most that fits"});
  const Advised named(toml, {.job_class = "a", .queues = {"short"}});
  CHECK(named.placement.grant.mem == GiB * 32);
  CHECK(named.placement.grant.time == 1h);
}

TEST_CASE("learned memory stays within what a job's cores can pay for", "[plan]") {
  const Advised job("[queue.q]\nmem_per_core = \"2G\"\n[[limit]]\ncores = 10", auto_mem_request());
  CHECK(job.placement.grant.mem == GiB * 20);
}

TEST_CASE("a learned size under a queue's minimum is raised, if that is nearest", "[plan]") {
  const Advised near(short_and_long("[queue.week]\nmin_time = \"1d\""), auto_time_request());
  CHECK(near.resolved.notes == Strings{"time raised from the learned 19h30m to 1d, the least that fits"});
  const Advised far(short_and_long("[queue.huge]\nmin_mem = \"2T\""), auto_mem_request());
  CHECK(far.placement.grant.mem == GiB * 64);
}

TEST_CASE("only a learned size gives way, and only if the job then fits", "[plan]") {
  const Advised fitting(short_and_long("[queue.week]\nmax_time = \"7d\""), auto_time_request());
  CHECK(fitting.placement.grant.time == 19h + 30min);
  CHECK(fitting.resolved.notes.empty());
  for (const Request& request :
       {Request{.flags = {.time = 13h}},
        Request{.flags = {.mem = GiB * 65, .auto_time = true}, .job_class = "a"},
        Request{.flags = {.auto_time = true}, .job_class = "a", .least_time = 13h}}) {
    const Advised job(short_and_long(), request);
    CHECK(job.placement.status == Placed::no_fit);
    CHECK(job.resolved.notes.empty());
  }
}

TEST_CASE("the margin stops at a limit that was enough, and a retry does not", "[plan]") {
  FixedAdvisor advisor;
  advisor.mem_advice = {.value = MiB * 1000, .ceiling = MiB * 1010};
  const std::string toml = short_and_long("[margin]\nmem = \"10%\"");
  Request request = auto_mem_request();
  CHECK(Advised(toml, request, advisor).placement.grant.mem == MiB * 1010);
  request.least_mem = MiB * 1050;
  CHECK(Advised(toml, request, advisor).placement.grant.mem == MiB * 1050);
}

TEST_CASE("a job with no class is under the rules of the class *", "[plan]") {
  const std::string toml = short_and_long(R"(
    [class."*"]
    time = "30m"
    [[class."*".rule]]
    when = "cores > 4"
    queue = "long"
    [[class."*".rule]]
    when = "cores > 8"
    fail = "too wide"
    [[class."a*".rule]]
    when = "cores > 1"
    fail = "not for this job"
  )");
  const Advised wide(toml, {.flags = {.cores = 6}});
  REQUIRE(wide.placement.status == Placed::yes);
  CHECK(wide.placement.queue->name == "long");
  CHECK(!wide.resolved.requested.time);
  CHECK(Advised(toml, {.flags = {.cores = 2}}).placement.queue->name == "short");
  CHECK_THAT(Advised(toml, {.flags = {.cores = 9}}).placement.reasons.at(0), mentions("too wide"));
}

}  // namespace rq::test
