#include "rq/intercept/status/slurm_words.hpp"

#include <array>

#include <fmt/format.h>

#include "rq/intercept/status/query.hpp"

namespace rq {
namespace {

constexpr auto slurm_states = std::to_array<SlurmState>({
    {"PD", "PENDING"},
    {"R", "RUNNING"},
    {"CD", "COMPLETED"},
    {"F", "FAILED"},
    {"TO", "TIMEOUT"},
    {"OOM", "OUT_OF_MEMORY"},
    {"CA", "CANCELLED"},
    {"NF", "NODE_FAIL"},
    // rq shows none of these, but callers ask for them.
    {"BF", "BOOT_FAIL"},
    {"CF", "CONFIGURING"},
    {"CG", "COMPLETING"},
    {"DL", "DEADLINE"},
    {"PR", "PREEMPTED"},
    {"RD", "RESV_DEL_HOLD"},
    {"RF", "REQUEUE_FED"},
    {"RH", "REQUEUE_HOLD"},
    {"RQ", "REQUEUED"},
    {"RS", "RESIZING"},
    {"RV", "REVOKED"},
    {"S", "SUSPENDED"},
    {"SE", "SPECIAL_EXIT"},
    {"SI", "SIGNALING"},
    {"SO", "STAGE_OUT"},
    {"ST", "STOPPED"},
});

std::string_view code_of(State state) {
  switch (state) {
    case State::running: return "R";
    case State::completed: return "CD";
    case State::failed:
    case State::rejected: return "F";
    case State::timeout: return "TO";
    case State::out_of_memory: return "OOM";
    case State::cancelled: return "CA";
    case State::lost: return "NF";
    default: return "PD";
  }
}

}  // namespace

SlurmState slurm_state_of(State state) { return {code_of(state), long_state_name(code_of(state)).value()}; }

std::optional<std::string_view> long_state_name(std::string_view state) {
  for (const auto& [code, name] : slurm_states) {
    if (equal_ignoring_case(state, code) || equal_ignoring_case(state, name)) return name;
  }
  return std::nullopt;
}

std::string slurm_reason_of(const ShownJob& job) {
  using enum Reason::Kind;
  const auto& [kind, detail] = job.reason;
  if (job.state == State::failed) return "NonZeroExitCode";
  if (job.state == State::timeout) return "TimeLimit";
  if (job.state == State::out_of_memory) return "OutOfMemory";
  if (job.state == State::running || is_final(job.state)) return "None";
  if (kind == quoted && !detail.empty() && all_alphanumeric(detail, "")) return detail;
  if (kind == on_hold || job.state == State::held) return "JobHeldUser";
  if (kind == awaits_parents || kind == awaits_input) return "Dependency";
  if (kind == throttle_full) return "JobArrayTaskLimit";
  return job.state != State::deferred ? "None" : kind == limit_full ? "RqLimit" : "RqDeferred";
}

std::string slurm_duration(Seconds duration, bool padded) {
  std::string clock = format_clock_duration(duration % one_day);
  if (duration >= one_day) return fmt::format("{}-{}", duration / one_day, clock);
  if (padded) return clock;
  if (duration < 1h) clock.erase(0, clock.find(':') + 1);
  return clock.substr(clock.starts_with('0') ? 1 : 0);
}

std::string slurm_instant(std::optional<Instant> instant, const char* unknown) {
  const std::string layout = os::variable("SLURM_TIME_FORMAT");
  if (!has({"", "standard", "%s"}, layout)) throw NotUnderstood("SLURM_TIME_FORMAT=" + printable(layout));
  return !instant ? unknown : layout == "%s" ? std::to_string(to_epoch(*instant)) : format_instant(*instant);
}

std::string slurm_size(Bytes bytes) { return format_bytes(bytes.rounded_up_to(MiB)); }

}  // namespace rq
