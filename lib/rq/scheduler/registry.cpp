#include "rq/scheduler/registry.hpp"

#include <set>

#include "rq/base/match.hpp"
#include "rq/os/process.hpp"
#include "rq/scheduler/local/backend.hpp"

namespace rq {

const std::vector<Backend>& backends() {
  static const std::vector<Backend> all{
      slurm::backend(),      lsf::backend(),      pbs::backend(),   torque::backend(),
      gridengine::backend(), htcondor::backend(), local::backend(),
  };
  return all;
}

const Backend* first_installed(std::string_view folders) {
  // A scheduler's commands may be spread over several folders, so each try has all the folders so far.
  std::set<std::string_view> submit_commands;
  for (const std::string_view folder : split(folders, ':')) {
    const std::string_view so_far = folders.substr(0, folder.data() - folders.data() + folder.size());
    for (const Backend& backend : backends()) {
      const std::string& command = backend.submit_command;
      if (!command.empty() && os::find_program(command, folder)) submit_commands.insert(command);
      if (submit_commands.contains(command) && backend.is_installed(so_far)) return &backend;
    }
  }
  return nullptr;
}

const Backend& backend_named(std::string_view name) {
  Strings names;
  for (const Backend& backend : backends()) names.push_back(backend.name);
  return backends()[position_among(names, name, "unknown scheduler")];
}

const Backend* backend_recognising(std::string_view start) {
  for (const Backend& backend : backends()) {
    if (backend.recognises_dump != nullptr && backend.recognises_dump(start)) return &backend;
  }
  return nullptr;
}

Dialects known_dialects() {
  Dialects dialects;
  for (const Backend& backend : backends()) dialects.emplace(backend.name, backend.dialect_keys);
  return dialects;
}

}  // namespace rq
