#include "usage/reports.hpp"

namespace rq::cli {

Exit run_waste(Program& /*program*/) { throw Error("not built yet"); }

}  // namespace rq::cli
