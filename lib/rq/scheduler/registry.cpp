#include "rq/scheduler/registry.hpp"

#include "rq/base/error.hpp"
#include "rq/base/match.hpp"
#include "rq/scheduler/gridengine/backend.hpp"
#include "rq/scheduler/htcondor/backend.hpp"
#include "rq/scheduler/local/backend.hpp"
#include "rq/scheduler/lsf/backend.hpp"
#include "rq/scheduler/pbs/backend.hpp"
#include "rq/scheduler/slurm/backend.hpp"
#include "rq/scheduler/torque/backend.hpp"

namespace rq {

const std::vector<Backend>& backends() {
  static const std::vector<Backend> all{
      slurm::backend(),      lsf::backend(),      pbs::backend(),   torque::backend(),
      gridengine::backend(), htcondor::backend(), local::backend(),
  };
  return all;
}

const Backend& backend_named(std::string_view name) {
  Strings names;
  for (const Backend& backend : backends()) {
    if (backend.name == name) return backend;
    names.push_back(backend.name);
  }
  throw InputError("unknown scheduler " + in_quotes(name) + suggest(name, names));
}

Dialects known_dialects() {
  Dialects dialects;
  for (const Backend& backend : backends()) dialects.emplace(backend.name, backend.dialect_keys);
  return dialects;
}

}  // namespace rq
