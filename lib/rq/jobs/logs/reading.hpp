// Reads the files that jobs write, which may be huge, binary, missing or still growing.
#pragma once

#include <string>
#include <string_view>

#include "rq/model/job.hpp"
#include "rq/os/files.hpp"

namespace rq {

class LogReader {
 public:
  explicit LogReader(Path path) : path_(std::move(path)) {}

  const Path& path() const { return path_; }
  /// Why the file cannot be read; empty if it can.
  std::string fault() const;
  /// Passes over all but the last lines.
  void skip_to_last(Count lines);
  /// The next bytes, up to a megabyte; none at the end. A file that has shrunk is read from its start.
  std::string read_more();

 private:
  Path path_;
  std::int64_t position_ = 0;
};

/// The output and, if it is another file, the error. Unknown and discarded ones are left out.
Strings log_paths(const JobFiles& files);

/// For a terminal: without colours, with a carriage return as a line end, and with other controls as text.
std::string harmless_log(std::string_view bytes);

/// The last lines of a file, harmless and without tabs; or one line in brackets on why there are none.
Strings last_log_lines(const Path& path, Count lines);

}  // namespace rq
