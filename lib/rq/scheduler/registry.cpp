#include "rq/scheduler/registry.hpp"

#include "rq/base/match.hpp"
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
  for (const std::string_view folder : split(folders, ':')) {
    const std::string_view so_far = folders.substr(0, folder.data() - folders.data() + folder.size());
    for (const Backend& backend : backends()) {
      if (&backend != &backends().back() && backend.is_installed(so_far)) return &backend;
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
