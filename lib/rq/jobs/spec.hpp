#pragma once

#include <map>
#include <optional>
#include <string>

#include "rq/plan/request.hpp"

namespace rq {

class Ledger;
struct Job;

/// All that it takes to plan a job and send it, now or days later.
struct JobSpec {
  Request request;
  /// The program that runs Job::script. Empty for a command.
  Strings interpreter;
  /// The script's arguments, or the whole command.
  Strings arguments;
  /// The script as the user named it, to show them.
  std::string script_name;
  std::string directory;
  /// As Submission::files.
  Strings files;
  /// As Submission::script_folder.
  std::string script_folder;
  /// As Submission::output.
  std::string output;
  /// A literal path for this job alone, which replaces `output`.
  std::string own_output;
  /// Elements of Directives::options.
  Strings directives;
  /// These override the class's `env`.
  std::map<std::string, std::string> variables;
  /// Shell commands that run before the profile's prologues.
  std::string prologue;
  /// RQ_INDEX.
  std::optional<Count> ordinal;
  /// Its index and throttle in the user's own array.
  std::optional<Count> array_index;
  std::optional<Count> throttle;
  /// The row of a batch that a throttled array came from, which tells it from the bundle's other arrays.
  std::optional<Count> array_row;
  /// From --retry; otherwise its class decides.
  std::optional<Count> retries;
  std::optional<Count> file_mode_mask;
  /// It waits in the ledger when it cannot be sent.
  bool defer = false;
  /// As in Submission.
  bool interactive = false;
  bool on_terminal = false;
  /// Job::is_pack(), for code that has only the spec. A pack does not get the variables, prologues and
  /// epilogues of its class, since its tasks do.
  bool is_pack = false;
  /// What to measure for `request.input` once its parents have ended, since they may write it.
  Strings inputs;
  /// Job::key_part, which the job takes back if it runs again.
  std::optional<Count> key_part;

  bool lacks_input() const { return !inputs.empty() && !request.input; }
};

/// For Job::encoded_spec. Any bytes survive, valid UTF-8 or not.
std::string encode(const JobSpec& spec);
/// Throws InputError for a damaged one.
JobSpec decode_spec(const std::string& text);
/// Nothing for a damaged one, for work on many jobs that one of them must not stop.
std::optional<JobSpec> readable_spec(const std::string& text);

/// For a job that may have been read without its spec. Nothing if it has none that can be read.
std::optional<JobSpec> stored_spec(Ledger& ledger, const Job& job);

}  // namespace rq
