#include "rq/pools/demand.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/jobs/options.hpp"
#include "rq/os/identity.hpp"
#include "rq/os/process.hpp"

namespace rq {
namespace {

constexpr std::size_t most_demand_rows = 100'000;

bool may_give_gpus(std::size_t field) {
  const std::string_view name = option_fields()[field].name;
  return name == "class" || name.starts_with("gpu");
}

// Unlike a batch, demand may count zero, and any number of units.
DemandRow demand_row(const RecordReader& records, const std::string& user) {
  JobOptions options;
  Count count = 1;
  for (const std::size_t at : records.present()) {
    const OptionField& field = option_fields()[at];
    if (records[at].empty()) continue;
    try {
      if (std::string_view(field.name) == "count") {
        count = parse_count(records[at].text);
      } else {
        field.apply(options, records[at]);
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", field.name, error.what()));
    }
  }
  check_consistent(options);
  measure_inputs(options);
  if (options.request.user.empty()) options.request.user = user;
  return {std::move(options.request), options.array ? options.jobs() : count};
}

}  // namespace

std::vector<DemandRow> read_demand(std::string text, const std::string& user) {
  if (all_digits(trim(text))) return {{{.user = user}, parse_count(trim(text))}};
  RecordReader records(TextReader::from_bytes(std::move(text), "its output"), option_columns());
  std::vector<DemandRow> rows;
  bool tells_gpus = false;
  while (records.next()) {
    tells_gpus = tells_gpus || std::ranges::any_of(records.present(), may_give_gpus);
    try {
      if (rows.size() == most_demand_rows)
        throw InputError("too many rows; print one row for each size, with a count column");
      rows.push_back(demand_row(records, user));
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", records.where(), error.what()));
    }
  }
  for (DemandRow& row : rows) row.tells_gpus = tells_gpus;
  return rows;
}

std::vector<DemandRow> ask_demand(const Pool& pool, const SiteSettings& site) {
  os::Environment environment = os::Environment::current();
  for (const auto& [name, value] : site.env) environment.set(name, value);
  for (const auto& [name, value] : pool.env) environment.set(name, value);
  environment.set("RQ_POOL", pool.name);
  const std::string directory = pool_directory(pool);
  if (!os::file_exists(directory)) throw Error(fmt::format("its directory {} does not exist", directory));
  os::CommandResult result = os::run({.argv = {"/bin/bash", "-o", "pipefail", "-c", "--", pool.demand},
                                      .environment = std::move(environment),
                                      .directory = directory,
                                      .deadline = pool.demand_timeout,
                                      .max_output = MiB * 16});
  result.program = "it";
  if (!result.ok()) throw Error(result.describe());
  return read_demand(std::move(result.out), os::login_name());
}

std::string pool_directory(const Pool& pool) {
  return pool.directory.empty() ? os::home_folder().string() : pool.directory;
}

}  // namespace rq
