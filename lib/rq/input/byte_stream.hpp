#pragma once

#include <bit>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "rq/os/files.hpp"

struct gzFile_s;

namespace rq::io {

/// The content of a file or a pipe, in pieces of bounded size. Any gzip compression is undone, and text that
/// starts with a UTF-16 byte order mark becomes UTF-8. Failures throw an InputError that names the file.
class ByteStream {
 public:
  /// "-" is standard input.
  explicit ByteStream(const std::string& path);
  ByteStream(std::string bytes, std::string name);

  /// What has arrived, valid until the next call; empty only at the end.
  std::string_view read();
  /// For messages.
  const std::string& name() const { return name_; }
  void rename(std::string name) { name_ = std::move(name); }
  std::optional<double> progress() const;
  void before_waiting(std::function<void()> action) { before_waiting_ = std::move(action); }

 private:
  struct GzipCloser {
    void operator()(gzFile_s* file) const;
  };

  std::string_view read_start();
  std::string_view read_bytes();
  std::string_view read_stored();
  std::string_view read_gzip();
  std::size_t read_descriptor();
  void open_gzip();
  os::Descriptor copy_to_temporary_file();
  std::string_view from_utf16(std::string_view piece);

  std::string name_;
  os::Descriptor file_;
  std::unique_ptr<gzFile_s, GzipCloser> gzip_;
  /// The latest piece of a file, or all the bytes when there is no file.
  std::string stored_;
  std::string start_;
  std::size_t position_ = 0;
  std::optional<std::size_t> size_;
  bool started_ = false;
  bool ended_ = false;
  std::optional<std::endian> utf16_order_;
  /// The start of a UTF-16 character that the next piece completes.
  std::string unconverted_;
  std::string converted_;
  std::function<void()> before_waiting_;
};

}  // namespace rq::io
