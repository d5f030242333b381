#include "rq/jobs/logs/reading.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <span>

namespace rq {
namespace {

constexpr std::int64_t log_piece = MiB.count();

struct OpenLog {
  os::Descriptor file;
  std::int64_t size = 0;
  std::string fault;

  // O_NONBLOCK: opening a pipe would wait for a writer.
  explicit OpenLog(const Path& path)
      : file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)) {
    struct stat status{};
    if (!file || fstat(file.get(), &status) != 0) {
      fault = os::last_error();
    } else if (!S_ISREG(status.st_mode)) {
      fault = "it is not a regular file";
    } else {
      size = status.st_size;
    }
  }

  std::string bytes_between(std::int64_t start, std::int64_t end) const {
    std::string bytes(std::max<std::int64_t>(end - start, 0), '\0');
    bytes.resize(std::max<ssize_t>(pread(file.get(), bytes.data(), bytes.size(), start), 0));
    return bytes;
  }
};

}  // namespace

std::string LogReader::fault() const { return OpenLog(path_).fault; }

void LogReader::skip_to_last(Count lines) {
  const OpenLog log(path_);
  position_ = log.size;
  if (lines == 0) return;
  // The file's last byte may end a line, and starts none.
  for (std::int64_t end = log.size - 1; end > 0; end -= log_piece) {
    const std::int64_t start = std::max<std::int64_t>(end - log_piece, 0);
    const std::string bytes = log.bytes_between(start, end);
    for (std::size_t at = bytes.size(); at-- > 0;) {
      position_ = start + static_cast<std::int64_t>(at) + 1;
      if (bytes[at] == '\n' && --lines == 0) return;
    }
  }
  position_ = 0;
}

std::string LogReader::read_more() {
  const OpenLog log(path_);
  if (!log.fault.empty()) return "";
  if (log.size < position_) position_ = 0;
  std::string bytes = log.bytes_between(position_, std::min(log.size, position_ + log_piece));
  position_ += std::ssize(bytes);
  return bytes;
}

Strings log_paths(const JobFiles& files) {
  Strings paths{files.output, files.error};
  std::erase_if(paths, [](const std::string& path) { return path.empty() || path == "/dev/null"; });
  return paths;
}

std::string harmless_log(std::string_view bytes) {
  constexpr std::string_view introducer = "\x1b[";
  std::string text;
  for (std::size_t start = bytes.find(introducer); start != std::string_view::npos;
       start = bytes.find(introducer)) {
    const std::size_t last = bytes.find_first_not_of("0123456789;", start + introducer.size());
    // Colours, and the erasing of a line that goes with a progress bar, say nothing as text.
    const bool is_dropped = last < bytes.size() && (bytes[last] == 'm' || bytes[last] == 'K');
    text += bytes.substr(0, is_dropped ? start : start + 1);
    bytes.remove_prefix(is_dropped ? last + 1 : start + 1);
  }
  return printable_lines(replace_all(replace_all(text.append(bytes), "\r\n", "\n"), "\r", "\n"));
}

Strings last_log_lines(const Path& path, Count lines) {
  constexpr std::int64_t most_read = 64 * KiB.count();
  const OpenLog log(path);
  if (!log.fault.empty() || log.size == 0) return {"(" + (log.fault.empty() ? "empty" : log.fault) + ")"};
  const std::string text =
      harmless_log(log.bytes_between(std::max<std::int64_t>(log.size - most_read, 0), log.size));
  const auto all = split_lines(text);
  Strings last;
  for (const std::string_view line : std::span(all).last(std::min<std::size_t>(lines, all.size())))
    last.push_back(replace_all(line, "\t", "    "));
  return last;
}

}  // namespace rq
