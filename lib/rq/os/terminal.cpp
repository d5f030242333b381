#include "rq/os/terminal.hpp"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>

#include <fmt/format.h>

#include "rq/os/files.hpp"

namespace rq::os {
namespace {

// The alternate screen, no cursor and no wrapping; and back.
constexpr std::string_view enter_screen = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view leave_screen = "\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l";

// Not members, because a signal handler needs them.
std::atomic<bool> screen_is_entered = false;
termios modes_before_screen{};

}  // namespace

FullScreen::FullScreen() {
  // In the background this stops the process, so that the modes saved are not those of the shell's prompt.
  tcdrain(STDOUT_FILENO);
  if (tcgetattr(STDOUT_FILENO, &modes_before_screen) != 0) return;
  termios modes = modes_before_screen;
  modes.c_lflag &= ~static_cast<tcflag_t>(ECHO | ICANON);
  modes.c_cc[VMIN] = 1;
  modes.c_cc[VTIME] = 0;
  screen_is_entered = true;
  tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
  write_all(STDOUT_FILENO, enter_screen);
  if (isatty(STDIN_FILENO) == 1) keyboard_ = STDIN_FILENO;
}

void FullScreen::leave() {
  if (!screen_is_entered.exchange(false)) return;
  write_all(STDOUT_FILENO, leave_screen);
  tcsetattr(STDOUT_FILENO, TCSAFLUSH, &modes_before_screen);
}

bool FullScreen::is_entered() { return screen_is_entered; }

TerminalSize FullScreen::size() const {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0) return {};
  return {size.ws_col, size.ws_row};
}

void FullScreen::draw(const Strings& lines) {
  std::string frame;
  for (std::size_t row = 0, rows = size().rows; row < rows; ++row)
    frame += fmt::format("\x1b[{};1H\x1b[2K{}", row + 1, row < lines.size() ? lines[row] : "");
  if (is_entered()) write_all(STDOUT_FILENO, frame);
}

std::string FullScreen::read_keys() {
  std::array<char, 64> keys{};
  const ssize_t length = read(keyboard_, keys.data(), keys.size());
  if (length > 0) return {keys.data(), static_cast<std::size_t>(length)};
  if (length == 0 || (errno != EINTR && errno != EAGAIN)) keyboard_ = -1;
  return "";
}

}  // namespace rq::os
