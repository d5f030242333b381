#include "rq/scheduler/script/await_files.hpp"

#include <fmt/format.h>

#include "rq/base/shell.hpp"

namespace rq {

std::string await_files(const std::vector<Path>& files) {
  if (files.empty()) return "";
  // Listing the folder makes an NFS client forget that the file was missing. PATH may lack sleep and ls.
  return fmt::format(R"(_rq_deadline=$((SECONDS + 60))
for _rq_file in {}; do
  until [[ -e $_rq_file ]]; do
    if ((SECONDS >= _rq_deadline)); then
      echo "rq: $HOSTNAME cannot see $_rq_file; set site.spool_dir to a folder that compute nodes share" >&2
      exit 1
    fi
    command -p sleep 1
    command -p ls "${{_rq_file%/*}}" >/dev/null 2>&1
  done
done
)",
                     shell_join({files.begin(), files.end()}));
}

}  // namespace rq
