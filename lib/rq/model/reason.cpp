#include "rq/model/reason.hpp"

#include <fmt/format.h>

#include "rq/base/strings.hpp"

namespace rq {

std::string describe(const Reason& reason) {
  using enum Reason::Kind;
  std::string detail = one_line(reason.detail);
  switch (reason.kind) {
    case quoted: break;
    case limit_full: return "a limit is full";
    case awaits_parents: return "waits for other jobs";
    case awaits_input: return "waits for other jobs to write its input";
    case no_fit: return "fits no queue now";
    case throttle_full: return "its array's throttle is full";
    case on_hold: return "on hold";
    case site_cap: return "the site takes no more jobs for now: " + detail;
    case blocked: return "cannot be sent for now: " + detail;
    case retry: return "retry after " + detail;
    case unanswered: return "no answer from the scheduler";
    case abandoned: return "never sent: rq was stopped first";
    case parent_failed:
    case parent_lost: {
      const auto [parent, state] = split_once(detail, ' ');
      return fmt::format("it waited for job {}, which ended: {}", parent, state);
    }
    case never_arrived: return "the scheduler never answered its submission, and does not have it";
    case forgotten: return "the scheduler has forgotten it, and nothing says how it ended";
    case nothing_larger: return "not retried: no queue can give it more";
    case awaits_pack: return detail.empty() ? "waits for a pack" : "waits for a pack: " + detail;
    case in_pack: return "waits in its pack";
    case goes_on: return "goes on after " + detail;
    case retry_failed: return "not retried: " + detail;
  }
  return detail;
}

}  // namespace rq
