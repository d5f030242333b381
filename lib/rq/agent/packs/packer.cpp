#include "rq/agent/packs/packer.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/agent/command.hpp"
#include "rq/agent/packs/follow.hpp"
#include "rq/agent/packs/task_orders.hpp"
#include "rq/jobs/commitments.hpp"
#include "rq/jobs/dispatch/dispatcher.hpp"
#include "rq/jobs/waiting/sent_list.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/lines.hpp"
#include "rq/model/lifecycle.hpp"
#include "rq/os/identity.hpp"
#include "rq/scheduler/common/job_files.hpp"

namespace rq {
namespace {

/// A pack that is not full goes when no job has come for this long, or when the first has waited the longer
/// time.
constexpr Seconds quiet_before_packing = 3s;
constexpr Seconds longest_wait_for_company = 20s;
/// A manager submits its next steps only when it has seen the last ones end.
constexpr Seconds linger_for_manager = 15s;
constexpr Seconds first_pack_pause = 15s;
constexpr Seconds longest_pack_pause = 15min;

/// Another process has packed, changed or cancelled the tasks since they were read.
struct TasksGone {};

struct WaitingTask {
  Job job;
  JobSpec spec;
};

class LinePacker {
 public:
  /// `bundle` is null in a pass.
  LinePacker(const Site& site, LineId line, const Bundle* bundle)
      : site_(site),
        ledger_(site.ledger()),
        line_(line),
        bundle_(bundle),
        earlier_(latest_packs(ledger_, line)) {}

  Count run() && {
    try {
      while (read_tasks() && (join_open_pack() || (!is_gathering() && send_pack()))) {
      }
    } catch (const InputError& error) {
      note_obstacle(error.what());
    } catch (const TasksGone&) {  // NOLINT(bugprone-empty-catch): whoever took them goes on with the line
    }
    return packed_;
  }

 private:
  bool in_pass() const { return bundle_ == nullptr; }

  void read_up_to(Count most) {
    ledger_.transact([&] {
      const Turn after = tasks_.empty() ? Turn{} : Turn{tasks_.back().job.priority, tasks_.back().job.id};
      for (const Turn& turn : turns_in_line(ledger_, site_.name(), line_, after, most - std::ssize(tasks_))) {
        Job job = existing_job(ledger_, turn.job);
        // A pass sets a damaged one aside when it is first in its line.
        std::optional<JobSpec> spec = readable_spec(std::exchange(job.encoded_spec, {}));
        if (!spec || !job.grant) break;
        tasks_.push_back({std::move(job), std::move(*spec)});
      }
    });
  }

  std::optional<Milliseconds> usual_time(const Job& first) const {
    if (!first.job_class.empty()) return usual_time_of_class(site_.history(), first.site, first.job_class);
    Count runs = 0;
    Milliseconds time{};
    for (const Pack& pack : earlier_) {
      if (pack.bundle != first.bundle) continue;
      runs += pack.runs;
      time += pack.lent;
    }
    return runs > 0 ? std::optional{time / runs} : std::nullopt;
  }

  // Shapes the next pack for so many tasks of the size in `load_`.
  void shape_for(Count tasks, const LimitBook& limits) {
    load_.tasks = tasks;
    shape_ = shape_pack(site_.profile(), limits, tasks_.front().spec.request, load_);
  }

  // Takes the line's first task for typical of the rest. False if there is none, or it is not to be packed.
  bool read_first_task() {
    tasks_.clear();
    read_up_to(1);
    if (tasks_.empty()) return false;
    const auto& [job, spec] = tasks_.front();
    const bool is_first_pack = !load_.options.pack;
    if (is_first_pack) load_.usual_time = usual_time(job);
    load_.options = resolve(site_.profile(), spec.request).agent();
    load_.task = *job.grant;
    load_.may_grow = in_pass();
    return load_.options.pack.value_or(0s) != 0s;
  }

  void size_slots_for_largest_task() {
    for (const WaitingTask& task : tasks_) {
      const Grant& grant = *task.job.grant;
      load_.task.mem = std::max(load_.task.mem, grant.mem);
      load_.task.disk = std::max(load_.task.disk, grant.disk);
      load_.task.time = std::max(load_.task.time, grant.time);
    }
  }

  // Reads as many tasks as the next pack can take, and shapes it. False if none waits or can go.
  bool read_tasks() {
    if (!read_first_task()) return false;
    const LimitBook limits = book_of_spending(site_, site_.now());
    shape_for(most_tasks_in_a_pack, limits);
    const Count room = shape_.capacity;

    // Thousands may be waiting, so they are only counted until it is known that a pack can go.
    const Count waiting = std::ssize(turns_in_line(ledger_, site_.name(), line_, {}, room));
    if (waiting == 0) return false;
    shape_for(waiting, limits);
    if (is_pausing() || lacks_room()) return false;

    read_up_to(room);
    is_full_ = std::ssize(tasks_) == room;
    size_slots_for_largest_task();
    // A pack for larger tasks may take fewer.
    shape_for(std::ssize(tasks_), limits);
    tasks_.resize(std::min(load_.tasks, shape_.capacity));
    return true;
  }

