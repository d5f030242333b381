#include <map>

#include "rq/base/shell.hpp"
#include "rq/scheduler/registry.hpp"
#include "rq/scheduler/slurm/discovery/inventory.hpp"
#include "support/test.hpp"

namespace rq::slurm {
namespace {

using QueuesByName = std::map<std::string, Queue>;

QueuesByName by_name(const Discovery& discovery) {
  QueuesByName queues;
  for (const DiscoveredQueue& found : discovery.queues) queues[found.queue.name] = found.queue;
  return queues;
}

// One stand-in answers with a real site's capture, and all other commands are missing.
std::optional<QueuesByName> discovered_from(const std::string& command, const std::string& capture) {
  const auto file = test::shared_file("samples/slurm/" + capture);
  if (!file) return std::nullopt;
  const test::ScratchFolder folder;
  folder.write_program(command, "cat " + shell_quote(file->string()));
  const Discovery discovery =
      backend().connect({.site = {.command_dir = folder.path().string()}})->discover();
  CHECK_THAT(join(discovery.notes, "\n"), test::mentions("could not learn"));
  return by_name(discovery);
}

}  // namespace

TEST_CASE("Slurm's releases compare by year and month, and an unknown one is not new") {
  const auto is_24_11 = [](const std::string& version) {
    return is_release_at_least(read_config("SLURM_VERSION = " + version), 24, 11);
  };
  for (const char* version : {"24.11.0", "24.11.5", "25.05.1"}) CHECK(is_24_11(version));
  for (const char* version : {"24.05.8", "23.11.4", "2.6.9", ""}) CHECK_FALSE(is_24_11(version));
}

TEST_CASE("a real site's partitions give queues without any other source", "[slurm]") {
  const auto queues = discovered_from("scontrol", "scontrol-partitions-owens.txt");
  if (!queues) return;
  for (const char* closed : {"batch", "quick", "dynamic"})
    CHECK((!queues->contains(closed) || queues->at(closed).hidden));
  const Queue& serial = queues->at("serial");
  CHECK(serial.cores.max == 28);
  CHECK(serial.mem.max == MiB * 120820);
  CHECK(serial.mem_per_core == MiB * 4315);
  CHECK(serial.time.max == 7 * one_day);
  CHECK(serial.nodes.max == 1);
  CHECK(serial.priority == 0);
  CHECK(queues->at("parallel").whole_node);
  CHECK(queues->at("parallel").nodes.min == 2);
  CHECK(queues->at("hugemem").cores.max == 48);
  CHECK(queues->at("gpuserial").gpus.max == 1);
  CHECK(queues->at("gpuserial").gpu_types == Strings{"p100"});
  for (const char* special : {"debug", "longserial", "systems", "gpuserial"})
    CHECK(queues->at(special).priority < 0);
}

TEST_CASE("real sites' nodes give a queue for each kind of GPU", "[slurm]") {
  const auto nodes = discovered_from("scontrol", "scontrol-nodes-24.11.txt");
  const auto listed = discovered_from("sinfo", "sinfo-nodes-gres-25.05.txt");
  const auto summary = discovered_from("sinfo", "sinfo-partitions-gres-25.11.txt");
  if (!nodes || !listed || !summary) return;
  CHECK(nodes->size() == 5);
  CHECK(nodes->at("cpu").nodes.max == 10);
  CHECK(nodes->at("cpu").tags == Strings{"cpu"});
  CHECK(nodes->at("gpu-model_b").gpus.max == 4);
  CHECK(nodes->at("gpu-model_b").mem.max == MiB * 15867);
  CHECK(listed->at("cpu").cores.max == 192);
  CHECK(listed->at("gpu2").gpus.max == 4);
  CHECK(listed->at("gpu2").nodes.max == 5);
  CHECK(summary->at("debuga100").gpu_types == Strings{"nvidia_a100_1g.5gb"});
  CHECK(summary->at("debuga100").gpus.max == 21);
  CHECK_FALSE(summary->at("cpu").cores.max);
}

TEST_CASE("accounts, QOS, pre-emption and billing shape the queues", "[slurm]") {
  const Inventory inventory{
      .config = read_config("DefMemPerCPU = 900\nPriorityFlags = MAX_TRES\nPrivateData = jobs,usage\n"
                            "AccountingStorageEnforce = associations,limits,qos\n"),
      .partitions =
          read_partitions("PartitionName=all Nodes=n[1-3] MaxTime=9-0 TRESBillingWeights=CPU=2,Mem=0.25G\n"
                          "PartitionName=test Nodes=n1 QoS=few Default=YES\n"
                          "PartitionName=spare Nodes=n4 PreemptMode=REQUEUE\n"
                          "PartitionName=theirs Nodes=n4 AllowAccounts=other\n"
                          "PartitionName=staff Nodes=n4 AllowGroups=staff\n"),
      .nodes = read_nodes("NodeName=n1 CPUTot=8 RealMemory=1024 AvailableFeatures=x,y\n"
                          "NodeName=n2 CPUTot=16 RealMemory=1024 AvailableFeatures=x,z\n"
                          "NodeName=n3 CPUTot=4 RealMemory=4096\nNodeName=n4 CPUTot=1 RealMemory=1\n"),
      .qos = read_qos("normal|2-00:00:00||||||||||||\nfew|00:10:00||||5||||||||\n"),
      .associations = read_associations("mine|||||||c|||normal|\nother|||||||d|||normal|\n", "c"),
      .account = "mine",
      .groups = {"users"}};
  const Discovery discovery = discovery_of(inventory);
  const QueuesByName queues = by_name(discovery);
  CHECK(discovery.queues.at(0).queue.name == "test");
  CHECK(queues.size() == 4);
  CHECK(queues.at("test").time.max == 10min);
  CHECK((queues.at("test").is_default && queues.at("test").priority == 0));
  CHECK((queues.at("spare").preemptible && queues.at("spare").priority < 0));
  const Queue& wide = queues.at("all-16c-1g");
  CHECK(wide.tags == Strings{"x"});
  CHECK(wide.time.max == 2 * one_day);
  CHECK(wide.default_mem_per_core == MiB * 900);
  CHECK(wide.charge == ChargeRates{.core = 2, .mem_gb = 0.25, .use_max = true});

  const Topology topology = topology_of(inventory);
  CHECK(topology.others_hidden);
  CHECK(topology.node_groups.at(0).partitions == Strings{"all", "test"});
  CHECK(topology.node_groups.at(0).cores == 28);
}

}  // namespace rq::slurm
