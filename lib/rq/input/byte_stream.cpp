#include "rq/input/byte_stream.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#define ZLIB_CONST
#include <algorithm>
#include <array>
#include <cerrno>

#include <fmt/format.h>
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

class ByteStream::Inflater {
 public:
  explicit Inflater(std::string start) : start_(std::move(start)) {
    constexpr int gzip_only = 16;
    if (inflateInit2(&stream_, MAX_WBITS + gzip_only) != Z_OK) throw Error("out of memory for reading gzip");
    supply(start_);
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  /// A full output buffer may have left more behind, without any new input.
  bool needs_input() const { return stream_.avail_in == 0 && (between_members_ || stream_.avail_out > 0); }
  bool is_between_members() const { return between_members_; }

  void supply(std::string_view bytes) {
    stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream_.avail_in = static_cast<uInt>(bytes.size());
  }

  /// Possibly empty; nothing if the data is damaged.
  std::optional<std::string_view> inflate_some() {
    if (between_members_) {
      // Tape and block devices pad with zeros.
      for (; stream_.avail_in > 0 && *stream_.next_in == 0; --stream_.avail_in) ++stream_.next_in;
      if (stream_.avail_in == 0) return "";
      inflateReset(&stream_);
    }
    stream_.next_out = reinterpret_cast<Bytef*>(output_.data());
    stream_.avail_out = piece_size;
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) return std::nullopt;
    between_members_ = status == Z_STREAM_END;
    return std::string_view(output_.data(), piece_size - stream_.avail_out);
  }

 private:
  std::string start_;
  z_stream stream_{};
  std::array<char, piece_size> output_{};
  bool between_members_ = false;
};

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

ByteStream::ByteStream(ByteStream&&) noexcept = default;
ByteStream::~ByteStream() = default;

std::string_view ByteStream::read() {
  if (!std::exchange(started_, true)) return read_start();
  return inflater_ ? read_inflated() : read_stored();
}

std::optional<double> ByteStream::progress() const {
  if (!size_) return std::nullopt;
  return position_ >= *size_ ? 1 : static_cast<double>(position_) / static_cast<double>(*size_);
}

std::string_view ByteStream::read_start() {
  start_ = read_stored();
  if (start_.size() == 1) start_ += read_stored();
  if (start_.starts_with(gzip_signature)) {
    inflater_ = std::make_unique<Inflater>(std::move(start_));
    start_ = read_inflated();
    if (start_.size() == 1) start_ += read_inflated();
  }
  refuse_other_formats(start_, name_);
  return start_;
}

std::string_view ByteStream::read_stored() {
  if (ended_) return {};
  const std::string_view piece = file_ ? std::string_view(stored_.data(), read_descriptor())
                                       : std::string_view(stored_).substr(position_, piece_size);
  position_ += piece.size();
  ended_ = piece.empty();
  return piece;
}

std::string_view ByteStream::read_inflated() {
  for (;;) {
    if (inflater_->needs_input()) {
      const std::string_view compressed = read_stored();
      if (compressed.empty() && inflater_->is_between_members()) return {};
      if (compressed.empty()) {
        throw InputError(fmt::format("{} is cut short: its gzip data ends early; copy it again", name_));
      }
      inflater_->supply(compressed);
    }
    const auto piece = inflater_->inflate_some();
    if (!piece) throw InputError(fmt::format("{} has damaged gzip data; copy it again", name_));
    if (!piece->empty()) return *piece;
  }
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

}  // namespace rq::io
