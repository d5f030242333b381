#include "rq/jobs/submit.hpp"

#include <fmt/format.h>

#include "rq/jobs/cancel.hpp"
#include "rq/jobs/directives.hpp"
#include "rq/jobs/dispatcher.hpp"
#include "rq/jobs/receipts.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/os/snapshot.hpp"
#include "rq/watch/wait.hpp"

namespace rq {
namespace {

/// Enough to fill arrays from interleaved rows, and few enough for a short transaction.
constexpr std::size_t orders_per_dispatch = 10'000;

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

std::vector<Dependency> parents_named(const Site& site, const SubmitCommand& command) {
  std::vector<Dependency> parents;
  for (const auto& [selector, needs_success] :
       {std::pair{&command.after, true}, {&command.after_any, false}}) {
    if (!*selector) continue;
    const std::vector<JobId> ids = selected_ids(site.ledger(), **selector);
    if (ids.empty()) throw InputError("no job matches what this one is to wait for");
    for (const JobId id : ids) parents.push_back({id, needs_success});
  }
  return parents;
}

class Submitter {
 public:
  Submitter(const Site& site, SubmitCommand& command) : site_(site), command_(command) {
    site.profile();
    auto script = command.script.empty() ? std::nullopt : std::optional{capture_script(command.script)};
    const Directives directives = gather_directives(site, script ? &*script : nullptr, command.directives);
    add_directives(command.options, directives);
    if (command.options.name.empty() && script) command.options.name = Path(script->path).filename().string();
    command.wait = command.wait || directives.wait;
    const Path here = working_directory();
    base_ = {.interpreter = script ? script->interpreter : Strings{},
             .arguments = command.words,
             .directory = (directives.directory.empty() ? here : here / directives.directory).string(),
             .directives = directives.others,
             .file_mode_mask = os::file_mode_mask(),
             .defer = command.defer};
    bundle_.emplace(site, script ? std::optional{std::move(script->text)} : std::nullopt);
  }

  Exit run() {
    if (command_.batch.empty()) {
      JobOptions& options = command_.options;
      if (options.name.empty()) options.name = name_of_command(command_.words);
      complete_labels(options);
      check_queue_names(site_.profile(), options.request);
      begin(options.jobs(), options.count || options.array);
      add(options, 1, true, false);
    } else {
      const os::Snapshot file(command_.batch);
      const auto rows = [&] {
        return BatchReader(TextReader::open(file.path(), file.name()), command_.options);
      };
      begin(check_rows(rows()), true);
      BatchReader batch = rows();
      while (const JobOptions* const options = batch.next())
        add(*options, batch.row(), batch.has_own_key(), batch.has_own_output());
    }
    flush();
    progress_.reset();
    const Exit status = receipts_->finish();
    if (!command_.wait || site_.is_dry_run()) return status;
    site_.console().flush();
    const Exit awaited = wait_for_jobs(site_, awaited_);
    return status == Exit::done || (status == Exit::unreachable && std::ssize(awaited_) == total_) ? awaited
                                                                                                   : status;
  }

 private:
  // Returns the number of jobs.
  Count check_rows(BatchReader rows) {
    Count jobs = 0;
    rows.read_all(site_.console(), [&](const JobOptions& options) {
      if (options.command.empty() && base_.arguments.empty() && base_.interpreter.empty()) {
        throw InputError("there is nothing to run; give the row a command, or name a script for all rows");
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
    total_ = total;
    receipts_.emplace(site_.console(), command_.output,
                      Receipts::Options{several, !command_.batch.empty(), site_.is_dry_run()});
    dispatcher_.emplace(site_,
                        DispatchOptions{.bundle = &*bundle_,
                                        .parents = parents_named(site_, command_),
                                        .preview = [&](const Invocation& call) { receipts_->preview(call); },
                                        .on_sent = [&](Count jobs) { show_progress(jobs); }});
    progress_.emplace("submitting");
  }

  void show_progress(Count more) {
    sent_ += more;
    progress_->show(sent_, static_cast<double>(sent_) / static_cast<double>(total_));
  }

  void add(const JobOptions& options, Count row, bool own_key, bool own_output) {
    Order order{.job = {.name = options.name, .key = options.key}, .spec = base_};
    JobSpec& spec = order.spec;
    spec.request = options.request;
    spec.retries = options.retries;
    if (!options.command.empty()) {
      spec.interpreter.clear();
      spec.arguments = options.command;
    }
    if (order.job.name.empty()) order.job.name = name_of_command(spec.arguments);
    // A row's own file is opened by the job itself, so that rows with different ones can share an array.
    const bool literal = own_output && options.jobs() == 1 && !contains(options.output, "%");
    (literal ? spec.own_output : spec.output) = options.output;
    for (Count job = 0; job < options.jobs(); ++job) {
      if (options.array) {
        spec.ordinal = spec.array_index = options.array->indices[job];
        spec.throttle = options.array->throttle;
      } else if (options.count || !command_.batch.empty()) {
        spec.ordinal = options.count ? job : row - 1;
      }
      if (!options.key.empty()) order.job.key_part = own_key ? job : added_;
      // An array's throttle holds only if it goes out whole.
      if (orders_.size() >= orders_per_dispatch && (!spec.throttle || job == 0)) flush();
      orders_.push_back(order);
      rows_.push_back(row);
      ++added_;
    }
  }

  void flush() {
    if (orders_.empty()) return;
    const std::vector<Outcome> outcomes = dispatcher_->dispatch(std::exchange(orders_, {}));
    for (std::size_t at = 0; at < outcomes.size(); ++at) {
      const Outcome& outcome = outcomes[at];
      receipts_->add(outcome, rows_[at]);
      if (command_.wait && outcome.has_job()) awaited_.push_back(outcome.job.id);
    }
    rows_.clear();
    show_progress(added_ - sent_);
    site_.console().flush();
  }

  const Site& site_;
  SubmitCommand& command_;
  JobSpec base_;
  std::optional<Bundle> bundle_;
  std::optional<Receipts> receipts_;
  std::optional<Dispatcher> dispatcher_;
  std::optional<Progress> progress_;
  std::vector<Order> orders_;
  std::vector<Count> rows_;
  std::vector<JobId> awaited_;
  Count total_ = 0;
  Count added_ = 0;
  Count sent_ = 0;
};

}  // namespace

Exit submit(const Site& site, SubmitCommand command) { return Submitter(site, command).run(); }

}  // namespace rq
