// qsub's options, as far as PBS and Torque agree on them.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "rq/scheduler/common/job_script.hpp"
#include "rq/scheduler/pbs/record.hpp"

namespace rq::pbs {

/// One element of a `-l` list.
struct Resource {
  std::string value;
  /// For it alone: "-l mem=1gb".
  SubmitOption option;

  /// These refuse a value that qsub would.
  Count count(Count least = 1) const { return option.count(value, least); }
  Bytes size(Strings& warnings) const;
};

using Resources = std::map<std::string, Resource, std::less<>>;

/// Options after the later of two that conflict has won.
struct Options {
  Resources resources;
  /// By flag, or for `-W` by flag and attribute: "-W depend".
  std::map<std::string, SubmitOption, std::less<>> others;
  /// The elements of every `-v`, by name.
  std::map<std::string, std::string> variables;

  /// Empty if absent.
  std::string value_of(std::string_view flag) const;
};

/// Throws InputError.
Options read_options(const std::vector<DirectiveLine>& lines, Product product);

/// The count and the `name=value` parts of "2:ncpus=8:mem=1gb" or "2:ppn=8:fast". The count may be left out.
struct NodeRequest {
  std::optional<Count> count;
  Resources parts;
};

/// Joins groups that are alike, and refuses those that are not. Throws InputError.
NodeRequest read_node_request(const Resource& resource);

/// ":fast:model=x".
std::string format_parts(const Resources& parts);

/// A `-l` option for each.
Strings resource_arguments(const Resources& resources);

/// Everything but the resources that size a job, which the caller has taken out. Throws InputError.
void read_common_options(Options options, Product product, Directives& directives);

}  // namespace rq::pbs
