#include "rq/jobs/submit.hpp"

#include <fmt/format.h>

#include "rq/jobs/directives.hpp"
#include "rq/jobs/dispatcher.hpp"
#include "rq/ledger/jobs.hpp"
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

std::vector<Dependency> parents_named(const Site& site, const SubmitRequest& request) {
  std::vector<Dependency> parents;
  for (const auto& [selector, needs_success] :
       {std::pair{&request.after, true}, {&request.after_any, false}}) {
    if (!*selector) continue;
    const std::vector<JobId> ids = selected_ids(site.history(), **selector);
    if (ids.empty()) throw InputError("no job matches what this one is to wait for");
    for (const JobId id : ids) parents.push_back({id, needs_success});
  }
  return parents;
}

class Submitter {
 public:
  Submitter(const Site& site, SubmitRequest& request, const SubmitListener& listener)
      : site_(site), request_(request), listener_(listener) {
    auto script = request.script.empty() ? std::nullopt : std::optional{capture_script(request.script)};
    const Directives directives = gather_directives(site, script ? &*script : nullptr, request.directives);
    add_directives(request.options, directives);
    if (request.options.name.empty() && script) request.options.name = Path(script->path).filename().string();
    summary_.waits = directives.wait;
    if (script && !directives.interpreter.empty()) script->interpreter = directives.interpreter;
    if (!script && request.words.empty() && !directives.command.empty()) {
      request.words = {"/bin/sh", "-c", "--", directives.command};
      if (request.options.name.empty()) request.options.name = "wrap";
    }
    require_something_to_run(request);
    const Path here = working_directory();
    base_ = {.interpreter = script ? script->interpreter : Strings{},
             .arguments = request.words,
             .directory = (directives.directory.empty() ? here : here / directives.directory).string(),
             .directives = directives.options,
             .file_mode_mask = os::file_mode_mask(),
             .defer = request.defer};
    if (directives.asks_for_own_path && script && script->path != "-") {
      base_.script_folder = (here / script->path).lexically_normal().parent_path().string();
      if (!os::is_writable(base_.script_folder))
        site.note(
            fmt::format("{}: the scheduler will not know this script's folder, since rq cannot write in it",
                        script->path));
    }
    bundle_.emplace(site, script ? std::optional{std::move(script->text)} : std::nullopt);
  }

  SubmitSummary run() {
    if (request_.batch.empty()) {
      JobOptions& options = request_.options;
      if (options.name.empty()) options.name = name_of_command(request_.words);
      complete_labels(options);
      check_queue_names(site_.profile(), options.request);
      begin(options.jobs(), options.count || options.array);
      add(options, 1, true, false);
    } else {
      const os::Snapshot file(request_.batch);
      const auto rows = [&] {
        return BatchReader(TextReader::open(file.path(), file.name()), request_.options);
      };
      begin(check_rows(rows()), true);
      BatchReader batch = rows();
      while (const JobOptions* const options = batch.next())
        add(*options, batch.row(), batch.has_own_key(), batch.has_own_output());
    }
    flush();
    return summary_;
  }

 private:
  // Returns the number of jobs.
  Count check_rows(BatchReader rows) {
    Count jobs = 0;
    rows.read_all([&](const std::string& text) { site_.note(text); }, listener_.reading,
                  [&](const JobOptions& options) {
                    if (options.command.empty() && base_.arguments.empty() && base_.interpreter.empty()) {
                      throw InputError(
                          "there is nothing to run; give the row a command, or name a script for all rows");
                    }
                    check_queue_names(site_.profile(), options.request);
                    const ResolvedRequest resolved = resolve(site_.profile(), options.request);
                    if (const Strings written = resolved.list(&Layer::directives); !written.empty()) {
                      profile_directives(site_.scheduler(), written);
                    }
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

  void begin(Count total, bool several) {
    summary_.jobs = total;
    summary_.several = several;
    if (listener_.starting) listener_.starting(summary_);
    dispatcher_.emplace(site_, DispatchOptions{.bundle = &*bundle_,
                                               .parents = parents_named(site_, request_),
                                               .on_sent = [&](Count jobs) { count_progress(jobs); }});
  }

  void count_progress(Count more) {
    sent_ += more;
    if (listener_.sending)
      listener_.sending(sent_, static_cast<double>(sent_) / static_cast<double>(summary_.jobs));
  }

  void add(const JobOptions& options, Count row, bool own_key, bool own_output) {
    OutgoingJob outgoing{.job = {.name = options.name, .key = options.key}, .spec = base_, .row = row};
    JobSpec& spec = outgoing.spec;
    spec.request = options.request;
    spec.retries = options.retries;
    if (!options.command.empty()) {
      spec.interpreter.clear();
      spec.arguments = options.command;
    }
    if (outgoing.job.name.empty()) outgoing.job.name = name_of_command(spec.arguments);
    // A row's own file is opened by the job itself, so that rows with different ones can share an array.
    const bool literal = own_output && options.jobs() == 1 && !contains(options.output, "%");
    (literal ? spec.own_output : spec.output) = options.output;
    for (Count job = 0; job < options.jobs(); ++job) {
      if (options.array) {
        spec.ordinal = spec.array_index = options.array->indices[job];
        spec.throttle = options.array->throttle;
        if (spec.throttle && !request_.batch.empty()) spec.array_row = row;
      } else if (options.count || !request_.batch.empty()) {
        spec.ordinal = options.count ? job : row - 1;
      }
      if (!options.key.empty()) outgoing.job.key_part = own_key ? job : added_;
      // The user's own array goes out whole, as by the scheduler's command.
      if (waiting_.size() >= jobs_per_dispatch && (!options.array || job == 0)) flush();
      waiting_.push_back(outgoing);
      ++added_;
    }
  }

  void flush() {
    if (waiting_.empty()) return;
    dispatcher_->dispatch(waiting_);
    count_progress(added_ - sent_);
    if (listener_.dispatched) listener_.dispatched(waiting_);
    waiting_.clear();
  }

  const Site& site_;
  SubmitRequest& request_;
  const SubmitListener& listener_;
  SubmitSummary summary_;
  JobSpec base_;
  std::optional<Bundle> bundle_;
  std::optional<Dispatcher> dispatcher_;
  std::vector<OutgoingJob> waiting_;
  Count added_ = 0;
  Count sent_ = 0;
};

}  // namespace

void require_something_to_run(const SubmitRequest& request) {
  if (request.script.empty() &&
      (request.words.empty() ? request.batch.empty() : request.words.front().empty()))
    throw InputError("there is nothing to run; name a script, or a command after --, or give --batch");
}

SubmitSummary submit(const Site& site, SubmitRequest request, const SubmitListener& listener) {
  require_scheduler(site);
  return Submitter(site, request, listener).run();
}

}  // namespace rq
