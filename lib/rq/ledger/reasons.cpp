#include "rq/ledger/reasons.hpp"

#include <algorithm>
#include <array>

#include "rq/base/strings.hpp"

namespace rq {
namespace {

struct ReasonSpelling {
  Reason::Kind kind;
  std::string_view code;
  /// What 0.1.0 wrote, for the reasons that rq acts on.
  std::string_view old_sentence;
};

// These are part of the ledger's format.
constexpr auto reason_spellings = [] {
  using enum Reason::Kind;
  return std::to_array<ReasonSpelling>({{limit_full, "rq:limit_full", "a limit is full"},
                                        {awaits_parents, "rq:awaits_parents", "waits for other jobs"},
                                        {no_fit, "rq:no_fit", "fits no queue now"},
                                        {unanswered, "rq:unanswered", "no answer from the scheduler"},
                                        {throttle_full, "rq:throttle_full"},
                                        {on_hold, "rq:on_hold"},
                                        {site_cap, "rq:site_cap"},
                                        {blocked, "rq:blocked"},
                                        {awaits_input, "rq:awaits_input"},
                                        {parent_lost, "rq:parent_lost"},
                                        {retry, "rq:retry"},
                                        {abandoned, "rq:abandoned"},
                                        {parent_failed, "rq:parent_failed"},
                                        {never_arrived, "rq:never_arrived"},
                                        {forgotten, "rq:forgotten"},
                                        {nothing_larger, "rq:nothing_larger"},
                                        {retry_failed, "rq:retry_failed"},
                                        {awaits_pack, "rq:awaits_pack"},
                                        {in_pack, "rq:in_pack"},
                                        {goes_on, "rq:goes_on"}});
}();

}  // namespace

std::string stored_form(const Reason& reason) {
  const auto* const spelling = std::ranges::find(reason_spellings, reason.kind, &ReasonSpelling::kind);
  if (spelling == reason_spellings.end()) return reason.detail;
  return std::string(spelling->code) + (reason.detail.empty() ? "" : " ") + reason.detail;
}

Reason reason_from_stored(std::string_view stored) {
  if (stored.empty()) return {};
  const auto [code, detail] = split_once(stored, ' ');
  for (const ReasonSpelling& spelling : reason_spellings) {
    if (code == spelling.code) return {spelling.kind, std::string(detail)};
    if (stored == spelling.old_sentence) return {spelling.kind};
  }
  // 0.1.0 wrote this one as a sentence with the cause in it.
  if (const std::string_view start = "retry after "; stored.starts_with(start))
    return {Reason::Kind::retry, std::string(stored.substr(start.size()))};
  return Reason::quoting(std::string(stored));
}

}  // namespace rq
