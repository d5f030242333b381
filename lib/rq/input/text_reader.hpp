// The one place where bytes from people's files become text.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "rq/base/bytes.hpp"

namespace rq {

/// Streams lines, whatever the file's gzip compression, byte order mark or line ends. UTF-16 with a mark
/// becomes UTF-8; all other bytes pass unchanged, since a file's name in a command need not be UTF-8.
/// Throws InputError, naming the file, for one that is unreadable, cut short, binary or over a limit.
class TextReader {
 public:
  static constexpr Bytes max_line = MiB * 16;

  /// "-" is standard input.
  static TextReader open(const std::string& path);
  /// The same for a copy of a file, whose name messages should give.
  static TextReader open(const std::string& path, std::string name);
  /// `bytes` are treated as a file's content would be.
  static TextReader from_bytes(std::string bytes, std::string name);
  TextReader(TextReader&&) noexcept;
  TextReader& operator=(TextReader&&) noexcept;
  ~TextReader();

  /// The next line without its end, valid until the next call.
  std::optional<std::string_view> next_line();
  /// Of the line last returned, from 1.
  std::size_t line_number() const;
  /// Some kilobytes of the text that is still to come, to tell formats apart. On a pipe it waits for them.
  /// Its lines end in LF or CRLF, also where the file has CR.
  std::string_view peek();
  /// The file's name for messages.
  const std::string& name() const;
  /// How much has been read, from 0 to 1, where the size is known.
  std::optional<double> progress() const;
  /// Runs whenever a pipe has nothing more for now: the moment to flush the answers to what it has sent.
  void before_waiting(std::function<void()> action);

 private:
  class State;
  explicit TextReader(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

/// A whole text file, decoded as by TextReader, with LF line ends. Throws InputError beyond `limit`.
std::string read_text_file(const std::string& path, Bytes limit);

/// A job script. One that was saved as UTF-16, with a byte order mark, with CRLF or compressed is made
/// runnable; any other keeps every byte, since it may carry a payload.
std::string read_script_file(const std::string& path, Bytes limit);

}  // namespace rq
