// From what was wasted to the words that say what to change.
#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "rq/usage/waste/diagnosis.hpp"

namespace rq {
namespace {

// Above these efficiencies a request is close enough. Spare time is not charged, so it is judged leniently.
constexpr double good_efficiency = 0.7;
constexpr double good_gpu_efficiency = 0.5;
constexpr double good_time_efficiency = 0.4;
constexpr Bytes least_mem_worth_saving = MiB * 200;
constexpr Seconds shortest_limit_to_suggest = 10min;
constexpr double busy_share_of_a_core = 0.85;

struct Remedy {
  std::string finding;
  /// Empty where there is nothing to do about it.
  std::string action;
  /// The charge that it would have saved.
  double saving = 0;

  std::string text() const { return action.empty() ? finding : finding + ": " + action; }
};

using MaybeRemedy = std::optional<Remedy>;

// How memory and time differ. Without history, sizes are round and generous.
struct MemoryTerms {
  using Amount = Bytes;
  static constexpr const char* flag = "--mem";
  static constexpr const char* killed = "ran out of memory";
  static Bytes rounded(Bytes size) { return size.rounded_up_to(size > MiB * 4000 ? GiB : MiB * 100); }
  static Bytes enough_for(Bytes peak) { return rounded(peak + Bytes{peak.count() / 10}); }
  static Bytes readable(Bytes size) { return size > GiB * 20 ? size.rounded_up_to(GiB) : size; }
  static bool is_worth_cutting(Bytes from, Bytes to) { return to + least_mem_worth_saving <= from; }
  static constexpr auto exact = format_bytes;
  static constexpr auto about = readable_bytes;
  static Bytes padded(Bytes size, const Margin& margin) { return with_margin(size, margin); }
};

struct TimeTerms {
  using Amount = Seconds;
  static constexpr const char* flag = "--time";
  static constexpr const char* killed = "timed out";
  static Seconds rounded(Seconds limit) {
    const Seconds step = limit > 3h ? Seconds{1h} : Seconds{10min};
    return std::max(step * ceil_div(limit.count(), step.count()), shortest_limit_to_suggest);
  }
  static Seconds enough_for(Seconds longest) { return rounded(longest + longest / 2); }
  static Seconds readable(Seconds limit) { return limit; }
  static bool is_worth_cutting(Seconds from, Seconds to) {
    return to < from && from > shortest_limit_to_suggest;
  }
  static constexpr auto exact = format_duration;
  static constexpr auto about = approximate_duration;
  static Seconds padded(Seconds limit, const Margin& margin) { return with_margin(limit, margin); }
};

// All that is known of one of the two.
template <typename Amount>
struct Evidence {
  const WasteDiagnosis::Extremes<Amount>& seen;
  std::optional<Amount> asked;
  /// What the class's history advises.
  std::optional<Amount> learned;
  /// The jobs asked for "auto".
  bool is_auto = false;
  /// One size would not suit all the class's jobs.
  bool varies = false;
};

bool is_poor(const MeasuredUse& use, double good) { return use.efficiency().value_or(1) < good; }

Count units_for(double busy) { return std::max<Count>(round_up(std::round(busy / busy_share_of_a_core)), 1); }

class FixFinder {
 public:
  FixFinder(const WasteDiagnosis& found, const SiteClass& job_class, bool is_one_job, AdviceSource& source)
      : found_(found),
        latest_(found.latest),
        shape_(RunShape::of(found.latest)),
        class_(job_class),
        is_one_job_(is_one_job),
        source_(source),
        advice_(latest_.is_own && !latest_.is_pilot ? source.of(job_class) : no_advice()) {}