  // The first job of a line speaks for all of it.
  void note_obstacle(const std::string& words) {
    if (tasks_.empty()) return;
    ledger_.transact([&] {
      std::optional<Job> first = find_job(ledger_, tasks_.front().job.id);
      if (!first || first->line != line_ || first->reason.detail == words) return;
      first->reason.detail = words;
      save_job(ledger_, *first);
    });
  }

  // Packs that fail before their first task would otherwise be sent as fast as they fail.
  bool is_pausing() {
    Seconds pause = first_pack_pause / 2;
    const Pack* failed = nullptr;
    for (const Pack& pack : earlier_) {
      if (pack.runs > 0 || (pack.closed && pack.trouble.empty())) break;
      if (!pack.closed) continue;
      if (failed == nullptr) failed = &pack;
      pause = std::min(2 * pause, longest_pack_pause);
    }
    if (failed == nullptr || !in_pass() || std::chrono::abs(site_.now() - *failed->closed) >= pause)
      return false;
    note_obstacle(failed->trouble);
    return true;
  }

  bool lacks_room() {
    if (!in_pass() || site_.profile().limits.empty()) return false;
    const Placement placement =
        place(site_.profile(), resolve(site_.profile(), shape_.request), current_book(site_, site_.now()));
    const auto can_be_joined = [&](const Pack& pack) {
      return !pack.closed && has_room(pack, existing_job(ledger_, pack.job));
    };
    if (placement.status != Placed::full || std::ranges::any_of(earlier_, can_be_joined)) return false;
    note_obstacle(one_line(join(placement.reasons, "; ")));
    dismiss_lingering_packs(site_, line_);
    return true;
  }

  bool is_gathering() const {
    const auto [first, last] =
        std::ranges::minmax_element(tasks_, {}, [](const WaitingTask& task) { return task.job.submitted; });
    return in_pass() && !is_full_ &&
           std::chrono::abs(site_.now() - last->job.submitted) < quiet_before_packing &&
           site_.now() - first->job.submitted < longest_wait_for_company;
  }

  // Gives the orders for those that nobody has touched since they were read.
  std::string take_tasks(Pack& pack, const Job& allocation) {
    OrderWriter writer(site_, pack.folder);
    std::string orders;
    for (auto& [job, spec] : tasks_) {
      change_state(job, {Trigger::packed, State::pending, {Reason::Kind::in_pack}});
      job.pack = pack.job;
      job.task_index = ++pack.tickets;
      job.queue = allocation.queue;
      job.partition = allocation.partition;
      if (save_job(ledger_, job)) orders += encode(writer.order_for(job, spec, load_));
    }
    if (orders.empty()) throw TasksGone();
    save_pack(ledger_, pack);
    packed_ += std::ssize(tasks_);
    return orders;
  }

  void list_as_sent(const Pack& pack) const {
    std::vector<const Job*> jobs;
    jobs.reserve(tasks_.size());
    for (const WaitingTask& task : tasks_) jobs.push_back(&task.job);
    add_tasks_to_sent_list(site_, pack.folder, jobs);
  }

  // It must begin them in time, and be as wide as a new pack would be.
  bool has_room(const Pack& pack, const Job& allocation) const {
    const bool is_open = pack.is_attended || pack.read_bytes == 0;
    if (pack.closed || !is_open || is_final(allocation.state) || allocation.state == State::held ||
        allocation.cancel_requested || allocation.wants_hold == true || load_.task.mem > pack.slot_mem)
      return false;
    const Seconds used =
        allocation.state == State::running ? site_.now() - allocation.started.value_or(site_.now()) : 0s;
    const Count rounds = load_.rounds_in(allocation.footprint.time.value_or(0s) - used);
    PackLoad together = load_;
    together.tasks += unfinished_task_count(ledger_, pack);
    return pack.slots >= std::min(together.most_slots(), std::max(shape_.slots, together.tasks / 2)) &&
           together.tasks <=
               std::min(capped_product(pack.slots, rounds), most_tasks_in_a_pack - pack.tickets);
  }

  // The agent must not hear of a task before the ledger has it in the pack. One that it never hears of comes
  // back when the pack ends.
  bool join_open_pack() {
    // One that was cut short needs the start of a pack.
    if (!in_pass() ||
        std::ranges::any_of(tasks_, [](const WaitingTask& task) { return task.job.attempts > 0; }))
      return false;
    for (const Pack& known : earlier_) {
      if (known.closed) continue;
      std::optional<Pack> pack;
      std::string orders;
      ledger_.transact([&] {
        pack = find_pack(ledger_, known.job);
        const std::optional<Job> allocation = find_job(ledger_, known.job);
        if (pack && allocation && has_room(*pack, *allocation)) orders = take_tasks(*pack, *allocation);
      });
      if (orders.empty()) continue;
      ledger_.transact([&] {
        give_orders(site_, *pack, orders);
        list_as_sent(*pack);
      });
      return true;
    }
    return false;
  }

