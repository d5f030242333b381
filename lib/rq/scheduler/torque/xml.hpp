#pragma once

#include <string_view>

#include "rq/scheduler/pbs/record.hpp"

namespace rq::torque {

/// From `qstat -x` or `pbsnodes -x`, which print one document for each id; or from their text forms.
pbs::Listing read_xml_listing(std::string_view output);

}  // namespace rq::torque
