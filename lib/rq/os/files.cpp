#include "rq/os/files.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include <fmt/format.h>

#include "rq/base/error.hpp"

namespace rq::os {
namespace fs = std::filesystem;

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Pipe::Pipe(int flags) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | flags) != 0) throw Error("cannot make a pipe: " + last_error());
  read_end = Descriptor(ends[0]);
  write_end = Descriptor(ends[1]);
}

std::string last_error() { return std::strerror(errno); }

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN) {
      // A standard stream is shared with other programs, which may have made it non-blocking.
      pollfd watched{.fd = descriptor, .events = POLLOUT};
      poll(&watched, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

namespace {

std::optional<std::string> read_rest(const Path& path, off_t offset) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file && offset > 0) lseek(file.get(), offset, SEEK_SET);
  // ESRCH: a file under /proc whose process has just ended.
  const auto gone = [] { return errno == ENOENT || errno == ENOTDIR || errno == ESRCH; };
  std::string bytes;
  std::array<char, 16384> buffer;
  while (file) {
    const ssize_t length = read(file.get(), buffer.data(), buffer.size());
    if (length == 0) return bytes;
    if (length > 0) bytes.append(buffer.data(), length);
    if (length < 0 && errno != EINTR) break;
  }
  if (gone()) return std::nullopt;
  throw Error(fmt::format("cannot read {}: {}", path.string(), last_error()));
}

}  // namespace

std::optional<std::string> read_file(const Path& path) { return read_rest(path, 0); }

std::string read_from(const Path& path, std::int64_t offset) { return read_rest(path, offset).value_or(""); }

std::string read_tail(const Path& path, std::size_t length) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const off_t start = std::max<off_t>(lseek(file.get(), 0, SEEK_END) - static_cast<off_t>(length), 0);
  std::string bytes(length, '\0');
  bytes.resize(std::max<ssize_t>(pread(file.get(), bytes.data(), length, start), 0));
  return bytes;
}

Error write_failure(const Path& path, const std::string& reason) {
  return Error(fmt::format("cannot write {}: {}; check its permissions, free space and your quota",
                           path.string(), reason));
}

mode_t file_mode_mask() {
  const mode_t mask = umask(0);
  umask(mask);
  return mask;
}

void write_file(const Path& path, std::string_view bytes, Durability durability) {
  make_folders(path.parent_path());
  std::string draft = (path.parent_path() / ".draft-XXXXXX").string();
  const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  // Closing a duplicate makes NFS report a full quota now.
  const bool written =
      file && write_all(file.get(), bytes) &&
      (durability == Durability::on_disk ? fsync(file.get()) : close(dup(file.get()))) == 0 &&
      rename(draft.c_str(), path.c_str()) == 0;
  if (written) return;
  const std::string reason = last_error();
  if (file) unlink(draft.c_str());
  throw write_failure(path, reason);
}

void append_to_file(const Path& path, std::string_view bytes) {
  make_folders(path.parent_path());
  const Descriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  const off_t length = file ? lseek(file.get(), 0, SEEK_END) : 0;
  if (file && write_all(file.get(), bytes) && close(dup(file.get())) == 0) return;
  const std::string reason = last_error();
  if (file) std::ignore = ftruncate(file.get(), length);
  throw write_failure(path, reason);
}

void make_folders(const Path& path) {
  if (path.empty() || file_exists(path)) return;
  if (path.parent_path() != path) make_folders(path.parent_path());
  if (mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    throw Error(fmt::format("cannot create the folder {}: {}", path.string(), last_error()));
  }
}

bool is_writable(const Path& path) { return !path.empty() && access(path.c_str(), W_OK) == 0; }

bool can_enter(const Path& folder) { return access((folder / "").c_str(), X_OK) == 0; }

bool file_exists(const Path& path) { return access(path.c_str(), F_OK) == 0; }

std::optional<Instant> modified_at(const Path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return from_epoch(status.st_mtime);
}

Strings list_folder(const Path& path) {
  Strings names;
  std::error_code error;
  for (fs::directory_iterator entry(path, error), end; !error && entry != end; entry.increment(error)) {
    names.push_back(entry->path().filename().string());
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    throw Error(fmt::format("cannot list {}: {}", path.string(), error.message()));
  }
  std::ranges::sort(names);
  return names;
}

void remove_tree(const Path& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

Bytes measure(const Path& path) {
  try {
    if (!fs::is_directory(path)) return Bytes{static_cast<std::int64_t>(fs::file_size(path))};
    Bytes total;
    // Links to files count, since workflow tools stage inputs that way; links to folders could loop.
    for (const auto& entry : fs::recursive_directory_iterator(path)) {
      std::error_code broken_link;
      if (entry.is_regular_file(broken_link)) total += Bytes{static_cast<std::int64_t>(entry.file_size())};
    }
    return total;
  } catch (const fs::filesystem_error& error) {
    throw InputError(
        fmt::format("cannot measure the input {}: {}", in_quotes(path.string()), error.code().message()));
  }
}

}  // namespace rq::os
