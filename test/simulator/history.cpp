#include "simulator/history.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "rq/jobs/update/update.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/usage_blocks.hpp"
#include "rq/site/dry_run.hpp"
#include "simulator/dice.hpp"
#include "simulator/world.hpp"

namespace rq::simulator {
namespace {

constexpr std::uint64_t steps_in_a_history = 30;

class History {
 public:
  explicit History(std::uint64_t seed) : seed_(seed), dice_(seed, 0) {}

  /// Each step has dice of its own, so that any of them can be left out.
  void run(const std::vector<std::uint64_t>& steps) {
    draw_site();
    for (const std::uint64_t step : steps) {
      dice_ = Dice(seed_, step);
      name_ = fmt::format("step{}", step);
      slow_calls_ = dice_.one_in(2);
      if (dice_.one_in(4)) {
        draw_fault();
      } else {
        draw_command();
      }
    }
    stop_faults();
    world_.run_to_the_end();
  }

  Strings log;

 private:
  void tell(const std::string& text) { log.push_back((world_.is_busy() ? "  meanwhile: " : "") + text); }
  SimulatedScheduler::Conditions& conditions() { return world_.scheduler().conditions; }
  std::string draw_queue() { return dice_.pick<std::string>({"a", "b", "big"}); }

  void draw_site() {
    Traits& traits = conditions().traits;
    traits.single_range_arrays = dice_.one_in(3);
    traits.first_index = dice_.between(0, 1);
    traits.min_array_size = dice_.between(1, 2);
    traits.takes_partition_lists = dice_.one_in(2);
    ranks_by_start_ = dice_.one_in(2);
    may_pack_ = dice_.one_in(3);
    if (dice_.one_in(3)) conditions().submit_cap = dice_.between(2, 7);
    tell(fmt::format("site: {}{}submit cap {}, arrays from {} of at least {}{}",
                     ranks_by_start_ ? "ranked by start, " : "",
                     traits.takes_partition_lists ? "takes lists, " : "", conditions().submit_cap.value_or(0),
                     traits.first_index, traits.min_array_size,
                     traits.single_range_arrays ? " in one range" : ""));
    draw_profile(true);
    world_.show_work_folder(true);
    world_.behaviour_of = [seed = seed_](const Job& job) {
      Dice dice(seed, 1000 + job.id);
      return Behaviour{Seconds{dice.one_in(8) ? 800 : dice.between(5, 400)},
                       dice.one_in(8) ? GiB * 2 : MiB * 100, dice.one_in(10) ? 1 : 0};
    };
    world_.meanwhile = [this] {
      if (!slow_calls_) return;
      world_.wait(Seconds{dice_.between(0, 10)});
      if (dice_.one_in(2)) draw_command();
    };
  }

