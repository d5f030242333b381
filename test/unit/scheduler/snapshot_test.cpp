// Snapshots from captures. Slurm, Grid Engine, HTCondor and local are also tested live.
#include "rq/scheduler/pbs/snapshot.hpp"

#include "pbs/captures.hpp"
#include "rq/plan/start/vacancies.hpp"
#include "rq/scheduler/lsf/cluster.hpp"
#include "rq/scheduler/lsf/jobs.hpp"
#include "rq/scheduler/slurm/status/snapshot.hpp"

namespace rq {
namespace {

constexpr Instant capture_time = from_epoch(1'798'171'643);

FreeAmounts free_in(const ClusterSnapshot& snapshot, const std::string& partition) {
  return Vacancies(snapshot, capture_time)
      .free_for({.partitions = {partition}, .each = {1, MiB}, .time = 1h});
}

pbs::Cluster captured_pbs() {
  const auto records = [](const std::string& name) { return pbs::read_listing(test::capture(name)).records; };
  return {{}, records("server.json").at(0), records("queues.json"), records("pbsnodes.json")};
}

}  // namespace

TEST_CASE("Slurm: allocated, drained and maintained nodes of a real site have nothing free", "[start]") {
  const auto nodes = test::shared_text("samples/slurm/sinfo-nodes-gres-25.05.txt");
  if (!nodes) return;
  const ClusterSnapshot snapshot = slurm::read_snapshot({.nodes = *nodes, .separator = "|"}, capture_time);
  CHECK(snapshot.nodes.size() == 6);
  CHECK((free_in(snapshot, "gpu").cores == 432 && free_in(snapshot, "gpu").gpus == 6));
  CHECK(free_in(snapshot, "").cores == 0);
}

TEST_CASE("Slurm: a planned node is not free where the jobs that it is kept for are hidden", "[start]") {
  const std::string nodes =
      "n1 0 1000 0/8/0/8 planned a (null) (null) up (null)\nn2 0 1000 0/4/0/4 idle~ a (null) (null) up "
      "(null)\n"
      "n2 0 1000 0/4/0/4 idle~ off (null) (null) down (null)\n";
  const ClusterSnapshot hidden =
      slurm::read_snapshot({.nodes = nodes, .separator = "|", .others_hidden = true}, capture_time);
  CHECK((free_in(hidden, "a").cores == 4 && free_in(hidden, "off").cores == 0));
  CHECK(Vacancies(hidden, capture_time).waiting_in("a") == std::nullopt);
}

TEST_CASE("PBS: what a real node has free goes to the job that waits for it", "[start]") {
  if (!test::have_captures()) return;
  const pbs::Cluster cluster = captured_pbs();
  ClusterSnapshot snapshot = pbs::snapshot_of(cluster, "", capture_time);
  CHECK((free_in(snapshot, "short").cores == 23 && free_in(snapshot, "route").mem == GiB * 92));
  REQUIRE(pbs::has_short_listing(cluster));
  pbs::add_jobs(snapshot, pbs::read_listing(test::capture("queued-fw.txt")).records, cluster.dialect);
  CHECK((free_in(snapshot, "short").cores == 0 && Vacancies(snapshot, capture_time).waiting_in("long") == 1));
}

TEST_CASE("PBS: where jobs are hidden the queues' counts stand in, and a maintenance is seen (reconstructed)",
          "[start]") {
  if (!test::have_captures()) return;
  pbs::Cluster cluster = captured_pbs();
  cluster.server.attributes["query_other_jobs"] = "False";
  CHECK_FALSE(pbs::has_short_listing(cluster));
  ClusterSnapshot snapshot = pbs::snapshot_of(
      cluster,
      "Resv ID: M7.pbs1\nreserve_start = Fri Dec 25 06:00:00 2026\nreserve_end = Fri Dec 25 18:00:00 2026\n"
      "resv_nodes = (other:ncpus=4)+(pb\n\ts1:ncpus=32)\n",
      capture_time);
  pbs::add_queued_counts(snapshot, cluster);
  const Vacancies room(snapshot, capture_time);
  CHECK(room.waiting_in("long") == 2);
  CHECK(room.fits({.partitions = {"short"}, .each = {1}, .time = 1h}) == 23);
  CHECK(room.fits({.partitions = {"short"}, .each = {1}, .time = 2h}) == 0);
  CHECK(room.next_reservation({.partitions = {"short"}}).value().is_maintenance);
}

TEST_CASE("PBS and LSF: a waiting job has the scheduler's estimate (reconstructed)", "[start]") {
  const auto jobs = test::jobs_in(
      "Job Id: 1.s\n    job_state = Q\n    estimated.start_time = Fri Dec 25 06:00:00 2026\n\n");
  CHECK(jobs.at(0).expected_start == from_epoch(1'798'178'400));
  const lsf::Row row{{{"JOBID", "7"}, {"STAT", "PEND"}, {"ESTIMATED_START_TIME", "Jan  1 00:00"}}};
  CHECK(lsf::observation_of(row, {}, capture_time).value().expected_start == from_epoch(1'798'761'600));
}

TEST_CASE("Torque: the cores of a real node's jobs are taken, and its memory is unknown", "[start]") {
  if (!test::have_captures()) return;
  const pbs::Cluster cluster{
      {.product = pbs::Product::torque},
      {},
      {{"batch", {{"started", "True"}}}},
      {pbs::read_listing(test::capture("torque/pbsnodes-gpu.txt") + "\n\n").records.at(0)}};
  const FreeAmounts free = free_in(pbs::snapshot_of(cluster, "", capture_time), "batch");
  CHECK((free.cores == 9 && free.gpus == 1 && free.mem == std::nullopt));
}

TEST_CASE("LSF: a real full host has no slot, and one that has some gives them to waiting jobs first",
          "[start]") {
  if (!test::have_captures()) return;
  lsf::ClusterText cluster{.queues = "QUEUE: normal\nPRIO NICE STATUS\n 30 20 Open:Active\nHOSTS: all\n",
                           .slots = test::capture("lsf/bhosts.json")};
  CHECK(free_in(lsf::snapshot_of(cluster, {}), "normal").cores == 0);
  cluster.slots =
      replace_all(replace_all(cluster.slots, "closed_Full", "ok"), R"("MAX":"4")", R"("MAX":"10")");
  const QueueSample jobs{{{false, QueueSample::Activity::waiting_for_resources, "normal", 2}}};
  const FreeAmounts free = free_in(lsf::snapshot_of(cluster, jobs), "normal");
  CHECK((free.cores == 4 && free.mem == std::nullopt));
}

}  // namespace rq
