#include "rq/plan/fit.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/plan/limits.hpp"
#include "rq/plan/policies.hpp"
#include "rq/plan/shape.hpp"

namespace rq {
namespace {

std::string_view first_given(std::initializer_list<std::string_view> values) {
  for (const std::string_view value : values) {
    if (!value.empty()) return value;
  }
  return {};
}

template <typename T>
bool within(const char* name, const char* key, const std::optional<T>& value, const Bounds<T>& bounds,
            Strings* reasons) {
  if (value && bounds.max && *value > *bounds.max) {
    tell(reasons, [&] {
      if (std::string_view(key).ends_with("gpus") && *bounds.max == T{}) return std::string("it has no GPUs");
      return fmt::format("{} {} is over max_{} {}", name, amount_text(*value), key, amount_text(*bounds.max));
    });
    return false;
  }
  if (bounds.min && value.value_or(T{}) < *bounds.min) {
    tell(reasons, [&] {
      return fmt::format("{} {} is under min_{} {}", name, value ? amount_text(*value) : "(not given)", key,
                         amount_text(*bounds.min));
    });
    return false;
  }
  return true;
}

Grant without_whole_nodes(Grant grant) {
  grant.exclusive = false;
  return grant;
}

bool tags_agree(const ResolvedRequest& resolved, const Queue& queue, Strings* reasons) {
  const auto any_tag = [&](const Strings& own, Strings Layer::* key, auto test) {
    return std::ranges::any_of(own, test) || std::ranges::any_of(resolved.layers, [&](const Layer* layer) {
             return std::ranges::any_of(layer->*key, test);
           });
  };
  const auto carries = [&](const std::string& tag) {
    return has(queue.tags, tag) || has(queue.require, tag);
  };
  const auto missing = [&](const std::string& tag) {
    if (!carries(tag)) tell(reasons, [&] { return "it lacks the required tag " + in_quotes(tag); });
    return !carries(tag);
  };
  const auto rejected = [&](const std::string& tag) {
    if (carries(tag)) tell(reasons, [&] { return "it has the rejected tag " + in_quotes(tag); });
    return carries(tag);
  };
  const Request& request = *resolved.request;
  if (any_tag(request.require, &Layer::require, missing) ||
      any_tag(request.reject, &Layer::reject, rejected)) {
    return false;
  }
  return std::ranges::all_of(queue.require, [&](const std::string& wanted) {
    const auto is_wanted = [&](const std::string& tag) { return tag == wanted; };
    if (any_tag(request.require, &Layer::require, is_wanted) ||
        any_tag(request.prefer, &Layer::prefer, is_wanted)) {
      return true;
    }
    tell(reasons, [&] { return "it only takes jobs that ask for the tag " + in_quotes(wanted); });
    return false;
  });
}

bool node_has(std::string_view node_features, std::string_view feature) {
  return std::ranges::count(split(node_features, '&'), feature) > 0;
}

bool is_known_feature(std::string_view feature, const Profile& profile) {
  return std::ranges::any_of(profile.queues, [&](const Queue& queue) {
    return has(queue.tags, feature) || std::ranges::any_of(queue.features, [&](const std::string& node) {
             return node_has(node, feature);
           });
  });
}

// Whether one kind of the queue's nodes has all the parts of one alternative. A part that no queue is known
// to have is the scheduler's business.
bool offers_features(const Queue& queue, const Strings& alternatives, const Profile& profile) {
  const auto suits = [&](std::string_view node) {
    return node == "*" || std::ranges::any_of(alternatives, [&](const std::string& alternative) {
             return std::ranges::all_of(split(alternative, '&'), [&](std::string_view part) {
               return node_has(node, part) || has(queue.tags, part) || !is_known_feature(part, profile);
             });
           });
  };
  return queue.features.empty() ? suits("") : std::ranges::any_of(queue.features, suits);
}

bool features_agree(const Profile& profile, const ResolvedRequest& resolved, const Queue& queue,
                    Strings* reasons) {
  const Strings& wanted = resolved.request->features;
  // A written profile's tags may be incomplete.
  if (wanted.empty() || (!queue.discovered && resolved.names_its_queue()) ||
      offers_features(queue, wanted, profile))
    return true;
  // What no one queue offers may still be met, by several kinds of node together.
  const auto is_better = [&](const Queue& other) {
    return is_eligible(resolved, other) && offers_features(other, wanted, profile);
  };
  if (std::ranges::none_of(profile.queues, is_better)) return true;
  tell(reasons, [&] { return fmt::format("its nodes lack the feature {}", join(wanted, " or ")); });
  return false;
}

}  // namespace

std::string_view account_in(const Queue& queue, const Profile& profile, const ResolvedRequest& resolved) {
  return first_given(
      {resolved.request->account, resolved.text(&Layer::account), queue.account, profile.site.account});
}

std::string_view qos_in(const Queue& queue, const ResolvedRequest& resolved) {
  return first_given({resolved.request->qos, resolved.text(&Layer::qos), queue.qos});
}

bool is_passed_over(const ResolvedRequest& resolved, const Queue& queue) {
  const Request& request = *resolved.request;
  const auto names_it = [&](std::string_view pattern) { return glob_matches(pattern, queue.name); };
  if (!queue.enabled) return false;
  if (!request.queues.empty()) return std::ranges::none_of(request.queues, names_it);
  if (!request.partitions.empty()) return !has(request.partitions, queue.partition);
  const std::string_view pattern = resolved.text(&Layer::queue);
  return !pattern.empty() && !names_it(pattern);
}

bool is_eligible(const ResolvedRequest& resolved, const Queue& queue, Strings* reasons) {
  const Request& request = *resolved.request;
  const auto refuse = [&](const char* reason) {
    tell(reasons, [&] { return reason; });
    return false;
  };
  if (!queue.enabled) return refuse("it is not enabled");
  if (is_passed_over(resolved, queue)) {
    return refuse(!request.queues.empty()       ? "another queue was asked for"
                  : !request.partitions.empty() ? "another partition was asked for"
                                                : "the class asks for another queue");
  }
  if (queue.hidden && !resolved.names_its_queue())
    return refuse("it is hidden, and only takes jobs that name it");
  const std::string& type = resolved.padded.gpu_type;
  if (!type.empty() && !queue.gpu_types.empty() && !has(queue.gpu_types, type)) {
    tell(reasons,
         [&] { return fmt::format("its GPUs are {}, not {}", join(queue.gpu_types, " or "), type); });
    return false;
  }
  return tags_agree(resolved, queue, reasons);
}

Fit fit_of(const Profile& profile, const ResolvedRequest& resolved, const Grant& grant,
           const Footprint& footprint, const Queue& queue, Strings* reasons) {
  const PoliciesInForce policies(profile, resolved, queue);
  const Fit by_policy = policies.judge(grant, footprint, reasons);
  if (by_policy == Fit::never_starts) return by_policy;
  const auto unless_lifted = [&](std::string_view key, const auto& bound) {
    return policies.lift(key) ? std::nullopt : bound;
  };
  bool inside = by_policy == Fit::yes;
  inside &= features_agree(profile, resolved, queue, reasons);
  inside &= within<Count>("cores", "cores", grant.cores, queue.cores, reasons);
  // A default is the site's business: it can satisfy a minimum, and is not held against a maximum.
  inside &= within("memory", "mem", grant.mem ? grant.mem : expected_mem(grant, queue),
                   {queue.mem.min, grant.mem ? queue.mem.max : std::nullopt}, reasons);
  inside &= within<Count>("GPUs", "gpus", grant.gpus, queue.gpus, reasons);
  if (!inside && reasons == nullptr) return Fit::out_of_bounds;
  inside &= within("disk", "disk", grant.disk, queue.disk, reasons);
  inside &= within("time", "time", grant.time ? grant.time : queue.default_time,
                   {queue.time.min, grant.time ? unless_lifted("max_time", queue.time.max) : std::nullopt},
                   reasons);
  inside &= within<Count>(
      "nodes", "nodes", grant.nodes,
      {unless_lifted("min_nodes", queue.nodes.min), unless_lifted("max_nodes", queue.nodes.max)}, reasons);
  // A scheduler tests its totals against what a job asks for, and not against the whole nodes that it gets.
  const Footprint totals = queue.discovered && resolved.request->script.exclusive
                               ? footprint_of(resolved, without_whole_nodes(resolved.padded), queue)
                               : footprint;
  inside &=
      within<Count>("cores in all", "total_cores", totals.cores, {.max = queue.max_total_cores}, reasons);
  inside &= within("memory in all", "total_mem", grant.mem ? totals.mem : std::nullopt,
                   {.max = queue.max_total_mem}, reasons);
  inside &= within<Count>("GPUs in all", "total_gpus", totals.gpus, {.max = queue.max_total_gpus}, reasons);
  // Taking whole nodes must not be what qualifies a job for a queue with a minimum of GPUs.
  if (inside) inside = within<Count>("GPUs", "gpus", resolved.padded.gpus, {.min = queue.gpus.min}, reasons);
  if (resolved.all_mem && resolved.decided.mem && !grant.mem) {
    tell(reasons, [] { return "a whole node cannot be counted, since the queue sets no max_mem"; });
    return Fit::out_of_bounds;
  }
  return inside ? Fit::yes : Fit::out_of_bounds;
}

}  // namespace rq
