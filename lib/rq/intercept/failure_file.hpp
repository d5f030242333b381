// Snakemake and Nextflow learn of a failure from a file that the job writes. If rq may retry the job, the
// manager must not see that file yet. So rq's copy of the script writes it under another name, and a pass
// puts it in place once the failure is final.
#pragma once

#include <string>

#include "rq/site/site.hpp"

namespace rq {

/// Changes the script so, and gives the file's real name. Empty if the script writes none that rq knows.
std::string divert_failure_file(std::string& script);

/// For the site's jobs that have ended since the last call. Call it inside a transaction.
void publish_failures(const Site& site);

}  // namespace rq
