// Single values as Slurm's commands write them. What is absent, unlimited or unreadable gives nothing.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rq/model/run.hpp"

namespace rq::slurm {

/// Empty, or one of Slurm's many words for no value: "N/A", "(null)", "Unknown", "None"...
bool is_absent(std::string_view text);
/// The text, or "" if it is absent.
std::string text_or_empty(std::string_view text);

/// From 0 to max_count. Large counts may be abbreviated, as in "2K".
std::optional<Count> to_count(std::string_view text);
std::optional<Instant> to_epoch_instant(std::string_view text);

/// "M", "M:S", "H:M:S", "D-H", "D-H:M" or "D-H:M:S".
std::optional<Seconds> to_span(std::string_view text);
/// The same, with an optional fraction of a second.
std::optional<Milliseconds> to_cpu_time(std::string_view text);

/// The value of `key` in "cpu=1,mem=2G"; empty if it is not there.
std::string_view tres_value(std::string_view list, std::string_view key);

/// The trackable resources of "cpu=4,mem=2G,node=1,gres/gpu=2".
struct Tres {
  std::optional<Count> cores;
  std::optional<Count> nodes;
  std::optional<Count> gpus;
  std::optional<Bytes> mem;
  std::optional<Count> billing;
};
Tres to_tres(std::string_view list);

/// One node's share of a total, rounded up.
std::optional<Count> per_node(std::optional<Count> total, Count nodes);
std::optional<Bytes> per_node(std::optional<Bytes> total, Count nodes);

struct Gpus {
  std::string type;
  Count count = 1;

  auto operator<=>(const Gpus&) const = default;
};
/// "2", "a100:2" or "a100".
std::optional<Gpus> to_gpus(std::string_view text);
/// The GPUs of a list such as "gpu:a100:4(S:0,1),nvme:1" or "gres/gpu:2".
std::vector<Gpus> gpus_in(std::string_view gres);
/// Their sum; nothing if the list has none.
std::optional<Count> gpu_count(std::string_view gres);

/// The names in "a[01-03,7],b". Nothing if it is malformed or absurdly long.
std::optional<Strings> expand_hosts(std::string_view list);

/// What a state's name, such as "CANCELLED by 1001", says of a job.
struct JobState {
  State state = State::pending;
  bool interrupted = false;
  /// The record is of a run that is over, while the job goes on.
  bool superseded = false;
};
std::optional<JobState> to_job_state(std::string_view text);
/// Whether the reason for waiting is a hold.
bool is_hold(std::string_view reason);

/// How a job's script ended.
struct ExitStatus {
  int status = 0;
  int signal = 0;

  /// Slurm reports a script that it could not start as killed by signal 53.
  bool never_launched() const { return signal == 53; }
  /// For Run::exit_code.
  std::optional<int> exit_code(State state) const;
};
inline constexpr std::string_view launch_failure_reason =
    "Slurm could not start it; check that the folder for its output exists and can be written";

/// What comes before the token, at the start of a job's comment or of its script's name.
inline constexpr std::string_view token_mark = "rq:";
std::string token_in_comment(std::string_view comment);
std::string token_in_script_path(std::string_view path);
std::string token_in_command(std::string_view command_line);
/// Whether a command line that accounting kept would have the token if the job were rq's. A comment never
/// proves that much, since the user or a site's plugin may replace it, and accounting may not store it.
bool would_show_token(std::string_view command_line);

/// "12", or "12_3" for a task of an array.
std::string task_id(std::string_view base_id, std::optional<Count> index);

}  // namespace rq::slurm
