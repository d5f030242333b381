#include <fmt/format.h>

#include "rq/profile/table_reader.hpp"

namespace rq {
namespace {

// A value can use those worked out before it, and its own name for what the layers below say.
void check_order(const Expression& expression, Computed value) {
  for (const auto& [variable, computed] : {std::pair{Variable::gpus, Computed::gpus},
                                           {Variable::cores, Computed::cores},
                                           {Variable::mem, Computed::mem}}) {
    if (computed <= value || !expression.uses(variable)) continue;
    const std::string name = key_of(computed).name;
    throw ExpressionError(
        fmt::format(
            "it cannot use '{}', which is worked out later; the order is GPUs, then cores, then memory",
            name),
        expression.text().find(name));
  }
}

void read_computed(const Setting& setting, Computed value, Layer& layer) {
  const std::string text = setting.spelled();
  auto& slot = layer.values[static_cast<std::size_t>(value)];
  if (value == Computed::mem || value == Computed::time) {
    bool& learn = value == Computed::mem ? layer.auto_mem : layer.auto_time;
    learn = text == "auto";
    if (learn) return;
  }
  if (setting.node().is_number() && key_of(value).dimension == Dimension::number) {
    slot = Expression::constant(static_cast<double>(setting.count(value == Computed::gpus ? 0 : 1)), text);
    return;
  }
  Expression expression = Expression::parse(text, key_of(value).dimension);
  check_order(expression, value);
  slot = std::move(expression);
}

// Braces are common in values, so only what looks like a misspelt placeholder is refused.
void check_placeholders(std::string_view value) {
  for (std::size_t open = value.find('{'); open != std::string_view::npos; open = value.find('{', open + 1)) {
    const std::size_t close = value.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", open + 1);
    if (close == std::string_view::npos || value[close] != '}' || (open > 0 && value[open - 1] == '$'))
      continue;
    const std::string_view name = value.substr(open + 1, close - open - 1);
    if (!has(env_placeholders(), name) && near_miss(name, env_placeholders())) {
      throw InputError(fmt::format("unknown placeholder {{{}}}{}", name, suggest(name, env_placeholders())));
    }
  }
}

Overrides read_overrides(const Setting& setting) {
  const Strings parts = setting.texts();
  for (const std::string& part : parts) position_among({"mem", "time"}, part, "it cannot override");
  return {has(parts, "mem"), has(parts, "time")};
}

void read_rule(TableReader& table, Rule& rule) {
  rule.source = table.source();
  table.with("when",
             [&](const Setting& value) { rule.when = Expression::parse(value.spelled(), Dimension::truth); });
  table.read("fail", rule.fail, &Setting::text);
  read_layer(table, rule.layer);
}

Limit read_limit_scope(TableReader& table) {
  Limit limit{.source = table.source()};
  const auto glob = [](const Setting& value) { return Glob(value.text()); };
  table.read("name", limit.name, &Setting::text);
  table.read("queue", limit.queue, glob);
  table.read("class", limit.job_class, glob);
  table.read("account", limit.account, glob);
  table.read("user", limit.user, glob);
  table.read("partition", limit.terms.partitions, &Setting::texts);
  table.read("qos", limit.terms.qos, &Setting::texts);
  table.with("when", [&](const Setting& value) { limit.when = Window::parse(value.text()); });
  table.read("others_waiting", limit.others_waiting, &Setting::count, 1);
  table.with("period", [&](const Setting& value) { limit.period = Period::parse(value.spelled()); });
  return limit;
}

double allowed_amount(const Setting& value, Measure measure) {
  if (is_budget(measure)) return value.real();
  return static_cast<double>(measure == Measure::mem ? parse_bytes(value.spelled()).count() : value.count());
}

}  // namespace

void read_layer(TableReader& table, Layer& layer) {
  for (std::size_t at = 0; at < computed_count; ++at) {
    const auto value = static_cast<Computed>(at);
    table.with(key_of(value).name, [&](const Setting& setting) { read_computed(setting, value, layer); });
  }
  table.read("override", layer.overrides, read_overrides);
  table.read("exclusive", layer.exclusive, &Setting::truth);
  table.read("gpu_type", layer.gpu_type, &Setting::text);
  table.read("queue", layer.queue, &Setting::text);
  table.read("account", layer.account, &Setting::text);
  table.read("qos", layer.qos, &Setting::text);
  table.read("require", layer.require, &Setting::texts);
  table.read("prefer", layer.prefer, &Setting::texts);
  table.read("reject", layer.reject, &Setting::texts);
  table.with("env", [&](const Setting& setting) {
    for (const auto& [name, value] : setting.variables()) {
      check_placeholders(value);
      layer.env[name] = value;
    }
  });
  table.read("directives", layer.directives, &Setting::texts);
  table.read("prologue", layer.prologue, &Setting::text);
  table.read("epilogue", layer.epilogue, &Setting::text);
  table.read("retry", layer.retry, &Setting::count, 0);
  table.read("priority", layer.priority, &Setting::count, -max_count);
  table.read("refresh", layer.refresh, &Setting::truth);
  AgentOptions& agent = layer.agent;
  table.with("pack", [&](const Setting& value) { agent.pack = parse_pack_length(value.spelled()); });
  table.read("pack_cores", agent.pack_cores, &Setting::count, 1);
  table.read("continue", agent.continues, &Setting::count, 0);
  table.with("warn", [&](const Setting& value) { set_warning(agent, value.text()); });
  table.read("measure", agent.measure, &Setting::truth);
}

void read_class(TableReader& table, JobClass& job_class) {
  job_class.source = table.source();
  read_layer(table, job_class.layer);
  if (table.has("rule")) job_class.rules.clear();
  table.table_list("rule", [&](TableReader& rule) { read_rule(rule, job_class.rules.emplace_back()); });
}

void read_limit(TableReader& table, std::vector<Limit>& limits) {
  const Limit scope = read_limit_scope(table);
  bool has_cap = false;
  bool has_budget = false;
  for (std::size_t at = 0; at < measure_count; ++at) {
    const auto measure = static_cast<Measure>(at);
    table.with(name_of(measure), [&](const Setting& value) {
      (is_budget(measure) ? has_budget : has_cap) = true;
      Limit limit = scope;
      limit.measure = measure;
      limit.allowed = allowed_amount(value, measure);
      if (!is_budget(measure)) limit.period.reset();
      limits.push_back(std::move(limit));
    });
  }
  if (!has_cap && !has_budget) {
    table.complain("it caps nothing; give cores, mem, gpus, jobs, pending, core_hours, gpu_hours or charge");
  } else if (has_budget && !table.has("period")) {
    table.complain("a budget needs a period, such as period = \"month\" or \"30d\"");
  } else if (has_budget && (table.has("qos") || table.has("partition"))) {
    table.complain("a budget cannot select by qos or partition; use queue, class, account or user");
  } else if (!has_budget && table.has("period")) {
    table.complain("a period goes with core_hours, gpu_hours or charge; for hours of the week use 'when'");
  }
}

}  // namespace rq
