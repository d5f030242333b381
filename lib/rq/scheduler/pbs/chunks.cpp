#include "rq/scheduler/pbs/chunks.hpp"

#include <algorithm>

namespace rq::pbs {
namespace {

/// One share, or two where the tasks do not divide evenly among the nodes.
std::vector<Share> shares_of_nodes(const Grant& grant) {
  const TaskLayout& layout = grant.layout;
  const Share whole{grant.nodes, grant.cores, grant.mem, grant.gpus, grant.disk, layout.tasks_per_node};
  if (!layout.tasks) return {whole};
  std::vector<Share> shares;
  const Count fuller = *layout.tasks % grant.nodes;
  for (const Count extra : {1, 0}) {
    Share share = whole;
    const Count tasks = *layout.tasks / grant.nodes + extra;
    share.count = extra == 1 ? fuller : grant.nodes - fuller;
    share.tasks = tasks;
    share.cores = capped_product(tasks, layout.cores_per_task.value_or(1));
    if (layout.gpus_per_task) share.gpus = capped_product(tasks, *layout.gpus_per_task);
    if (grant.mem_per_core) share.mem = *grant.mem_per_core * *share.cores;
    if (share.count > 0 && tasks > 0) shares.push_back(share);
  }
  return shares;
}

Count chunks_in(const std::vector<Share>& shares) {
  Count chunks = 0;
  for (const Share& share : shares) chunks = std::min(chunks + share.count, max_count);
  return chunks;
}

/// The sums over all chunks. A chunk that names no cores has one.
Share sum_of(const std::vector<Share>& shares) {
  Share sum{.cores = 0};
  const auto add = [](auto& total, const auto& each, Count count, auto most) {
    if (each) total = std::min(total.value_or(decltype(most){}) + *each * count, most);
  };
  for (const Share& share : shares) {
    add(sum.cores, std::optional{share.cores.value_or(1)}, share.count, max_count);
    add(sum.mem, share.mem, share.count, max_bytes);
    add(sum.gpus, share.gpus, share.count, max_count);
    add(sum.disk, share.disk, share.count, max_bytes);
  }
  sum.cores = std::max<Count>(*sum.cores, 1);
  return sum;
}

/// One node for each chunk, with the most that any chunk asks for.
Size size_of_largest(const std::vector<Share>& shares) {
  Size size{.nodes = chunks_in(shares)};
  for (const Share& share : shares) {
    if (share.cores) size.cores = std::max({size.cores.value_or(1), *share.cores});
    size.mem = std::max(size.mem, share.mem);
    size.gpus = std::max(size.gpus, share.gpus);
    size.disk = std::max(size.disk, share.disk);
  }
  return size;
}

}  // namespace

Chunks Chunks::parse(const Resource& statement) {
  const std::string_view value = statement.value;
  const std::size_t end = statement.name == "nodes" ? std::min(value.find('#'), value.size()) : value.size();
  Chunks chunks{.suffix = std::string(value.substr(end))};
  for (const std::string& text : list_elements(value.substr(0, end), '+')) {
    ChunkGroup& group = chunks.groups.emplace_back();
    for (const std::string& part : list_elements(text, ':')) {
      const auto [name, part_value] = split_once(part, '=');
      if (!group.count && group.parts.empty() && all_digits(part)) {
        group.count = statement.option.count(part);
      } else {
        group.parts.set({std::string(name), std::string(part_value), statement.option});
      }
    }
  }
  if (chunks.groups.empty()) statement.option.refuse("this needs a value");
  return chunks;
}

Count Chunks::count() const {
  Count total = 0;
  for (const ChunkGroup& group : groups) total = std::min(total + group.count.value_or(1), max_count);
  return total;
}

bool Chunks::has(std::string_view name) const {
  return std::ranges::any_of(groups, [&](const ChunkGroup& group) { return group.parts.has(name); });
}

std::string Chunks::text() const {
  Strings texts;
  for (const ChunkGroup& group : groups) {
    Strings parts;
    if (group.count) parts.push_back(std::to_string(*group.count));
    for (const Resource& part : group.parts) parts.push_back(part.text());
    texts.push_back(join(parts, ":"));
  }
  return join(texts, "+") + suffix;
}

Size size_of_chunks(const std::vector<Share>& shares, Arrangement arrangement) {
  const Share& first = shares.front();
  const bool alike = std::ranges::all_of(shares, [&](const Share& share) {
    return share.cores == first.cores && share.mem == first.mem && share.gpus == first.gpus;
  });
  if (!alike) return size_of_fixed_parts(shares, arrangement);
  Size size = size_of_largest(shares);
  size.chunks_share_nodes = size.nodes > 1 && arrangement != Arrangement::one_to_a_host;
  return size;
}

Size size_of_fixed_parts(const std::vector<Share>& shares, Arrangement arrangement) {
  const Share sum = sum_of(shares);
  Size size = arrangement == Arrangement::all_on_one_host ? size_of_largest({sum}) : size_of_largest(shares);
  if (arrangement == Arrangement::free && size.nodes > 1) size.min_nodes = 1;
  size.total_cores = sum.cores;
  size.total_mem = sum.mem;
  size.total_gpus = sum.gpus;
  return size;
}

std::vector<Share> regroup(Chunks& chunks, const SentSize& sent) {
  const Decided& decided = sent.decided;
  const Grant& size = sent.size;
  std::vector<Share> shares = shares_of_nodes(size);
  if (shares.size() == 1 && (!decided.any_layout() || shares.front().count == chunks.count())) {
    shares.resize(chunks.groups.size(), Share(shares.front()));
  } else {
    const Resources parts = chunks.groups.front().parts;
    chunks.groups.clear();
    for (const Share& share : shares) chunks.groups.push_back({share.count, parts});
  }
  const bool spreads_tasks = decided.any_layout() && size.layout.has_tasks();
  for (Share& share : shares) {
    if (!spreads_tasks) share.tasks.reset();
    if (!decided.cores && !spreads_tasks) share.cores.reset();
    if (!decided.mem && !(decided.any_layout() && size.mem_per_core)) share.mem.reset();
    if (!decided.gpus) share.gpus.reset();
    if (!decided.disk) share.disk.reset();
  }
  return shares;
}

}  // namespace rq::pbs