  void draw_profile(bool every_queue) {
    Promises& promises = world_.promises();
    promises.most_cores = dice_.one_in(2) ? std::optional{dice_.between(4, 12)} : std::nullopt;
    promises.most_jobs = dice_.one_in(3) ? std::optional{dice_.between(1, 6)} : std::nullopt;
    promises.most_cores_by_partition.clear();
    std::string limits;
    if (promises.most_cores) limits += fmt::format("[[limit]]\ncores = {}\n", *promises.most_cores);
    if (promises.most_jobs) limits += fmt::format("[[limit]]\njobs = {}\n", *promises.most_jobs);
    if (dice_.one_in(3)) {
      limits += fmt::format("[[limit]]\nqueue = \"a\"\ncores = {}\n",
                            promises.most_cores_by_partition["a"] = dice_.between(4, 6));
    }
    if (dice_.one_in(3)) {
      limits += fmt::format(
          "[pool.p]\ncommand = \"work\"\ndemand = \"demand\"\ndirectory = \"/\"\ntime = "
          "\"10m\"\nmax_allocations = {}\n",
          dice_.between(1, 9));
      if (dice_.one_in(2)) {
        limits +=
            "[pool.q]\ncommand = \"work\"\ndemand_from = \"p\"\ndirectory = \"/\"\ntime = \"10m\"\n"
            "cores = 2\nmax_allocations = 3\n";
      }
    }
    if (dice_.one_in(3))
      limits += fmt::format("[[limit]]\ncore_hours = 1e6\nperiod = \"{}\"\n",
                            dice_.pick<std::string>({"20m", "2h", "day"}));
    const bool has_bad_directive = !every_queue && dice_.one_in(4);
    const bool has_big = every_queue || !dice_.one_in(3);
    const std::string rank = ranks_by_start_ ? "rank = ['priority', 'charge', 'start', 'fit', 'load']\n" : "";
    const std::string site_keys = rank + (dice_.one_in(5) ? "submit_rate = \"1/s\"" : "");
    if (ranks_by_start_) limits += "[class.mobile]\nrefresh = true\n";
    const std::string tables = fmt::format(
        "[queue.a]\ndefault_time = '10m'\nmax_mem = \"1G\"\n{}[queue.b]\ndefault_time = '10m'\nmax_mem = "
        "\"1G\"\n{}{}"
        "[queue.big]\ndefault_time = '10m'\nmax_mem = \"8G\"\npriority = -1\nenabled = {}\n{}",
        ranks_by_start_ && dice_.one_in(2) ? "default = true\n" : "",
        dice_.one_in(4) ? "max_per_pass = 2\n" : "", has_bad_directive ? "directives = ['bad']\n" : "",
        has_big, limits);
    world_.write_profile(tables, site_keys);
    has_other_profile_ = every_queue || !dice_.one_in(4);
    world_.write_other_profile("other.toml", has_other_profile_ ? tables : "", rank + "account = 'other'");
    tell(fmt::format("profile: {}{}{}{} {}", replace_all(site_keys, "\n", " "),
                     has_big ? "" : " no big queue", has_bad_directive ? " bad directive" : "",
                     has_other_profile_ ? "" : " other.toml is gone", replace_all(limits, "\n", " ")));
  }

  void draw_command() {
    // No long time passes during a call: one that outlasts command_timeout would have been ended.
    const Count roll =
        world_.is_busy() ? dice_.pick<Count>({9, 15, 18, 20, 21, 23, 24}) : dice_.between(1, 29);
    if (roll <= 4) {
      const Seconds time{dice_.pick<Count>({1, 15, 70, 200, 700})};
      tell(format_duration(time) + " go by");
      return world_.wait(time);
    }
    if (dice_.one_in(8)) {
      world_.kill_at = dice_.between(1, 9);
      tell(fmt::format("the next command is killed at its step {}", *world_.kill_at));
    }
    try {
      roll <= 9    ? pass()
      : roll <= 15 ? submit()
      : roll <= 18 ? cancel()
      : roll <= 20 ? update()
      : roll <= 22 ? again()
      : roll <= 23 ? prune()
      : roll <= 26 ? hold_or_release()
                   : run_manager();
    } catch (const InputError& error) {
      tell(fmt::format("which is turned down: {}", error.what()));
    } catch (const UnreachableError& error) {
      tell(fmt::format("which fails: {}", error.what()));
    }
    world_.kill_at.reset();
  }

  void pass() {
    world_.demand = std::to_string(dice_.one_in(2) ? 0 : dice_.between(1, 9));
    tell("pass, with a demand of " + world_.demand);
    world_.pass();
  }

  void run_manager() {
    if (!world_.workflow) {
      tell("a workflow begins");
      return world_.begin_workflow();
    }
    if (dice_.one_in(2)) {
      tell("the workflow shows that it lives");
      return world_.keep_workflow_alive();
    }
    const bool in_order = dice_.one_in(2);
    tell(in_order ? "the workflow ends" : "the workflow is killed");
    world_.end_workflow(in_order);
  }

  std::vector<JobId> jobs_in_states(const std::string& states) const {
    return selected_ids(world_.ledger(), Selector::parse({"state=" + states}));
  }
  std::vector<JobId> unfinished_jobs() const {
    return jobs_in_states("deferred,submitting,pending,held,running");
  }

