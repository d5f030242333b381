#pragma once

#include <string>

#include "rq/input/swf.hpp"
#include "rq/input/text_reader.hpp"
#include "rq/scheduler/scheduler.hpp"

namespace rq {

/// The back end whose dump or log the file is, or null for an SWF log. Throws InputError for any other file.
const Backend* backend_of_dump(TextReader& file);

/// A site name for a log: what its header says, so that a copy under another name is the same site.
std::string site_of_log(const SwfReader& log);

/// Calls `take_row` until it gives false, and reports the rows for which it throws.
void read_past_bad_rows(const TextReader& file, const std::function<bool()>& take_row,
                        const std::function<void(std::size_t, const std::string&)>& bad_row);

/// Users, groups, executables and queues go by their numbers. A job of no known user has the user "unknown".
void read_log(SwfReader& log, const HistorySink& sink);

}  // namespace rq
