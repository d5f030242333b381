// Files and folders that rq makes are private to the user. Failures throw an Error that names the path.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "rq/base/bytes.hpp"
#include "rq/base/calendar.hpp"
#include "rq/base/error.hpp"
#include "rq/base/strings.hpp"

namespace rq {
using Path = std::filesystem::path;
}

namespace rq::os {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

/// Both ends close on exec. `flags` are more of pipe2's.
struct Pipe {
  Descriptor read_end;
  Descriptor write_end;

  explicit Pipe(int flags = 0);
};

/// The text of the current errno.
std::string last_error();

/// False, with errno set, unless all of it was written.
bool write_all(int descriptor, std::string_view bytes);

/// A small file's bytes; nothing if it does not exist.
std::optional<std::string> read_file(const Path& path);

/// At most the last `length` bytes of a file; none if it cannot be read.
std::string read_tail(const Path& path, std::size_t length);

/// What a file that grows has from `offset` on; nothing if it does not exist.
std::string read_from(const Path& path, std::int64_t offset);

enum class Durability { cached, on_disk };

/// Replaces the file in one step, so that a reader sees the old or the new, and makes its folders.
void write_file(const Path& path, std::string_view bytes, Durability durability = Durability::cached);

Error write_failure(const Path& path, const std::string& reason);

/// The umask of this process.
mode_t file_mode_mask();

/// Adds all of the bytes or none, and makes the file and its folders.
void append_to_file(const Path& path, std::string_view bytes);

void make_folders(const Path& path);
bool file_exists(const Path& path);
bool is_writable(const Path& path);
/// Whether a process could make this its working folder. If not, errno says why.
bool can_enter(const Path& folder);
std::optional<Instant> modified_at(const Path& path);
/// The names in a folder, sorted; none if it does not exist.
Strings list_folder(const Path& path);
/// Removes a file or a whole folder, as far as it can.
void remove_tree(const Path& path);

/// The size of a file, or of all files below a folder. Throws InputError.
Bytes measure(const Path& path);

}  // namespace rq::os
