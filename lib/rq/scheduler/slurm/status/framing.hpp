// Job names and comments may hold any byte, so no fixed separator is safe. Each query makes up its own.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace rq::slurm {

using Fields = std::span<const std::string_view>;

/// A separator that no job's text can have foreseen.
std::string random_separator();

/// squeue's --Format option for these space-separated fields, each uncut and ended by the separator.
std::string squeue_format(std::string_view fields, std::string_view separator);

/// Visits the records of an output in which `separator` ends each of `width` fields. The first field must not
/// be free text. Banners between records are skipped. Throws UnreachableError if the output was cut short.
void for_each_record(std::string_view output, std::string_view separator, std::size_t width,
                     const std::function<void(Fields)>& visit);

}  // namespace rq::slurm
