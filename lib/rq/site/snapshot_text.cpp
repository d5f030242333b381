// A SharedSnapshot as JSON. The nodes are one flat list of numbers, since there may be thousands.
#include <algorithm>

#include <nlohmann/json.hpp>

#include "rq/site/snapshots.hpp"

namespace rq {
namespace {

constexpr Count snapshot_format = 1;

// Writes or reads numbers in one order, so that the two cannot drift apart.
class NumberList {
 public:
  NumberList() = default;
  explicit NumberList(const nlohmann::json& list) : numbers(list.get<std::vector<Count>>()), next_(0) {}

  bool at_end() const { return next_ >= numbers.size(); }

  void pass(SettledCluster::Node& node) {
    node.kind = pass(static_cast<Count>(node.kind), max_count);
    for (NodeAmounts* amounts : {&node.free, &node.kept, &node.promised}) pass(*amounts);
    // Most nodes keep nothing, and a short number is quick to read.
    node.kept_until =
        distant_future - Seconds{pass((distant_future - node.kept_until).count(), to_epoch(distant_future))};
  }

  void pass(SettledCluster::Kind& kind) {
    NodeKind& node = kind.node;
    pass(node.size);
    kind.in_service = pass(kind.in_service, max_count);
    for (bool* flag : {&node.counts_mem, &node.counts_gpus, &node.reservation.is_maintenance})
      *flag = pass(*flag ? 1 : 0, 1) != 0;
    for (Instant* end : {&node.reservation.since, &node.reservation.until})
      *end = from_epoch(pass(to_epoch(*end), to_epoch(distant_future)));
  }

  std::vector<Count> numbers;

 private:
  Count pass(Count number, Count most) {
    if (next_) return std::clamp<Count>(numbers.at((*next_)++), 0, most);
    return numbers.emplace_back(number);
  }

  void pass(NodeAmounts& amounts) {
    amounts.cores = pass(amounts.cores, max_count);
    amounts.mem = MiB * pass(amounts.mem.count() / MiB.count(), max_count);
    amounts.gpus = pass(amounts.gpus, max_count);
  }

  /// Empty while writing.
  std::optional<std::size_t> next_;
};

}  // namespace

std::string encode(const SharedSnapshot& snapshot) {
  const SettledCluster& cluster = snapshot.cluster;
  nlohmann::json kinds = nlohmann::json::array();
  for (SettledCluster::Kind kind : cluster.kinds) {
    NumberList sizes;
    sizes.pass(kind);
    kinds.push_back(nlohmann::json::array(
        {kind.node.partitions, kind.node.features, kind.node.gpu_types, kind.backlog, sizes.numbers}));
  }
  NumberList nodes;
  for (SettledCluster::Node node : cluster.nodes) nodes.pass(node);
  return nlohmann::json{{"format", snapshot_format},
                        {"taken_ms", snapshot.taken.count()},
                        {"failure", snapshot.failure},
                        {"last_submission", snapshot.last_submission},
                        {"others_hidden", cluster.others_hidden},
                        {"queues_are_sizes", cluster.queues_are_sizes},
                        {"waiting", cluster.waiting_by_partition},
                        {"kinds", kinds},
                        {"nodes", nodes.numbers}}
      .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::shared_ptr<const SharedSnapshot> decode_snapshot(const std::string& text) try {
  const nlohmann::json json = nlohmann::json::parse(text, nullptr, false);
  if (!json.is_object() || json.at("format") != snapshot_format) return nullptr;
  auto snapshot = std::make_shared<SharedSnapshot>();
  SettledCluster& cluster = snapshot->cluster;
  snapshot->taken = Milliseconds{std::max<Count>(json.at("taken_ms").get<Count>(), 0)};
  json.at("failure").get_to(snapshot->failure);
  json.at("last_submission").get_to(snapshot->last_submission);
  json.at("others_hidden").get_to(cluster.others_hidden);
  json.at("queues_are_sizes").get_to(cluster.queues_are_sizes);
  json.at("waiting").get_to(cluster.waiting_by_partition);
  for (const nlohmann::json& entry : json.at("kinds")) {
    SettledCluster::Kind& kind = cluster.kinds.emplace_back();
    entry.at(0).get_to(kind.node.partitions);
    entry.at(1).get_to(kind.node.features);
    entry.at(2).get_to(kind.node.gpu_types);
    entry.at(3).get_to(kind.backlog);
    NumberList(entry.at(4)).pass(kind);
  }
  for (NumberList nodes(json.at("nodes")); !nodes.at_end();) {
    nodes.pass(cluster.nodes.emplace_back());
    if (cluster.nodes.back().kind >= cluster.kinds.size()) return nullptr;
  }
  return snapshot;
} catch (const nlohmann::json::exception&) {
  return nullptr;
} catch (const std::out_of_range&) {
  return nullptr;
}

}  // namespace rq
