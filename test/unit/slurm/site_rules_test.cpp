// From hand-written output of scontrol and sacctmgr, through the printed profile, to the planner's answer.
#include <fmt/format.h>

#include "rq/plan/lint.hpp"
#include "rq/plan/planner.hpp"
#include "rq/plan/shape.hpp"
#include "rq/profile/toml_text.hpp"
#include "rq/scheduler/slurm/discovery/inventory.hpp"
#include "support/test.hpp"

namespace rq::slurm {
namespace {

// A line of `sacctmgr -P` with these fields, from words such as "Name=long MaxWall=5-0".
std::string sacctmgr_line(std::string_view fields, const std::string& settings) {
  const Settings given = read_partitions("PartitionName=- Cluster=c " + settings).at(0);
  Strings cells;
  for (const std::string_view field : split(fields, ',')) cells.emplace_back(given[field]);
  return join(cells, "|") + "\n";
}

struct ClusterText {
  /// These beat the usual settings.
  std::string config;
  std::string partitions =
      "PartitionName=work Nodes=n[1-4] MaxTime=1-0 TotalNodes=4 TotalCPUs=128 Default=YES\n";
  /// Beside n1 to n4, which have 32 cores and 64G each.
  std::string nodes;
  Strings qos = {"Name=normal"};
  Strings associations = {"Account=sub QOS=normal"};
  Strings accounts = {"Account=root", "Account=dept ParentName=root", "Account=sub ParentName=dept"};
};

class RuledSite {
 public:
  explicit RuledSite(const ClusterText& cluster) {
    const auto table = [](std::string_view fields, const Strings& rows) {
      std::string text;
      for (const std::string& row : rows) text += sacctmgr_line(fields, row);
      return text;
    };
    std::string nodes = cluster.nodes;
    for (int node = 1; node <= 4; ++node)
      nodes += fmt::format("NodeName=n{} CPUTot=32 RealMemory=65536\n", node);
    discovery = discovery_of(
        {.config = read_config(
             cluster.config +
             "AccountingStorageEnforce = associations,limits,qos\n"
             "EnforcePartLimits = ALL\nSLURM_VERSION = 24.11.5\nSelectTypeParameters = CR_CORE_MEMORY\n"),
         .partitions = read_partitions(cluster.partitions),
         .nodes = read_nodes(nodes),
         .qos = read_qos(table(qos_fields, cluster.qos)),
         .associations = read_associations(table(association_fields, cluster.associations), "c"),
         .accounts = read_associations(table(association_fields, cluster.accounts), "c"),
         .account = "sub"});
    std::string text;
    for (const DiscoveredQueue& found : discovery.queues) text += toml_table(found.queue);
    for (const Policy& policy : discovery.policies) text += toml_table(policy);
    for (const Limit& cap : discovery.submit_caps) text += toml_table(cap);
    profile = parse_profile(text, "discovered", {}).checked();
    CHECK((profile.policies == discovery.policies));
    for (Queue& queue : profile.queues) queue.discovered = true;
  }

  /// The queue, with a question mark if the scheduler has the last word; or why the job is not placed.
  std::string answer(Request request) const {
    request.script_is_sent = true;
    const ResolvedRequest resolved = resolve(profile, request);
    const Placement placement = place(profile, resolved, LimitBook(profile));
    const std::string reasons = join(placement.reasons, "\n");
    if (placement.status != Placed::yes) return "no_fit\n" + reasons;
    return placement.queue->name + (contains(reasons, "last word") ? "?" : "");
  }

  /// How many more jobs are taken after one with `first`.
  Count room_after(const Labels& first, const Labels& labels) const {
    LimitBook book(profile);
    book.commit(first, amounts_of({}));
    Count jobs = 0;
    for (; jobs < 99 && book.room_for(labels, {}) == Room::free; ++jobs) book.commit(labels, amounts_of({}));
    return jobs;
  }

