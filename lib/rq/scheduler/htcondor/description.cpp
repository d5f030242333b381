#include "rq/scheduler/htcondor/description.hpp"

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/shell.hpp"
#include "rq/scheduler/htcondor/ads.hpp"
#include "rq/scheduler/htcondor/directives.hpp"
#include "rq/scheduler/htcondor/jobs.hpp"
#include "rq/scheduler/script/launcher.hpp"

namespace rq::htcondor {
namespace {

bool has_own_indices(const Submission& submission) {
  return submission.array && submission.array->indices.back() + 1 != std::ssize(submission.array->indices);
}

/// The nearest text that a submit description carries unchanged. It has no way to write a line break, "$$(",
/// which the schedd expands, or a backslash before a quote.
std::string nearest_text(std::string_view text) {
  std::string nearest;
  for (const char c : text) {
    const bool refused = (c >= '\0' && c < ' ') || c == '\\' || (c == '$' && nearest.ends_with('$'));
    nearest += refused ? '_' : c;
  }
  return nearest;
}

std::string without_macros(std::string_view text) { return replace_all(text, "$", "$(DOLLAR)"); }

std::string submit_string(std::string_view text) {
  return without_macros(string_literal(nearest_text(text)));
}

/// Commands of which rq has its own are joined with those; the rest go as they are.
struct SortedDirectives {
  Strings requirements;
  Strings gpu_requirements;
  Strings removals{fmt::format("({})", held_for_fault)};
  Strings concurrency_limits;
  Strings others;
  bool names_error_file = false;
  /// These are left to condor_submit, because they have its macros.
  std::string output;
  bool names_directory = false;
};

SortedDirectives sort_directives(const Strings& directives) {
  SortedDirectives sorted;
  for (const std::string& directive : directives) {
    const auto [key, value] = split_command(directive);
    if (key == "requirements") {
      sorted.requirements.push_back("(" + value + ")");
    } else if (key == "require_gpus") {
      sorted.gpu_requirements.push_back("(" + value + ")");
    } else if (key == "periodic_remove") {
      sorted.removals.push_back("(" + value + ")");
    } else if (key == "concurrency_limits") {
      sorted.concurrency_limits.push_back(value);
    } else if (key == "output") {
      sorted.output = value;
    } else {
      sorted.others.push_back(directive);
      sorted.names_directory |= key == "initialdir" || key == "initial_dir";
      sorted.names_error_file |= key == "error";
    }
  }
  return sorted;
}

std::string all_requirements(const SortedDirectives& sorted) {
  return sorted.requirements.empty() ? "true" : join(sorted.requirements, " && ");
}

void check_supported(const Grant& grant, std::string_view qos) {
  if (grant.nodes > 1) {
    throw UnsupportedError(
        "HTCondor runs each of rq's jobs on one machine; ask for one node, or for several jobs with --count");
  }
  if (!qos.empty()) throw UnsupportedError("HTCondor has no QOS; leave it out");
}

/// HTCondor can only be asked for a whole machine by its size.
SentSize size_to_request(const Submission& submission) {
  SentSize sent = submission.sent;
  if (!sent.decided.exclusive) return sent;
  const Grant& whole = submission.grant;
  sent.size = {.cores = whole.cores,
               .gpus = sent.size.gpus > 0 ? whole.gpus : 0,
               .mem = whole.mem,
               .disk = sent.size.disk,
               .time = sent.size.time,
               .gpu_type = sent.size.gpu_type};
  sent.decided.cores = sent.decided.mem = true;
  sent.decided.gpus = sent.decided.gpus || sent.size.gpus > 0;
  return sent;
}

bool is_decided(SizePart part, const Decided& decided) {
  switch (part) {
    case SizePart::cores: return decided.cores || decided.tasks || decided.tasks_per_node;
    case SizePart::mem: return decided.mem;
    case SizePart::disk: return decided.disk;
    case SizePart::gpus: return decided.gpus;
    case SizePart::time: return decided.time;
  }
  return false;
}

class Description {
 public:
  Description(const Submission& submission, const SiteSettings& site)
      : submission_(submission),
        sent_(size_to_request(submission)),
        site_(site),
        directives_(sort_directives(submission.directives)) {}

  Invocation build() {
    const Path script = submission_.folder / "job.sh";
    if (nearest_text(script.string()) != script.string()) {
      throw UnsupportedError("HTCondor cannot run a script in " + in_quotes(submission_.folder.string()) +
                             "; set site.spool_dir to a folder with a plainer name");
    }
    set("executable", without_macros(script.string()));
    set("arguments", "$(Cluster) $(Process) " + index_macro());
    set("transfer_executable", "false");
    set("should_transfer_files", "NO");
    add_paths();
    for (const std::string& directive : directives_.others) {
      const auto part = size_part_of(split_command(directive).key);
      if (!part || !is_decided(*part, sent_.decided)) text_ += directive + "\n";
    }
    add_identity();
    add_size();
    add_policy();
    add_queue();
    if (submission_.array) launcher_.preamble = fmt::format("export {}=$3", index_variable);
    return {.input = std::move(text_), .files = {{script, launcher_script(submission_, launcher_)}}};
  }

