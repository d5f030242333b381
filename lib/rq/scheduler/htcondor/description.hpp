// What rq sends to condor_submit and condor_qedit, and what condor_submit answers.
#pragma once

#include <string>

#include "rq/os/process.hpp"
#include "rq/scheduler/types.hpp"

namespace rq::htcondor {

inline constexpr std::string_view index_variable = "RQ_HTCONDOR_INDEX";

/// HTCondor's own value of CONCURRENCY_LIMIT_DEFAULT.
inline constexpr std::string_view usual_concurrency_limit = "2308032";

/// It is an array whose indices are not 0, 1, 2...
bool has_own_indices(const Submission& submission);

/// For Traits::sandbox: empty unless the profile says that there is no shared file system.
std::string sandbox_of(const SiteSettings& site);

/// The description as the input, and the script as a file. Throws UnsupportedError.
Invocation describe_submission(const Submission& submission, const SiteSettings& site);

SubmitAnswer read_answer(const os::CommandResult& result, const Submission& submission);

/// "Attribute=expression" for each part of the change. Throws UnsupportedError.
Strings edits_for(const Change& change);

/// For Scheduler::can_edit() and Scheduler::files_of().
bool is_editable(const std::string& directive, bool removes);
JobFiles job_files(const Submission& submission, const SiteSettings& site);

}  // namespace rq::htcondor
