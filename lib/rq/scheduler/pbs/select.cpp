#include "rq/scheduler/pbs/select.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/scheduler/pbs/qsub.hpp"

namespace rq::pbs {
namespace {

/// Takes what sizes a job out of `resources`, which hold the amounts for `nodes` nodes together.
void take_amounts(Resources& resources, Count nodes, const SelectDialect& dialect, Directives& directives) {
  Size& size = directives.size;
  const auto share = [&](const Resource& resource) {
    return Bytes{ceil_div(resource.size(directives.warnings).count(), nodes)};
  };
  if (const auto cores = take(resources, "ncpus")) size.cores = ceil_div(cores->count(), nodes);
  if (const auto mem = take(resources, "mem"); mem && to_size(mem->value) != Bytes{}) size.mem = share(*mem);
  if (const auto gpus = take(resources, dialect.gpu_resource)) size.gpus = ceil_div(gpus->count(0), nodes);
  if (const auto type = take(resources, dialect.gpu_type_resource)) size.gpu_type = type->value;
  if (const auto disk = take(resources, dialect.disk_resource)) size.disk = share(*disk);
}

/// The older `nodes=2:ppn=8:fast`, as the server would convert it.
NodeRequest chunks_of_nodes(const Resource& nodes) {
  NodeRequest request = read_node_request(nodes);
  if (const auto per_node = take(request.parts, "ppn"))
    request.parts["ncpus"] = request.parts["mpiprocs"] = *per_node;
  for (auto& [name, part] : request.parts) {
    if (part.value.empty()) part.value = "True";
  }
  return request;
}

void read_chunks(Resources& resources, const SelectDialect& dialect, Directives& directives) {
  const auto select = take(resources, "select");
  const auto nodes = take(resources, "nodes");
  if (!select && !nodes) return;
  if (select && nodes) nodes->option.refuse("PBS refuses this beside select");
  NodeRequest request = select ? read_node_request(*select) : chunks_of_nodes(*nodes);
  for (const std::string& name : {std::string("ncpus"), std::string("mem"), dialect.gpu_resource}) {
    if (select && !select->value.starts_with(':') && resources.contains(name)) {
      resources[name].option.refuse("PBS refuses this beside select; put it in the chunk");
    }
  }
  directives.size.nodes = request.count;
  take_amounts(request.parts, 1, dialect, directives);
  if (!request.parts.empty()) {
    directives.options.push_back(SubmitOption{"-l", "select=" + format_parts(request.parts)}.text());
  }
  // A script's chunks are placed as the site's default says, where rq's own nodes would be scattered.
  if (select && request.count > 1 && !resources.contains("place"))
    directives.options.emplace_back("-l place=");
}

/// The amounts of one chunk, or of the whole job.
Resources amounts_of(const LikeNodes& group, const Grant& grant, const SelectDialect& dialect,
                     const ImpliedRequest& implied) {
  Resources amounts;
  amounts["ncpus"].value = std::to_string(group.cores);
  if (group.mem) {
    amounts["mem"].value = format_size(*group.mem);
  } else if (implied.mem_per_core) {
    const Count sharing = grant.nodes / (dialect.job_wide ? group.nodes : 1);
    const Bytes most{implied.most_mem.value_or(max_bytes).count() / sharing / KiB.count() * KiB.count()};
    amounts["mem"].value = format_size(std::min(*implied.mem_per_core * group.cores, most));
  }
  if (group.gpus > 0 || implied.state_no_gpus)
    amounts[dialect.gpu_resource].value = std::to_string(group.gpus);
  if (!grant.gpu_type.empty()) amounts[dialect.gpu_type_resource].value = grant.gpu_type;
  if (grant.disk)
    amounts[dialect.disk_resource].value = format_size(*grant.disk * (dialect.job_wide ? grant.nodes : 1));
  if (group.tasks) amounts["mpiprocs"].value = std::to_string(*group.tasks);
  if (group.tasks && grant.layout.cores_per_task)
    amounts["ompthreads"].value = std::to_string(*grant.layout.cores_per_task);
  return amounts;
}

void check_expressible(const Grant& grant, const SelectDialect& dialect) {
  if (!grant.gpu_type.empty() && dialect.gpu_type_resource.empty()) {
    throw UnsupportedError(
        "PBS has no standard resource for a GPU's type; name this site's as gpu_type_resource in [site.pbs]");
  }
  if (grant.disk && dialect.disk_resource.empty()) {
    throw UnsupportedError(
        "PBS has no standard resource for local disk; name this site's as disk_resource in [site.pbs]");
  }
  if (grant.gpu_type.find_first_of(":+,='\" \n") != std::string::npos) {
    throw InputError(in_quotes(grant.gpu_type) + " cannot be a GPU type in PBS");
  }
}

std::string placement(const Grant& grant, const std::optional<Resource>& stated) {
  std::string place = stated ? stated->value : grant.nodes > 1 && !grant.layout.free_nodes ? "scatter" : "";
  if (grant.exclusive && !contains(place, "excl")) place += place.empty() ? "excl" : ":excl";
  return place;
}

}  // namespace

SelectDialect::SelectDialect(const SiteSettings& site)
    : gpu_resource(site.setting("gpu_resource", "ngpus")),
      gpu_type_resource(site.setting("gpu_type_resource")),
      disk_resource(site.setting("disk_resource")),
      job_wide(site.setting("request") == "job") {}

Directives read_select_options(Options options, const SelectDialect& dialect) {
  Directives directives;
  read_chunks(options.resources, dialect, directives);
  take_amounts(options.resources, directives.size.nodes.value_or(1), dialect, directives);
  if (const auto place = options.resources.find("place"); place != options.resources.end()) {
    directives.size.exclusive = contains(place->second.value, "excl");
  }
  read_common_options(std::move(options), Product::pbs, directives);
  return directives;
}

Strings select_arguments(const Grant& grant, Resources others, const SelectDialect& dialect,
                         const ImpliedRequest& implied) {
  check_expressible(grant, dialect);
  const auto select = take(others, "select");
  const Resources properties = select ? read_node_request(*select).parts : Resources{};
  const auto with_properties = [&](const LikeNodes& group) {
    Resources amounts = amounts_of(group, grant, dialect, implied);
    amounts.insert(properties.begin(), properties.end());
    return amounts;
  };
  const auto stated_place = take(others, "place");
  if (dialect.job_wide) {
    const LikeNodes whole{grant.nodes, grant.total_cores(), grant.total_gpus(), std::nullopt,
                          grant.total_mem()};
    for (auto& [name, amount] : with_properties(whole)) others[name] = std::move(amount);
  } else {
    Strings chunks;
    for (const LikeNodes& group : node_groups(grant)) {
      chunks.push_back(std::to_string(group.nodes) + format_parts(with_properties(group)));
    }
    others["select"].value = join(chunks, "+");
    const std::string place = placement(grant, stated_place);
    if (!place.empty()) others["place"].value = place;
  }
  if (grant.time) others["walltime"].value = format_clock_duration(*grant.time);
  return resource_arguments(others);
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
