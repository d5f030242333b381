#include "simulator/world.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include "rq/agent/packs/store.hpp"
#include "rq/jobs/cancel.hpp"
#include "rq/jobs/waiting/again.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/submissions.hpp"
#include "rq/prune/prune.hpp"
#include "simulator/agent.hpp"

namespace rq::simulator {
namespace {

const Backend& simulated_backend() {
  static const Backend backend{.name = "simulated", .directive_prefix = "#SIM"};
  return backend;
}

}  // namespace

SubmitRequest request_for(const std::string& name) {
  return {.options = {.request = {.flags = {.cores = 1, .mem = GiB, .time = 10min}}, .name = name},
          .words = {"work"}};
}

World::World(const std::string& tables, const std::string& site_keys)
    : folder_(std::filesystem::temp_directory_path() / ("rq-world-" + os::random_token())),
      parts_{.name = "test",
             .backend = &simulated_backend(),
             .scheduler = scheduler_,
             .ledger = ledger_.shared(),
             .spool = Spool(folder_ / "spool", folder_ / "spool", true),
             .clock = clock_,
             .processes = processes_,
             .note = [this](const std::string& text) { notes.push_back(text); },
             .snapshots = std::make_shared<Snapshots>([this](const Site&) { return scheduler_->snapshot(); }),
             .profile_file = "profile.toml",
             .with_profile =
                 [this](Site::Parts parts, const std::string& file) {
                   if (!profiles_.contains(file)) throw InputError("cannot read " + file);
                   parts.profile = profiles_.at(file);
                   parts.profile_file = file;
                   return parts;
                 }} {
  checker_.emplace(ledger(), scheduler());
  clock_->on_sleep = [this](Milliseconds duration) { wait(duration); };
  connect_hooks();
  write_profile(tables, site_keys);
}

World::~World() { os::remove_tree(folder_); }

void World::connect_hooks() {
  scheduler_->hooks = {
      .identify = [this](Task& task) { identify(task); },
      .on_call =
          [this] {
            if (sqlite3_txn_state(ledger_.connection(), nullptr) != SQLITE_TXN_NONE)
              throw Violation("the ledger is held during a call to the scheduler");
          },
      .on_the_way =
          [this](std::span<const Task> tasks) {
            if (!meanwhile || processes_->running() > 1) return;
            for (const Task& task : tasks) on_the_way_.insert(task.job.id);
            meanwhile();
            on_the_way_.clear();
          },
      .on_refused = [this](const Task& task) { checker_->refused.insert(task.job.id); },
      .on_queued = [this](const Task& task, Growth growth) { checker_->check_queued(task, growth); },
      .on_start = [this](const Task& task) { checker_->check_start(task); },
      .on_touch =
          [](const Task& task) {
            if (task.job.id == 0) throw Violation("rq cancels or changes another tool's job");
          }};
}

void World::identify(Task& task) const {
  const auto submission = find_submission_by_token(ledger(), task.record.token);
  for (Job& job : submission ? jobs_of_submission(ledger(), submission->id) : std::vector<Job>{}) {
    if (job.task_index == task.record.index) task.job = std::move(job);
  }
  if (task.job.id == 0) throw Violation("a job was sent that the ledger does not have");
  const std::optional<Pack> pack = find_pack(ledger(), task.job.id);
  if (!pack) {
    task.behaviour = behaviour_of(task.job);
    return;
  }
  task.agent =
      std::make_shared<SimulatedAgent>(pack->folder, pack->slots, pack->linger,
                                       [this](const Order& order) -> Task& { return begin_packed(order); });
}

Task& World::begin_packed(const Order& order) const {
  const Job known = job(order.job);
  Task& task =
      scheduler_->packed.emplace_back(Task{.record = {.state = State::running, .runs = {{.cores = 0}}},
                                           .job = known,
                                           .behaviour = behaviour_of(known)});
  checker_->check_packed(task);
  return task;
}

void World::write_profile(const std::string& tables, const std::string& site_keys) {
  write_other_profile(parts_.profile_file, tables, site_keys);
  parts_.profile = profiles_.at(parts_.profile_file);
}

void World::write_other_profile(const std::string& file, const std::string& tables,
                                const std::string& site_keys) {
  const std::string text = fmt::format("[site]\nname = \"test\"\n{}\n{}", site_keys, tables);
  profiles_[file] = std::make_shared<Profile>(parse_profile(text, file, {}).checked());
  if (tables.empty()) profiles_.erase(file);
}

void World::show_work_folder(bool is_there) const {
  is_there ? os::make_folders(work_folder()) : os::remove_tree(work_folder());
}

std::string World::write_file(const std::string& name, const std::string& text) const {
  os::write_file(folder_ / name, text);
  return folder_ / name;
}

bool World::run(const std::function<void(const Site&)>& command) {
  processes_->start(std::exchange(kill_at, std::nullopt));
  std::exception_ptr failure;
  try {
    const auto profile = std::exchange(next_profile, std::nullopt);
    command(Site(profile ? parts_.with_profile(parts_, *profile) : parts_));
  } catch (const Killed&) {
    failure = nullptr;
  } catch (const Error&) {
    // A commit that the kill undid comes back as an Error.
    if (!processes_->is_killed()) failure = std::current_exception();
  }
  const bool killed = processes_->finish();
  checker_->check_ledger();
  if (failure) std::rethrow_exception(failure);
  return !killed;
}

std::vector<OutgoingJob> World::submit(SubmitRequest request, bool by_manager) {
  const std::string& name = request.options.name;
  if (const auto& array = request.options.array; array && array->throttle)
    promises().throttles[name] = *array->throttle;
  promises().accounts[name] = profiles_.at(next_profile.value_or(parts_.profile_file))->site.account;
  for (const auto& [words, needs_success] :
       {std::pair{&request.options.after, true}, {&request.options.after_any, false}}) {
    for (const JobId parent : words->empty() ? std::vector<JobId>{} : Selector::parse(*words).ids)
      promises().parents[name].push_back({parent, needs_success});
  }
  std::vector<OutgoingJob> results;
  const bool is_held = request.hold;
  const std::string own_name = name;
  const auto keep = [&](std::span<const OutgoingJob> jobs) {
    for (const OutgoingJob& outgoing : jobs) {
      if (outgoing.has_job()) promises().printed.insert(outgoing.job.id);
      if (is_held && outgoing.has_job() && outgoing.decision != Decision::existing &&
          outgoing.job.name == own_name && !released_.contains(outgoing.job.id))
        promises().held.insert(outgoing.job.id);
      results.push_back(outgoing);
    }
  };
  run([&](const Site& site) {
    if (by_manager)
      return keep(submit_for_workflow(site, existing_workflow(ledger(), workflow.value().id),
                                      {.request = std::move(request)}));
    rq::submit(site, std::move(request), {.dispatched = keep});
  });
  return results;
}

PassReport World::pass() {
  PassReport report;
  run([&](const Site& site) {
    report = run_pass(site, PassScope::everything,
                      [&](const Pool&, const SiteSettings&) { return read_demand(demand, "me"); });
  });
  for (const Limit& limit : parts_.profile->limits) {
    if (limit.period && !is_busy()) checker_->check_spending(*limit.period, clock_->now());
  }
  return report;
}

void World::cancel(const std::vector<JobId>& ids) {
  if (!run([&](const Site& site) { cancel_jobs(site, ids); })) return;
  for (const JobId id : ids) {
    if (!on_the_way_.contains(id)) promises().cancelled.insert(id);
  }
}

std::vector<HoldOutcome> World::set_hold(const std::vector<JobId>& ids, bool held) {
  for (const JobId id : ids) {
    if (!held) promises().held.erase(id);
    if (!held) promises().abandoned.erase(id);
    if (!held) released_.insert(id);
  }
  std::vector<HoldOutcome> outcomes;
  run([&](const Site& site) { outcomes = rq::set_hold(site, ids, held); });
  for (const HoldOutcome& outcome : outcomes) {
    using enum HoldOutcome::Kind;
    if (held && (outcome.kind == changed || outcome.kind == unchanged))
      promises().held.insert(outcome.job.id);
  }
  return outcomes;
}

std::vector<OutgoingJob> World::again(const std::vector<JobId>& ids, const UpdateRequest& change) {
  for (const JobId id : ids) {
    promises().again.insert(id);
    promises().cancelled.erase(id);
    promises().held.erase(id);
    released_.insert(id);
  }
  // Their children come back with them.
  promises().abandoned.clear();
  std::vector<OutgoingJob> results;
  run([&](const Site& site) { results = run_again(site, {.ids = ids}, change); });
  return results;
}

void World::prune(Instant until) {
  check_prune_time(*parts_.profile, until, clock_->now());
  for (const Job& job : selected_jobs(ledger(), {})) {
    if (job.ended && job.ended < until) promises().prunable.insert(job.id);
  }
  run([&](const Site& site) { drop_old_jobs(site.ledger(), until, site.now(), [](Count) {}); });
}

void World::begin_workflow() {
  run([&](const Site& site) { workflow = rq::begin_workflow(site, "manager", {}, false); });
  if (workflow) ledger().run("UPDATE workflow SET owner = 'elsewhere' WHERE id = ?", workflow->id);
}

void World::keep_workflow_alive() {
  run([&](const Site& site) { rq::keep_workflow_alive(site, workflow.value()); });
}

void World::end_workflow(bool in_order) {
  Workflow ending = std::exchange(workflow, std::nullopt).value();
  for (const Job& job : selected_jobs(ledger(), ending.jobs())) {
    if (!released_.contains(job.id)) promises().abandoned.insert(job.id);
  }
  if (in_order && run([&](const Site& site) { rq::end_workflow(site, ending); })) return;
  ledger().run("UPDATE workflow SET owner = 'login/boot/0/0' WHERE id = ?", ending.id);
}

void World::restore_backup_after(const std::function<void()>& work) { ledger_.restore_after(work); }

Count World::ledger_steps(const std::function<void()>& work) {
  Count steps = 0;
  const auto count = [](void* total) {
    ++*static_cast<Count*>(total);
    return 0;
  };
  sqlite3_progress_handler(ledger_.connection(), 1, count, &steps);
  work();
  sqlite3_progress_handler(ledger_.connection(), 0, nullptr, nullptr);
  return steps;
}

Count World::events(const std::string& kind) const {
  return ledger().value<Count>("SELECT count(*) FROM event WHERE kind = ?", kind).value();
}

void World::run_to_the_end() {
  constexpr Count most_idle_passes = 5;
  // Each wait is longer than any job, so that passes without a change mean that none will come.
  for (Count idle = 0; idle < most_idle_passes && has_unfinished_jobs(ledger(), "test");) {
    const auto before = std::pair{scheduler_->tasks.size(), count_by_state(ledger(), {})};
    wait(2h);
    pass();
    idle = before == std::pair{scheduler_->tasks.size(), count_by_state(ledger(), {})} ? idle + 1 : 0;
  }
  checker_->check_all_ended(clock_->now());
}

Job World::job(JobId id) const { return find_job(ledger(), id).value(); }

}  // namespace rq::simulator
