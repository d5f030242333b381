#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "rq/base/number.hpp"
#include "rq/os/clock.hpp"
#include "rq/table/plain_text.hpp"
#include "rq/table/progress.hpp"

namespace rq {

enum class ColourChoice { automatic, always, never };
enum class Style { plain, bold, dim, good, warning, bad };

/// Results go to standard output and everything else to standard error.
class Console {
 public:
  explicit Console(std::string command, ColourChoice colour = ColourChoice::automatic);
  /// One that keeps what it is given, for text that goes elsewhere, such as into a mail.
  static Console capturing();
  Console(Console&&) noexcept = default;
  /// Writes what is left but cannot report a failure, so call flush() first.
  ~Console();

  /// Buffered, and written as it is. Throws Error when standard output cannot be written.
  void print(std::string_view text);
  void print_line(std::string_view text = "");
  void flush();
  /// What a capturing console has been given.
  const std::string& captured() const { return buffer_; }

  /// "rq-submit: MESSAGE" on standard error, with control characters made harmless.
  void note(std::string_view message);

  /// Standard output is a terminal that can draw.
  bool is_terminal() const { return terminal_; }
  /// It is a terminal of any kind, so control characters would act on it.
  bool is_interactive() const { return interactive_; }
  /// That of a terminal, and otherwise 80.
  std::size_t width() const;
  /// The locale allows block characters.
  bool has_unicode() const { return unicode_; }
  std::string styled(std::string_view text, Style style) const;

 private:
  Console() = default;

  std::string command_;
  std::string buffer_;
  bool capturing_ = false;
  bool terminal_ = false;
  bool colour_ = false;
  bool unicode_ = false;
  /// Somebody is reading, so each line goes out at once.
  bool interactive_ = false;
};

/// A progress bar on standard error, drawn only if that is a terminal and the work takes a while, and erased
/// at the end. Cheap enough to call for every row.
class Progress {
 public:
  explicit Progress(std::string label);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// `fraction` is from 0 to 1, where it is known.
  void show(Count done, std::optional<double> fraction);

 private:
  std::string label_;
  os::Stopwatch watch_;
  Milliseconds next_draw_ = 200ms;
  bool enabled_ = false;
  bool unicode_ = false;
};

/// A ProgressStarter that draws a Progress.
ProgressCallback start_progress(const std::string& label);

}  // namespace rq
