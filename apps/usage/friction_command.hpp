// rq-usage friction.
#pragma once

#include <string>
#include <string_view>

#include "rq/friction/sources.hpp"
#include "rq/ledger/scope.hpp"
#include "rq/table/table.hpp"

namespace rq {

struct FrictionCommand {
  /// The log to read in place of the site's sources.
  std::string file;
  FrictionOptions options;
  /// Print only the hours of the week, or only the suggested limits.
  bool week = false;
  bool limits = false;
  OutputOptions output;
};

/// Throws InputError.
FrictionSource parse_friction_source(std::string_view text);
/// "512" or "debug,normal=512". Throws InputError.
void add_capacity(FrictionOptions& options, std::string_view text);

/// With a file, it uses nothing of the session but its console.
Exit report_friction(const Site& site, const Scope& scope, const FrictionCommand& command);

}  // namespace rq
