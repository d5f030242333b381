// A dry run takes the same steps as a real one, on a site where they have no effect.
#pragma once

#include <functional>

#include "rq/site/site.hpp"

namespace rq {

/// A site with a scratch copy of `real`'s ledger, a spool that takes no files, and a scheduler that agrees to
/// everything and has no news. `preview` gets each submit command that would have been run.
Site dry_run_site(const Site& real, const std::function<void(const Invocation&)>& preview = {});

}  // namespace rq