  Discovery discovery;
  Profile profile;
};

Request in_work(const Size& script, const std::string& qos = "", const std::string& account = "") {
  return {.script = script, .partitions = {"work"}, .account = account, .qos = qos};
}

}  // namespace

TEST_CASE("a job that a QOS would never start is refused by the limit's name", "[slurm]") {
  const auto [limit, within, beyond] = GENERATE(table<std::string, Size, Size>({
      {"MaxTRES=cpu=16", {.cores = 16}, {.cores = 17}},
      {"MaxTRES=cpu=16", {.nodes = 2, .cores = 8}, {.exclusive = true}},
      {"MaxTRES=cpu=40",
       {.nodes = 4, .min_nodes = 1, .cores = 32},
       {.nodes = 4, .min_nodes = 2, .cores = 32}},
      {"MaxTRES=mem=10G", {.mem = GiB * 10, .exclusive = true}, {.all_mem = true}},
      {"MaxTRES=node=2", {.tasks = 64}, {.tasks = 65}},
      {"MaxTRESPerNode=cpu=8", {.tasks = 32}, {.nodes = 2, .tasks = 32}},
      {"MaxTRESPU=cpu=16", {.cores = 16}, {.tasks = 17}},
      {"MaxTRESPA=mem=1G", {.mem = GiB}, {.nodes = 2, .mem = GiB}},
      {"GrpTRES=cpu=16", {.cores = 16}, {.cores = 17}},
      {"MinTRES=cpu=4", {.exclusive = true}, {.cores = 3}},
      {"MaxWall=02:00:00", {.time = 2h}, {.time = 121min}},
      {"MaxWall=02:00:00", {}, {.all_time = true}},
  }));
  CAPTURE(limit);
  const RuledSite site({.qos = {"Name=normal " + limit}});
  const std::string name =
      replace_all(replace_all(split_once(limit, '=').first, "PU", "PerUser"), "PA", "PerAccount");
  CHECK(site.answer(in_work(within)) == "work");
  for (const Request& request :
       {Request{.script = beyond}, in_work(beyond), in_work(beyond, "Normal", "SUB")})
    CHECK_THAT(site.answer(request), test::mentions("no_fit\nwork: " + name + " of the QOS normal"));
  CHECK(site.profile.limits.empty());
  CHECK(RuledSite({.config = "AccountingStorageEnforce = associations\n", .qos = {"Name=normal " + limit}})
            .answer(in_work(beyond)) == "work");
}

TEST_CASE("limits override each other in Slurm's order", "[slurm]") {
  const RuledSite site(
      {.partitions = "PartitionName=work Nodes=n[1-4] Default=YES\nPartitionName=own Nodes=n[1-4] QoS=own\n",
       .qos = {"Name=normal", "Name=own MaxTRES=cpu=4", "Name=big MaxTRES=cpu=20",
               "Name=over MaxTRES=cpu=24 Flags=OverPartQOS", "Name=twice LimitFactor=2.000000",
               "Name=share MaxTRES=cpu=1 Flags=Relative"},
       .associations = {"Account=sub QOS=normal,big,over,twice,share MaxTRES=cpu=8,mem=10G",
                        "Account=free QOS=normal,big DefaultQOS=big"},
       .accounts = {"Account=root", "Account=dept ParentName=root GrpTRES=cpu=22 MaxTRES=cpu=1",
                    "Account=sub ParentName=dept", "Account=free ParentName=root"}});
  const auto most_cores = [&](const std::string& partition, const std::string& account,
                              const std::string& qos) {
    Count cores = 32;
    while (cores > 0 &&
           site.answer(
               {.script = {.cores = cores}, .partitions = {partition}, .account = account, .qos = qos}) !=
               partition)
      --cores;
    return cores;
  };
  CHECK(most_cores("work", "", "") == 8);
  CHECK(most_cores("work", "", "big") == 20);
  CHECK(most_cores("work", "", "twice") == 16);
  CHECK(most_cores("work", "", "share") == 22);
  CHECK(most_cores("work", "free", "") == 20);
  CHECK(most_cores("work", "free", "normal") == 32);
  CHECK(most_cores("own", "", "big") == 4);
  CHECK(most_cores("own", "", "over") == 22);
  CHECK_THAT(site.answer(in_work({.cores = 23}, "over")),
             test::mentions("GrpTRES of the account dept allows at most 22 cores"));
  CHECK_THAT(site.answer(in_work({.mem = GiB * 11}, "big")),
             test::mentions("MaxTRES of your association with the account sub"));
  CHECK_THAT(site.answer(in_work({.cores = 9})), test::mentions("--cores 8 would fit queue work"));
}

TEST_CASE("what Slurm refuses by itself is left to it", "[slurm]") {
  const RuledSite site({.qos = {"Name=normal MaxTRES=cpu=16 Flags=DenyOnLimit"}});
  CHECK(site.answer(in_work({.cores = 17})) == "work?");
  CHECK(site.answer(in_work({.time = 25h})) == "work?");
  CHECK_THAT(site.answer({.script = {.cores = 17}}), test::mentions("no_fit\nwork: MaxTRES"));
  CHECK_THAT(site.answer(in_work({.exclusive = true})), test::mentions("no_fit\nwork: MaxTRES"));
}

TEST_CASE("a limit that may not hold refuses nothing", "[slurm]") {
  ClusterText cluster{.qos = {"Name=normal MaxTRES=cpu=16", "Name=other"},
                      .associations = {"Account=sub QOS=normal,other"}};
  SECTION("a submit filter may pick another QOS") {
    cluster.config = "JobSubmitPlugins = lua\n";
    CHECK(RuledSite(cluster).answer(in_work({.cores = 17})) == "work");
    CHECK_THAT(RuledSite(cluster).answer(in_work({.cores = 17}, "normal")), test::mentions("MaxTRES"));
  }
  SECTION("so may the profile's directives") {
    RuledSite site(cluster);
    site.profile.defaults.directives = {"--qos=other"};
    CHECK(site.answer(in_work({.cores = 17})) == "work");
  }
  SECTION("a whole node may be a small one") {
    cluster.nodes = "NodeName=n5 CPUTot=8 RealMemory=1024\n";
    cluster.partitions = "PartitionName=work Nodes=n[1-5]\n";
    CHECK(RuledSite(cluster).answer(in_work({.exclusive = true})) == "work");
  }
  SECTION("a partition that was not discovered may have a QOS of its own") {
    CHECK(RuledSite(cluster).answer({.script = {.cores = 17}, .partitions = {"new"}}) == "new?");
  }
}

TEST_CASE("a QOS can lift the partition's time and nodes", "[slurm]") {
  const RuledSite site(
      {.config = "EnforcePartLimits = NO\n",
       .partitions = "PartitionName=work Nodes=n[1-4] MaxTime=1-0 MaxNodes=2 TotalNodes=4 "
                     "Default=YES\nPartitionName=slow Nodes=n1 MaxTime=3-0\n",
       .qos = {"Name=normal", "Name=long MaxWall=5-0 Flags=PartitionTimeLimit,PartitionMaxNodes"},
       .associations = {"Account=sub QOS=normal,long"}});
  CHECK(site.answer({.script = {.nodes = 3, .time = 48h}, .qos = "long"}) == "work");
  CHECK(site.answer({.script = {.time = 48h}, .qos = "long"}) == "work");
  CHECK(site.answer({.script = {.time = 48h}}) == "slow");
  CHECK_THAT(site.answer(in_work({.time = 48h})),
             test::mentions("no_fit\nwork: MaxTime of the partition allows at most 1d"));
  CHECK_THAT(site.answer(in_work({.nodes = 3})), test::mentions("no_fit\nwork: MaxNodes of the partition"));
  CHECK_THAT(site.answer(in_work({.time = 121h}, "long")), test::mentions("MaxWall of the QOS long"));
  CHECK_THAT(site.answer(in_work({.nodes = 5}, "long")), test::mentions("the size of the partition"));
}

TEST_CASE("lists of accounts take in subaccounts since 23.02", "[slurm]") {
  ClusterText cluster{.config = "EnforcePartLimits = NO\n",
                      .partitions =
                          "PartitionName=ours Nodes=n1 AllowAccounts=dept\nPartitionName=theirs Nodes=n1 "
                          "AllowAccounts=ALL DenyAccounts=dept\n"};
  CHECK(RuledSite(cluster).profile.queue_names() == Strings{"ours"});
  CHECK_THAT(RuledSite(cluster).answer({.partitions = {"theirs"}}),
             test::mentions("no_fit\nDenyAccounts of the partition"));
  SECTION("and not before") {
    cluster.config += "SLURM_VERSION = 22.05.8\n";
    CHECK(RuledSite(cluster).profile.queue_names() == Strings{"theirs"});
  }
  SECTION("and Slurm decides where it does not show the parents") {
    cluster.accounts.clear();
    CHECK(RuledSite(cluster).answer({.partitions = {"ours"}}) == "ours?");
  }
}

TEST_CASE("a submit cap holds back only the jobs that Slurm counts for it", "[slurm]") {
  const RuledSite site(
      {.partitions = "PartitionName=work Nodes=n1 Default=YES\nPartitionName=a Nodes=n1 "
                     "QoS=test\nPartitionName=b Nodes=n1 QoS=test\n",
       .qos = {"Name=normal", "Name=test MaxSubmitPU=3", "Name=few MaxSubmitPU=7"},
       .associations = {"Account=sub QOS=normal,few MaxSubmit=5", "Account=free QOS=normal,few"}});
  const auto job = [](const char* queue, const char* account, const char* qos) {
    return Labels{.queue = queue, .account = account, .qos = qos};
  };
  CHECK(site.room_after(job("work", "sub", "normal"), job("work", "", "")) == 4);
  CHECK(site.room_after(job("work", "", ""), job("work", "free", "")) == 99);
  CHECK(site.room_after(job("work", "free", "few"), job("work", "", "few")) == 6);
  CHECK(site.room_after(job("a", "free", "few"), job("b", "", "")) == 2);
}

TEST_CASE("a job goes to the default partition, and to special nodes only if it has to", "[slurm]") {
  const RuledSite site(
      {.config = "MaxArraySize = 1001\nSchedulerParameters = bf_continue,max_array_tasks=100\n",
       .partitions =
           "PartitionName=fat Nodes=m1\nPartitionName=gpu Nodes=g1\nPartitionName=lab Nodes=n1 Hidden=YES\n"
           "PartitionName=short Nodes=n1 MaxTime=60\nPartitionName=long Nodes=n[1-4] MaxTime=7-0 "
           "MaxMemPerCPU=2048\n"
           "PartitionName=work Nodes=n[1-4] MaxTime=1-0 MaxMemPerCPU=2048 Default=YES PreemptMode=REQUEUE\n",
       .nodes =
           "NodeName=m1 CPUTot=32 RealMemory=1048576\nNodeName=g1 CPUTot=8 RealMemory=131072 Gres=gpu:4\n"});
  CHECK(site.answer({.script = {.mem = GiB * 3, .time = 10min}}) == "work");
  CHECK(site.answer({.script = {.mem = GiB * 3, .time = 48h}}) == "long");
  CHECK(site.answer({.script = {.mem = GiB * 100}}) == "fat");
  CHECK(site.answer({.script = {.time = 30 * one_day}}) == "fat");
  CHECK(site.answer({.partitions = {"lab"}}) == "lab");
  CHECK(site.profile.find_queue("work")->preemptible);
  CHECK(site.discovery.max_array_size == 100);
  CHECK(always_preferred_to(*site.profile.find_queue("lab"), site.profile) == nullptr);

  const Profile written =
      parse_profile("[queue.a]\nmax_cores = 2\n[queue.b]\ndefault = true", "written", {}).checked();
  CHECK(always_preferred_to(written.queues[0], written) == &written.queues[1]);
}

TEST_CASE("threads and whole nodes are counted as Slurm hands them out", "[slurm]") {
  const RuledSite site(
      {.partitions = "PartitionName=cores Nodes=t1\nPartitionName=cpus Nodes=t1 "
                     "SelectTypeParameters=CR_CPU\nPartitionName=physical Nodes=t2\n"
                     "PartitionName=whole Nodes=n1 Exclusive=NODE OverSubscribe=NO\nPartitionName=user "
                     "Nodes=n1 Exclusive=USER\n",
       .nodes = "NodeName=t1 CoresPerSocket=4 CPUTot=16 RealMemory=1024 Sockets=2 ThreadsPerCore=2\n"
                "NodeName=t2 CoresPerSocket=4 CPUTot=8 RealMemory=1024 Sockets=2 ThreadsPerCore=2\n"});
  for (const Queue& queue : site.profile.queues) {
    CHECK(queue.threads_per_core == (queue.name == "cores" ? 2 : 1));
    CHECK(queue.whole_node == (queue.name == "whole"));
  }
}

TEST_CASE("a script's features choose among the queues", "[slurm]") {
  RuledSite site(
      {.partitions = "PartitionName=work Nodes=n1,f1 Default=YES\nPartitionName=new Nodes=f[2-3]\n",
       .nodes = "NodeName=f1 CPUTot=8 RealMemory=1024 AvailableFeatures=ib\nNodeName=f2 CPUTot=8 "
                "RealMemory=1024 AvailableFeatures=fast,ib\n"
                "NodeName=f3 CPUTot=8 RealMemory=1024 AvailableFeatures=gold\n"});
  CHECK(site.answer({.features = {"ib"}}) == "work");
  CHECK(site.answer({.features = {"fast&ib"}}) == "new");
  CHECK(site.answer({.features = {"gold", "ib"}}) == "work");
  CHECK(site.answer({.features = {"gold&unheard"}}) == "new");
  CHECK(site.answer({.features = {"unheard"}}) == "work");
  CHECK(site.answer({.features = {"fast&gold"}}) == "work");

  site.profile =
      parse_profile("[queue.a]\n[queue.b]\ntags = ['fast']\npriority = -1", "written", {}).checked();
  CHECK(site.answer({.features = {"fast"}}) == "b");
  CHECK(site.answer({.features = {"fast"}, .partitions = {"a"}}) == "a");
}

TEST_CASE("a GPU is a whole one unless a slice is asked for, and a typed limit holds for its type",
          "[slurm]") {
  const RuledSite site({.partitions = "PartitionName=gpu Nodes=g[1-2] Default=YES\n",
                        .nodes = "NodeName=g1 CPUTot=8 RealMemory=1024 Gres=gpu:a100:4\nNodeName=g2 CPUTot=8 "
                                 "RealMemory=1024 Gres=gpu:a100_3g.20gb:2\n",
                        .qos = {"Name=normal MaxTRES=gres/gpu:a100_3g.20gb=1"}});
  const auto type_asked_for = [&](const Request& request) {
    const ResolvedRequest resolved = resolve(site.profile, request);
    return size_to_send(site.profile, resolved, *place(site.profile, resolved, LimitBook(site.profile)).queue)
        .queue_gpu_type;
  };
  CHECK(type_asked_for({.flags = {.gpus = 2}}) == "a100");
  CHECK(type_asked_for({.flags = {.gpus = 1}, .queues = {"gpu-a100_3g.20gb"}}) == "a100_3g.20gb");
  CHECK(type_asked_for({.script = {.gpus = 1}, .script_is_sent = true}).empty());
  CHECK_THAT(site.answer({.script = {.gpus = 2, .gpu_type = "a100_3g.20gb"}}),
             test::mentions("allows at most 1 GPU,"));
}

}  // namespace rq::slurm
