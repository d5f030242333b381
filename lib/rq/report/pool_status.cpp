#include "rq/report/pool_status.hpp"

namespace rq {

std::vector<Section> pool_sections(Session& /*session*/, const PoolsReport& /*report*/, Instant /*now*/) {
  return {};
}

}  // namespace rq
