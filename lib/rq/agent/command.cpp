#include "rq/agent/command.hpp"

#include <cstdlib>

#include "rq/agent/inside/job_attendant.hpp"
#include "rq/agent/inside/pack_runner.hpp"
#include "rq/os/identity.hpp"
#include "rq/scheduler/script/wrapper.hpp"

namespace rq {
namespace {

std::optional<Count> number_in_variable(const char* name) {
  return to_integer(os::variable(name), 0, max_duration.count());
}

// The job's prologue has used some of its time.
std::optional<Seconds> take_time_left() {
  const Seconds age{number_in_variable(age_variable).value_or(0)};
  unsetenv(age_variable);
  const auto limit = number_in_variable("RQ_TIME_S");
  return limit ? std::optional{Seconds{*limit} - age} : std::nullopt;
}

}  // namespace

Path agent_program() { return os::helper_folder() / "rq-agent"; }

void copy_agent(const Path& target) {
  std::error_code error;
  if (!std::filesystem::copy_file(agent_program(), target, error))
    throw os::write_failure(target, error.message());
}

Strings pack_command(const Path& folder, Count slots, Seconds linger) {
  return {agent_program(), "pack", folder, std::to_string(slots), std::to_string(linger.count())};
}

Strings job_command(const Path& program, const Path& folder, const AgentOptions& options) {
  return {program, "job", folder, std::to_string(options.warning_signal.value_or(0)),
          std::to_string(options.warning_lead.value_or(0s).count())};
}

int run_agent(const Strings& arguments) {
  constexpr std::size_t own_words = 4;
  const auto number = [&](std::size_t at) {
    return arguments.size() >= own_words ? to_integer(arguments[at], 0, max_duration.count()) : std::nullopt;
  };
  const std::string mode = number(2) && number(3) ? arguments.front() : "";
  const std::optional<Seconds> time_left = take_time_left();
  if (mode == "pack" && number(2) > 0)
    return run_pack({.folder = arguments[1],
                     .slots = *number(2),
                     .linger = Seconds{*number(3)},
                     .time_left = time_left.value_or(max_duration)});
  if (mode != "job" || arguments.size() == own_words)
    throw InputError("rq starts this program inside jobs, and it is not run by hand; see rq-agent(7)");
  AttendedJob job{.argv = {arguments.begin() + own_words, arguments.end()},
                  .id = to_integer(os::variable("RQ_ID")).value_or(0),
                  .gpus = number_in_variable("RQ_GPUS").value_or(0),
                  .warning_signal = static_cast<int>(*number(2))};
  if (!arguments[1].empty()) job.records = records_of(arguments[1], job.id);
  if (job.warning_signal != 0 && time_left) job.warn_after = *time_left - Seconds{*number(3)};
  attend_job(job);
}

}  // namespace rq
