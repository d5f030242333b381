#include "rq/scheduler/lsf/counting.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include "rq/input/text_reader.hpp"

namespace rq::lsf {
namespace {

/// `-n` counts slots, and only `span` says how they fall on hosts.
Size layout_of(Count slots, const Requirement& requirement) {
  const auto [kind, amount] = split_once(requirement.section("span"), '=');
  const bool one_host = trim(kind) == "hosts" && trim(amount) == "1";
  // A tile may also depend on the type of host, and is then unknown here.
  const Count tile = trim(kind) == "ptile" ? reported_count(trim(amount)).value_or(0) : 0;
  if (one_host || slots == 1 || tile >= slots) return {.cores = slots};
  if (tile > 0 && slots % tile == 0) return {.nodes = slots / tile, .cores = tile};
  return {.tasks = slots, .tasks_per_node = tile > 0 ? std::optional{tile} : std::nullopt};
}

Count slots_on_a_host(const Size& size) {
  return size.cores.value_or(size.tasks_per_node.value_or(size.tasks.value_or(1)));
}

Count hosts_in(const Size& size) {
  return size.tasks_per_node ? ceil_div(*size.tasks, *size.tasks_per_node) : size.nodes.value_or(1);
}

Bytes on_a_host(const Reservation& reservation, const Size& size) {
  return reservation.per_host(slots_on_a_host(size), hosts_in(size));
}

/// Lines of "host [slots]".
Count slots_in_host_file(const SubmitOption& option) {
  std::error_code error;
  if (option.value == "-" || !std::filesystem::is_regular_file(option.value, error))
    option.refuse("there is no such file");
  const std::string text = read_script_file(option.value, MiB * 16);
  Count slots = 0;
  for (const std::string_view line : split_lines(text)) {
    const auto words = split_words(split_once(line, '#').first);
    if (!words.empty()) slots += words.size() > 1 ? option.count(words[1]) : 1;
  }
  return std::clamp<Count>(slots, 1, max_count);
}

Seconds run_limit_of(const SubmitOption& option) {
  const std::string_view text = split_once(option.value, '/').first;
  const auto minutes = reported_clock(text);
  if (!minutes || *minutes == 0s || *minutes > max_duration / 60 || std::ranges::count(text, ':') > 1) {
    option.refuse("write a time as [hours:]minutes");
  }
  return *minutes * 60;
}

class OptionCounter {
 public:
  OptionCounter(const Options& options, const Dialect& dialect, Strings& warnings)
      : options_(options), dialect_(dialect), warnings_(warnings) {}

  Size count() {
    const std::optional<Count> slots = most_slots();
    const auto composite = std::ranges::find_if(options_, [](const SubmitOption& option) {
      return option.flag == "-R" && is_composite(option.value);
    });
    Size size = composite == options_.end() ? count_simple(slots, requirement_of(options_))
                                            : count_composite(slots, *composite);
    if (const auto* const option = use_of("-n");
        option != nullptr && contains(option->value, ",") && size.nodes.value_or(1) == 1)
      size.min_cores = option->count(trim(split_once(option->value, ',').first));
    if (const auto* const option = use_of("-W")) size.time = run_limit_of(*option);
    if (use_of("-x") != nullptr) size.exclusive = true;
    if (const auto* const option = use_of("-nnodes")) {
      size.nodes = option->count(option->value);
      count_whole_hosts(size, "-nnodes takes whole hosts");
    }
    for (const char* flag : {"-json", "-yaml", "-jsdl", "-jsdl_strict"}) {
      if (use_of(flag) != nullptr)
        count_whole_hosts(size, fmt::format("rq does not read the file of {}", flag));
    }
    return size;
  }

 private:
  const SubmitOption* use_of(std::string_view flag) const { return last_use(options_, flag); }

  void count_whole_hosts(Size& size, std::string_view why) {
    size.exclusive = true;
    warnings_.push_back(fmt::format("{}, so the job is counted as taking all that a host has", why));
  }

  std::optional<Count> most_slots() {
    if (const auto* const file = use_of("-hostfile")) return slots_in_host_file(*file);
    const auto* const option = use_of("-n");
    if (option == nullptr) return std::nullopt;
    const auto [least, most] = split_once(option->value, ',');
    if (trim(most).empty()) return option->count(trim(least));
    const Count slots = option->count(trim(most), option->count(trim(least)));
    warnings_.push_back(fmt::format("-n gives a range, so the job is counted as {}", counted(slots, "slot")));
    return slots;
  }

  std::optional<Reservation> most_reserved(const Requirement& requirement, const std::string& resource,
                                           const Size& size) const {
    std::optional<Reservation> most;
    for (const std::string& text : requirement.amounts(resource)) {
      const auto next = Reservation::parse(text, dialect_);
      if (!next) use_of("-R")->refuse(in_quotes(text) + " is not a size");
      if (!most || on_a_host(*next, size) > on_a_host(*most, size)) most = next;
    }
    return most;
  }

  /// The job may hold the larger of its reservation and its limit.
  void count_memory(const Requirement& requirement, Size& size) const {
    std::optional<Reservation> mem = most_reserved(requirement, "mem", size);
    if (const auto* const option = use_of("-M")) {
      const auto amount = to_bytes(split_once(option->value, '!').first, dialect_.limit_unit);
      if (!amount) option->refuse("this is not a size");
      const Reservation limit{*amount, dialect_.limit_scope.value_or(Scope::host)};
      if (!mem || on_a_host(limit, size) > on_a_host(*mem, size)) mem = limit;
    }
    if (!mem || mem->amount == Bytes{}) return;
    if (mem->scope == Scope::task) {
      size.mem_per_core = mem->amount;
    } else {
      size.mem = on_a_host(*mem, size);
    }
  }

