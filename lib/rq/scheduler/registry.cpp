#include "rq/scheduler/registry.hpp"

#include "rq/text/match.hpp"
#include "rq/units/error.hpp"
#if __has_include("rq/scheduler/slurm/backend.hpp")
#include "rq/scheduler/slurm/backend.hpp"
#endif
#if __has_include("rq/scheduler/lsf/backend.hpp")
#include "rq/scheduler/lsf/backend.hpp"
#endif
#if __has_include("rq/scheduler/pbs/backend.hpp")
#include "rq/scheduler/pbs/backend.hpp"
#endif
#if __has_include("rq/scheduler/torque/backend.hpp")
#include "rq/scheduler/torque/backend.hpp"
#endif
#if __has_include("rq/scheduler/gridengine/backend.hpp")
#include "rq/scheduler/gridengine/backend.hpp"
#endif
#if __has_include("rq/scheduler/htcondor/backend.hpp")
#include "rq/scheduler/htcondor/backend.hpp"
#endif
#if __has_include("rq/scheduler/local/backend.hpp")
#include "rq/scheduler/local/backend.hpp"
#endif

namespace rq {

const std::vector<Backend>& backends() {
  static const std::vector<Backend> all{
#if __has_include("rq/scheduler/slurm/backend.hpp")
      slurm::backend(),
#endif
#if __has_include("rq/scheduler/lsf/backend.hpp")
      lsf::backend(),
#endif
#if __has_include("rq/scheduler/pbs/backend.hpp")
      pbs::backend(),
#endif
#if __has_include("rq/scheduler/torque/backend.hpp")
      torque::backend(),
#endif
#if __has_include("rq/scheduler/gridengine/backend.hpp")
      gridengine::backend(),
#endif
#if __has_include("rq/scheduler/htcondor/backend.hpp")
      htcondor::backend(),
#endif
#if __has_include("rq/scheduler/local/backend.hpp")
      local::backend(),
#endif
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

}  // namespace rq