 private:
  void set(std::string_view key, std::string_view value) { text_ += fmt::format("{} = {}\n", key, value); }

  std::string index_macro() const { return has_own_indices(submission_) ? "$(rq_index)" : "$(Process)"; }

  void add_paths() {
    const std::string directory = submission_.directory.string();
    launcher_.enter_directory = !is_plain_path(directory) && !directives_.names_directory;
    if (!directives_.names_directory)
      set("initialdir", launcher_.enter_directory ? without_macros(submission_.folder.string()) : directory);
    if (submission_.output.empty() && !directives_.output.empty()) {
      set("output", directives_.output);
      set("error", directives_.output);
      return;
    }
    // HTCondor's own default is to discard the output.
    const std::string pattern = submission_.output.empty() ? "condor-%A.%a.out" : submission_.output;
    // HTCondor empties its output files, where the launcher adds to them.
    const bool plain = !submission_.appends && !launcher_.enter_directory && is_plain_path(pattern) &&
                       (!contains(pattern, "%x") || is_plain_path(submission_.name));
    if (plain) {
      const OutputFields macros{"$(Cluster).$(Process)", "$(Cluster)", index_macro(), submission_.name};
      const std::string path = expand_output(pattern, macros, without_macros);
      set("output", path);
      set("error", path);
    } else {
      const OutputFields words{R"("$1.$2")", R"("$1")", R"("$3")", shell_quote(submission_.name)};
      launcher_.output = expand_output(pattern, words, shell_quote);
      launcher_.join_streams = !directives_.names_error_file;
    }
  }

  void add_identity() {
    set("+RqToken", submit_string(submission_.token));
    if (!submission_.name.empty()) set("+JobBatchName", submit_string(submission_.name));
    if (!submission_.partition.empty()) set("+RqQueue", submit_string(submission_.partition));
    if (submission_.account.empty()) return;
    if (!is_plain_path(submission_.account)) {
      throw UnsupportedError(in_quotes(submission_.account) +
                             " cannot be the name of an HTCondor accounting group");
    }
    set("accounting_group", submission_.account);
  }

  void add_size() {
    const Grant& size = sent_.size;
    const Decided& decided = sent_.decided;
    if (is_decided(SizePart::cores, decided)) set("request_cpus", std::to_string(size.total_cores()));
    if (decided.mem && size.mem) set("request_memory", fmt::format("{}M", size.total_mem()->in(MiB)));
    if (decided.disk && size.disk) set("request_disk", fmt::format("{}K", size.disk->in(KiB)));
    if (decided.time && size.time) set("allowed_job_duration", std::to_string(size.time->count()));
    if (size.gpus == 0) return;
    if (decided.gpus) set("request_gpus", std::to_string(size.total_gpus()));
    if (const std::string& type = size.gpu_type.empty() ? sent_.queue_gpu_type : size.gpu_type;
        !type.empty()) {
      const std::string pattern = to_alphanumeric(type, '.');
      directives_.gpu_requirements.push_back(fmt::format(R"(regexp("{}", DeviceName, "i"))", pattern));
    }
    if (!directives_.gpu_requirements.empty())
      set("require_gpus", join(directives_.gpu_requirements, " && "));
  }

  void add_policy() {
    // An attribute of their own lets an update replace them and keep the clauses that condor_submit adds.
    // It adds this machine's platform too, unless it sees the platform named.
    const std::string requirements = all_requirements(directives_);
    const std::string words = lower_case(requirements);
    const bool names_platform = contains(words, "arch") || contains(words, "opsys");
    set("+RqRequirements", requirements);
    set("requirements", "MY.RqRequirements" + (names_platform ? " && (true || " + requirements + ")" : ""));
    set("periodic_remove", join(directives_.removals, " || "));
    if (submission_.array && submission_.array->throttle) {
      // Unlike max_materialize, this leaves every task in the queue, where it can be seen, edited and
      // removed. Each task takes so much of a limit of the array's own that there is no room for one too
      // many.
      const auto limit = to_real(site_.setting("concurrency_limit", usual_concurrency_limit));
      if (!limit || *limit <= 0)
        throw InputError("site.htcondor.concurrency_limit must be a positive number");
      const double share = *limit / (static_cast<double>(*submission_.array->throttle) + 0.5);
      directives_.concurrency_limits.push_back(fmt::format("rq_{}:{:.6f}", submission_.token, share));
    }
    if (!directives_.concurrency_limits.empty()) {
      set("concurrency_limits", join(directives_.concurrency_limits, ","));
    }
  }

  void add_queue() {
    if (submission_.array) set("+RqIndex", index_macro());
    if (!has_own_indices(submission_)) {
      text_ += fmt::format("queue {}\n", submission_.array ? submission_.array->indices.size() : 1);
      return;
    }
    set("+RqOwnIndices", "true");
    text_ += "queue rq_index in (";
    std::size_t written = 0;
    for (const Count index : submission_.array->indices) {
      text_ += fmt::format("{}{}", written++ % 16 == 0 ? '\n' : ' ', index);
    }
    text_ += "\n)\n";
  }

