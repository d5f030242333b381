#include "rq/input/text_reader.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/strings.hpp"
#include "rq/input/byte_stream.hpp"

namespace rq {
namespace {

void check_file_size(std::size_t size, Bytes limit, const std::string& name) {
  if (static_cast<std::int64_t>(size) > limit.count()) {
    throw InputError(
        fmt::format("{} is larger than {}, the limit for such a file; check that it is the right one", name,
                    format_bytes(limit)));
  }
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xef\xbb\xbf";
  while (text.starts_with(mark)) text.remove_prefix(mark.size());
  return text;
}

// The first line's end decides, since a CR further on may belong to a payload; unless most lines have CRLF.
std::string with_unix_line_ends(std::string script) {
  const std::size_t first = script.find_first_of("\r\n");
  if (first == std::string::npos || !contains(script, "\r")) return script;
  std::string converted = replace_all(script, "\r\n", "\n");
  if (script[first] == '\r') {
    if (converted[first] == '\r') std::ranges::replace(converted, '\r', '\n');
    return converted;
  }
  const std::size_t with_crlf = script.size() - converted.size();
  const auto lines = static_cast<std::size_t>(std::ranges::count(script, '\n'));
  return with_crlf * 2 > lines && script.find('\0') == std::string::npos ? converted : script;
}

}  // namespace

class TextReader::State {
 public:
  explicit State(io::ByteStream stream) : bytes(std::move(stream)) {}

  std::optional<std::string_view> next_line() {
    const std::size_t length = find_line_end();
    if (unread().empty()) return std::nullopt;
    std::string_view line = unread().substr(0, length);
    after_cr_ = length < unread().size() && unread()[length] == '\r';
    start_ = std::min(start_ + length + 1, buffer_.size());
    ++line_number;
    while (line.ends_with('\r')) line.remove_suffix(1);
    // Files that were joined with cat have a mark in the middle.
    return without_byte_order_mark(line);
  }

  std::string_view peek() {
    constexpr std::size_t wanted = 8192;
    skip_lf_after_cr();
    while (unread().size() < wanted && fill()) {
    }
    peeked_ = without_byte_order_mark(unread());
    if (!contains(peeked_, "\n")) std::ranges::replace(peeked_, '\r', '\n');
    return peeked_;
  }

  io::ByteStream bytes;
  std::size_t line_number = 0;

 private:
  // As the first line ends. In a file of LF or CRLF lines, a lone CR is part of a value.
  enum class LineEnd { undecided, lf, any };

  std::string_view unread() const { return {buffer_.data() + start_, buffer_.size() - start_}; }

  // Reads no further than the next line needs, so that a pipe's lines are answered as they come.
  std::size_t find_line_end() {
    if (line_end_ == LineEnd::undecided) line_end_ = decide_line_end();
    skip_lf_after_cr();
    return find_byte(line_end_ == LineEnd::lf ? "\n" : "\r\n");
  }

  LineEnd decide_line_end() {
    std::size_t at = find_byte("\r\n");
    // Python's csv module writes CR CR LF on Windows.
    for (int tries = 0; tries < 2 && is_unread(at, '\r'); ++tries) ++at;
    return is_unread(at, '\n') ? LineEnd::lf : LineEnd::any;
  }

  void skip_lf_after_cr() {
    if (std::exchange(after_cr_, false) && is_unread(0, '\n')) ++start_;
  }

  bool is_unread(std::size_t at, char wanted) {
    while (at >= unread().size() && fill()) {
    }
    return at < unread().size() && unread()[at] == wanted;
  }

  // The position of the first of `any`, or of the end of the file.
  std::size_t find_byte(std::string_view any) {
    for (std::size_t from = 0;;) {
      const std::string_view text = unread();
      const std::size_t at = any.size() == 1 ? text.find(any[0], from) : text.find_first_of(any, from);
      from = std::min(at, text.size());
      if (static_cast<std::int64_t>(from) > max_line.count()) {
        fail(fmt::format("{}:{}: the line is longer than {}; check that this is the right file", bytes.name(),
                         line_number + 1, format_bytes(max_line)));
      }
      if (at != std::string_view::npos || !fill()) return from;
    }
  }

  // False at the end. The lines before a NUL are still given, wherever a piece happens to end.
  bool fill() {
    if (at_nul_) {
      fail(fmt::format(
          "{}:{}: this is binary data, not text (it has a NUL byte); check that it is the right file, "
          "and saved as UTF-8",
          bytes.name(), line_number + 1 + std::ranges::count(unread(), '\n')));
    }
    if (ended_) return false;
    buffer_.erase(0, std::exchange(start_, 0));
    const std::string_view piece = read_piece();
    ended_ = piece.empty();
    if (ended_) return false;
    const std::size_t old_size = buffer_.size();
    buffer_ += piece;
    const std::size_t nul = buffer_.find('\0', old_size);
    at_nul_ = nul != std::string::npos;
    if (at_nul_) buffer_.resize(nul);
    return true;
  }

  std::string_view read_piece() {
    try {
      return bytes.read();
    } catch (const InputError& error) {
      fail(error.what());
    }
  }

  // Half a line must never pass for a whole one, so nothing more is given.
  [[noreturn]] void fail(const std::string& message) {
    start_ = buffer_.size();
    ended_ = true;
    at_nul_ = false;
    throw InputError(message);
  }

  std::string buffer_;
  std::size_t start_ = 0;
  std::string peeked_;
  LineEnd line_end_ = LineEnd::undecided;
  bool ended_ = false;
  bool at_nul_ = false;
  bool after_cr_ = false;
};

TextReader::TextReader(std::unique_ptr<State> state) : state_(std::move(state)) {}
TextReader::TextReader(TextReader&&) noexcept = default;
TextReader& TextReader::operator=(TextReader&&) noexcept = default;
TextReader::~TextReader() = default;

TextReader TextReader::open(const std::string& path) {
  return TextReader(std::make_unique<State>(io::ByteStream(path)));
}

TextReader TextReader::open(const std::string& path, std::string name) {
  io::ByteStream bytes(path);
  bytes.rename(std::move(name));
  return TextReader(std::make_unique<State>(std::move(bytes)));
}

TextReader TextReader::from_bytes(std::string bytes, std::string name) {
  return TextReader(std::make_unique<State>(io::ByteStream(std::move(bytes), std::move(name))));
}

std::optional<std::string_view> TextReader::next_line() { return state_->next_line(); }
std::size_t TextReader::line_number() const { return state_->line_number; }
std::string_view TextReader::peek() { return state_->peek(); }
const std::string& TextReader::name() const { return state_->bytes.name(); }
std::optional<double> TextReader::progress() const { return state_->bytes.progress(); }
void TextReader::before_waiting(std::function<void()> action) {
  state_->bytes.before_waiting(std::move(action));
}

std::string read_text_file(const std::string& path, Bytes limit) {
  TextReader reader = TextReader::open(path);
  std::string text;
  while (const auto line = reader.next_line()) {
    check_file_size(text.size() + line->size(), limit, reader.name());
    text.append(*line).push_back('\n');
  }
  return text;
}

std::string read_script_file(const std::string& path, Bytes limit) {
  io::ByteStream stream(path);
  std::string script;
  for (std::string_view piece = stream.read(); !piece.empty(); piece = stream.read()) {
    script += piece;
    check_file_size(script.size(), limit, stream.name());
  }
  return with_unix_line_ends(std::string(without_byte_order_mark(script)));
}

}  // namespace rq