  void count_gpus(const Requirement& requirement, Size& size) const {
    const auto add = [&](std::string_view amount, const SubmitOption& option) {
      const auto [number, per] = split_once(amount, '/');
      const Count gpus = option.count(split_once(number, '.').first, 0);
      if (per == "task" && size.tasks) {
        size.gpus_per_task = std::max(size.gpus_per_task.value_or(0), gpus);
      } else {
        const Count on_host = std::min(gpus * (per == "task" ? slots_on_a_host(size) : 1), max_count);
        size.gpus = std::max(size.gpus.value_or(0), on_host);
      }
    };
    for (const std::string& resource : gpu_resources(dialect_)) {
      for (const std::string& amount : requirement.amounts(resource)) add(amount, *use_of("-R"));
    }
    const NamedValues settings = gpu_settings(options_);
    size.gpu_type = value_of(settings, "gmodel");
    if (settings.contains("num")) add(settings.at("num"), *use_of("-gpu"));
  }

  /// A slot with several cores is a task.
  void count_affinity(const Requirement& requirement, Size& size) {
    const auto cores = cores_per_slot(requirement);
    if (!cores) count_whole_hosts(size, "what affinity[] binds depends on the host");
    if (!cores || *cores == 1) return;
    size.cores_per_task = cores;
    if (size.cores) size.tasks_per_node = std::exchange(size.cores, std::nullopt);
    if (size.mem_per_core) size.mem_per_core = Bytes{ceil_div(size.mem_per_core->count(), *cores)};
  }

  Size count_simple(std::optional<Count> slots, const Requirement& requirement) {
    Size size = slots ? layout_of(*slots, requirement) : Size{};
    if (const auto disk = most_reserved(requirement, "tmp", size)) size.disk = on_a_host(*disk, size);
    count_memory(requirement, size);
    count_gpus(requirement, size);
    count_affinity(requirement, size);
    return size;
  }

  /// In each measure, the most that any alternative needs.
  Size count_composite(std::optional<Count> slots, const SubmitOption& option) {
    const auto alternatives = alternatives_in(option.value);
    if (!alternatives) option.refuse("its braces or brackets do not match");
    Size most{.total_cores = 1};
    bool hosts_are_known = true;
    for (const std::vector<RequirementTerm>& terms : *alternatives) {
      Count rest = slots.value_or(0);
      for (const RequirementTerm& term : terms) rest -= term.slots.value_or(0);
      Count cores = 0;
      Count gpus = 0;
      Count all_hosts = 0;
      Bytes mem;
      for (const RequirementTerm& term : terms) {
        const Count own_slots = std::max<Count>(term.slots.value_or(rest), 1);
        const Size part = count_simple(own_slots, term.requirement);
        const Count own_cores = std::min(own_slots * part.cores_per_task.value_or(1), max_count);
        const Count hosts = ceil_div(own_slots, slots_on_a_host(part));
        all_hosts = std::min(all_hosts + hosts, max_count);
        hosts_are_known = hosts_are_known && (!part.tasks || part.tasks_per_node);
        most.cores = std::max(most.cores.value_or(1),
                              std::min(slots_on_a_host(part) * part.cores_per_task.value_or(1), own_cores));
        cores = std::min(cores + own_cores, max_count);
        gpus = std::min(gpus + part.gpus.value_or(0) * hosts + part.gpus_per_task.value_or(0) * own_slots,
                        max_count);
        mem = std::min(mem + (part.mem ? *part.mem * hosts : part.mem_per_core.value_or(Bytes{}) * own_cores),
                       max_bytes);
        most.mem = std::max(most.mem, part.mem ? part.mem : part.mem_per_core);
        most.gpus = std::max({most.gpus, part.gpus, part.gpus_per_task});
        most.disk = std::max(most.disk, part.disk);
        most.exclusive = most.exclusive || part.exclusive;
      }
      most.nodes = std::max(most.nodes.value_or(1), all_hosts);
      most.total_cores = std::max(*most.total_cores, cores);
      if (gpus > most.total_gpus.value_or(0)) most.total_gpus = gpus;
      if (mem > most.total_mem.value_or(Bytes{})) most.total_mem = mem;
    }
    if (!hosts_are_known) {
      most.tasks = most.total_cores;
      most.nodes = most.cores = most.total_gpus = std::nullopt;
    }
    warnings_.emplace_back(
        "-R joins several requirements, so the job is counted at the most that they allow");
    return most;
  }

  const Options& options_;
  const Dialect& dialect_;
  Strings& warnings_;
};

}  // namespace

Size count_options(const Options& options, const Dialect& dialect, Strings& warnings) {
  return OptionCounter(options, dialect, warnings).count();
}

std::optional<Count> cores_per_slot(const Requirement& requirement) {
  // "core(2, same=numa)*3:cpubind=core"
  for (const std::string_view part : split_words(requirement.section("affinity"), ":")) {
    const auto [unit, rest] = split_once(trim(part), '(');
    if (unit == "socket" || unit == "numa") return std::nullopt;
    if (unit != "core" && unit != "thread") continue;
    const auto each = reported_count(trim(rest.substr(0, rest.find_first_of(",)"))));
    const auto times = reported_count(trim(split_once(rest, '*').second));
    return std::clamp<Count>(each.value_or(1) * times.value_or(1), 1, max_count);
  }
  return 1;
}

Strings gpu_resources(const Dialect& dialect) {
  Strings names{"ngpus_physical"};
  if (!dialect.gpu_resource.empty()) names.push_back(dialect.gpu_resource);
  return names;
}

}  // namespace rq::lsf
