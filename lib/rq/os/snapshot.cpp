#include "rq/os/snapshot.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/os/environment.hpp"

namespace rq::os {

Snapshot::Snapshot(const std::string& original)
    : name_(original == "-" ? "standard input" : printable(original)) {
  constexpr Bytes limit = GiB * 4;
  const auto unreadable = [&] { return InputError(fmt::format("cannot read {}: {}", name_, last_error())); };
  const Descriptor source(original == "-" ? dup(STDIN_FILENO) : open(original.c_str(), O_RDONLY | O_CLOEXEC));
  if (!source) throw unreadable();
  const std::string folder = file_exists(variable("TMPDIR")) ? variable("TMPDIR") : "/tmp";
  const auto unwritable = [&] {
    return Error(
        fmt::format("cannot copy {} to {}: {}; set TMPDIR to another folder", name_, folder, last_error()));
  };
  std::string draft = folder + "/rq-XXXXXX";
  copy_ = Descriptor(mkostemp(draft.data(), O_CLOEXEC));
  if (!copy_ || unlink(draft.c_str()) != 0) throw unwritable();
  std::array<char, 65536> buffer;
  for (Bytes total; total <= limit;) {
    const ssize_t length = read(source.get(), buffer.data(), buffer.size());
    if (length == 0) return;
    if (length < 0 && errno == EINTR) continue;
    if (length < 0) throw unreadable();
    if (!write_all(copy_.get(), {buffer.data(), static_cast<std::size_t>(length)})) throw unwritable();
    total += Bytes{length};
  }
  throw InputError(fmt::format("{} is larger than {}; split it", name_, format_bytes(limit)));
}

}  // namespace rq::os
