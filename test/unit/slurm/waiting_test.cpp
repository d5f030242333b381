#include "rq/scheduler/slurm/status/waiting.hpp"

#include "support/test.hpp"

namespace rq::slurm {
namespace {

TEST_CASE("Slurm's reasons are put into words, by whether they can pass", "[slurm]") {
  using enum WaitCause::Kind;
  const auto [reason, kind, words] = GENERATE(table<std::string, WaitCause::Kind, std::string>({
      {"Priority", ordinary, "jobs that are ahead in the queue"},
      {"QOSMaxCpuPerUserLimit", limit, "the QOS's limit on cores for each user"},
      {"QOSMaxJobsPerUserLimit", ordinary, "the QOS's limit on jobs for each user"},
      {"AssocGrpGRES", limit, "the account's limit on GPUs or the like"},
      {"QOSMaxWallDurationPerJobLimit", impossible, "more time than the QOS allows one job"},
      {"QOSMinGRES", impossible, "less than the QOS's minimum of GPUs or the like"},
      {"AssocGrpBillingMinutes", allocation, "the account's hours"},
      {"AssocGrpCPURunMinutesLimit", limit, "the account's limit on the remaining hours of running jobs"},
      {"DependencyNeverSatisfied", broken_dependency, ""},
      {"ReqNodeNotAvail, Reserved for maintenance", nodes_away, "nodes that are down, drained or reserved"},
      {"SomethingNew", untranslated, "SomethingNew"},
  }));
  const WaitCause cause = explain_wait(reason);
  CHECK((cause.kind == kind));
  CHECK(cause.words == words);
}

TEST_CASE("the next maintenance is the first that has one of the partition's nodes", "[slurm]") {
  const std::string listing =
      "ReservationName=over StartTime=10 EndTime=20 Nodes=c[1-2] Flags=MAINT\n"
      "ReservationName=course StartTime=110 EndTime=120 Nodes=c[1-2] Flags=SPEC_NODES\n"
      "ReservationName=later StartTime=400 EndTime=500 Nodes=c[1-2],g1 Flags=MAINT,SPEC_NODES\n"
      "ReservationName=gpus StartTime=200 EndTime=300 Nodes=g1 Flags=MAINT\n";
  CHECK(first_maintenance(listing, {"c2"}, from_epoch(100)) == TimeRange{from_epoch(400), from_epoch(500)});
  CHECK(first_maintenance(listing, {"g1"}, from_epoch(100)) == TimeRange{from_epoch(200), from_epoch(300)});
  CHECK_FALSE(first_maintenance(listing, {"m1"}, from_epoch(100)));
}

}  // namespace
}  // namespace rq::slurm
