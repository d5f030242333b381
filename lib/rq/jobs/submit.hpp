// From what the user asked for to jobs in the scheduler, or in the ledger.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "rq/jobs/directives.hpp"
#include "rq/jobs/dispatch/dispatch_options.hpp"
#include "rq/jobs/dispatch/outgoing.hpp"
#include "rq/jobs/options.hpp"
#include "rq/site/site.hpp"
#include "rq/table/progress.hpp"

namespace rq {

struct SubmitRequest {
  JobOptions options;
  /// With a script, `words` are its arguments; without one, they are the command.
  std::string script;
  Strings words;
  Strings directives;
  std::string batch;
  /// The batch is the user's own table; see rows/sheet.hpp.
  bool is_sheet = false;
  bool defer = false;
  /// More like them may follow, so packing is left to a pass.
  bool gathers = false;
  /// The jobs wait until they are released.
  bool hold = false;
  /// As in Submission. With nothing to run, the job is the user's shell.
  bool interactive = false;
  bool on_terminal = false;
  /// rq's own flags among the script's arguments, which may have been meant for rq.
  Strings late_flags;

  /// A script, or none, with all of the job's directives.
  struct Source {
    std::optional<Script> script;
    Directives directives;
  };
  /// For a caller that has read them itself, in place of `script` and `directives`.
  std::optional<Source> source;
};

/// What is to be submitted, once all of it has been read and found good.
struct SubmitSummary {
  Count jobs = 0;
  /// It is a batch, an array or a count, even if of one job.
  bool several = false;
  /// The script asks for its submission to wait until it has ended.
  bool waits = false;
};

/// A batch can have millions of rows, so results are handed over as they come. Any of these may be empty.
struct SubmitListener {
  ProgressCallback reading;
  std::function<void(const SubmitSummary&)> starting;
  ProgressCallback sending;
  /// What became of the next jobs, in the order in which they were asked for.
  std::function<void(std::span<const OutgoingJob>)> dispatched;
};

/// Throws InputError, and has then submitted nothing, for a request or a batch with a mistake in it.
/// The bundle and the progress of `dispatch` are filled in here.
SubmitSummary submit(const Site& site, SubmitRequest request, const SubmitListener& listener,
                     DispatchOptions dispatch = {});

/// Throws InputError unless there is a script, a command or a batch.
void require_something_to_run(const SubmitRequest& request);

}  // namespace rq