  const Submission& submission_;
  SentSize sent_;
  const SiteSettings& site_;
  SortedDirectives directives_;
  LauncherPlan launcher_;
  std::string text_;
};

/// The cluster of a line such as "3.0 - 3.2".
std::optional<std::string_view> cluster_in(std::string_view line) {
  const auto words = split_words(line);
  if (words.size() != 3 || words[1] != "-") return std::nullopt;
  const auto [cluster, process] = split_once(words[0], '.');
  if (!all_digits(cluster) || !all_digits(process) || split_once(words[2], '.').first != cluster) {
    return std::nullopt;
  }
  return cluster;
}

SendStatus outcome_of_failure(std::string_view message) {
  if (contains_any(message, {"Can't find address", "Failed to connect to"})) return SendStatus::not_sent;
  if (contains_any(message, {"MAX_JOBS_", "SUBMIT_REQUIREMENT", "Submit requirement"}))
    return SendStatus::refused;
  // A commit whose answer was lost fails in the same words as one that was refused.
  if (contains_any(message, {"Failed to commit", "imed out"}) || !contains_any(message, {"ERROR"}))
    return SendStatus::unknown;
  return SendStatus::refused;
}

}  // namespace

Invocation describe_submission(const Submission& submission, const SiteSettings& site) {
  check_supported(submission.sent.size, submission.qos);
  // Some versions queue one job for "queue 0".
  if (submission.array && submission.array->indices.empty())
    throw InputError("an array needs at least one task");
  return Description(submission, site).build();
}

SubmitAnswer read_answer(const os::CommandResult& result, const Submission& submission) {
  SubmitAnswer answer;
  Strings notices;
  for (const std::string_view line : split_lines(result.out)) {
    if (const auto cluster = cluster_in(line)) {
      answer.base_id = fmt::format("{}{}", *cluster, has_own_indices(submission) ? "[]" : "");
    } else if (!trim(line).empty()) {
      notices.emplace_back(line);
    }
  }
  if (!trim(result.err).empty()) notices.emplace_back(trim(result.err));
  answer.message = join(notices, "\n");
  if (result.ok() && !answer.base_id.empty()) {
    answer.status = SendStatus::accepted;
    return answer;
  }
  // A site's wrapper may pass on a refusal and still exit with 0.
  const bool names_no_job = answer.base_id.empty() && !contains(answer.message, "submitted to cluster");
  const bool says_no = result.exited_with(1) || (result.ok() && contains(answer.message, "ERROR"));
  answer.base_id.clear();
  if (!result.started()) answer.status = SendStatus::not_sent;
  if (says_no && names_no_job) answer.status = outcome_of_failure(answer.message);
  if (answer.status != SendStatus::refused) answer.message = result.describe();
  answer.temporary = answer.is_cap =
      contains(answer.message, "MAX_JOBS_") && !contains(answer.message, "PER_SUBMISSION");
  return answer;
}

Strings edits_for(const Change& change) {
  const Grant& from = change.from;
  const Grant& to = change.to;
  const Grant& size = change.sent.size;
  check_supported(to, change.qos);
  if ((to.gpus > 0) != (from.gpus > 0) || to.gpu_type != from.gpu_type) {
    throw UnsupportedError(
        "HTCondor settles at submission whether a job needs GPUs, and of what type; cancel it and submit it "
        "again");
  }
  const bool is_whole = change.sent.decided.exclusive;
  if (is_whole && !from.exclusive) {
    throw UnsupportedError(
        "HTCondor is asked for a whole machine by its size, which only a submission sets; cancel the job and "
        "submit it again");
  }
  // Queues that differ only in their requirements have the same partition, so those are always set.
  const SortedDirectives directives = sort_directives(change.directives);
  Strings edits{"RqRequirements=" + all_requirements(directives),
                "RqQueue=" + string_literal(nearest_text(change.to_partition))};
  if (!is_whole) {
    if (to.total_cores() != from.total_cores())
      edits.push_back(fmt::format("RequestCpus={}", size.total_cores()));
    if (size.mem && to.total_mem() != from.total_mem())
      edits.push_back(fmt::format("RequestMemory={}", size.total_mem()->in(MiB)));
    if (to.total_gpus() != from.total_gpus())
      edits.push_back(fmt::format("RequestGPUs={}", size.total_gpus()));
  }
  if (size.disk && to.disk != from.disk) edits.push_back(fmt::format("RequestDisk={}", size.disk->in(KiB)));
  if (size.time && to.time != from.time)
    edits.push_back(fmt::format("AllowedJobDuration={}", size.time->count()));
  if (change.from_partition == change.to_partition && !change.to_partition.empty()) return edits;
  for (const std::string& directive : directives.others) {
    const auto [key, value] = split_command(directive);
    if (key.starts_with('+') && !contains(value, "$") && !size_part_of(key))
      edits.push_back(key.substr(1) + "=" + value);
  }
  return edits;
}

}  // namespace rq::htcondor
