#include "rq/plan/evaluation.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/plan/layout.hpp"

namespace rq {

Evaluation::Evaluation(const Profile& profile, const ResolvedRequest& resolved)
    : profile_(profile), resolved_(resolved) {
  const Request& request = *resolved.request;
  Size script = request.script;
  drop_overridden(script);
  size = script;
  overlay(size, request.flags);
  const auto origin = [&](auto states) {
    return states(request.flags) ? Origin::flag : states(script) ? Origin::script : Origin::none;
  };
  // Several tasks say how many cores there are, even without a count for each.
  origins.cores =
      origin([](const Size& s) { return states_cores(s) || s.tasks > 1 || s.tasks_per_node > 1; });
  origins.mem = origin(states_mem);
  origins.gpus = origin(states_gpus);
  origins.nodes = origin([](const Size& s) { return s.nodes.has_value(); });
  origins.time = origin([](const Size& s) { return s.time || s.all_time; });
  if (request.input) variables.input = static_cast<double>(request.input->count());
}

void Evaluation::run(bool strict) {
  strict_ = strict;
  if (!resolved_.has_unlike_parts()) fill_all_but_time();
  fill(Computed::time, size.time, origins.time);
}

bool Evaluation::learns(Computed value, bool Layer::* learn) const {
  for (std::size_t count = resolved_.layers.size(); count > 0 && count >= top_of(value); --count) {
    if (resolved_.layers[count - 1]->*learn) return true;
  }
  return false;
}

bool Evaluation::learns_over_script(Computed value, bool Layer::* learn, bool Overrides::* part) const {
  std::size_t count = resolved_.layers.size();
  while (count > 0 && !(resolved_.layers[count - 1]->*learn)) --count;
  return beats_script(count, part) && learns(value, learn);
}

// A class that overrides and has no size of its own does not put [defaults] in the script's place.
bool Evaluation::beats_script(std::size_t count, bool Overrides::* part) const {
  if (count == 0 || !(resolved_.value(&Layer::overrides).value_or(Overrides{}).*part)) return false;
  return count > 1 || profile_.defaults.overrides.value_or(Overrides{}).*part;
}

void Evaluation::drop_overridden(Size& script) const {
  if (!resolved_.value(&Layer::overrides)) return;
  const std::size_t mem_layer = std::max(top_of(Computed::mem), top_of(Computed::mem_per_core));
  if (!resolved_.has_unlike_parts() && beats_script(mem_layer, &Overrides::mem)) {
    script.mem = script.mem_per_core = script.mem_per_gpu = std::nullopt;
    script.all_mem = false;
  }
  if (beats_script(top_of(Computed::time), &Overrides::time)) {
    script.time.reset();
    script.all_time = false;
  }
}

void Evaluation::fill_all_but_time() {
  if (size.gpu_type.empty()) size.gpu_type = resolved_.text(&Layer::gpu_type);
  size.exclusive = size.exclusive || resolved_.value(&Layer::exclusive).value_or(false);
  fill_count(Computed::nodes, size.nodes, origins.nodes);
  if (Origin unused = Origin::none; origins.cores == Origin::none && !size.tasks) {
    fill_count(Computed::tasks, size.tasks, unused);
  }
  fill_count(Computed::gpus, size.gpus, origins.gpus);
  if (!states_gpus(size) && !resolved_.request->flags.gpu_type.empty()) size.total_gpus = 1;
  variables.gpus =
      static_cast<double>(size.gpus.value_or(size.total_gpus.value_or(size.gpus_per_task.value_or(0))));
  if (top_of(Computed::cores_per_task) > top_of(Computed::cores) || size.tasks > 1) {
    fill_count(Computed::cores_per_task, size.cores_per_task, origins.cores);
  } else {
    fill_count(Computed::cores, size.cores, origins.cores);
  }
  const Grant so_far = per_node(size);
  variables.gpus = static_cast<double>(so_far.gpus);
  variables.cores = static_cast<double>(so_far.cores);
  fill_mem(so_far);
  if (Origin unused = Origin::none; !size.disk) fill(Computed::disk, size.disk, unused);
}

std::size_t Evaluation::top_of(Computed value, std::size_t below) const {
  std::size_t count = std::min(below, resolved_.layers.size());
  while (count > 0 && !(*resolved_.layers[count - 1])[value]) --count;
  return count;
}

std::optional<double> Evaluation::evaluate(Computed value, std::size_t count) const {
  const Expression& expression = *(*resolved_.layers[count - 1])[value];
  Variables seen = variables;
  const auto from_below = [&](std::optional<double> built_in) {
    const std::size_t lower = top_of(value, count - 1);
    return lower > 0 ? evaluate(value, lower) : built_in;
  };
  if (value == Computed::gpus && expression.uses(Variable::gpus)) seen.gpus = from_below(0);
  if (value == Computed::cores && expression.uses(Variable::cores)) seen.cores = from_below(1);
  if (value == Computed::mem && expression.uses(Variable::mem)) seen.mem = from_below(std::nullopt);
  const auto result = expression.evaluate(seen);
  if (!result && strict_) {
    const bool lacks_input = expression.uses(Variable::input) && !seen.input;
    throw InputError(fmt::format("{} needs {}", quote(value, expression),
                                 lacks_input ? "the size of the input; give --input PATH or --input-size SIZE"
                                             : "a memory size, and nothing sets one; give --mem"));
  }
  return result;
}

std::string Evaluation::quote(Computed value, const Expression& expression) const {
  const std::string& name = resolved_.request->job_class;
  return fmt::format("{} = \"{}\" for {}", key_of(value).name, printable(expression.text()),
                     name.empty() ? "a job with no class" : "class " + in_quotes(name));
}

template <typename T>
void Evaluation::fill(Computed value, std::optional<T>& target, Origin& origin, double most) {
  const std::size_t count = origin == Origin::none ? top_of(value) : 0;
  const auto result = count > 0 ? evaluate(value, count) : std::nullopt;
  if (!result) return;
  if (*result < 0 || *result > most) {
    throw InputError(fmt::format("{} gives {}, which is out of range",
                                 quote(value, *(*resolved_.layers[count - 1])[value]), *result));
  }
  // To a scheduler, zero memory or time would mean all there is.
  target = T{std::max<std::int64_t>(round_up(*result), value == Computed::gpus ? 0 : 1)};
  origin = resolved_.layers[count - 1] == &profile_.defaults ? Origin::defaults : Origin::job_class;
}

void Evaluation::fill_count(Computed value, std::optional<Count>& target, Origin& origin) {
  fill(value, target, origin, max_count);
}

void Evaluation::fill_mem(const Grant& so_far) {
  if (top_of(Computed::mem_per_core) > top_of(Computed::mem)) {
    fill(Computed::mem_per_core, size.mem_per_core, origins.mem);
  } else if (origins.mem == Origin::none) {
    fill(Computed::mem, size.mem, origins.mem);
    // Memory that follows the cores must still do so when the tasks are spread over several nodes.
    if (size.mem && so_far.layout.free_nodes &&
        (*resolved_.layers[top_of(Computed::mem) - 1])[Computed::mem]->uses(Variable::cores)) {
      size.mem_per_core = Bytes{ceil_div(size.mem->count(), so_far.cores)};
      size.mem.reset();
    }
  }
  const auto mem = size.mem_per_core  ? *size.mem_per_core * so_far.cores
                   : size.mem_per_gpu ? *size.mem_per_gpu * so_far.gpus
                                      : size.mem;
  if (mem) variables.mem = static_cast<double>(mem->count());
}

}  // namespace rq