  std::vector<JobId> draw_jobs(const std::vector<JobId>& among) {
    std::vector<JobId> ids;
    for (const JobId id : among) {
      if (dice_.one_in(std::ssize(among) / 2 + 1)) ids.push_back(id);
    }
    return ids;
  }

  void submit() {
    SubmitRequest request = request_for(world_.is_busy() ? fmt::format("{}.{}", name_, ++nested_) : name_);
    JobOptions& options = request.options;
    Size& size = options.request.flags;
    size.cores = dice_.pick<Count>({1, 1, 2, 4});
    std::string words = fmt::format("submit --name {} --cores {}", options.name, *size.cores);
    const auto flag = [&](Count chances, const std::string& text) {
      const bool given = dice_.one_in(chances);
      if (given) words += " " + text;
      return given;
    };
    const Count count = dice_.between(2, 10);
    const auto array = dice_.pick<std::string>({"1-6%2", "1-9%3", "1,2,5,9%1", "1-4"});
    const std::string key = fmt::format("k{}", dice_.between(1, 3));
    const std::string queue = draw_queue();
    if (flag(4, fmt::format("--count {}", count))) {
      options.count = count;
    } else if (flag(3, "--array " + array)) {
      options.array = parse_array(array);
    } else if (flag(3, fmt::format("--batch of {} rows", count))) {
      std::string rows = "cores\n";
      for (Count row = 0; row < count; ++row) rows += fmt::format("{}\n", dice_.between(1, 3));
      request.batch = world_.write_file(options.name + ".csv", rows);
    }
    request.defer = flag(2, "--defer");
    request.hold = flag(8, "--hold");
    if (flag(5, "--key " + key)) options.key = key;
    if (flag(6, "--priority 1")) options.request.priority = 1;
    if (has_other_profile_ && flag(5, "--profile other.toml")) world_.next_profile = "other.toml";
    if (flag(3, "--retry 2")) options.retries = 2;
    AgentOptions& agent = options.request.agent;
    if (flag(6, "--continue 1")) agent.continues = 1;
    if (may_pack_ && flag(2, "--pack 15m --pack-cores 4")) overlay(agent, {.pack = 15min, .pack_cores = 4});
    if (agent.pack && flag(3, "with no time limit")) size.time.reset();
    if (flag(5, "--queue " + queue)) options.request.queues = {queue};
    if (ranks_by_start_ && flag(2, "--class mobile")) options.request.job_class = "mobile";
    if (const JobId next = next_job_id(world_.ledger()); next > 1) {
      const std::string parent = std::to_string(dice_.between(std::max<JobId>(next - 8, 1), next - 1));
      if (flag(5, "--after " + parent)) {
        options.after = {parent};
      } else if (flag(8, "--after-any " + parent)) {
        options.after_any = {parent};
      }
    }
    if (flag(5, "--directive partitions=b,a")) request.directives = {"partitions=b,a"};
    if (flag(5, "--directive chdir=work"))
      request.directives.push_back("chdir=" + world_.work_folder().string());
    const bool dry_run = flag(25, "--dry-run");
    const bool by_manager = world_.workflow && options.key.empty() && request.batch.empty() && !dry_run &&
                            flag(1, "by the manager");
    tell(fmt::format("{} (from job {})", words, next_job_id(world_.ledger())));
    if (dry_run) return submit_dry(std::move(request));
    world_.submit(std::move(request), by_manager);
  }

  void submit_dry(SubmitRequest request) {
    const auto traces = [&] {
      return std::tuple{world_.scheduler().calls, next_job_id(world_.ledger()),
                        live_jobs(world_.ledger(), {})};
    };
    const auto before = traces();
    world_.run([&](const Site& site) { rq::submit(dry_run_site(site), std::move(request), {}); });
    if (traces() != before) throw Violation("a dry run has left a trace");
  }

