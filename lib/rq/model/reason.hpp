#pragma once

#include <compare>
#include <string>
#include <utility>

namespace rq {

/// Why a job waits, or why it ended as it did. It becomes words only when it is printed.
struct Reason {
  enum class Kind {
    /// `detail` is somebody else's words, usually the scheduler's. With none, there is no reason.
    quoted,
    /// `detail` names the limit, where that is known.
    limit_full,
    awaits_parents,
    /// The same, and its input is measured when they have ended.
    awaits_input,
    /// `detail` has the flags with which it would fit, if there are any.
    no_fit,
    throttle_full,
    on_hold,
    /// The scheduler takes no more of this user's jobs for now; `detail` is what it said.
    site_cap,
    /// Something that the user or the site has to mend keeps it from being sent; `detail` says what.
    blocked,
    /// `detail` is the state in which the last attempt ended.
    retry,
    unanswered,
    /// The process that had reserved it died before calling the scheduler.
    abandoned,
    /// `detail` is the parent's id, a space, and its state.
    parent_failed,
    /// The same, but all that went wrong is that an ancestor is lost, and that job may yet turn up.
    parent_lost,
    never_arrived,
    forgotten,
    nothing_larger,
    /// `detail` is the error in planning it again.
    retry_failed,
    /// `detail` is what keeps a pack from being sent, if anything does.
    awaits_pack,
    in_pack,
    /// `detail` is the state in which the last attempt ended.
    goes_on,
  };

  Kind kind = Kind::quoted;
  std::string detail;

  static Reason quoting(std::string words) { return {Kind::quoted, std::move(words)}; }
  /// The job is cancelled because a job that it waited for failed or was lost.
  bool blames_parent() const { return kind == Kind::parent_failed || kind == Kind::parent_lost; }
  auto operator<=>(const Reason&) const = default;
};

/// Empty for no reason.
std::string describe(const Reason& reason);

}  // namespace rq