  std::vector<Remedy> remedies() const {
    std::vector<Remedy> all;
    const auto add = [&](MaybeRemedy remedy) {
      if (remedy) all.push_back(std::move(*remedy));
    };
    add(failures());
    if (latest_.is_pack && found_.idle.cores > 0)
      return {{"idle time of a pack", "fewer --pack-cores or a longer --pack", found_.idle.cores}};
    if (latest_.is_pilot) {
      add(idle_pilots());
      if (found_.mem.kills.runs > 0)
        add(loss(found_.mem.kills, MemoryTerms::killed, "give the pool more memory"));
      return all;
    }
    if (found_.interrupted.runs > 0) add(loss(found_.interrupted, "got interrupted", "save checkpoints"));
    if (found_.cancelled.runs > 0 && found_.completed.attempts == 0)
      add(loss(found_.cancelled, "got cancelled", "try a short run first"));
    const Evidence<Bytes> mem{found_.mem, shape_.mem, advice_.mem.amount, latest_.learned_mem,
                              advice_.has_inputs || advice_.mem_by != SizedBy::constant};
    const Evidence<Seconds> time{found_.time, shape_.time, advice_.time.amount, latest_.learned_time,
                                 advice_.has_inputs || advice_.time_by != SizedBy::constant};
    const MaybeRemedy less_mem = mem_cut(mem);
    add(idle_gpus());
    add(idle_cores(less_mem.has_value()));
    add(kills<MemoryTerms>(mem));
    add(less_mem);
    add(kills<TimeTerms>(time));
    add(time_cut(time));
    return all;
  }

 private:
  static const ClassAdvice& no_advice() {
    static const ClassAdvice none;
    return none;
  }

  Remedy loss(const WasteDiagnosis::Losses& losses, const std::string& what, std::string action) const {
    return {found_.attempts == 1 ? what : fmt::format("{} of {} runs {}", losses.runs, found_.attempts, what),
            std::move(action), losses.charge};
  }

  MaybeRemedy failures() const {
    if (found_.failed.runs == 0) return std::nullopt;
    return loss(found_.failed,
                found_.exit_code > 0 ? fmt::format("failed with exit {}", *found_.exit_code) : "failed",
                latest_.is_pilot || found_.attempts > 1 ? "read the output"
                                                        : "read the output, and try a short run first");
  }

  MaybeRemedy idle_pilots() const {
    const bool by_gpus = is_poor(found_.completed.gpu, good_gpu_efficiency);
    if (!by_gpus && !is_poor(found_.completed.cpu, good_efficiency)) return std::nullopt;
    const MeasuredUse& use = by_gpus ? found_.completed.gpu : found_.completed.cpu;
    return Remedy{fmt::format("pilots kept {:.0f}% of their {} busy", use.efficiency().value_or(0) * 100,
                              by_gpus ? "GPUs" : "cores"),
                  "let idle workers leave sooner", by_gpus ? found_.idle.gpus : found_.idle.cores};
  }

  const char* up_to() const { return found_.completed.attempts > 1 ? "up to " : ""; }

  MaybeRemedy idle_gpus() const {
    const Count held = latest_.run.gpus.value_or(0);
    if (held == 0 || !is_poor(found_.completed.gpu, good_gpu_efficiency)) return std::nullopt;
    const double saving = found_.idle.gpus;
    if (found_.busy_gpus == 0 && found_.completed.peak_gpu_mem <= Bytes{})
      return Remedy{fmt::format("never used its {}", counted(held, "GPU")), "ask for none", saving};
    const Count enough = ceil_div(units_for(found_.busy_gpus), shape_.nodes);
    if (enough < shape_.gpus) {
      return Remedy{fmt::format("kept {}{:.1f} of {} GPUs busy", up_to(), found_.busy_gpus, held),
                    fmt::format("--gpus {}", enough), saving};
    }
    return Remedy{fmt::format("kept its {} {:.0f}% busy", counted(held, "GPU"),
                              found_.completed.gpu.efficiency().value_or(0) * 100),
                  "look for slow input or small batches", saving};
  }