  void cancel() {
    const std::vector<JobId> ids = draw_jobs(unfinished_jobs());
    tell(fmt::format("cancel {}", fmt::join(ids, ",")));
    world_.cancel(ids);
  }

  void hold_or_release() {
    const std::vector<JobId> ids = draw_jobs(unfinished_jobs());
    const bool held = !dice_.one_in(3);
    tell(fmt::format("{} {}", held ? "hold" : "release", fmt::join(ids, ",")));
    world_.set_hold(ids, held);
  }

  void update() {
    const std::vector<JobId> ids = draw_jobs(unfinished_jobs());
    UpdateRequest change{.size = {.cores = dice_.between(1, 4)}};
    if (dice_.one_in(3)) change.queues = {"big"};
    if (dice_.one_in(4)) change.options = {dice_.pick<std::string>({"nice=5", "fixed"})};
    if (dice_.one_in(3)) change = {};
    tell(fmt::format("update {} {} {}", fmt::join(ids, ","),
                     change.size.cores ? fmt::format("--cores {}", *change.size.cores) : "",
                     join(concat(change.queues, change.options), " ")));
    if (!ids.empty()) world_.run([&](const Site& site) { update_jobs(site, {.ids = ids}, change); });
  }

  void again() {
    const std::vector<JobId> ids =
        draw_jobs(jobs_in_states("failed,cancelled,lost,timeout,out_of_memory,rejected"));
    tell(fmt::format("again {}", fmt::join(ids, ",")));
    if (!ids.empty()) world_.again(ids);
  }

  void prune() {
    if (dice_.one_in(3)) {
      tell("usage blocks are made");
      world_.run([](const Site& site) { make_usage_blocks(site.ledger(), {}, 1); });
    }
    const Seconds age{dice_.pick<Count>({0, 60, 600})};
    tell("prune --until " + format_duration(age));
    world_.prune(world_.clock().now() - age);
  }

  // What was submitted after a backup is not in it, so only passes are made meanwhile.
  // It would lose the packs that were sent meanwhile, which pack_test.cpp covers.
  void restore() {
    if (may_pack_) return toggle(conditions().kills_outright, "killing without a warning");
    slow_calls_ = false;
    conditions().submit_faults.clear();
    world_.demand = "0";
    const auto pass_twice = [&] {
      for (const Seconds time : {30s, 700s}) {
        world_.wait(time);
        world_.pass();
      }
    };
    tell("a backup is taken, two passes are made, it is restored, and two more are made");
    world_.restore_backup_after(pass_twice);
    pass_twice();
  }

  void damage_a_row() {
    for (const JobId id : draw_jobs(jobs_in_states("deferred"))) {
      tell(fmt::format("the row of job {} is damaged", id));
      world_.ledger().run("UPDATE job SET recipe = '{' WHERE id = ?", id);
      return damaged_.push_back(id);
    }
  }

  void toggle(bool& condition, const std::string& what) {
    condition = !condition;
    tell(what + (condition ? " begins" : " ends"));
  }

  void toggle(std::set<std::string>& queues, const std::string& what) {
    const std::string queue = draw_queue();
    const bool ends = queues.erase(queue) > 0;
    if (!ends) queues.insert(queue);
    tell(fmt::format("queue {} is {}{}", queue, ends ? "no longer " : "", what));
  }

  void preempt_some() {
    for (Task& task : world_.scheduler().tasks) {
      if (task.record.state != State::running || dice_.one_in(2)) continue;
      const bool is_requeued = dice_.one_in(2);
      tell(fmt::format("job {} is pre-empted{}", task.job.id, is_requeued ? " and requeued" : ""));
      world_.scheduler().preempt(task, is_requeued ? State::pending : State::failed);
    }
  }

