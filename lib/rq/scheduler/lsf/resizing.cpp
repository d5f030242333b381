#include "rq/scheduler/lsf/resizing.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "rq/scheduler/lsf/counting.hpp"

namespace rq::lsf {
namespace {

class Resizer {
 public:
  Resizer(Options options, const SentSize& sent, const Dialect& dialect)
      : options_(std::move(options)),
        written_(requirement_of(options_)),
        sent_(sent),
        size_(sent.size),
        dialect_(dialect) {}

  Options run() && {
    const Decided& decided = sent_.decided;
    if (decided.any_layout()) set_slots();
    if (decided.mem && size_.mem) set_memory();
    if (decided.disk && size_.disk) reserve("tmp", *size_.disk);
    set_gpus();
    add_requirement();
    if (decided.time && size_.time) {
      const Count minutes = std::max<Count>(ceil_div(size_.time->count(), 60), 1);
      set("-W", fmt::format("{}:{:02}", minutes / 60, minutes % 60));
    }
    if (decided.exclusive) set("-x", "");
    return std::move(options_);
  }

 private:
  bool uses(std::string_view flag) const { return has_option(options_, flag); }

  void set(const std::string& flag, const std::string& value) {
    remove_flag(options_, flag);
    options_.push_back({flag, value});
  }

  template <typename Edit>
  void edit_requirements(Edit edit) {
    for (SubmitOption& option : options_) {
      if (option.flag == "-R") option.value = edit(option.value);
    }
    std::erase_if(options_,
                  [](const SubmitOption& option) { return option.flag == "-R" && option.value.empty(); });
  }

  void set_slots() {
    // These name the hosts or take them whole, and bsub refuses -n beside them.
    if (uses("-hostfile")) throw UnsupportedError("-hostfile sets the job's slots; change them in that file");
    if (uses("-nnodes")) {
      if (sent_.decided.nodes) set("-nnodes", std::to_string(size_.nodes));
      return;
    }
    const TaskLayout& layout = size_.layout;
    const Count cores_each = layout.cores_per_task.value_or(1);
    const Count slots = layout.tasks ? capped_product(*layout.tasks, cores_each) : size_.total_cores();
    set("-n", std::to_string(slots));
    if (cores_per_slot(written_) > 1)
      edit_requirements([](std::string_view text) { return without_section(text, "affinity"); });
    // Slots may land anywhere, which suits only tasks of one core.
    if (slots == 1 || (layout.free_nodes && cores_each == 1)) return;
    const std::string span = size_.nodes == 1 ? "hosts=1" : fmt::format("ptile={}", size_.cores);
    if (written_.section("span") == span) return;
    edit_requirements([](std::string_view text) { return without_section(text, "span"); });
    added_span_ = fmt::format("span[{}]", span);
  }

  /// An amount for each host, as LSF wants it written for a scope.
  std::string scoped(Bytes per_host, Scope scope, Bytes bare_unit) const {
    // The user's affinity[] stays unless rq sets the slots.
    const Count cores_each = sent_.decided.any_layout() ? 1 : cores_per_slot(written_).value_or(1);
    Bytes amount = per_host;
    if (scope == Scope::task) amount = Bytes{ceil_div(per_host.count(), ceil_div(size_.cores, cores_each))};
    if (scope == Scope::job) amount = per_host * size_.nodes;
    return dialect_.unit_suffix ? fmt::format("{}MB", amount.in(MiB)) : std::to_string(amount.in(bare_unit));
  }

  void reserve(const std::string& resource, Bytes per_host) {
    const std::string amount = scoped(per_host, dialect_.reserve_scope, dialect_.reserve_unit);
    if (written_.amounts(resource).empty()) return added_usage_.push_back(resource + "=" + amount);
    edit_requirements([&](std::string_view text) { return with_amount(text, resource, amount); });
  }

  /// A job that only reserves memory gains no limit, and one that only limits it gains no reservation.
  void set_memory() {
    const bool reserves = !written_.amounts("mem").empty();
    const bool limits = uses("-M");
    if (reserves || !limits) reserve("mem", *size_.mem);
    if (!limits && (reserves || !dialect_.limit_scope)) return;
    const bool is_hard = limits && last_use(options_, "-M")->value.ends_with('!');
    set("-M", scoped(*size_.mem, dialect_.limit_scope.value_or(Scope::host), dialect_.limit_unit) +
                  (is_hard ? "!" : ""));
  }