  MaybeRemedy idle_cores(bool less_mem_will_do) const {
    const Count held = latest_.run.cores.value_or(0);
    if (held == 0 || !is_poor(found_.completed.cpu, good_efficiency)) return std::nullopt;
    const double saving = found_.idle.cores;
    if (found_.memory_cores > 0) {
      const auto per_core = latest_.mem_per_core();
      const bool frees_cores = less_mem_will_do && per_core &&
                               MemoryTerms::enough_for(found_.mem.needed).in(*per_core) < shape_.cores;
      return Remedy{fmt::format("paid for {} only to get memory", counted(found_.memory_cores, "core")),
                    frees_cores ? "ask for less" : "use a queue with more memory per core", saving};
    }
    // Where each core has two threads, a job that asks for one is given both.
    const Count asked = latest_.whole_nodes ? held : std::min(latest_.requested_cores.value_or(held), held);
    const double efficiency = found_.completed.cpu.efficiency().value_or(0) * static_cast<double>(held) /
                              static_cast<double>(std::max<Count>(asked, 1));
    if (efficiency >= good_efficiency) return std::nullopt;
    if (asked <= 1)
      return Remedy{fmt::format("computed {:.0f}% of the time", efficiency * 100),
                    "look for slow I/O or waiting", saving};
    const std::string finding =
        fmt::format("kept {}{:.1f} of {} cores busy", up_to(), found_.busy_cores, held);
    if (units_for(found_.busy_cores) < shape_.nodes)
      return Remedy{finding, "use fewer nodes, or start work on each", saving};
    const Count own = ceil_div(units_for(found_.busy_cores), shape_.nodes);
    const Count enough = std::max(advice_.cores.amount.value_or(own), is_one_job_ ? own : 1);
    const Count threads = latest_.queue != nullptr ? latest_.queue->threads_per_core : 1;
    if (enough * shape_.nodes >= asked || ceil_div(enough, threads) * threads >= shape_.cores) {
      const bool some_were_busy = found_.busy_cores >= good_efficiency * static_cast<double>(asked);
      if (is_one_job_ || !some_were_busy) return std::nullopt;
      return Remedy{fmt::format("kept {:.0f}% of the cores busy, unevenly", efficiency * 100),
                    "give the light jobs their own class", saving};
    }
    Remedy remedy{finding, fmt::format("--cores {}", enough), saving};
    if (latest_.whole_nodes) {
      remedy.action = "share a node, with " + remedy.action;
    } else if (latest_.tasks > 1 || shape_.nodes > 1) {
      remedy.action = fmt::format("fewer tasks or threads, {} in all", enough * shape_.nodes);
    }
    return remedy;
  }

  template <typename Terms, typename Amount = typename Terms::Amount>
  Amount as_advised(Amount size) const {
    return source_.most_that_fits(class_, shape_, Terms::readable(size));
  }

  template <typename Terms, typename Amount = typename Terms::Amount>
  MaybeRemedy kills(const Evidence<Amount>& resource) const {
    const auto& seen = resource.seen;
    if (seen.kills.runs == 0) return std::nullopt;
    const bool may_add_retry = !found_.may_retry && !advice_.is_retried;
    if (seen.killed_at == Amount{})
      return loss(seen.kills, Terms::killed,
                  fmt::format("set {}{}", Terms::flag, may_add_retry ? ", and add --retry 2" : ""));
    Remedy remedy =
        loss(seen.kills, fmt::format("{} at {}", Terms::killed, Terms::about(seen.killed_at)), "");
    const auto is_more = [&](Amount size, Amount than) {
      return Terms::padded(size, source_.profile().margin) > than;
    };
    const Amount larger = as_advised<Terms>(Terms::rounded(size_after_kill(seen.killed_at, seen.needed)));
    if (larger <= seen.killed_at && !is_more(larger, seen.killed_at)) {
      remedy.action = "no queue gives more, so split the work";
      return remedy;
    }
    // A class's size sets rare large jobs aside, and leaves them to a retry.
    const bool by_class =
        resource.learned &&
        (!is_one_job_ || (resource.learned > seen.killed_at && resource.learned >= seen.needed));
    const Amount size = by_class ? as_advised<Terms>(*resource.learned) : larger;
    Strings actions;
    if (size > resource.asked && (!resource.is_auto || !by_class))
      actions.push_back(
          fmt::format("{} {}", Terms::flag, by_class && resource.varies ? "auto" : Terms::exact(size)));
    if (may_add_retry) actions.emplace_back("--retry 2");
    remedy.action = join(actions, " or ");
    return remedy;
  }