  void draw_fault() {
    SimulatedScheduler& scheduler = world_.scheduler();
    const auto add_fault = [&](SubmitFault fault, const char* what) {
      conditions().submit_faults.push_back(fault);
      tell(what);
    };
    // Much can go wrong with a pack that is ended halfway.
    if (may_pack_ && dice_.one_in(3)) {
      tell("3m go by");
      world_.wait(3min);
      return preempt_some();
    }
    switch (conditions().down && dice_.one_in(2) ? 0 : dice_.between(0, 18)) {
      case 0: return toggle(conditions().down, "an outage");
      case 1: return toggle(conditions().accounting_down, "an outage of accounting");
      case 2: return toggle(conditions().refuses_updates, "a ban on updates");
      case 3: return toggle(conditions().drained, "drained");
      case 4: return toggle(conditions().closed, "closed");
      case 5: return add_fault(SubmitFault::refused, "a submission will be refused");
      case 6: return add_fault(SubmitFault::answer_lost, "an answer will be lost");
      case 7: return add_fault(SubmitFault::request_lost, "a submission will be lost");
      case 8: return draw_profile(false);
      case 9:
        tell("the controller loses its state, and another tool's jobs take the first ids");
        scheduler.lose_state();
        for (Count left = dice_.between(0, 2); left > 0; --left) scheduler.add_foreign_job("a");
        return;
      case 10: return toggle(conditions().full, "a full controller");
      case 11:
        toggle(folder_is_away_, "the absence of the work folder");
        return world_.show_work_folder(!folder_is_away_);
      case 12: return damage_a_row();
      case 13: return restore();
      case 14: return toggle(conditions().refuses_lists, "a ban on lists of partitions");
      case 15:
      case 16: {
        const std::string queue = draw_queue();
        const Count cores = conditions().partitions[queue] = dice_.pick<Count>({0, 5, 8});
        return tell(fmt::format("other people use {} cores of queue {}", cores, queue));
      }
      default: return preempt_some();
    }
  }

  // A cap on submissions is a rule of the site, and stays.
  void stop_faults() {
    tell("faults stop");
    conditions() = {.traits = conditions().traits, .submit_cap = conditions().submit_cap};
    slow_calls_ = false;
    world_.demand.clear();
    dice_ = Dice(seed_, steps_in_a_history + 1);
    draw_profile(true);
    world_.show_work_folder(true);
    std::ranges::sort(damaged_);
    world_.cancel(damaged_);
    // Otherwise each retry of a workflow's job would wait for another release.
    world_.ledger().run("UPDATE workflow SET outlived = 1");
    world_.promises().abandoned.clear();
    world_.set_hold(unfinished_jobs(), false);
  }

  std::uint64_t seed_;
  Dice dice_;
  World world_;
  std::string name_;
  Count nested_ = 0;
  bool slow_calls_ = false;
  bool ranks_by_start_ = false;
  bool may_pack_ = false;
  bool has_other_profile_ = true;
  bool folder_is_away_ = false;
  std::vector<JobId> damaged_;
};

std::optional<Failure> try_steps(std::uint64_t seed, const std::vector<std::uint64_t>& steps) {
  History history(seed);
  try {
    history.run(steps);
    return std::nullopt;
  } catch (const std::exception& error) {
    return Failure{error.what(), std::move(history.log)};
  }
}

// Ids and counts change when steps are left out.
std::string kind_of(const Failure& failure) {
  std::string kind = failure.violation;
  std::erase_if(kind, is_digit);
  return kind;
}

}  // namespace

std::optional<Failure> try_history(std::uint64_t seed) {
  std::vector<std::uint64_t> steps(steps_in_a_history);
  std::iota(steps.begin(), steps.end(), 1);
  std::optional<Failure> failure = try_steps(seed, steps);
  for (std::uint64_t step = steps_in_a_history; failure && step > 0; --step) {
    std::vector<std::uint64_t> fewer = steps;
    std::erase(fewer, step);
    if (auto shorter = try_steps(seed, fewer); shorter && kind_of(*shorter) == kind_of(*failure)) {
      failure = std::move(shorter);
      steps = std::move(fewer);
    }
  }
  return failure;
}

}  // namespace rq::simulator
