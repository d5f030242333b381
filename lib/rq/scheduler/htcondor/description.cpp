#include "rq/scheduler/htcondor/description.hpp"

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/shell.hpp"
#include "rq/scheduler/common/job_files.hpp"
#include "rq/scheduler/htcondor/ads.hpp"
#include "rq/scheduler/htcondor/directives.hpp"
#include "rq/scheduler/htcondor/jobs.hpp"
#include "rq/scheduler/script/launcher.hpp"

namespace rq::htcondor {
namespace {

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

/// `path`, if a submit description can name it. Throws UnsupportedError.
std::string transferable(const std::string& path, std::string_view separators = "") {
  if (nearest_text(path) == path && trim(path) == path && path.find_first_of(separators) == std::string::npos)
    return path;
  throw UnsupportedError("HTCondor cannot transfer files by the name " + in_quotes(path) +
                         "; use a plainer one");
}

std::string submit_string(std::string_view text) {
  return without_macros(string_literal(nearest_text(text)));
}

/// The user's submit commands. Those that rq also writes are kept apart, to be joined with rq's; `others` are
/// sent as they are.
struct SortedDirectives {
  Strings requirements;
  Strings gpu_requirements;
  Strings removals{fmt::format("({})", held_for_fault)};
  Strings concurrency_limits;
  Strings input_files;
  Strings others;
  bool names_error_file = false;
  /// These are left to condor_submit, because they have its macros.
  std::string output;
  bool names_directory = false;
};

SortedDirectives sort_directives(const Strings& directives, bool transfers = false) {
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
    } else if (transfers && replace_all(key, "_", "") == "transferinputfiles") {
      if (!value.empty()) sorted.input_files.push_back(value);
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

// HTCondor's own default is to discard the output.
std::string output_pattern(const Submission& submission, bool in_sandbox) {
  if (submission.output.empty()) return "condor-%A.%a.out";
  // HTCondor empties its output files, and in a sandbox the launcher cannot add to them.
  const bool needs_new_file = in_sandbox && submission.appends && !submission.output.starts_with("/dev/") &&
                              !contains_any(replace_all(submission.output, "%%", ""), {"%A", "%j"});
  return needs_new_file ? submission.output + ".%A" : submission.output;
}

class Description {
 public:
  Description(const Submission& submission, const SiteSettings& site)
      : submission_(submission),
        sent_(size_to_request(submission)),
        site_(site),
        launcher_{.sandbox = sandbox_of(site)},
        directives_(sort_directives(submission.directives, !launcher_.sandbox.empty())) {}

  Invocation build() {
    const Path script = submission_.folder / "job.sh";
    if (nearest_text(script.string()) != script.string()) {
      throw UnsupportedError("HTCondor cannot run a script in " + in_quotes(submission_.folder.string()) +
                             "; set site.spool_dir to a folder with a plainer name");
    }
    set("executable", without_macros(script.string()));
    set("arguments", "$(Cluster) $(Process) " + index_macro());
    if (launcher_.sandbox.empty()) {
      set("transfer_executable", "false");
      set("should_transfer_files", "NO");
      add_paths();
    } else {
      add_transfers();
      add_submit_side_paths();
    }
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

  void set_output(const std::string& path) {
    set("output", path);
    set("error", path);
  }

  std::string output_with_macros(std::string_view pattern) const {
    const OutputFields macros{"$(Cluster).$(Process)", "$(Cluster)", index_macro(),
                              without_macros(nearest_text(submission_.name))};
    return expand_output(pattern, macros, without_macros);
  }

  // The folder is copied as the job starts, so it has the updates that were made while the job waited.
  void add_transfers() {
    set("transfer_executable", "true");
    set("should_transfer_files", "YES");
    Strings files;
    for (const std::string& file : concat({submission_.folder.string()}, submission_.files))
      files.push_back(without_macros(transferable(file, ",")));
    set("transfer_input_files", join(concat(std::move(files), directives_.input_files), ", "));
    // Otherwise a job that is removed, or that reaches its time limit, leaves no output.
    set("stream_output", "true");
    set("stream_error", "true");
  }

  // The job cannot open these paths itself, so HTCondor does it on the access point.
  void add_submit_side_paths() {
    if (!directives_.names_directory)
      set("initialdir", without_macros(transferable(submission_.directory.string())));
    if (submission_.output.empty() && !directives_.output.empty()) return set_output(directives_.output);
    set_output(output_with_macros(transferable(output_pattern(submission_, true))));
  }

  void add_paths() {
    const std::string directory = submission_.directory.string();
    launcher_.enter_directory = !is_plain_path(directory) && !directives_.names_directory;
    if (!directives_.names_directory)
      set("initialdir", launcher_.enter_directory ? without_macros(submission_.folder.string()) : directory);
    if (submission_.output.empty() && !directives_.output.empty()) return set_output(directives_.output);
    const std::string pattern = output_pattern(submission_, false);
    // HTCondor empties its output files, where the launcher adds to them.
    const bool plain = !submission_.appends && !launcher_.enter_directory && is_plain_path(pattern) &&
                       (!contains(pattern, "%x") || is_plain_path(submission_.name));
    if (plain) {
      set_output(output_with_macros(pattern));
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
    // The requirements go into an attribute of their own, so that an update can replace them and keep the
    // clauses that condor_submit adds. condor_submit adds this machine's platform too, unless it sees the
    // platform named.
    const std::string requirements = all_requirements(directives_);
    const std::string words = lower_case(requirements);
    const bool names_platform = contains(words, "arch") || contains(words, "opsys");
    set("+RqRequirements", requirements);
    set("requirements", "MY.RqRequirements" + (names_platform ? " && (true || " + requirements + ")" : ""));
    set("periodic_remove", join(directives_.removals, " || "));
    if (submission_.array && submission_.array->throttle) {
      // Unlike max_materialize, this leaves every task in the queue, where it can be seen, edited and
      // removed. The array gets a concurrency limit of its own, of which each task takes such a share that
      // only `throttle` tasks fit.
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
  LauncherPlan launcher_;
  SortedDirectives directives_;
  std::string text_;
};

}  // namespace

bool has_own_indices(const Submission& submission) {
  return submission.array && submission.array->indices.back() + 1 != std::ssize(submission.array->indices);
}

std::string sandbox_of(const SiteSettings& site) {
  return site.setting("shared_filesystem", "true") == "true" ? "" : R"("$_CONDOR_SCRATCH_DIR")";
}

Invocation describe_submission(const Submission& submission, const SiteSettings& site) {
  check_supported(submission.sent.size, submission.qos);
  // Some versions queue one job for "queue 0".
  if (submission.array && submission.array->indices.empty())
    throw InputError("an array needs at least one task");
  return Description(submission, site).build();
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
        "on HTCondor, rq can ask for a whole machine only when it submits a job; cancel the job and submit "
        "it again");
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
  const bool stays = change.from_partition == change.to_partition && !change.to_partition.empty();
  if (stays && !change.directives_follow_size && change.edited.empty()) return edits;
  for (const std::string& directive : directives.others) {
    const auto [key, value] = split_command(directive);
    if (key.starts_with('+') && !contains(value, "$") && !size_part_of(key))
      edits.push_back(key.substr(1) + "=" + value);
    if (key == "priority" && has(change.edited, directive)) edits.push_back("JobPrio=" + value);
  }
  return edits;
}

bool is_editable(const std::string& directive, bool removes) {
  const auto [key, value] = split_command(directive);
  return key == "requirements" ||
         (!removes && !contains(value, "$") && (key.starts_with('+') || key == "priority"));
}

JobFiles job_files(const Submission& submission, const SiteSettings& site) {
  const SortedDirectives directives = sort_directives(submission.directives);
  // Paths with macros of their own are known only to condor_submit.
  if (directives.names_directory) return {};
  JobFiles files{.directory = submission.directory};
  if (submission.output.empty() && !directives.output.empty()) return files;
  const FieldRules rules{.task = has_own_indices(submission) ? "%A.%j" : "%A.%a", .job = "%A.0"};
  files.output = files_pattern(output_pattern(submission, !sandbox_of(site).empty()), submission,
                               submission.name, rules);
  for (const std::string& directive : directives.others) {
    const auto [key, value] = split_command(directive);
    if (key == "error")
      files.error = files_pattern(pattern_for_macros(value).value_or(""), submission, "", rules);
  }
  return files;
}

}  // namespace rq::htcondor