  OutgoingJob allocation_for(const Pack& pack) const {
    const auto& [job, spec] = tasks_.front();
    OutgoingJob outgoing{.job = {.name = (job.job_class.empty() ? job.name : job.job_class) + "-pack",
                                 .pool = pack_pool,
                                 .bundle = job.bundle,
                                 .environment = job.environment},
                         .spec = {.request = shape_.request,
                                  .arguments = pack_command(pack.folder, pack.slots, pack.linger),
                                  .directory = spec.directory,
                                  .output = literal_pattern((Path(pack.folder) / "log").string()),
                                  .directives = spec.directives,
                                  .file_mode_mask = spec.file_mode_mask,
                                  .is_pack = true}};
    std::erase_if(outgoing.spec.directives, [traits = site_.scheduler().traits()](const std::string& option) {
      return is_option_of_one_task(traits, option);
    });
    return outgoing;
  }

  bool send_pack() {
    const Job& first = tasks_.front().job;
    const bool has_manager =
        ledger_.value<bool>("SELECT 1 FROM intercepted_job WHERE job = ?", first.id).has_value();
    Pack pack{.site = site_.name(),
              .line = line_,
              .bundle = first.bundle,
              .folder = packs_folder(site_) / os::random_token(),
              .slots = shape_.slots,
              .slot_cores = load_.task.cores,
              .slot_gpus = load_.task.gpus,
              .slot_mem = load_.task.mem,
              .linger = has_manager ? linger_for_manager : 0s};
    std::vector<OutgoingJob> sent{allocation_for(pack)};
    const auto fill = [&](const Job& allocation) {
      pack.job = allocation.id;
      give_orders(site_, pack, take_tasks(pack, allocation));
      // A host that has once found no such file may go on believing that.
      site_.spool().change([&] { os::append_to_file(records_in(pack.folder), ""); });
    };
    Dispatcher(site_, {.bundle = bundle_, .in_pass = in_pass(), .is_fresh = true, .on_added = fill})
        .dispatch(sent);
    const OutgoingJob& outgoing = sent.front();
    // Only a job that has waited can have been caught by a backup.
    if (outgoing.has_job() && in_pass()) ledger_.transact([&] { list_as_sent(pack); });
    if (outgoing.was(SendStatus::accepted)) return true;
    if (outgoing.job.id != 0) follow_packs(site_, {outgoing.job.id});
    note_obstacle(one_line(join(outgoing.reasons, "; ")));
    dismiss_lingering_packs(site_, line_);
    return false;
  }

  const Site& site_;
  Ledger& ledger_;
  LineId line_;
  const Bundle* bundle_;
  std::vector<Pack> earlier_;
  /// These four are for the next pack.
  std::vector<WaitingTask> tasks_;
  PackLoad load_;
  PackShape shape_;
  bool is_full_ = false;
  Count packed_ = 0;
};

}  // namespace

Count send_packs(const Site& site, ProfileSites& sites) {
  Ledger& ledger = site.ledger();
  std::map<Turn, Job> firsts;
  ledger.transact([&] {
    for (const LineId line : line_ids(ledger, site.name())) {
      for (const Turn& turn : turns_in_line(ledger, site.name(), line, {}, line > unmeasured_line ? 1 : 0)) {
        if (Job job = existing_job(ledger, turn.job); job.reason.kind == Reason::Kind::awaits_pack)
          firsts[turn] = std::move(job);
      }
    }
  });
  Count packed = 0;
  for (const auto& [turn, job] : firsts) {
    if (sites.fault(job.profile).empty())
      packed += LinePacker(sites.of(job.profile), job.line, nullptr).run();
  }
  return packed;
}

void pack_at_once(const Site& site, std::span<OutgoingJob> jobs, const Bundle* bundle) {
  const auto waits = [](const OutgoingJob& outgoing) {
    return outgoing.decision == Decision::deferred && outgoing.job.reason.kind == Reason::Kind::awaits_pack;
  };
  std::map<LineId, std::string> obstacles;
  try {
    for (const OutgoingJob& outgoing : jobs) {
      if (waits(outgoing) && obstacles.try_emplace(outgoing.job.line).second)
        LinePacker(site, outgoing.job.line, bundle).run();
    }
    if (obstacles.empty()) return;
    site.ledger().transact([&] {
      for (OutgoingJob& outgoing : jobs) {
        if (!waits(outgoing)) continue;
        const Job& job = outgoing.job = existing_job(site.ledger(), outgoing.job.id);
        if (job.pack) outgoing.decision = Decision::packed;
        std::string& obstacle = obstacles[job.line];
        if (obstacle.empty()) obstacle = job.reason.detail;
        if (job.state == State::deferred) outgoing.reasons = {describe(Reason{job.reason.kind, obstacle})};
      }
    });
  } catch (const Error& error) {
    // The jobs are in the ledger, so their ids must still be printed.
    site.note(fmt::format("{}; the next rq-watch packs the jobs that are left", error.what()));
  }
}

}  // namespace rq
