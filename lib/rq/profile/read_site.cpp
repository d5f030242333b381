#include <fmt/format.h>

#include "rq/profile/table_reader.hpp"

namespace rq {
namespace {

std::vector<RankKey> rank_keys(const Setting& value) {
  const Strings names(rank_key_names.begin(), rank_key_names.end());
  std::vector<RankKey> keys;
  for (const std::string& word : value.texts())
    keys.push_back(static_cast<RankKey>(position_among(names, word, "cannot rank by")));
  return keys;
}

// "4/m", "100/1h".
Milliseconds interval_of_rate(const Setting& value) {
  const std::string written = value.spelled();
  const auto [amount, per] = split_once(written, '/');
  const auto count = to_real(trim(amount));
  auto length = to_duration(per);
  if (!length) length = to_duration(fmt::format("1{}", trim(per)));
  if (!count || *count < 1e-3 || !length || *length <= 0s) {
    throw InputError(in_quotes(written) + " is not a rate; write it like \"4/m\" or \"10/s\"");
  }
  return Milliseconds{round_up(static_cast<double>(length->count()) * 1000 / *count)};
}

template <typename T, typename Parse>
void read_allowance(TableReader& table, std::string_view key, Allowance<T>& allowance, Parse parse) {
  table.with(key, [&](const Setting& value) {
    const std::string written = value.spelled();
    const bool share = written.ends_with('%');
    if (!share && to_real(written).value_or(0) != 0) {
      throw InputError(in_quotes(written) +
                       " has no unit; write a share like \"5%\", or an amount with its unit");
    }
    allowance.fraction = share ? value.fraction() : 0;
    allowance.extra = share ? T{} : parse(written);
  });
}

Strings clamped_resources(const Setting& value) {
  const Strings resources{"cores", "mem", "gpus", "disk", "time", "nodes"};
  Strings names = value.texts();
  for (const std::string& name : names) position_among(resources, name, "cannot clamp");
  return names;
}

Strings unsent_resources(const Setting& value) {
  Strings names = value.texts();
  for (const std::string& name : names) position_among({"gpus", "disk"}, name, "cannot leave out");
  return names;
}

void read_charge(TableReader& table, ChargeRates& rates) {
  table.read("core", rates.core, &Setting::real);
  table.read("mem_gb", rates.mem_gb, &Setting::real);
  table.read("gpu", rates.gpu, &Setting::real);
  table.with("combine", [&](const Setting& value) { rates.use_max = value.choice({"sum", "max"}) == "max"; });
}

}  // namespace

void read_site(TableReader& table, SiteSettings& site, const Dialects& dialects,
               std::map<std::string, decltype(SiteSettings::dialect)>& settings_by_scheduler) {
  Strings schedulers;
  for (const auto& [name, keys] : dialects) schedulers.push_back(name);
  const auto path = [&](const Setting& value) { return resolve_path(value.text(), table.source().file); };

  table.read("name", site.name, &Setting::text);
  table.read("scheduler", site.scheduler, &Setting::choice, schedulers);
  table.read("account", site.account, &Setting::text);
  table.read("command_dir", site.command_dir, path);
  table.read("ledger", site.ledger, path);
  table.read("spool_dir", site.spool_dir, path);
  table.read("command_timeout", site.command_timeout, &Setting::duration, 1s);
  table.read("poll_interval", site.poll_interval, &Setting::duration, 0s);
  table.read("grace", site.grace, &Setting::duration, 0s);
  table.with("rank", [&](const Setting& value) {
    site.rank = rank_keys(value);
    site.rank_is_written = true;
  });
  table.read("adopt", site.adopt, &Setting::truth);
  table.with("watcher", [&](const Setting& value) {
    site.watcher =
        static_cast<Watcher>(position_among({"none", "process", "job"}, value.text(), "unknown watcher"));
  });
  table.read("submit_rate", site.submit_interval, interval_of_rate);
  table.read("max_array_size", site.max_array_size, &Setting::count, 1);
  table.with("env", [&](const Setting& value) {
    for (const auto& [name, text] : value.variables()) site.env[name] = text;
  });
  for (const auto& dialect : dialects) {
    table.table(dialect.first, [&](TableReader& settings) {
      for (const DialectKey& key : dialect.second) {
        settings.with(key.name, [&](const Setting& value) {
          settings_by_scheduler[dialect.first][key.name] =
              key.choices.empty() ? value.spelled() : value.choice(key.choices);
        });
      }
    });
  }
}

void read_margin(TableReader& table, Margin& margin) {
  read_allowance(table, "mem", margin.mem, parse_bytes);
  table.read("mem_step", margin.mem.step, &Setting::bytes);
  read_allowance(table, "disk", margin.disk, parse_bytes);
  table.read("disk_step", margin.disk.step, &Setting::bytes);
  read_allowance(table, "time", margin.time, parse_duration);
  table.read("time_step", margin.time.step, &Setting::duration, 1s);
}

void read_queue(TableReader& table, Queue& queue) {
  if (queue.source.file.empty()) queue.partition = queue.name;
  queue.source = table.source();
  table.read("partition", queue.partition, &Setting::text);
  table.read("enabled", queue.enabled, &Setting::truth);
  table.read("priority", queue.priority, &Setting::count, -max_count);
  table.read("default", queue.is_default, &Setting::truth);
  table.read("preemptible", queue.preemptible, &Setting::truth);
  table.read("hidden", queue.hidden, &Setting::truth);

  table.read("max_cores", queue.cores.max, &Setting::count, 1);
  table.read("min_cores", queue.cores.min, &Setting::count, 0);
  table.read("max_mem", queue.mem.max, &Setting::bytes);
  table.read("min_mem", queue.mem.min, &Setting::bytes);
  table.read("max_gpus", queue.gpus.max, &Setting::count, 0);
  table.read("min_gpus", queue.gpus.min, &Setting::count, 0);
  table.read("max_disk", queue.disk.max, &Setting::bytes);
  table.read("min_disk", queue.disk.min, &Setting::bytes);
  table.read("max_time", queue.time.max, &Setting::duration, 1s);
  table.read("min_time", queue.time.min, &Setting::duration, 1s);
  table.read("max_nodes", queue.nodes.max, &Setting::count, 1);
  table.read("min_nodes", queue.nodes.min, &Setting::count, 0);
  table.read("max_total_cores", queue.max_total_cores, &Setting::count, 1);
  table.read("max_total_mem", queue.max_total_mem, &Setting::bytes);
  table.read("max_total_gpus", queue.max_total_gpus, &Setting::count, 0);

  table.read("mem_per_core", queue.mem_per_core, &Setting::bytes);
  table.read("default_mem_per_core", queue.default_mem_per_core, &Setting::bytes);
  table.read("default_cores_per_gpu", queue.default_cores_per_gpu, &Setting::count, 1);
  table.read("default_time", queue.default_time, &Setting::duration, 1s);
  table.read("threads_per_core", queue.threads_per_core, &Setting::count, 1);
  table.read("smaller_nodes", queue.has_smaller_nodes, &Setting::truth);
  table.read("whole_node", queue.whole_node, &Setting::truth);
  table.read("exclusive", queue.exclusive, &Setting::truth);
  table.read("clamp", queue.clamp, clamped_resources);
  table.read("unsent", queue.unsent, unsent_resources);

  table.read("tags", queue.tags, &Setting::texts);
  table.read("features", queue.features, &Setting::texts);
  table.read("require", queue.require, &Setting::texts);
  table.read("gpu_types", queue.gpu_types, &Setting::texts);
  table.read("account", queue.account, &Setting::text);
  table.read("qos", queue.qos, &Setting::text);
  table.read("directives", queue.directives, &Setting::texts);
  table.read("prologue", queue.prologue, &Setting::text);
  table.read("epilogue", queue.epilogue, &Setting::text);
  table.read("max_per_pass", queue.max_per_pass, &Setting::count, 1);
  table.table("charge", [&](TableReader& rates) { read_charge(rates, queue.charge); });
}

}  // namespace rq
