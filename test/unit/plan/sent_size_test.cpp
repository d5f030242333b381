// What a job is counted as, beside what rq says of it to the scheduler.
#include "rq/jobs/dispatch/outgoing.hpp"
#include "rq/plan/planner.hpp"
#include "rq/plan/shape.hpp"
#include "support/test.hpp"

namespace rq {
namespace {

constexpr std::string_view work_queue =
    "[queue.work]\nmax_cores = 32\nmax_mem = \"64G\"\nmax_gpus = 4\nmax_nodes = 8\n";

struct Planned {
  Planned(std::string_view more, Request wanted, bool discovered = false)
      : profile(parse_profile(std::string(work_queue) + std::string(more), "profile", {}).checked()),
        request(std::move(wanted)) {
    request.script_is_sent = true;
    for (Queue& queue : profile.queues) queue.discovered = discovered;
    resolved = resolve(profile, request);
    placement = place(profile, resolved, LimitBook(profile));
    if (placement.status == Placed::yes) sent = size_to_send(profile, resolved, *placement.queue);
  }

  Profile profile;
  Request request;
  ResolvedRequest resolved;
  Placement placement;
  SentSize sent;
};

}  // namespace

TEST_CASE("whole nodes are counted, and nothing is added to the request", "[plan]") {
  const auto [queue, script] = GENERATE(table<std::string, Size>(
      {{"", {.nodes = 2, .exclusive = true}},
       {"whole_node = true", {.nodes = 2}},
       {"whole_node = true\nmem_per_core = \"2G\"", {.nodes = 2, .mem = GiB * 10}}}));
  const Planned job(queue, {.script = script});
  CHECK(job.placement.footprint == Footprint{.cores = 64, .gpus = 8, .mem = GiB * 128, .charge = 64});
  CHECK(job.sent.decided == Decided{});
}

TEST_CASE("memory per core is paid for by rq only where a written profile says so", "[plan]") {
  const Request request{.script = {.mem = GiB * 9}};
  const Planned written("mem_per_core = \"2G\"", request);
  const Planned discovered("mem_per_core = \"2G\"", request, true);
  CHECK((written.placement.footprint.cores == 5 && discovered.placement.footprint.cores == 5));
  CHECK((written.sent.decided == Decided{.cores = true} && written.sent.size.cores == 5));
  CHECK((discovered.sent.decided == Decided{} && discovered.sent.size.cores == 1));
  CHECK(Planned("mem_per_core = \"2G\"", {.script = {.all_mem = true}}).sent.decided == Decided{});
}

TEST_CASE("flags, classes, the margin and a queue's own keys are rq's decisions", "[plan]") {
  const Size script{.nodes = 2, .tasks = 4, .mem = GiB, .time = 1h};
  const auto decided = [&](std::string_view more, const Size& flags = {}) {
    return Planned(more, {.flags = flags, .script = script}).sent.decided;
  };
  CHECK(decided("") == Decided{});
  CHECK(decided("", {.tasks = 8}) == Decided{.tasks = true});
  CHECK(decided("[defaults]\nmem = \"4G\"\ndisk = \"1G\"") == Decided{.disk = true});
  CHECK(decided("[margin]\nmem = \"10%\"") == Decided{.mem = true});
  CHECK(decided("max_time = \"30m\"\nclamp = [\"time\"]") == Decided{.time = true});
  CHECK(decided("exclusive = true") == Decided{.exclusive = true});
  CHECK(decided("unsent = [\"gpus\"]", {.gpus = 1}) == Decided{});
}

TEST_CASE("the margin on disk is matched and sent", "[plan]") {
  const std::string queue = "max_disk = '22G'\n";
  const std::string margin = "[margin]\ndisk = '10%'";
  const Request request{.script = {.disk = GiB * 10}};
  const Planned padded(queue + margin, request);
  CHECK((padded.sent.decided == Decided{.disk = true} && padded.sent.size.disk == GiB * 11));
  const Planned unsent("unsent = ['disk']\n" + margin, request);
  CHECK((unsent.sent.decided == Decided{} && unsent.placement.grant.disk == GiB * 11));
  CHECK(Planned("[margin]\ndisk_step = '4G'", request).sent.size.disk == GiB * 12);
  CHECK(Planned("", {.script = {.disk = KiB * 1500}}).sent.decided == Decided{});
  CHECK_FALSE(Planned(margin, {}).placement.grant.disk);
  CHECK_THAT(Planned(queue + margin, {.flags = {.disk = GiB * 21}}).placement.reasons.back(),
             test::mentions("--disk 20G would fit"));
}

TEST_CASE("a job that 0.1.0 left waiting has its script's size sent by rq", "[plan]") {
  const Profile profile = parse_profile(work_queue, "profile", {}).checked();
  const Request request{
      .script = {.cores_per_task = 2, .tasks = 4, .mem = GiB, .gpus = 1, .time = 1h, .exclusive = true}};
  CHECK(size_to_send(profile, resolve(profile, request), profile.queues.at(0)).decided ==
        Decided{.tasks = true, .cores = true, .mem = true, .gpus = true, .time = true, .exclusive = true});
}

TEST_CASE("sizes that leave a choice to the scheduler fit, and are counted in full", "[plan]") {
  const auto counted_as = [](const Size& script, std::string_view more = "") {
    const Planned job(more, {.script = script});
    REQUIRE(job.placement.status == Placed::yes);
    CHECK(job.sent.decided == Decided{});
    return std::tuple{job.placement.grant.nodes, job.placement.footprint.cores, job.placement.footprint.gpus};
  };
  CHECK(counted_as({.total_gpus = 6}) == std::tuple{2, 2, 6});
  CHECK(counted_as({.nodes = 3, .total_gpus = 8}) == std::tuple{3, 3, 8});
  CHECK(counted_as({.tasks = 64, .total_gpus = 2}) == std::tuple{2, 64, 2});
  CHECK(counted_as({.nodes = 100, .min_nodes = 1, .tasks = 200}) == std::tuple{8, 200, 0});
  CHECK(counted_as({.nodes = 1, .cores = 8, .total_cores = 100}) == std::tuple{1, 100, 0});
  CHECK(counted_as({.cores = 64, .min_cores = 4}) == std::tuple{1, 32, 0});
  CHECK(counted_as({.min_cores = 4, .tasks = 999}) == std::tuple{8, 256, 0});
  CHECK(counted_as({.gpus = 2}, "default_cores_per_gpu = 4") == std::tuple{1, 8, 2});
  CHECK(counted_as({.cores_per_task = 1, .gpus = 2}, "default_cores_per_gpu = 4") == std::tuple{1, 1, 2});
  CHECK(counted_as({.cores_per_task = 3}, "threads_per_core = 2") == std::tuple{1, 4, 0});
  CHECK(counted_as({.tasks = 32, .one_thread_per_core = true}, "threads_per_core = 2") ==
        std::tuple{2, 64, 0});
}

TEST_CASE("what nothing bounds is refused only under a limit", "[plan]") {
  const Request endless{.script = {.all_time = true}};
  const std::string budget = "[[limit]]\ncore_hours = 100\nperiod = \"month\"\n";
  CHECK(Planned("default_time = \"1h\"\n", endless).placement.status == Placed::yes);
  CHECK(Planned("default_time = \"1h\"\n" + budget, endless).placement.status == Placed::no_fit);
  CHECK(Planned("max_time = \"2d\"\n" + budget, endless).placement.footprint.time == 48h);

  const Request whole{.script = {.exclusive = true}, .queues = {"open"}};
  CHECK(Planned("[queue.open]\n", whole).placement.status == Placed::yes);
  CHECK_THAT(Planned("[queue.open]\n[[limit]]\ncores = 100", whole).placement.reasons.at(0),
             test::mentions("sets no max_cores"));
}

TEST_CASE("a discovered bound gives way to the scheduler where the user named the place", "[plan]") {
  const auto status = [](Request request, bool discovered) {
    request.script.cores_per_task = 64;
    return Planned("default = true", request, discovered).placement.status;
  };
  CHECK(status({}, true) == Placed::no_fit);
  CHECK(status({.partitions = {"work"}}, true) == Placed::yes);
  CHECK(status({.partitions = {"unlisted"}}, true) == Placed::yes);
  CHECK(status({.qos = "wide"}, true) == Placed::yes);
  CHECK(status({.partitions = {"work"}}, false) == Placed::no_fit);
}

TEST_CASE("a whole node is counted as the largest that its partition has", "[plan]") {
  const Planned job("[queue.large]\npartition = \"work\"\nmax_cores = 128", {.script = {.exclusive = true}},
                    true);
  CHECK(job.placement.footprint.cores == 128);
}

TEST_CASE("a job is told what it may use, not what it is counted as", "[plan]") {
  const auto told = [](std::string_view more, const Size& script) {
    const Planned job(more, {.script = script});
    return setting_of(job.resolved, job.placement.queue, job.placement.grant, {.request = job.request}).grant;
  };
  CHECK(told("", {.mem = GiB, .exclusive = true}).mem == GiB);
  CHECK_FALSE(told("", {.exclusive = true}).mem);
  CHECK(told("", {.all_mem = true, .exclusive = true}).mem == GiB * 64);
  CHECK(told("threads_per_core = 2", {.cores_per_task = 4, .one_thread_per_core = true}).cores == 4);
}

TEST_CASE("a queue that stands for one type of GPU asks for it", "[plan]") {
  const std::string mixed =
      "gpu_types = [\"a100\"]\n[queue.slices]\npartition = \"work\"\nmax_gpus = 1\ngpu_types = [\"1g.5gb\"]";
  CHECK(Planned(mixed, {.flags = {.gpus = 2}}, true).sent.queue_gpu_type == "a100");
  CHECK(Planned(mixed, {.script = {.gpus = 1}, .queues = {"slices"}}, true).sent.queue_gpu_type == "1g.5gb");
  CHECK(Planned(mixed, {.script = {.gpus = 1}}, true).sent.queue_gpu_type.empty());
  CHECK(Planned("gpu_types = [\"a100\"]", {.flags = {.gpus = 2}}).sent.queue_gpu_type.empty());
}

TEST_CASE("rq says so when it chooses a pre-emptible queue, or another account", "[plan]") {
  CHECK_THAT(Planned("account = \"lab\"", {}, true).placement.reasons.at(0), test::mentions("account lab"));
  CHECK_THAT(Planned("preemptible = true", {}).placement.reasons.at(0), test::mentions("pre-emptible"));
  CHECK(Planned("preemptible = true", {.partitions = {"work"}}).placement.reasons.empty());
}

}  // namespace rq
