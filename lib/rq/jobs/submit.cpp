#include "rq/jobs/submit.hpp"

#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "rq/agent/packs/packer.hpp"
#include "rq/jobs/directives.hpp"
#include "rq/jobs/dispatch/dispatcher.hpp"
#include "rq/jobs/id_mixups.hpp"
#include "rq/jobs/output_pattern.hpp"
#include "rq/jobs/rows/row_keys.hpp"
#include "rq/jobs/waiting/parents.hpp"
#include "rq/os/snapshot.hpp"
#include "rq/site/check.hpp"

namespace rq {
namespace {

/// Enough to fill arrays from interleaved rows, and few enough for a short transaction.
constexpr std::size_t jobs_per_dispatch = 10'000;

// The shell's spelling of the folder, since compute nodes may know the link and not its target.
Path working_directory() {
  Path spelled = os::variable("PWD");
  std::error_code error;
  if (spelled.is_absolute() && std::filesystem::equivalent(spelled, ".", error)) return spelled;
  Path real = std::filesystem::current_path(error);
  if (error) throw InputError("the current folder is gone; change to another");
  return real;
}

std::string name_of_command(const Strings& command) {
  const bool by_shell = command.size() == 4 && command[1] == "-c" && command[2] == "--";
  const auto words =
      by_shell ? split_words(command.back(), " \t\n;|&<>()") : std::vector<std::string_view>{command.front()};
  std::string name = words.empty() ? "" : Path(words.front()).filename().string();
  return name.empty() ? "job" : name;
}

// The job would wait its turn, and then fail to start.
void check_length(const Strings& command) {
  // Linux's MAX_ARG_STRLEN.
  constexpr std::size_t longest_word = std::size_t{128} * 1024 - 1;
  static const auto room =
      static_cast<std::size_t>(sysconf(_SC_ARG_MAX)) - os::Environment::current().serialized().size();
  std::size_t total = 0;
  for (const std::string& word : command) {
    total += word.size() + 1 + sizeof(char*);
    if (word.size() <= longest_word && total <= room) continue;
    throw InputError(
        fmt::format("the command is too long to run, since Linux takes {} bytes in a word and {} in all; "
                    "put it in a script, or its arguments in a file",
                    longest_word, room));
  }
}

// A script that has such a flag in its text probably takes it.
void note_late_flags(const Site& site, const Script& script, const Strings& flags) {
  std::vector<std::string_view> code = split_lines(script.text);
  std::erase_if(code, [](std::string_view line) { return trim(line).starts_with('#'); });
  for (const std::string& flag : flags) {
    if (std::ranges::any_of(code, [&](std::string_view line) { return contains(line, flag); })) continue;
    return site.note(
        fmt::format("{} comes after the script, so the script gets it; if it is for rq, put it before {}",
                    flag, script.path));
  }
}

void prepare_interactive(const Site& site, SubmitRequest& request) {
  if (!site.scheduler().traits().runs_interactive) {
    throw UnsupportedError(fmt::format(
        "rq runs interactive jobs only on Slurm and local, and this site has {}; use its own command, "
        "and rq-match to choose the queue",
        site.backend().name));
  }
  if (request.options.array) throw InputError("an interactive job cannot be an array");
  if (!request.script.empty() || !request.words.empty()) return;
  const std::string shell = os::variable("SHELL");
  request.words = {shell.empty() ? "/bin/bash" : shell};
  if (request.options.name.empty()) request.options.name = "interactive";
}

SubmitRequest::Source read_source(const Site& site, const SubmitRequest& request) {
  auto script = request.script.empty() ? std::nullopt : std::optional{capture_script(request.script)};
  Directives directives = gather_directives(site, script ? &*script : nullptr, request.directives);
  return {std::move(script), std::move(directives)};
}

class Submitter {
 public:
  Submitter(const Site& site, SubmitRequest& request, const SubmitListener& listener,
            DispatchOptions dispatch)
      : site_(site), request_(request), listener_(listener), dispatch_(std::move(dispatch)) {
    if (!request.source) request.source = read_source(site, request);
    std::optional<Script>& script = request.source->script;
    const Directives& directives = request.source->directives;
    add_directives(request.options, directives);
    note_ledger_ids(site, directives.dependencies);
    if (script) note_late_flags(site, *script, request.late_flags);
    if (request.options.name.empty() && script) request.options.name = Path(script->path).filename().string();
    summary_.waits = directives.wait;
    if (script && !directives.interpreter.empty()) script->interpreter = directives.interpreter;
    if (!script && request.words.empty() && !directives.command.empty()) {
      request.words = {"/bin/sh", "-c", "--", directives.command};
      if (request.options.name.empty()) request.options.name = "wrap";
    }
    if (request.interactive) prepare_interactive(site, request);
    if (!script) require_something_to_run(request);
    const Path& here = here_ = working_directory();
    base_ = {.interpreter = script ? script->interpreter : Strings{},
             .arguments = request.words,
             .script_name = script ? script->path : "",
             .directory = (directives.directory.empty() ? here : here / directives.directory).string(),
             .directives = directives.options,
             .file_mode_mask = os::file_mode_mask(),
             .defer = request.defer,
             .interactive = request.interactive,
             .on_terminal = request.on_terminal};
    if (directives.asks_for_own_path && script && script->path != "-") {
      base_.script_folder = (here / script->path).lexically_normal().parent_path().string();
      if (!os::is_writable(base_.script_folder))
        site.note(
            fmt::format("{}: the scheduler will not know this script's folder, since rq cannot write in it",
                        script->path));
    }
    bundle_.emplace(site, script ? std::optional{std::move(script->text)} : std::nullopt);
    parents_.emplace(site, bundle_->name(), request.options);
  }

