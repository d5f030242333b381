// The user's -l, -pe and -q, with what rq decided in the place of theirs.
#pragma once

#include <string>
#include <string_view>

#include "rq/scheduler/gridengine/dialect.hpp"

namespace rq::gridengine {

/// The first value of each use of an option. Soft requests are left out.
Strings values_of(const Strings& directives, std::string_view option);

/// Grid Engine has no standard option for whole hosts. Unless the directives ask for them by the site's own
/// resource, rq can only ask for a host's size.
bool asks_for_host_size(const SentSize& sent, const Strings& directives);
/// `submission.sent`, or the count of a whole host where that has to be asked for.
SentSize size_to_ask(const Submission& submission);

/// Whether rq writes the request for GPUs, and so has to know the site's resource.
bool sets_gpus(const SentSize& sent, const Dialect& dialect);

/// The lists for -l: the directives' without the resources that rq sets, and then rq's. Throws
/// UnsupportedError.
Strings resource_lists(const Strings& directives, const SentSize& sent, const Dialect& dialect);

/// The parallel environment that the directives name, if any.
std::string named_environment(const Strings& directives);
/// -pe and its values; nothing if `environment` is empty.
Strings parallel_option(const Strings& directives, const SentSize& sent, const std::string& environment);

/// The value for -q: the queues in `partitions`, on the hosts that the directives name for them.
std::string queue_list(const Strings& directives, std::string_view partitions);

}  // namespace rq::gridengine
