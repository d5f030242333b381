#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "rq/os/files.hpp"

namespace rq::io {

/// The content of a file or a pipe, in pieces of bounded size, with any gzip compression undone.
/// Failures throw an InputError that names the file.
class ByteStream {
 public:
  /// "-" is standard input.
  explicit ByteStream(const std::string& path);
  ByteStream(std::string bytes, std::string name);
  ByteStream(ByteStream&&) noexcept;
  ~ByteStream();

  /// What has arrived, valid until the next call; empty only at the end. The first piece has two bytes or
  /// more if the content has.
  std::string_view read();
  /// For messages.
  const std::string& name() const { return name_; }
  void rename(std::string name) { name_ = std::move(name); }
  std::optional<double> progress() const;
  void before_waiting(std::function<void()> action) { before_waiting_ = std::move(action); }

 private:
  class Inflater;

  std::string_view read_start();
  std::string_view read_stored();
  std::string_view read_inflated();
  std::size_t read_descriptor();

  std::string name_;
  os::Descriptor file_;
  /// The latest piece of a file, or all the bytes when there is no file.
  std::string stored_;
  std::string start_;
  std::size_t position_ = 0;
  std::optional<std::size_t> size_;
  bool started_ = false;
  bool ended_ = false;
  std::unique_ptr<Inflater> inflater_;
  std::function<void()> before_waiting_;
};

}  // namespace rq::io