  void set_gpus() {
    NamedValues settings = gpu_settings(options_);
    const NamedValues as_written = settings;
    if (sent_.decided.gpus) {
      for (const std::string& resource : gpu_resources(dialect_)) {
        if (!written_.amounts(resource).empty())
          edit_requirements([&](std::string_view text) { return with_amount(text, resource, ""); });
      }
      settings.erase("num");
    }
    // Settings without a number, such as a queue's, are only for jobs that have GPUs.
    if (size_.gpus == 0 && !settings.contains("num")) return remove_flag(options_, "-gpu");
    if (sent_.decided.gpus) set_gpu_count(settings);
    set_gpu_type(settings);
    const auto lacks_number = [](const SubmitOption& option) {
      return option.flag == "-gpu" && !gpu_settings({option}).contains("num");
    };
    // bsub keeps one -gpu, so those that add to each other are joined.
    const bool are_partial = std::ranges::count(options_, "-gpu", &SubmitOption::flag) > 1 &&
                             std::ranges::any_of(options_, lacks_number);
    if (settings == as_written && !are_partial) return;
    Strings parts;
    for (const auto& [name, value] : settings)
      parts.insert(name == "num" ? parts.begin() : parts.end(), fmt::format("{}={}", name, value));
    if (parts.empty()) return remove_flag(options_, "-gpu");
    set("-gpu", join(parts, ":"));
  }

  void set_gpu_count(NamedValues& settings) {
    if (!dialect_.gpu_resource.empty())
      return added_usage_.push_back(fmt::format("{}={}", dialect_.gpu_resource, size_.gpus));
    const TaskLayout& layout = size_.layout;
    const bool per_slot = layout.gpus_per_task && layout.cores_per_task.value_or(1) == 1;
    settings["num"] = per_slot ? fmt::format("{}/task", *layout.gpus_per_task) : std::to_string(size_.gpus);
  }

  void set_gpu_type(NamedValues& settings) const {
    const bool can_ask = dialect_.gpu_resource.empty();
    const bool is_named = sent_.decided.gpu_type;
    if (is_named && !can_ask) {
      throw UnsupportedError(
          "with gpu_resource set, LSF cannot be asked for a type of GPU; select one with a queue's "
          "directives");
    }
    const std::string& type = is_named ? size_.gpu_type : sent_.queue_gpu_type;
    const bool is_plain = type.find_first_of(":[]=\"' \n") == std::string::npos;
    if (is_named && !is_plain) throw InputError(in_quotes(type) + " cannot be a GPU type in LSF");
    if (!type.empty() && is_plain && can_ask && (is_named || !settings.empty())) settings["gmodel"] = type;
  }

  void add_requirement() {
    const std::string usage = added_usage_.empty() ? "" : "rusage[" + join(added_usage_, ":") + "] ";
    const std::string text = usage + added_span_;
    if (!text.empty()) options_.push_back({"-R", std::string(trim(text))});
  }

  Options options_;
  Requirement written_;
  const SentSize& sent_;
  const Grant& size_;
  const Dialect& dialect_;
  Strings added_usage_;
  std::string added_span_;
};

}  // namespace

Options resized(Options options, const SentSize& sent, const Dialect& dialect) {
  return Resizer(std::move(options), sent, dialect).run();
}

Strings bmod_arguments(const Change& change, const Dialect& dialect) {
  const Grant& from = change.from;
  const Grant& to = change.to;
  const Options options = resized(read_options(split_directives(change.directives)), change.sent, dialect);
  Strings words;
  // Sends every use of a flag. If there is none, it sends `if_absent`, which takes back what the job had.
  const auto send = [&](std::string_view flag, const Strings& if_absent = {}) {
    if (!has_option(options, flag)) words = concat(std::move(words), if_absent);
    for (const SubmitOption& option : options) {
      if (option.flag == flag) words.insert(words.end(), {option.flag, option.value});
    }
  };
  const bool moves = change.to_partition != change.from_partition && !change.to_partition.empty();
  const bool new_slots = from.cores != to.cores || from.nodes != to.nodes || from.layout != to.layout;
  const bool new_gpus = from.gpus != to.gpus || from.gpu_type != to.gpu_type;
  const bool gpus_in_rusage = !dialect.gpu_resource.empty();
  if (new_slots) send(has_option(options, "-nnodes") ? "-nnodes" : "-n", {"-n", "1"});
  // -R replaces the whole requirement, so its other parts are sent again.
  if (new_slots || new_gpus || from.mem != to.mem || from.disk != to.disk)
    send("-R", new_gpus && gpus_in_rusage ? Strings{"-Rn"} : Strings{});
  if (new_slots || from.mem != to.mem) send("-M");
  if (from.time != to.time) send("-W");
  if (new_gpus || (moves && !change.sent.queue_gpu_type.empty()))
    send("-gpu", to.gpus == 0 && !gpus_in_rusage ? Strings{"-gpun"} : Strings{});
  if (from.exclusive != to.exclusive) words.emplace_back(to.exclusive ? "-x" : "-xn");
  std::set<std::string> edited;
  for (const std::string& option : change.edited) edited.emplace(split_once(option, ' ').first);
  for (const std::string& flag : edited) {
    if (!has(words, flag)) send(flag, {flag + "n"});
  }
  if (!change.account.empty()) words.insert(words.end(), {"-P", change.account});
  if (moves) words.insert(words.end(), {"-q", replace_all(change.to_partition, ",", " ")});
  return words;
}

}  // namespace rq::lsf
