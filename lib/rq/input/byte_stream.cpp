#include "rq/input/byte_stream.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <utility>

#include <fmt/format.h>
#include <utf8.h>
#include <zlib.h>

#include "rq/base/error.hpp"
#include "rq/base/strings.hpp"

namespace rq::io {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t piece_size = std::size_t{64} * 1024;
constexpr std::string_view gzip_signature = "\x1f\x8b";

void refuse_other_formats(std::string_view start, const std::string& name) {
  struct Signature {
    std::string_view bytes;
    std::string_view verdict;
  };
  static constexpr std::array signatures{
      Signature{"PK\x03\x04", "a spreadsheet or a zip archive; save it as CSV, or unpack it"},
      Signature{"\xd0\xcf\x11\xe0", "a spreadsheet or another office document; save it as CSV"},
      Signature{"\xfd\x37zXZ", "compressed with xz; unpack it, or use gzip"},
      Signature{"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it, or use gzip"},
      Signature{"BZh91AY&SY", "compressed with bzip2; unpack it, or use gzip"},
      Signature{gzip_signature, "compressed twice; unpack it once"},
      Signature{"\xff\xfe\0\0"sv, "UTF-32 text; save it as UTF-8"},
      Signature{"\0\0\xfe\xff"sv, "UTF-32 text; save it as UTF-8"}};
  for (const auto& [bytes, verdict] : signatures) {
    if (start.starts_with(bytes)) throw InputError(fmt::format("{} is {}", name, verdict));
  }
}

bool has_input(int descriptor, int timeout_ms) {
  pollfd watched{.fd = descriptor, .events = POLLIN};
  return poll(&watched, 1, timeout_ms) > 0;
}

}  // namespace

void ByteStream::GzipCloser::operator()(gzFile_s* file) const { gzclose_r(file); }

ByteStream::ByteStream(const std::string& path)
    : name_(path == "-" ? "standard input" : printable(path)),
      file_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
                        : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status{};
  if (!file_ || fstat(file_.get(), &status) != 0) {
    throw InputError(fmt::format("cannot read {}: {}", name_, os::last_error()));
  }
  if (S_ISDIR(status.st_mode)) throw InputError(fmt::format("{} is a folder; name a file in it", name_));
  if (S_ISREG(status.st_mode) && status.st_size > 0) size_ = status.st_size;
  stored_.resize(std::clamp<std::size_t>(size_.value_or(piece_size), 4096, piece_size));
}

ByteStream::ByteStream(std::string bytes, std::string name)
    : name_(std::move(name)), stored_(std::move(bytes)), size_(stored_.size()) {}

std::string_view ByteStream::read() {
  std::string_view piece = std::exchange(started_, true) ? read_bytes() : read_start();
  if (!utf16_order_) return piece;
  for (; !piece.empty(); piece = read_bytes()) {
    if (const std::string_view text = from_utf16(piece); !text.empty()) return text;
  }
  if (unconverted_.empty()) return {};
  throw InputError(fmt::format("{} is cut short: it ends inside a UTF-16 character; copy it again", name_));
}

std::optional<double> ByteStream::progress() const {
  if (!size_) return std::nullopt;
  return position_ >= *size_ ? 1 : static_cast<double>(position_) / static_cast<double>(*size_);
}

std::string_view ByteStream::read_start() {
  start_ = read_stored();
  if (start_.size() == 1) start_ += read_stored();
  if (start_.starts_with(gzip_signature)) {
    open_gzip();
    start_ = read_gzip();
  }
  refuse_other_formats(start_, name_);
  if (start_.starts_with("\xff\xfe")) utf16_order_ = std::endian::little;
  if (start_.starts_with("\xfe\xff")) utf16_order_ = std::endian::big;
  return start_;
}

std::string_view ByteStream::read_bytes() { return gzip_ ? read_gzip() : read_stored(); }

std::string_view ByteStream::read_stored() {
  if (ended_) return {};
  const std::string_view piece = file_ ? std::string_view(stored_.data(), read_descriptor())
                                       : std::string_view(stored_).substr(position_, piece_size);
  position_ += piece.size();
  ended_ = piece.empty();
  return piece;
}

std::string_view ByteStream::read_gzip() {
  // Unless zlib forgets that it has met the file's end, it overlooks a cut at the end of a full piece.
  gzclearerr(gzip_.get());
  const int length = gzread(gzip_.get(), stored_.data(), piece_size);
  position_ = gzoffset(gzip_.get());
  if (length > 0) return {stored_.data(), static_cast<std::size_t>(length)};
  int status = Z_OK;
  gzerror(gzip_.get(), &status);
  if (status == Z_OK) return {};
  if (status == Z_ERRNO) throw InputError(fmt::format("cannot read {}: {}", name_, os::last_error()));
  throw InputError(fmt::format(
      "{} {}; copy it again", name_,
      status == Z_BUF_ERROR ? "is cut short: its gzip data ends early" : "has damaged gzip data"));
}

std::size_t ByteStream::read_descriptor() {
  if (before_waiting_ && !size_ && !has_input(file_.get(), 0)) before_waiting_();
  for (;;) {
    const ssize_t length = ::read(file_.get(), stored_.data(), stored_.size());
    if (length >= 0) return length;
    if (errno == EAGAIN) {
      has_input(file_.get(), -1);
    } else if (errno != EINTR) {
      throw InputError(fmt::format("cannot read {}: {}", name_, os::last_error()));
    }
  }
}

// zlib must read from the first byte, and a pipe cannot go back to it.
void ByteStream::open_gzip() {
  if (lseek(file_.get(), -std::ssize(start_), SEEK_CUR) < 0) file_ = copy_to_temporary_file();
  gzip_.reset(gzdopen(fcntl(file_.get(), F_DUPFD_CLOEXEC, 3), "rb"));
  if (!gzip_) throw InputError(fmt::format("cannot read {}: {}", name_, os::last_error()));
  stored_.resize(piece_size);
}

os::Descriptor ByteStream::copy_to_temporary_file() {
  const std::unique_ptr<FILE, void (*)(FILE*)> file(std::tmpfile(), [](FILE* open) { std::fclose(open); });
  os::Descriptor copy(file ? fcntl(fileno(file.get()), F_DUPFD_CLOEXEC, 3) : -1);
  for (std::string_view piece = start_; !piece.empty(); piece = read_stored()) {
    if (!copy || !os::write_all(copy.get(), piece)) {
      throw InputError(
          fmt::format("cannot copy {} to /tmp: {}; unpack it with zcat", name_, os::last_error()));
    }
  }
  lseek(copy.get(), 0, SEEK_SET);
  return copy;
}

std::string_view ByteStream::from_utf16(std::string_view piece) {
  unconverted_ += piece;
  const std::size_t high = utf16_order_ == std::endian::big ? 0 : 1;
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(unconverted_[at]); };
  std::u16string units;
  for (std::size_t at = 0; at + 1 < unconverted_.size(); at += 2)
    units += static_cast<char16_t>(byte(at + high) << 8 | byte(at + 1 - high));
  const bool ends_inside_pair = !units.empty() && (units.back() & 0xFC00) == 0xD800;
  if (ends_inside_pair) units.pop_back();
  unconverted_.erase(0, units.size() * 2);
  try {
    return converted_ = utf8::utf16to8(std::u16string_view(units));
  } catch (const utf8::exception&) {
    throw InputError(fmt::format("{} has damaged UTF-16 text; save it again as UTF-8", name_));
  }
}

}  // namespace rq::io