  SubmitSummary run() {
    if (request_.batch.empty()) {
      JobOptions& options = request_.options;
      if (options.name.empty()) options.name = name_of_command(request_.words);
      measure_inputs(options);
      complete_labels(options);
      check_queue_names(site_.profile(), options.request);
      OutgoingJob first = outgoing_for(options, nullptr);
      begin(options.jobs(), options.count || options.array);
      add(std::move(first), options, nullptr);
    } else {
      const os::Snapshot file(request_.batch);
      // A mistake in the flags is said once, and not for each row.
      if (!request_.is_sheet) parents_->parents_of(request_.options, 0);
      begin(check_rows(rows_of(file)), true);
      BatchReader rows = rows_of(file);
      RowKeys keys(site_, request_.options.key);
      while (const JobOptions* const options = rows.next()) {
        const bool shares_key = !options->key.empty() && !rows.has_own_key();
        if (shares_key) keys.begin_row(rows);
        add(outgoing_for(*options, &rows), *options, shares_key ? &keys : nullptr);
      }
    }
    flush();
    return summary_;
  }

 private:
  BatchReader rows_of(const os::Snapshot& file) const {
    TextReader text = TextReader::open(file.path(), file.name());
    if (!request_.is_sheet) return {std::move(text), request_.options};
    JobOptions pattern = request_.options;
    pattern.words = request_.words;
    return {std::move(text), Sheet(std::move(pattern))};
  }

  // Returns the number of jobs.
  Count check_rows(BatchReader rows) {
    Count jobs = 0;
    RowKeys keys(site_, request_.options.key);
    rows.read_all([&](const std::string& text) { site_.note(text); }, listener_.reading,
                  [&](const JobOptions& options) {
                    check_row(options, rows, keys);
                    jobs += options.jobs();
                  });
    if (rows.malformed() > 0) {
      throw InputError(
          fmt::format("{} malformed; nothing was submitted",
                      counted(rows.malformed(), "row") + (rows.malformed() == 1 ? " is" : " are")));
    }
    if (jobs == 0) site_.note("the batch has no rows");
    return jobs;
  }

  void check_row(const JobOptions& options, const BatchReader& rows, RowKeys& keys) {
    const OutgoingJob outgoing = outgoing_for(options, &rows);
    if (rows.has_own_key() && rows.may_name_parents()) parents_->add_row_key(options.key);
    if (!options.key.empty() && !rows.has_own_key()) keys.check_unchanged(outgoing, options.jobs());
    check_queue_names(site_.profile(), options.request);
    if (outgoing.spec.lacks_input()) return;
    const ResolvedRequest resolved = resolve(site_.profile(), options.request);
    agent_options_of(outgoing.spec, resolved);
    if (const Strings written = resolved.list(&Layer::directives); !written.empty())
      profile_directives(site_.scheduler(), written);
  }

