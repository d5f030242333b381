#include "rq/scheduler/lsf/options.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/scheduler/common/replies.hpp"

namespace rq::lsf {
namespace {

bool takes_value(const std::string& flag) {
  static const Strings switches{"-ar", "-B",  "-H",   "-hl", "-K", "-N", "-Ne",
                                "-r",  "-rn", "-tty", "-ul", "-x", "-XF"};
  return !has(switches, flag) && !flag.starts_with("-I");
}

void add_option(const SubmitOption& option, Options& options) {
  if (option.flag == "-R") {
    if (!options.requirement.add(option.value)) {
      option.refuse("rq cannot count this requirement; write one simple string, with no alternatives");
    }
    options.requirement_option = option;
  } else if (option.flag == "-gpu") {
    for (const std::string_view part :
         split_words(option.value == "-" ? "num=1" : std::string_view(option.value), ":")) {
      options.gpu[std::string(trim(split_once(part, '=').first))] = trim(split_once(part, '=').second);
    }
    options.gpu_option = option;
  } else {
    options.others[option.flag == "-f" ? option.text() : option.flag] = option;
  }
}

/// `-n` counts slots, and only `span` says how they fall on hosts.
void read_slots(Options& options, Size& size) {
  auto& sections = options.requirement.sections;
  const SubmitOption& where = options.requirement_option;
  const std::string_view affinity = sections.contains("affinity") ? sections["affinity"] : std::string_view{};
  if (contains(affinity, "(") && !contains_any(affinity, {"core(1)", "core(1,", "thread(1)", "thread(1,"})) {
    where.refuse("rq cannot count several cores for each slot; ask for the cores with -n");
  }
  const std::string span = sections.contains("span") ? sections["span"] : "";
  const auto [kind, amount] = split_once(span, '=');
  const bool one_host = trim(kind) == "hosts" && trim(amount) == "1";
  const auto option = take(options.others, "-n");
  if (!option) return;
  if (contains(option->value, ",")) option->refuse("rq cannot count a range of slots; give one number");
  const Count slots = option->count(option->value);
  const Count tile = trim(kind) == "ptile" ? where.count(amount) : 0;
  if (one_host || tile > 0) sections.erase("span");
  if (one_host || slots == 1 || tile >= slots) {
    size.cores = slots;
  } else if (tile > 0 && slots % tile == 0) {
    size.nodes = slots / tile;
    size.cores = tile;
  } else {
    size.tasks = slots;
    if (tile > 0) size.tasks_per_node = tile;
  }
}

/// The larger of the reservation and the limit, since rq sends one amount as both.
void read_memory(Options& options, const Dialect& dialect, Directives& directives) {
  Size& size = directives.size;
  const Count slots = size.cores.value_or(size.tasks_per_node.value_or(size.tasks.value_or(1)));
  const auto per_host = [&](const Reservation& each) { return each.per_host(slots, size.nodes.value_or(1)); };
  const auto reservation = [&](const std::string& name) -> std::optional<Reservation> {
    const auto text = take(options.requirement.usage, name);
    if (!text) return std::nullopt;
    const auto amount = Reservation::parse(*text, dialect);
    if (!amount) options.requirement_option.refuse(in_quotes(*text) + " is not a size");
    return amount;
  };
  if (const auto disk = reservation("tmp")) size.disk = per_host(*disk);
  std::optional<Reservation> mem = reservation("mem");
  if (const auto option = take(options.others, "-M")) {
    const auto amount = to_bytes(split_once(option->value, '!').first, dialect.limit_unit);
    if (!amount) option->refuse("this is not a size");
    const Reservation limit{*amount, dialect.limit_scope.value_or(Scope::host)};
    if (!mem || per_host(limit) > per_host(*mem)) {
      if (mem) directives.warnings.emplace_back("-M is above rusage[mem]; rq reserves the larger of the two");
      mem = limit;
    }
  }
  if (!mem || mem->amount == Bytes{}) return;
  if (mem->scope == Scope::task) {
    size.mem_per_core = mem->amount;
  } else {
    size.mem = per_host(*mem);
  }
}

void read_gpus(Options& options, const Dialect& dialect, Size& size) {
  for (const std::string& name : {dialect.gpu_resource, std::string("ngpus_physical")}) {
    if (const auto amount = take(options.requirement.usage, name)) {
      size.gpus = options.requirement_option.count(split_once(*amount, '.').first, 0);
    }
  }
  if (auto model = options.gpu.extract("gmodel")) size.gpu_type = std::move(model.mapped());
  const auto number = options.gpu.extract("num");
  if (!number) return;
  const auto [digits, per] = split_once(number.mapped(), '/');
  const Count count = options.gpu_option.count(digits, 0);
  if (per == "task" && size.tasks) {
    size.gpus_per_task = count;
  } else {
    size.gpus = per == "task" ? std::min(count * size.cores.value_or(1), max_count) : count;
  }
}

/// "name" or "name[1-100:2]%10".
void read_name(const SubmitOption& option, Directives& directives) {
  const auto [name, rest] = split_once(option.value, '[');
  directives.name = name;
  if (!contains(option.value, "[")) return;
  const auto [indices, throttle] = split_once(rest, ']');
  directives.array = option.array(fmt::format("{}{}", indices, throttle));
  if (directives.array->indices.front() == 0) option.refuse("LSF's array indices start at 1");
}

Seconds run_limit_of(const SubmitOption& option) {
  const std::string_view text = split_once(option.value, '/').first;
  const auto minutes = reported_clock(text);
  if (!minutes || *minutes == 0s || *minutes > max_duration / 60 || std::ranges::count(text, ':') > 1) {
    option.refuse("write a time as [hours:]minutes");
  }
  return *minutes * 60;
}

/// False for an option that goes back to bsub.
bool absorb_option(const SubmitOption& option, Directives& directives) {
  static const Strings uncountable{"-nnodes", "-csm",  "-hostfile", "-pack",
                                   "-json",   "-yaml", "-jsdl",     "-jsdl_strict"};
  const std::string& flag = option.flag;
  if (flag.starts_with("-I")) option.refuse("rq does not run interactive jobs");
  if (has(uncountable, flag)) option.refuse("rq cannot count what this asks for; use -n and -R");
  if (flag == "-J") {
    read_name(option, directives);
  } else if (flag == "-W") {
    directives.size.time = run_limit_of(option);
  } else if (flag == "-q") {
    directives.partitions = word_list(option.value);
  } else if (flag == "-P") {
    directives.account = option.value;
  } else if (flag == "-cwd") {
    if (contains(option.value, "%")) option.refuse("rq needs to know the directory before the job has an id");
    directives.directory = option.value;
  } else if (flag == "-x") {
    directives.size.exclusive = true;
  } else if (flag == "-K") {
    directives.wait = true;
  } else {
    return false;
  }
  return true;
}

}  // namespace

std::string Options::gpu_text() const {
  Strings parts;
  for (const auto& [name, value] : gpu)
    parts.insert(name == "num" ? parts.begin() : parts.end(), fmt::format("{}={}", name, value));
  return join(parts, ":");
}

Options read_options(const std::vector<DirectiveLine>& lines) {
  Options options;
  for (const auto& [words, line] : lines) {
    for (std::size_t at = 0; at < words.size(); ++at) {
      SubmitOption option{words[at], "", line};
      if (option.flag.size() < 2 || option.flag.front() != '-')
        option.refuse("an option of bsub was expected here");
      // Options have several letters, so "-n4" is told from "-nnodes" by what follows the first.
      const bool joined = option.flag.size() > 2 && (!is_letter(option.flag[2]) || option.flag[1] == 'R');
      if (joined) {
        option = {option.flag.substr(0, 2), option.flag.substr(2), line};
      } else if (takes_value(option.flag)) {
        if (at + 1 == words.size() || words[at + 1].empty()) option.refuse("this option needs a value");
        option.value = words[++at];
      }
      add_option(option, options);
    }
  }
  return options;
}

Directives directives_of(Options options, const Dialect& dialect) {
  Directives directives;
  read_slots(options, directives.size);
  read_memory(options, dialect, directives);
  read_gpus(options, dialect, directives.size);
  for (const auto& [key, option] : options.others) {
    if (!absorb_option(option, directives)) directives.options.push_back(option.text());
  }
  for (const SubmitOption& rest :
       {SubmitOption{"-R", options.requirement.text()}, SubmitOption{"-gpu", options.gpu_text()}}) {
    if (!rest.value.empty()) directives.options.push_back(rest.text());
  }
  return directives;
}

}  // namespace rq::lsf
