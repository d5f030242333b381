#include "rq/plan/policies.hpp"

#include <algorithm>
#include <optional>
#include <string>

#include <fmt/format.h>

#include "rq/plan/shape.hpp"

namespace rq {
namespace {

Terms terms_in(const Queue& queue, const Profile& profile, const ResolvedRequest& resolved) {
  const Terms named{queue.partition, account_in(queue, profile, resolved), qos_in(queue, resolved)};
  // The profile's directives may name an account or a QOS, and only a back end can read them.
  const auto has_directives = [](const Layer* layer) { return !layer->directives.empty(); };
  if (!queue.directives.empty() || std::ranges::any_of(resolved.layers, has_directives)) return named;
  return with_defaults(named, profile.policies);
}

// The least that a job holds in all, if it runs on so many nodes.
Footprint least_on(Count nodes, const SentSize& sent, const ResolvedRequest& resolved, const Queue& queue) {
  const Size& script = resolved.request->script;
  Grant size = sent.size;
  size.nodes = nodes;
  size.exclusive = false;
  Footprint least{.cores = size.total_cores(), .gpus = size.total_gpus(), .mem = size.total_mem()};
  if (script.total_gpus && !script.gpus && !sent.decided.gpus) least.gpus = *script.total_gpus;
  if (sent.all_mem && queue.has_smaller_nodes) least.mem.reset();
  // A site may have another default for jobs with GPUs.
  if (!least.mem && queue.default_mem_per_core && least.gpus == 0)
    least.mem = *queue.default_mem_per_core * least.cores;

  const Count threads = queue.threads_per_core;
  if (script.one_thread_per_core) least.cores = capped_product(least.cores, threads);
  if (least.mem && queue.mem_per_core)
    least.cores = std::max(least.cores, least.mem->in(*queue.mem_per_core));
  least.cores = capped_product(ceil_div(least.cores, threads), threads);
  if (takes_whole_nodes(sent.size, queue) && !queue.has_smaller_nodes) {
    least.cores = std::max(least.cores, capped_product(queue.cores.max.value_or(0), nodes));
    least.gpus = std::max(least.gpus, capped_product(queue.gpus.max.value_or(0), nodes));
  }
  return least;
}

// What is certain about a job, however the scheduler lays it out.
struct JobExtent {
  Count fewest_nodes = 1;
  Count most_nodes = 1;
  Footprint on_fewest_nodes;
  Footprint on_most_nodes;
  std::string gpu_type;
};

JobExtent extent_of(const Profile& profile, const ResolvedRequest& resolved, const Queue& queue) {
  const SentSize sent = size_to_send(profile, resolved, queue);
  const TaskLayout& layout = sent.size.layout;
  const Count fewest = layout.min_nodes.value_or(sent.size.nodes);
  const Count most = std::max(
      sent.size.nodes, layout.free_nodes ? std::min(*layout.tasks, queue.nodes.max.value_or(max_count)) : 1);
  return {fewest, most, least_on(fewest, sent, resolved, queue), least_on(most, sent, resolved, queue),
          sent.size.gpu_type.empty() ? sent.queue_gpu_type : sent.size.gpu_type};
}

std::string with_unit(Count count, std::string_view unit) { return counted(count, unit); }
std::string with_unit(Bytes bytes, std::string_view what) {
  return fmt::format("{} of {}", readable_bytes(bytes), what);
}
std::string with_unit(Seconds time, std::string_view /*what*/) { return format_duration(time); }

// The ways in which a job breaks one policy, each as the end of a sentence about the policy.
struct Breaches {
  Strings texts;