  // What all the jobs of a row, or of the command line, have in common. Throws InputError.
  OutgoingJob outgoing_for(const JobOptions& options, const BatchReader* rows) {
    OutgoingJob outgoing{.job = {.name = options.name, .key = options.key},
                         .spec = base_,
                         .row = rows != nullptr ? rows->row() : 1};
    outgoing.parents = parents_->parents_of(options, outgoing.row);
    if (request_.hold) outgoing.job.wants_hold = true;
    JobSpec& spec = outgoing.spec;
    spec.request = options.request;
    spec.retries = options.retries;
    if (options.words) spec.arguments = *options.words;
    if (!options.command.empty()) {
      spec.interpreter.clear();
      spec.arguments = options.command;
    }
    if (spec.interpreter.empty() && (spec.arguments.empty() || spec.arguments.front().empty()))
      throw InputError("there is nothing to run; give the row a command, or name a script for all rows");
    check_length(spec.arguments);
    if (outgoing.job.name.empty()) outgoing.job.name = name_of_command(spec.arguments);
    for (const std::string& path : outgoing.parents ? options.inputs : Strings{})
      spec.inputs.push_back(here_ / path);

    const bool names_key = has_field(options.output, 'k');
    if (names_key && options.key.empty())
      throw InputError("--output has %k, but the job has no key; give it one with --key");
    spec.output = names_key ? fill_field(options.output, 'k', options.key) : options.output;
    // A row's own file is opened by the job itself, so that rows with different ones can share an array.
    const bool is_own = rows != nullptr && (rows->has_own_output() || (names_key && rows->has_own_key()));
    if (auto path = is_own && options.jobs() == 1 ? literal_path(spec.output) : std::nullopt) {
      spec.own_output = std::move(*path);
      spec.output.clear();
    }
    return outgoing;
  }

  void begin(Count total, bool several) {
    summary_.jobs = total;
    summary_.several = several;
    if (listener_.starting) listener_.starting(summary_);
    dispatch_.bundle = &*bundle_;
    dispatch_.on_sent = [&](Count jobs) { count_progress(jobs); };
    dispatcher_.emplace(site_, dispatch_);
  }

  void count_progress(Count more) {
    sent_ += more;
    if (listener_.sending)
      listener_.sending(sent_, static_cast<double>(sent_) / static_cast<double>(summary_.jobs));
  }

  // `shared_key` is for a row that has the key of the whole batch.
  void add(OutgoingJob outgoing, const JobOptions& options, RowKeys* shared_key) {
    JobSpec& spec = outgoing.spec;
    const Count row = outgoing.row;
    for (Count job = 0; job < options.jobs(); ++job) {
      if (options.array) {
        spec.ordinal = spec.array_index = options.array->indices[job];
        spec.throttle = options.array->throttle;
        outgoing.copies = std::min(options.jobs(), spec.throttle.value_or(max_count));
        if (spec.throttle && !request_.batch.empty()) spec.array_row = row;
      } else if (options.count || !request_.batch.empty()) {
        spec.ordinal = options.count ? job : row - 1;
      }
      if (!options.key.empty())
        spec.key_part = outgoing.job.key_part = shared_key != nullptr ? shared_key->next_part() : job;
      // The user's own array goes out whole, as by the scheduler's command.
      if (waiting_.size() >= jobs_per_dispatch && (!options.array || job == 0)) flush();
      waiting_.push_back(outgoing);
      ++added_;
    }
  }

  void flush() {
    if (waiting_.empty()) return;
    dispatcher_->dispatch(waiting_);
    // A job that comes alone waits for a pass, which gathers those of many commands.
    if (summary_.several && !request_.gathers) pack_at_once(site_, waiting_, &*bundle_);
    count_progress(added_ - sent_);
    if (listener_.dispatched) listener_.dispatched(waiting_);
    waiting_.clear();
  }

  const Site& site_;
  SubmitRequest& request_;
  const SubmitListener& listener_;
  DispatchOptions dispatch_;
  SubmitSummary summary_;
  Path here_;
  JobSpec base_;
  std::optional<Bundle> bundle_;
  std::optional<ParentFinder> parents_;
  std::optional<Dispatcher> dispatcher_;
  std::vector<OutgoingJob> waiting_;
  Count added_ = 0;
  Count sent_ = 0;
};

}  // namespace

void require_something_to_run(const SubmitRequest& request) {
  if (request.script.empty() &&
      (request.words.empty() ? request.batch.empty() || request.is_sheet : request.words.front().empty()))
    throw InputError("there is nothing to run; name a script, or a command after --, or give --batch");
}

SubmitSummary submit(const Site& site, SubmitRequest request, const SubmitListener& listener,
                     DispatchOptions dispatch) {
  require_scheduler(site);
  return Submitter(site, request, listener, std::move(dispatch)).run();
}

}  // namespace rq