  // The flag for a smaller request, or nothing.
  template <typename Terms, typename Amount = typename Terms::Amount>
  std::string cut(const Evidence<Amount>& resource) const {
    const auto& seen = resource.seen;
    if (!resource.asked || resource.is_auto || (seen.kills.runs > 0 && !resource.learned)) return "";
    if (resource.learned && resource.varies) return fmt::format("{} auto", Terms::flag);
    const bool by_class = resource.learned && (!is_one_job_ || resource.learned >= seen.needed);
    const Amount wanted = by_class ? *resource.learned : Terms::enough_for(seen.needed);
    const Amount size = as_advised<Terms>(wanted);
    const bool is_smaller =
        Terms::is_worth_cutting(*resource.asked, Terms::padded(size, source_.profile().margin));
    return is_smaller && size >= std::min(wanted, seen.needed) && size > seen.killed_at
               ? fmt::format("{} {}", Terms::flag, Terms::exact(size))
               : "";
  }

  MaybeRemedy mem_cut(const Evidence<Bytes>& mem) const {
    if (!is_poor(found_.completed.mem, good_efficiency)) return std::nullopt;
    std::string action = cut<MemoryTerms>(mem);
    if (action.empty()) return std::nullopt;
    return Remedy{fmt::format("peaked at {} of {}", readable_bytes(mem.seen.needed),
                              readable_bytes(mem.asked.value_or(Bytes{}))),
                  std::move(action), found_.idle.mem};
  }

  MaybeRemedy time_cut(const Evidence<Seconds>& time) const {
    if (!is_poor(found_.completed.time, good_time_efficiency)) return std::nullopt;
    std::string action = cut<TimeTerms>(time);
    if (action.empty()) return std::nullopt;
    return Remedy{fmt::format("took {}{} of {}", up_to(), approximate_duration(time.seen.needed),
                              approximate_duration(time.asked.value_or(0s))),
                  std::move(action)};
  }

  const WasteDiagnosis& found_;
  const EndedAttempt& latest_;
  RunShape shape_;
  const SiteClass& class_;
  bool is_one_job_;
  AdviceSource& source_;
  const ClassAdvice& advice_;
};

// The first remedy always comes whole. If not all the others do, only their flags follow.
std::string in_one_line(const std::vector<Remedy>& remedies, std::size_t width) {
  Strings texts;
  for (const Remedy& remedy : remedies) texts.push_back(remedy.text());
  if (std::string whole = join(texts, "; "); whole.size() <= width) return whole;
  std::string line = texts.front();
  const char* joint = "; also ";
  for (const Remedy& remedy : std::span(remedies).subspan(1)) {
    const bool is_flag = remedy.action.starts_with("--");
    const std::string more =
        is_flag ? joint + remedy.action.substr(0, remedy.action.find(" or ")) : "; " + remedy.text();
    if (line.size() + more.size() > width) continue;
    line += more;
    joint = is_flag ? " " : "; also ";
  }
  return line;
}

}  // namespace

std::string describe_fix(const WasteDiagnosis& found, const SiteClass& job_class, bool is_one_job,
                         AdviceSource& source, std::size_t width) {
  if (found.attempts == 0) return "no run has ended";
  std::vector<Remedy> remedies = FixFinder(found, job_class, is_one_job, source).remedies();
  std::ranges::stable_sort(remedies, std::greater{}, [](const Remedy& remedy) {
    return std::pair{!remedy.action.empty(), remedy.saving};
  });
  if (found.at_mem_limit > 0 && found.mem.kills.runs == 0)
    remedies.push_back({"memory peaked at its limit, perhaps with file cache; it needs no more"});
  if (!remedies.empty()) return in_one_line(remedies, width);
  const Waste& measured = found.completed;
  if (measured.cpu.efficiency() || measured.mem.efficiency()) return "nothing to change";
  if (found.mem.needed == Bytes{}) return "CPU and memory use were not measured";
  if (found.latest.run.mem > Bytes{})
    return fmt::format("peaked at {}, but ran too briefly to judge", readable_bytes(found.mem.needed));
  return fmt::format("peaked at {}; what it asked for is not known", readable_bytes(found.mem.needed));
}

}  // namespace rq
