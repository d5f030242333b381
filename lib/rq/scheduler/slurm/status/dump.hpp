// Saved output of `sacct -P`, with its header.
#pragma once

#include <string_view>

#include "rq/input/text_reader.hpp"
#include "rq/scheduler/types.hpp"

namespace rq::slurm {

bool recognises_dump(std::string_view start);
/// Throws InputError if the header is missing, or lacks what no job can do without.
void read_dump(TextReader& dump, const HistorySink& sink);

}  // namespace rq::slurm