  template <typename T>
  void over(const char* what, const std::optional<T>& value, const std::optional<T>& most,
            const char* where = "") {
    if (!value || !most || *value <= *most) return;
    texts.push_back(fmt::format("allows at most {}{}, and the job needs {}", with_unit(*most, what), where,
                                amount_text(*value)));
  }
  template <typename T>
  void under(const char* what, const std::optional<T>& value, const std::optional<T>& least) {
    if (!value || !least || *value >= *least) return;
    texts.push_back(fmt::format("asks for at least {}, and the job has {}", with_unit(*least, what),
                                amount_text(*value)));
  }
};

void check_size(const Policy& policy, const JobExtent& job, const Footprint& most, Breaches& breaches) {
  const Footprint& least = job.on_fewest_nodes;
  breaches.over<Count>("node", job.fewest_nodes, policy.nodes.max);
  breaches.over<Count>("core", least.cores, policy.total_cores.max);
  breaches.over("memory", least.mem, policy.total_mem.max);
  breaches.over<Count>("GPU", least.gpus, policy.total_gpus.max);

  const Footprint& spread = job.on_most_nodes;
  breaches.over<Count>("core", spread.cores / job.most_nodes, policy.max_cores, " a node");
  if (spread.mem)
    breaches.over<Bytes>("memory", Bytes{spread.mem->count() / job.most_nodes}, policy.max_mem, " a node");
  breaches.over<Count>("GPU", spread.gpus / job.most_nodes, policy.max_gpus, " a node");

  breaches.under<Count>("core", most.cores, policy.total_cores.min);
  if (most.mem) breaches.under("memory", std::max(most.mem, spread.mem), policy.total_mem.min);
  breaches.under<Count>("GPU", most.gpus, policy.total_gpus.min);
}

template <typename T>
void lower_maximum(std::optional<T>& most, const std::optional<T>& limit) {
  if (limit && (!most || *limit < *most)) most = limit;
}

}  // namespace

PoliciesInForce::PoliciesInForce(const Profile& profile, const ResolvedRequest& resolved, const Queue& queue)
    : profile_(profile), resolved_(resolved), queue_(queue) {
  if (profile.policies.empty()) return;
  const Terms terms = terms_in(queue, profile, resolved);
  // A partition that discovery did not see may have rules of its own, which override the general ones.
  const bool is_unlisted = &queue == resolved.unlisted_queue.get();
  for (const Policy& policy : profile.policies) {
    if (policy.scope.covers(terms) && !(is_unlisted && policy.scope.partitions.empty()))
      policies_.push_back(&policy);
  }
}

bool PoliciesInForce::lift(std::string_view key) const {
  return std::ranges::any_of(policies_, [&](const Policy* policy) { return has(policy->lifts, key); });
}

Fit PoliciesInForce::judge(const Grant& grant, const Footprint& footprint, Strings* reasons) const {
  if (policies_.empty()) return Fit::yes;
  const JobExtent job = extent_of(profile_, resolved_, queue_);
  Fit fit = Fit::yes;
  for (const Policy* policy : policies_) {
    if (!policy->gpu_type.empty() && policy->gpu_type != job.gpu_type) continue;
    Breaches breaches;
    if (policy->closed) breaches.texts.emplace_back("keeps the job out");
    if (const auto least_time = resolved_.request->script.min_time) {
      breaches.over("time", least_time, policy->max_time);
    } else if (!resolved_.all_time) {
      breaches.over("time", grant.time ? grant.time : queue_.default_time, policy->max_time);
    } else if (policy->max_time) {
      breaches.texts.push_back(
          fmt::format("allows at most {}, and the job asks for no limit", amount_text(*policy->max_time)));
    }
    // The scheduler gives a job that names no number of nodes as many as it has to.
    if (resolved_.origins.nodes != Origin::none)
      breaches.under<Count>("node", job.most_nodes, policy->nodes.min);
    const std::size_t seen_at_submission = breaches.texts.size();
    // The scheduler judges each of several unlike parts alone.
    if (!resolved_.has_unlike_parts()) check_size(*policy, job, footprint, breaches);
    if (breaches.texts.empty()) continue;

    // The scheduler only learns the size of a whole node when it picks one.
    const bool is_refused = policy->checked && (seen_at_submission > 0 || !takes_whole_nodes(grant, queue_));
    fit = std::max(fit, is_refused ? Fit::out_of_bounds : Fit::never_starts);
    for (const std::string& text : breaches.texts)
      tell(reasons,
           [&] { return fmt::format("{} {}", policy->name.empty() ? "a policy" : policy->name, text); });
  }
  return fit;
}

Queue PoliciesInForce::narrowed_queue(Count nodes) const {
  Queue queue = queue_;
  if (lift("max_time")) queue.time.max.reset();
  if (lift("max_nodes")) queue.nodes.max.reset();
  if (lift("min_nodes")) queue.nodes.min.reset();
  for (const Policy* policy : policies_) lower_maximum(queue.nodes.max, policy->nodes.max);
  nodes = std::max<Count>(std::min(nodes, queue.nodes.max.value_or(nodes)), 1);
  const auto share_out = [&](const auto& cores, const auto& mem, const auto& gpus) {
    if (cores) lower_maximum<Count>(queue.cores.max, std::max<Count>(*cores / nodes, 1));
    if (mem) lower_maximum<Bytes>(queue.mem.max, Bytes{mem->count() / nodes});
    if (gpus) lower_maximum<Count>(queue.gpus.max, *gpus / nodes);
  };
  share_out(queue.max_total_cores, queue.max_total_mem, queue.max_total_gpus);
  for (const Policy* policy : policies_) {
    if (!policy->gpu_type.empty() && policy->gpu_type != resolved_.padded.gpu_type) continue;
    share_out(policy->total_cores.max, policy->total_mem.max, policy->total_gpus.max);
    lower_maximum(queue.cores.max, policy->max_cores);
    lower_maximum(queue.mem.max, policy->max_mem);
    lower_maximum(queue.gpus.max, policy->max_gpus);
    lower_maximum(queue.time.max, policy->max_time);
  }
  return queue;
}

}  // namespace rq
