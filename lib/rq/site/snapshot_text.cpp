// A SharedSnapshot as text: a line of JSON, and a line with the numbers of its kinds and nodes. Those may be
// so many that reading them as JSON would take ten times as long as the plan.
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
  explicit NumberList(std::string_view numbers) : unread_(numbers) {}

  bool at_end() const { return unread_->empty(); }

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

  std::string text;
  bool is_damaged = false;

 private:
  Count pass(Count number, Count most) {
    if (!unread_) {
      text.append(std::to_string(number)).push_back(' ');
      return number;
    }
    const std::size_t length = unread_->find(' ');
    const auto read = to_integer(unread_->substr(0, length));
    is_damaged = is_damaged || !read || length == std::string_view::npos;
    unread_ = is_damaged ? std::string_view{} : unread_->substr(length + 1);
    return std::clamp<Count>(read.value_or(0), 0, most);
  }

  void pass(NodeAmounts& amounts) {
    amounts.cores = pass(amounts.cores, max_count);
    amounts.mem = MiB * pass(amounts.mem.count() / MiB.count(), max_count);
    amounts.gpus = pass(amounts.gpus, max_count);
  }

  /// Empty while writing.
  std::optional<std::string_view> unread_;
};

}  // namespace

std::string encode(const SharedSnapshot& snapshot) {
  const SettledCluster& cluster = snapshot.cluster;
  nlohmann::json kinds = nlohmann::json::array();
  NumberList numbers;
  for (SettledCluster::Kind kind : cluster.kinds) {
    numbers.pass(kind);
    kinds.push_back(
        nlohmann::json::array({kind.node.partitions, kind.node.features, kind.node.gpu_types, kind.backlog}));
  }
  for (SettledCluster::Node node : cluster.nodes) numbers.pass(node);
  const nlohmann::json head{{"format", snapshot_format},
                            {"taken_ms", snapshot.taken.count()},
                            {"failure", snapshot.failure},
                            {"last_submission", snapshot.last_submission},
                            {"others_hidden", cluster.others_hidden},
                            {"queues_are_sizes", cluster.queues_are_sizes},
                            {"waiting", cluster.waiting_by_partition},
                            {"kinds", kinds},
                            {"nodes", cluster.nodes.size()}};
  return head.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n" + numbers.text;
}

std::shared_ptr<const SharedSnapshot> decode_snapshot(const std::string& text) try {
  const auto [head, rest] = split_once(text, '\n');
  NumberList numbers(rest);
  const nlohmann::json json = nlohmann::json::parse(head, nullptr, false);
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
    numbers.pass(kind);
  }
  while (!numbers.at_end()) {
    numbers.pass(cluster.nodes.emplace_back());
    if (cluster.nodes.back().kind >= cluster.kinds.size()) return nullptr;
  }
  return numbers.is_damaged || json.at("nodes") != cluster.nodes.size() ? nullptr : snapshot;
} catch (const nlohmann::json::exception&) {
  return nullptr;
}

}  // namespace rq
