#pragma once

#include <cstddef>
#include <string>

#include "rq/base/strings.hpp"

namespace rq::os {

struct TerminalSize {
  std::size_t columns = 80;
  std::size_t rows = 24;
};

/// Standard output's terminal on its alternate screen, with keys unechoed. There can be one at a time.
class FullScreen {
 public:
  FullScreen();
  FullScreen(const FullScreen&) = delete;
  FullScreen& operator=(const FullScreen&) = delete;
  ~FullScreen() { leave(); }

  /// Puts the terminal back as it was, if that is still to do. Async-signal-safe.
  static void leave();
  static bool is_entered();

  TerminalSize size() const;
  /// Replaces the screen's content with lines that fit it.
  void draw(const Strings& lines);
  /// Where keys come from, or -1.
  int keyboard() const { return keyboard_; }
  /// Call this once the keyboard is readable.
  std::string read_keys();

 private:
  int keyboard_ = -1;
};

}  // namespace rq::os
