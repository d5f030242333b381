#include "rq/table/console.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <memory>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/strings.hpp"
#include "rq/os/environment.hpp"
#include "rq/os/files.hpp"
#include "rq/table/width.hpp"

namespace rq {
namespace {

constexpr std::size_t console_buffer_size = std::size_t{64} * 1024;

// There is one terminal, however many objects write to it.
bool progress_is_drawn = false;

bool can_draw(int descriptor) { return isatty(descriptor) == 1 && os::variable("TERM") != "dumb"; }

bool locale_is_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string locale = lower_case(os::variable(name));
    if (!locale.empty()) return contains(locale, "utf-8") || contains(locale, "utf8");
  }
  return false;
}

void erase_progress() {
  if (std::exchange(progress_is_drawn, false)) os::write_all(STDERR_FILENO, "\r\x1b[K");
}

[[noreturn]] void end_as_by_sigpipe() {
  erase_progress();
  std::signal(SIGPIPE, SIG_DFL);
  std::raise(SIGPIPE);
  _exit(128 + SIGPIPE);
}

std::size_t terminal_width(int descriptor) {
  winsize size{};
  return ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string_view escape_of(Style style) {
  switch (style) {
    case Style::bold: return "\x1b[1m";
    case Style::dim: return "\x1b[2m";
    case Style::good: return "\x1b[32m";
    case Style::warning: return "\x1b[33m";
    case Style::bad: return "\x1b[31m";
    case Style::plain: break;
  }
  return "";
}

}  // namespace

Console::Console(std::string command, ColourChoice colour)
    : command_(std::move(command)),
      terminal_(can_draw(STDOUT_FILENO)),
      colour_(colour == ColourChoice::always ||
              (colour == ColourChoice::automatic && terminal_ && os::variable("NO_COLOR").empty())),
      unicode_(locale_is_utf8()),
      interactive_(isatty(STDOUT_FILENO) == 1) {}

Console Console::capturing() {
  Console console;
  console.command_ = "rq";
  console.capturing_ = true;
  return console;
}

Console::~Console() {
  if (!capturing_) os::write_all(STDOUT_FILENO, buffer_);
}

void Console::print(std::string_view text) {
  buffer_ += text;
  if (buffer_.size() >= console_buffer_size || (interactive_ && text.ends_with('\n'))) flush();
}

void Console::print_line(std::string_view text) {
  buffer_ += text;
  print("\n");
}

std::size_t Console::width() const { return terminal_width(STDOUT_FILENO); }

void Console::flush() {
  if (capturing_ || buffer_.empty()) return;
  if (interactive_) erase_progress();
  const bool written = os::write_all(STDOUT_FILENO, buffer_);
  buffer_.clear();
  if (written) return;
  if (errno == EPIPE) end_as_by_sigpipe();
  throw Error(fmt::format("cannot write to standard output: {}; the output is incomplete", os::last_error()));
}

void Console::note(std::string_view message) {
  erase_progress();
  // This may be the report of a failure, so it must not throw; what was not written is tried again later.
  if (interactive_ && os::write_all(STDOUT_FILENO, buffer_)) buffer_.clear();
  while (message.ends_with('\n')) message.remove_suffix(1);
  os::write_all(STDERR_FILENO, fmt::format("{}: {}\n", command_, printable_lines(message)));
}

std::string Console::styled(std::string_view text, Style style) const {
  if (!colour_ || style == Style::plain || text.empty()) return std::string(text);
  return fmt::format("{}{}\x1b[0m", escape_of(style), text);
}

Progress::Progress(std::string label)
    : label_(std::move(label)), enabled_(can_draw(STDERR_FILENO)), unicode_(locale_is_utf8()) {}

Progress::~Progress() { erase_progress(); }

void Progress::show(Count done, std::optional<double> fraction) {
  if (!enabled_ || watch_.elapsed() < next_draw_) return;
  next_draw_ = watch_.elapsed() + 100ms;
  std::string line = fmt::format("{} {}", printable(label_), done);
  // A line that wraps could not be erased.
  const std::size_t columns = terminal_width(STDERR_FILENO);
  const std::size_t used = display_width(line);
  if (used >= columns) return;
  constexpr std::size_t bar_width = 24;
  if (fraction && used + bar_width + std::string_view(" [] 100%").size() < columns) {
    line += fmt::format(" [{}] {:3.0f}%", draw_bar(*fraction, bar_width, unicode_),
                        std::floor((*fraction > 0 ? std::min(*fraction, 1.0) : 0) * 100));
  }
  progress_is_drawn = os::write_all(STDERR_FILENO, fmt::format("\r{}\x1b[K", line));
}

ProgressCallback start_progress(const std::string& label) {
  return [bar = std::make_shared<Progress>(label)](Count done, std::optional<double> fraction) {
    bar->show(done, fraction);
  };
}

}  // namespace rq
