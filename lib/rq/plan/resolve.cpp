#include "rq/plan/resolve.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/plan/decided.hpp"
#include "rq/plan/evaluation.hpp"
#include "rq/plan/layout.hpp"
#include "rq/plan/nearest_fit.hpp"
#include "rq/plan/placeholders.hpp"

namespace rq {
namespace {

std::string place_of(const Source& source) { return fmt::format("{}:{}", source.file, source.line); }

std::optional<double> test_rule(const Profile& profile, const ResolvedRequest& resolved, const Rule& rule) {
  if (!rule.when) return 1;
  Variables variables;
  if (resolved.request->input) variables.input = static_cast<double>(resolved.request->input->count());
  if (rule.when->uses(Variable::gpus) || rule.when->uses(Variable::cores) || rule.when->uses(Variable::mem)) {
    Evaluation so_far(profile, resolved);
    so_far.run(false);
    variables = so_far.variables;
  }
  return rule.when->evaluate(variables);
}

void gather_layers(const Profile& profile, ResolvedRequest& resolved, Strings* steps) {
  resolved.layers.reserve(4);
  resolved.layers.push_back(&profile.defaults);
  const std::string& name = resolved.request->job_class;
  const auto classes = profile.classes.matching(name);
  if (steps != nullptr && classes.empty() && !name.empty())
    steps->push_back("no class of the profile matches " + in_quotes(name));
  for (const JobClass* job_class : classes) {
    // A job with no class matches "*" and is under its rules, but takes its values from [defaults].
    if (name.empty()) break;
    resolved.layers.push_back(&job_class->layer);
    if (steps == nullptr) continue;
    steps->push_back(fmt::format("class \"{}\" ({}): {}", job_class->glob.pattern(),
                                 place_of(job_class->source), canonical_text(job_class->layer)));
  }
  for (const JobClass* job_class : classes) {
    for (const Rule& rule : job_class->rules) {
      const auto truth = test_rule(profile, resolved, rule);
      const bool holds = truth.value_or(0) != 0;
      if (steps != nullptr && (holds || !truth)) {
        steps->push_back(fmt::format("rule \"{}\" ({}): {}", rule.when ? rule.when->text() : "",
                                     place_of(rule.source),
                                     !holds              ? "skipped, since a value that it tests is unknown"
                                     : rule.fail.empty() ? canonical_text(rule.layer)
                                                         : "fail"));
      }
      if (!holds) continue;
      resolved.layers.push_back(&rule.layer);
      if (rule.fail.empty()) continue;
      resolved.refusal =
          fmt::format("{} (class {}, {})", rule.fail, job_class->glob.pattern(), place_of(rule.source));
      return;
    }
  }
}

// Gives the learned memory's ceiling, if it has one.
std::optional<Bytes> apply_history(Evaluation& values, const Request& request, Advisor* advisor,
                                   Strings* steps) {
  Size& size = values.size;
  const auto wanted = [&](bool by_flag, Origin origin, Computed value, bool Layer::* learn,
                          bool Overrides::* part) {
    return by_flag || (origin == Origin::script && values.learns_over_script(value, learn, part)) ||
           (origin < Origin::script && values.learns(value, learn));
  };
  const auto explain = [&](const char* name, const auto& advice, auto format) {
    if (steps == nullptr) return;
    steps->push_back(
        advice.value ? fmt::format("{} auto: learned {} from {}", name, format(*advice.value), advice.basis)
                     : fmt::format("{} auto: falls back to the configured value: {}", name, advice.basis));
  };
  const std::string no_history = "there is no history yet";
  std::optional<Bytes> mem_ceiling;
  if (!size.total_cores &&
      wanted(size.auto_mem, values.origins.mem, Computed::mem, &Layer::auto_mem, &Overrides::mem)) {
    const auto advice = advisor != nullptr ? advisor->mem(request.job_class, request.input)
                                           : Advisor::Advice<Bytes>{.basis = no_history};
    explain("mem", advice, readable_bytes);
    if (advice.value) {
      overlay(size, {.mem = advice.value});
      values.origins.mem = Origin::learned;
      mem_ceiling = advice.ceiling;
    }
  }
  if (wanted(size.auto_time, values.origins.time, Computed::time, &Layer::auto_time, &Overrides::time)) {
    const auto advice = advisor != nullptr ? advisor->time(request.job_class, request.input)
                                           : Advisor::Advice<Seconds>{.basis = no_history};
    explain("time", advice, format_duration);
    if (advice.value) {
      overlay(size, {.time = advice.value});
      values.origins.time = Origin::learned;
    }
  }
  return mem_ceiling;
}

void apply_retry(ResolvedRequest& resolved) {
  const Request& request = *resolved.request;
  if (request.least_mem > resolved.padded.mem && !resolved.all_mem && !resolved.has_unlike_parts()) {
    resolved.padded.mem = request.least_mem;
    resolved.padded.mem_per_core.reset();
    resolved.origins.mem = Origin::retry;
  }
  if (request.least_time > resolved.padded.time && !resolved.all_time) {
    resolved.padded.time = request.least_time;
    resolved.origins.time = Origin::retry;
  }
}

void leave_to_scheduler(const Profile& profile, ResolvedRequest& resolved) {
  if (!profile.has_discovered_queues()) return;
  const Request& request = *resolved.request;
  const bool names_partition = request.queues.empty() && !request.partitions.empty();
  resolved.scheduler_has_last_word = names_partition || !request.account.empty() || !request.qos.empty();
  const auto is_named = [&](const Queue& queue) { return has(request.partitions, queue.partition); };
  if (!names_partition || std::ranges::any_of(profile.queues, is_named)) return;
  const std::string& name = request.partitions.front();
  resolved.unlisted_queue = std::make_shared<Queue>(
      Queue{.name = name, .partition = name, .discovered = true, .gpus = {}, .nodes = {}});
}

void explain_request(const ResolvedRequest& resolved, Strings& steps) {
  const Grant& asked = resolved.requested;
  const auto from = [](Origin origin) { return origin == Origin::none ? "built in" : name_of(origin); };
  Strings parts{fmt::format("{} ({})", counted(asked.cores, "core"), from(resolved.origins.cores))};
  parts.push_back(resolved.all_mem ? "all of a node's memory"
                  : asked.mem ? fmt::format("{} ({})", readable_bytes(*asked.mem), from(resolved.origins.mem))
                              : "memory left to the site");
  if (asked.gpus > 0)
    parts.push_back(fmt::format("{} ({})", counted(asked.gpus, "GPU"), from(resolved.origins.gpus)));
  if (asked.nodes > 1)
    parts.push_back(fmt::format("{} ({})", counted(asked.nodes, "node"), from(resolved.origins.nodes)));
  if (asked.layout.tasks) parts.push_back(counted(*asked.layout.tasks, "task"));
  parts.push_back(asked.time
                      ? fmt::format("{} ({})", format_duration(*asked.time), from(resolved.origins.time))
                      : "time left to the site");
  if (resolved.request->input) parts.push_back("input " + readable_bytes(*resolved.request->input));
  steps.push_back("request: " + join(parts, ", "));

  Strings changes;
  if (asked.mem && resolved.padded.mem != asked.mem) {
    changes.push_back(
        fmt::format("memory {} -> {}", readable_bytes(*asked.mem), readable_bytes(*resolved.padded.mem)));
  }
  if (asked.time && resolved.padded.time != asked.time) {
    changes.push_back(
        fmt::format("time {} -> {}", format_duration(*asked.time), format_duration(*resolved.padded.time)));
  }
  if (asked.disk && resolved.padded.disk != asked.disk) {
    changes.push_back(
        fmt::format("disk {} -> {}", readable_bytes(*asked.disk), readable_bytes(*resolved.padded.disk)));
  }
  steps.push_back("margin: " + (changes.empty() ? "none" : join(changes, ", ")));
}

template <typename T>
T pad(T amount, const Allowance<T>& allowance) {
  const std::int64_t share = round_up(static_cast<double>(amount.count()) * allowance.fraction);
  const std::int64_t step = allowance.step.count();
  return T{capped_product(ceil_div(amount.count() + share + allowance.extra.count(), step), step)};
}

}  // namespace

std::string_view ResolvedRequest::text(std::string Layer::* key) const {
  std::string_view found;
  for (const Layer* layer : layers) found = (layer->*key).empty() ? found : layer->*key;
  return found;
}

Strings ResolvedRequest::list(Strings Layer::* key) const {
  Strings all;
  for (const Layer* layer : layers) all.insert(all.end(), (layer->*key).begin(), (layer->*key).end());
  return all;
}

AgentOptions ResolvedRequest::agent() const {
  AgentOptions options;
  for (const Layer* layer : layers) overlay(options, layer->agent);
  overlay(options, request->agent);
  return options;
}

ResolvedRequest resolve(const Profile& profile, const Request& request, Advisor* advisor, Strings* steps) {
  ResolvedRequest resolved{.request = &request};
  gather_layers(profile, resolved, steps);
  check_resizable(request);
  Evaluation values(profile, resolved);
  values.run(resolved.refusal.empty());
  const std::optional<Bytes> mem_ceiling = apply_history(values, request, advisor, steps);
  resolved.requested = per_node(values.size);
  resolved.all_mem = values.size.all_mem;
  resolved.all_time = values.size.all_time;
  resolved.origins = values.origins;
  Margin margin = request.without_margin ? Margin{} : profile.margin;
  if (resolved.has_unlike_parts()) margin = {.time = margin.time};
  resolved.padded = with_margin(resolved.requested, margin);
  if (mem_ceiling) resolved.padded.mem = std::min(resolved.padded.mem, mem_ceiling);
  if (resolved.origins.mem == Origin::learned && resolved.padded.mem && resolved.agent().measure == true)
    *resolved.padded.mem += agent_mem;
  apply_retry(resolved);
  resolved.decided = decided_by_rq(resolved, values.size);
  check_gpus_are_clear(resolved, values.size);
  leave_to_scheduler(profile, resolved);
  if (steps != nullptr) explain_request(resolved, *steps);
  fit_learned_sizes(profile, resolved);
  if (steps != nullptr) steps->insert(steps->end(), resolved.notes.begin(), resolved.notes.end());
  return resolved;
}

Bytes with_margin(Bytes mem, const Margin& margin) { return pad(mem, margin.mem).rounded_up_to(MiB); }

Seconds with_margin(Seconds time, const Margin& margin) { return pad(time, margin.time); }

Grant with_margin(Grant grant, const Margin& margin) {
  if (grant.time) grant.time = with_margin(*grant.time, margin);
  if (grant.disk && margin.pads_disk()) grant.disk = with_margin(*grant.disk, {.mem = margin.disk});
  if (!grant.mem) return grant;
  grant.mem = with_margin(*grant.mem, margin);
  if (grant.mem_per_core) {
    grant.mem_per_core = Bytes{ceil_div(grant.mem->count(), grant.cores)}.rounded_up_to(MiB);
    grant.mem = *grant.mem_per_core * grant.cores;
  }
  return grant;
}

std::map<std::string, std::string> job_variables(const ResolvedRequest& resolved, const Grant& grant) {
  const Placeholders placeholders{grant, resolved.request->input};
  std::map<std::string, std::string> variables;
  for (const Layer* layer : resolved.layers) {
    for (const auto& [name, text] : layer->env) {
      variables.erase(name);
      if (auto value = placeholders.fill(text)) variables[name] = std::move(*value);
    }
  }
  return variables;
}

std::string class_definition(const Profile& profile, std::string_view job_class) {
  Strings lines{"defaults: " + canonical_text(profile.defaults)};
  const Margin& margin = profile.margin;
  lines.push_back(fmt::format("margin: mem {}% + {} by {}, time {}% + {} by {}", margin.mem.fraction * 100,
                              readable_bytes(margin.mem.extra), readable_bytes(margin.mem.step),
                              margin.time.fraction * 100, format_duration(margin.time.extra),
                              format_duration(margin.time.step)));
  if (margin.pads_disk()) {
    lines.back() += fmt::format(", disk {}% + {} by {}", margin.disk.fraction * 100,
                                readable_bytes(margin.disk.extra), readable_bytes(margin.disk.step));
  }
  for (const JobClass* match : profile.classes.matching(job_class)) {
    const std::string values = canonical_text(match->layer);
    if (!values.empty()) lines.push_back(fmt::format("class {}: {}", match->glob.pattern(), values));
    for (const Rule& rule : match->rules) {
      lines.push_back(fmt::format("when {}: {}{}", rule.when ? rule.when->text() : "true",
                                  canonical_text(rule.layer), rule.fail.empty() ? "" : " fail"));
    }
  }
  return join(lines, "\n");
}

}  // namespace rq
