#include "rq/scheduler/pbs/select.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "rq/scheduler/pbs/chunks.hpp"

namespace rq::pbs {
namespace {

/// Beside `select`, PBS takes these only inside a chunk.
Strings chunk_resources(const SelectDialect& dialect) {
  return {"ncpus",
          "mem",
          "vmem",
          "mpiprocs",
          "ompthreads",
          "arch",
          "host",
          "vnode",
          "aoe",
          dialect.gpu_resource,
          dialect.gpu_type_resource,
          dialect.disk_resource};
}

/// A part of `nodes=2:ppn=8:fast` or `nodes=host1:ppn=8`, as the server converts it.
ChunkGroup converted(const ChunkGroup& nodes) {
  ChunkGroup group{.count = nodes.count.value_or(1)};
  for (const Resource& part : nodes.parts) {
    if (part.name == "ppn") {
      group.parts.set("ncpus", capped_product(part.count(), nodes.parts.count_of("cpp").value_or(1)));
      group.parts.set("mpiprocs", part.count());
    } else if (part.name == "cpp") {
      if (!nodes.parts.has("ppn")) group.parts.set("ncpus", part.count());
    } else if (!part.value.empty()) {
      group.parts.set(part);
    } else if (!nodes.count && group.parts.empty()) {
      group.parts.set("host", part.name);
    } else {
      group.parts.set(part.name, "True");
    }
  }
  return group;
}

/// Puts a job-wide resource into each chunk that has none; an amount is shared among them.
void share_out(Resource resource, Chunks& chunks, const SelectDialect& dialect) {
  const Count count = chunks.count();
  if (count > 1 && (resource.name == "ncpus" || resource.name == dialect.gpu_resource)) {
    resource.value = std::to_string(ceil_div(resource.count(0), count));
  } else if (count > 1 && has({"mem", "vmem", dialect.disk_resource}, resource.name)) {
    resource.value = format_size(Bytes{ceil_div(resource.size().count(), count)});
  }
  for (ChunkGroup& group : chunks.groups) {
    if (!group.parts.has(resource.name)) group.parts.set(resource);
  }
}

/// Takes the job's chunks out of `request`, in whichever form they were written.
Chunks take_chunks(ResourceRequest& request, const SelectDialect& dialect) {
  Resources& resources = request.resources;
  Chunks chunks = Chunks::one();
  if (const auto nodes = resources.take("nodes")) {
    chunks = Chunks::parse(*nodes);
    std::ranges::transform(chunks.groups, chunks.groups.begin(), converted);
    const bool exclusive = contains(std::exchange(chunks.suffix, ""), "#excl");
    if (!resources.has("place")) resources.set("place", exclusive ? "scatter:excl" : "scatter");
  }
  if (const Resource* const select = resources.find("select")) {
    chunks = Chunks::parse(*select);
  } else {
    for (const std::string& name : chunk_resources(dialect)) {
      if (auto resource = resources.take(name)) share_out(std::move(*resource), chunks, dialect);
    }
  }
  for (ChunkGroup& group : chunks.groups) {
    for (const Resource& part : request.properties)
      part.value.empty() ? group.parts.set(part.name, "True") : group.parts.set(part);
  }
  return chunks;
}

void check_beside_select(const Resources& resources, const SelectDialect& dialect) {
  if (!resources.has("select")) return;
  if (const Resource* const nodes = resources.find("nodes"))
    nodes->option.refuse("PBS refuses this beside select");
  for (const std::string& name : Strings{"ncpus", "mem", dialect.gpu_resource}) {
    if (const Resource* const amount = resources.find(name))
      amount->option.refuse("PBS refuses this beside select; put it in the chunk");
  }
}

Arrangement arrangement_of(const Strings& place) {
  if (has(place, "pack")) return Arrangement::all_on_one_host;
  // Chunks on different virtual nodes may share a host, but most hosts are one virtual node.
  if (has(place, "scatter") || has(place, "vscatter")) return Arrangement::one_to_a_host;
  return Arrangement::free;
}

bool is_exclusive(std::string_view place) {
  const Strings words = word_list(lower_case(place), ":");
  return has(words, "excl") || has(words, "exclhost");
}

void check_expressible(const SentSize& sent, const SelectDialect& dialect) {
  const Grant& size = sent.size;
  if (sent.decided.gpu_type && !size.gpu_type.empty() && dialect.gpu_type_resource.empty()) {
    throw UnsupportedError(
        "PBS has no standard resource for a GPU's type; name this site's as gpu_type_resource in [site.pbs]");
  }
  if (sent.decided.disk && size.disk && dialect.disk_resource.empty()) {
    throw UnsupportedError(
        "PBS has no standard resource for local disk; name this site's as disk_resource in [site.pbs]");
  }
}

/// The GPU type that rq adds; empty for none.
std::string added_gpu_type(const SentSize& sent, const SelectDialect& dialect) {
  if (dialect.gpu_type_resource.empty()) return "";
  std::string type = sent.decided.gpu_type ? sent.size.gpu_type : sent.queue_gpu_type;
  if (type.find_first_of(":+,='\" \n") != std::string::npos)
    throw InputError(in_quotes(type) + " cannot be a GPU type in PBS");
  return type;
}

/// Writes the parts that `share` has into a chunk, or into a job's resources.
void write_share(const Share& share, const SentSize& sent, const SelectDialect& dialect, Resources& parts) {
  if (share.cores) parts.set("ncpus", *share.cores);
  if (share.tasks) parts.set("mpiprocs", *share.tasks);
  if (share.tasks && sent.size.layout.cores_per_task)
    parts.set("ompthreads", *sent.size.layout.cores_per_task);
  if (share.mem) parts.set("mem", *share.mem);
  // A site without GPUs does not know their resource.
  if (share.gpus > 0 || (share.gpus && parts.has(dialect.gpu_resource)))
    parts.set(dialect.gpu_resource, *share.gpus);
  if (share.gpus == 0) parts.take(dialect.gpu_type_resource);
  if (std::string type = added_gpu_type(sent, dialect); !type.empty() && parts.has(dialect.gpu_resource))
    parts.set(dialect.gpu_type_resource, std::move(type));
  if (share.disk) parts.set(dialect.disk_resource, *share.disk);
}

void write_totals(const SentSize& sent, const SelectDialect& dialect, Resources& resources) {
  const Decided& decided = sent.decided;
  const Grant& size = sent.size;
  const bool reshaped = decided.any_layout();
  Share total;
  if (decided.cores || (reshaped && size.total_cores() > 1)) total.cores = size.total_cores();
  if (decided.mem || (reshaped && (size.nodes > 1 || size.mem_per_core))) total.mem = size.total_mem();
  if (decided.gpus || (reshaped && size.gpus > 0)) total.gpus = size.total_gpus();
  if (size.disk && (decided.disk || size.nodes > 1)) total.disk = *size.disk * size.nodes;
  write_share(total, sent, dialect, resources);
}

/// For a site that takes no chunks.
void add_up_chunks(ResourceRequest& request, const SelectDialect& dialect) {
  Resources& resources = request.resources;
  if (!resources.has_any({"select", "nodes"})) return resources.set_all(request.properties);
  const Chunks chunks = take_chunks(request, dialect);
  resources.take("select");
  Resources totals;
  Strings unheard;
  for (const ChunkGroup& group : chunks.groups) {
    const Count count = group.count.value_or(1);
    totals.set("ncpus", std::min(totals.count_of("ncpus", 0).value_or(0) +
                                     count * group.parts.count_of("ncpus", 0).value_or(1),
                                 max_count));
    for (const Resource& part : group.parts) {
      if (part.name == dialect.gpu_resource) {
        totals.set(part.name, totals.count_of(part.name, 0).value_or(0) + count * part.count(0));
      } else if (has({"mem", "vmem", dialect.disk_resource}, part.name)) {
        totals.set(part.name, totals.size_of(part.name, unheard).value_or(Bytes{}) + part.size() * count);
      } else if (part.name != "ncpus") {
        totals.set(part);
      }
    }
  }
  resources.set_all(totals);
}

/// Whether job-wide resources that the user wrote can say what rq decided, so that no `select` is needed.
bool stays_job_wide(const ResourceRequest& request, const SentSize& sent, const SelectDialect& dialect) {
  const Resources& resources = request.resources;
  const Decided& decided = sent.decided;
  if (resources.has_any({"select", "place"}) || !request.properties.empty() || decided.exclusive)
    return false;
  // Beside nodes=, the server shares out only memory.
  if (resources.has("nodes")) {
    return !decided.any_layout() && !decided.gpus && !decided.disk && added_gpu_type(sent, dialect).empty();
  }
  return sent.size.nodes == 1 && !sent.size.layout.has_tasks() &&
         std::ranges::any_of(chunk_resources(dialect), [&](const auto& name) { return resources.has(name); });
}

void write_place(const SentSize& sent, Resources& resources) {
  const Decided& decided = sent.decided;
  const bool stated = resources.has("place");
  Strings words = word_list(resources.value_of("place"), ":");
  const bool counts_nodes = decided.nodes || decided.tasks || decided.tasks_per_node;
  if (!stated && counts_nodes && sent.size.nodes > 1 && !sent.size.layout.free_nodes)
    words.emplace_back("scatter");
  if (decided.exclusive && !is_exclusive(join(words, ":"))) {
    std::erase(words, "shared");
    words.emplace_back("excl");
  }
  // A job that 0.1.0 left waiting has an empty place where its script had none.
  words.empty() ? void(resources.take("place")) : resources.set("place", join(words, ":"));
}

}  // namespace

SelectDialect::SelectDialect(const SiteSettings& site)
    : gpu_resource(site.setting("gpu_resource", "ngpus")),
      gpu_type_resource(site.setting("gpu_type_resource")),
      disk_resource(site.setting("disk_resource")),
      job_wide(site.setting("request") == "job") {}

void count_select(ResourceRequest request, const SelectDialect& dialect, Directives& directives) {
  const Resources& resources = request.resources;
  check_beside_select(resources, dialect);
  const bool states_chunks = resources.has_any({"select", "nodes"});
  const Chunks chunks = take_chunks(request, dialect);
  // Beside a select, these are resources of the whole job.
  const auto disk_in_all = resources.size_of(dialect.disk_resource, directives.warnings);
  std::string gpu_type(resources.value_of(dialect.gpu_type_resource));
  std::vector<Share> shares;
  for (const auto& [count, parts] : chunks.groups) {
    Share& share =
        shares.emplace_back(Share{.count = count.value_or(1),
                                  .cores = parts.count_of("ncpus", 0),
                                  .mem = parts.size_of("mem", directives.warnings),
                                  .gpus = parts.count_of(dialect.gpu_resource, 0),
                                  .disk = parts.size_of(dialect.disk_resource, directives.warnings)});
    if (disk_in_all) share.disk = Bytes{ceil_div(disk_in_all->count(), chunks.count())};
    if (gpu_type.empty()) gpu_type = parts.value_of(dialect.gpu_type_resource);
  }
  const std::string place = lower_case(resources.value_of("place"));
  Size& size = directives.size = size_of_chunks(shares, arrangement_of(word_list(place, ":")));
  if (!states_chunks) size.nodes.reset();
  size.gpu_type = std::move(gpu_type);
  size.exclusive = is_exclusive(place);
}

Resources resized_select(ResourceRequest request, const SentSize& sent, const SelectDialect& dialect) {
  check_expressible(sent, dialect);
  Resources& resources = request.resources;
  if (dialect.job_wide) {
    add_up_chunks(request, dialect);
    resources.take("place");
  }
  if (dialect.job_wide || stays_job_wide(request, sent, dialect)) {
    write_totals(sent, dialect, resources);
    return resources;
  }
  // PBS takes a place only with a select.
  const bool needs_select = resources.has_any({"select", "nodes", "place"}) || sent.decided.exclusive;
  Chunks chunks = take_chunks(request, dialect);
  std::vector<Share> shares = regroup(chunks, sent);
  const bool disk_is_job_wide = resources.has(dialect.disk_resource);
  for (std::size_t at = 0; at < shares.size(); ++at) {
    if (disk_is_job_wide && shares[at].disk)
      resources.set(dialect.disk_resource, *std::exchange(shares[at].disk, std::nullopt) * chunks.count());
    write_share(shares[at], sent, dialect, chunks.groups[at].parts);
  }
  if (needs_select || chunks.text() != Chunks::one().text()) resources.set("select", chunks.text());
  write_place(sent, resources);
  return resources;
}

std::string format_array(const Array& array) {
  const auto ranges = index_ranges(array.indices);
  if (ranges.size() != 1) throw UnsupportedError("a PBS array's indices must be one range, such as 1-99:2");
  IndexRange range = ranges.front();
  // qsub refuses 5-5, but a step past the end gives one task.
  if (range.size() == 1) range = {range.first, range.first + 1, 2};
  return fmt::format("{}-{}{}{}", range.first, range.last,
                     range.step > 1 ? fmt::format(":{}", range.step) : "",
                     array.throttle ? fmt::format("%{}", *array.throttle) : "");
}

}  // namespace rq::pbs
