// The part of why.hpp that is about jobs that have ended.
#include <cstring>

#include <fmt/format.h>

#include "rq/jobs/why/why.hpp"

namespace rq {
namespace {

// A shell reports a signal as 128 plus its number, and so do the schedulers.
std::string exit_words(int status) {
  const int signal = status - 128;
  if (signal < 1 || signal > 31) return fmt::format("exit status {}", status);
  return fmt::format("signal {} ({})", signal, strsignal(signal));
}

std::string peak_words(const Run& run) {
  if (!run.peak_mem)
    return run.mem
               ? fmt::format(" Its memory limit was {}, and its peak is not known.", readable_bytes(*run.mem))
               : "";
  return fmt::format(" Its memory peaked at {}{}.", readable_bytes(*run.peak_mem),
                     run.mem ? " against a limit of " + readable_bytes(*run.mem) : "");
}

// `more` is the flag that has to grow, if one has.
std::string next_step(const Job& job, std::string_view more = "") {
  if (job.reason.kind == Reason::Kind::nothing_larger && job.state == State::timeout)
    return fmt::format(
        " No queue can give it more. If it can go on from a checkpoint: rq-submit --again {} --continue 5",
        job.id);
  if (job.reason.kind == Reason::Kind::nothing_larger)
    return " No queue can give it more, so it has to be made to use less.";
  if (job.source != JobSource::rq || !job.pool.empty())
    return more.empty() ? "" : fmt::format(" It needs a larger {}.", more);
  if (!more.empty())
    return fmt::format(" Run it again with a larger {0}: rq-submit --again {1} {0} ...", more, job.id);
  if (job.attempts == 0) return fmt::format(" rq-submit --again {} submits it once more.", job.id);
  return fmt::format(" rq-watch --log {0} shows its output, and rq-submit --again {0} runs it once more.",
                     job.id);
}

Why why_run_failed(const Job& job, const Attempt& last) {
  const Run& run = last.run;
  const std::string after = approximate_duration(run.elapsed);
  const std::string status = run.exit_code ? " with " + exit_words(*run.exit_code) : "";
  if (job.state == State::out_of_memory) {
    return {Standing::failed, run.mem ? "needed more than " + readable_bytes(*run.mem) : "",
            fmt::format("It ran out of memory, and ended{} after {}.{}{}", status, after, peak_words(run),
                        next_step(job, "--mem"))};
  }
  if (job.state == State::timeout) {
    const std::string limit = format_duration(last.time_limit.value_or(run.elapsed));
    if (!job.pool.empty())
      return {Standing::over, "its time was up", "Its time was up, as is usual for a pilot."};
    return {Standing::failed, "needed more than " + limit,
            fmt::format("It reached its time limit of {}, and was ended{}.{}{}", limit, status,
                        peak_words(run), next_step(job, "--time"))};
  }
  // Beside an exit status, a scheduler's words only repeat that the job failed.
  const std::string reason = run.exit_code && !run.interrupted ? "" : describe(job.reason);
  const std::string cause = reason.empty() ? "" : " (" + reason + ")";
  if (run.interrupted) {
    const bool could_retry = job.source == JobSource::rq && job.pool.empty();
    return {Standing::failed, "interrupted" + cause,
            fmt::format("It was interrupted{} after {}{}.{}{}", status, after, cause, next_step(job),
                        could_retry ? " With --retry or --continue, rq does that by itself." : "")};
  }
  return {Standing::failed, run.exit_code ? exit_words(*run.exit_code) : reason,
          fmt::format("It failed{} after {}{}.{}{}", status, after, cause, peak_words(run), next_step(job))};
}

}  // namespace

Why why_ended(const Job& job, const std::vector<Attempt>& attempts) {
  if (job.state == State::completed) return {};
  const std::string reason = describe(job.reason);
  if (job.is_pack() && job.state == State::cancelled)
    return {Standing::over, "", "It was cancelled. Its tasks that had not begun wait for another pack."};
  if (job.state == State::cancelled) {
    if (job.reason.blames_parent()) {
      return {Standing::over, reason,
              fmt::format("It was cancelled, since {}. rq-submit --again {} brings both back.", reason,
                          split_once(job.reason.detail, ' ').first)};
    }
    if (job.cancel_requested) return {Standing::over, "", "It was cancelled through rq."};
    return {job.source == JobSource::rq ? Standing::failed : Standing::over, "not through rq",
            fmt::format("It was cancelled, and not through rq{}.{}",
                        reason.empty() ? "" : " (" + reason + ")", next_step(job))};
  }
  if (job.state == State::lost)
    return {Standing::failed, reason,
            fmt::format("Nobody can say how it ended ({}).{}", reason.empty() ? "it has no record" : reason,
                        next_step(job))};
  if (job.state != State::rejected && !attempts.empty()) return why_run_failed(job, attempts.back());
  return {Standing::failed, reason,
          fmt::format("It never started{}.{}", reason.empty() ? "" : " (" + reason + ")", next_step(job))};
}

}  // namespace rq
