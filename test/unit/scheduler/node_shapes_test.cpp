#include "rq/scheduler/common/node_shapes.hpp"

#include "support/test.hpp"

namespace rq {
namespace {

const NodeShape small_node{.cores = 16, .mem = GiB * 64};
const NodeShape large_node{.cores = 64, .mem = GiB * 256};

}  // namespace

TEST_CASE("nodes within 3% of each other's memory are one shape, with the least", "[scheduler]") {
  const NodeShape just_under{.cores = 64, .mem = GiB * 256 - MiB};
  const NodeShape other_cores{.cores = 48, .mem = GiB * 256};
  const NodeShape more_memory{.cores = 64, .mem = GiB * 264};
  const NodeShape unknown_memory{.cores = 64};
  CHECK(merge_like_shapes(
            {{large_node, 3}, {just_under, 2}, {other_cores, 1}, {more_memory, 1}, {unknown_memory, 1}}) ==
        ShapeCounts{{just_under, 5}, {other_cores, 1}, {more_memory, 1}, {unknown_memory, 1}});
}

TEST_CASE("a shape covers another only if it is known to offer as much, and the same kind of GPU",
          "[scheduler]") {
  CHECK(large_node.covers(small_node));
  CHECK_FALSE(NodeShape{.gpus = 4, .cores = 64, .mem = GiB * 256}.covers(small_node));
  CHECK_FALSE(NodeShape{.cores = 64}.covers(small_node));
  CHECK_FALSE(NodeShape{.cores = 64, .mem = GiB * 256, .time = 1h}.covers(small_node));
  const NodeShape a100{.gpu_type = "a100", .gpus = 4};
  CHECK(a100.covers({.gpus = 2}));
  CHECK_FALSE(a100.covers({.gpu_type = "v100", .gpus = 2}));
}

TEST_CASE("a covered shape gets no queue, unless it has more nodes or costs less", "[scheduler]") {
  const ShapeCounts shapes{{small_node, 10}, {large_node, 2}};
  CHECK(largest_shapes(shapes) == ShapeCounts{{large_node, 2}});
  CHECK(largest_shapes(shapes, AlsoNeeds::as_many_nodes) == shapes);
  CHECK(largest_shapes(shapes, AlsoNeeds::equal_cores) == shapes);
  CHECK(largest_shapes({{small_node, 2}, {large_node, 2}}, AlsoNeeds::as_many_nodes).size() == 1);
}

TEST_CASE("queues of one name are numbered", "[scheduler]") {
  std::vector<DiscoveredQueue> queues(3, {.queue = {.name = "a"}});
  make_names_unique(queues);
  CHECK((queues[0].queue.name == "a" && queues[1].queue.name == "a-2" && queues[2].queue.name == "a-3"));
}

}  // namespace rq
