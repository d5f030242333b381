// Directives from all their sources, in rq's order of precedence.
#pragma once

#include <string>

#include "rq/site/site.hpp"

namespace rq {

/// A job script as it was when it was submitted.
struct Script {
  std::string path;
  std::string text;
  /// The words of its #! line.
  Strings interpreter;
};

/// Throws InputError, saying what to do instead, for a file that is no script.
Script capture_script(const std::string& path);

/// What `top` states replaces that of `base`; options and warnings are added.
void lay_over(Directives& base, const Directives& top);

/// Those of --directive override the environment's, which override the script's. Warnings become notes.
Directives gather_directives(const Site& site, const Script* script, const Strings& from_flags);

}  // namespace rq
