#include "rq/scheduler/slurm/options.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/strings.hpp"

namespace rq::slurm {
namespace {

using enum OptionSpec::Value;

// clang-format off
constexpr auto option_specs = std::to_array<OptionSpec>({
    {"account", required, 'A'}, {"acctg-freq"}, {"array", required, 'a'}, {"batch"}, {"bb"}, {"bbf"},
    {"begin", required, 'b'}, {"chdir", required, 'D'}, {"cluster"}, {"cluster-constraint"},
    {"clusters", required, 'M'}, {"comment"}, {"consolidate-segments", none},
    {"constraint", required, 'C'}, {"container"}, {"container-id"},
    {"contiguous", none}, {"core-spec", required, 'S'}, {"cores-per-socket"}, {"cpu-freq"}, {"cpus-per-gpu"},
    {"cpus-per-task", required, 'c'}, {"deadline"}, {"delay-boot"}, {"dependency", required, 'd'},
    {"distribution", required, 'm'}, {"error", required, 'e'}, {"exclude", required, 'x'},
    {"exclusive", optional}, {"export"}, {"export-file"}, {"extra"}, {"extra-node-info", required, 'B'},
    {"get-user-env", optional}, {"gid"}, {"gpu-bind"}, {"gpu-freq"}, {"gpus", required, 'G'},
    {"gpus-per-node"}, {"gpus-per-socket"}, {"gpus-per-task"}, {"gres"}, {"gres-flags"}, {"help", none, 'h'},
    {"hint"}, {"hold", none, 'H'}, {"ignore-pbs", none}, {"input", required, 'i'},
    {"job-name", required, 'J'}, {"kill-on-invalid-dep"}, {"licenses", required, 'L'}, {"mail-type"},
    {"mail-user"}, {"mcs-label"}, {"mem"}, {"mem-bind"}, {"mem-per-cpu"}, {"mem-per-gpu"},
    {"mem-update"}, {"mincpus"},
    {"network"}, {"nice", optional}, {"no-kill", optional, 'k'}, {"no-requeue", none},
    {"nodefile", required, 'F'}, {"nodelist", required, 'w'}, {"nodes", required, 'N'},
    {"ntasks", required, 'n'}, {"ntasks-per-core"}, {"ntasks-per-gpu"}, {"ntasks-per-node"},
    {"ntasks-per-socket"}, {"oom-kill-step", optional}, {"open-mode"}, {"output", required, 'o'},
    {"overcommit", none, 'O'}, {"oversubscribe", none, 's'}, {"parsable", none}, {"partition", required, 'p'},
    {"power"}, {"prefer"}, {"priority"}, {"profile"}, {"propagate", optional}, {"qos", required, 'q'},
    {"quiet", none, 'Q'}, {"reboot", none}, {"requeue", none}, {"reservation"}, {"resources"},
    {"resv-ports", optional}, {"runtime"}, {"spread-segments", none},
    {"segment"}, {"signal"}, {"sockets-per-node"}, {"spread-job", none}, {"stepmgr", none}, {"switches"},
    {"tasks-per-node"}, {"test-only", none}, {"thread-spec"}, {"threads-per-core"}, {"time", required, 't'},
    {"time-min"}, {"tmp"}, {"tres-bind"}, {"tres-per-task"}, {"uid"}, {"usage", none},
    {"use-min-nodes", none}, {"verbose", none, 'v'}, {"version", none, 'V'}, {"wait", none, 'W'},
    {"wait-all-nodes"}, {"wckey"}, {"workdir"}, {"wrap"},
});

constexpr auto sbatch_variables = std::to_array<OptionVariable>({
    {"SLURM_CLUSTERS", "clusters", true}, {"SLURM_HINT", "hint"}, {"SBATCH_ARRAY_INX", "array", true},
    {"SBATCH_CLUSTERS", "clusters", true}, {"SBATCH_CORE_SPEC", "core-spec", true},
    {"SBATCH_CPUS_PER_GPU", "cpus-per-gpu", true}, {"SBATCH_EXCLUSIVE", "exclusive", true},
    {"SBATCH_GPUS", "gpus", true}, {"SBATCH_GPUS_PER_NODE", "gpus-per-node", true},
    {"SBATCH_GPUS_PER_SOCKET", "gpus-per-socket", true}, {"SBATCH_GPUS_PER_TASK", "gpus-per-task", true},
    {"SBATCH_GRES", "gres", true}, {"SBATCH_MEM_PER_CPU", "mem-per-cpu", true},
    {"SBATCH_MEM_PER_GPU", "mem-per-gpu", true}, {"SBATCH_MEM_PER_NODE", "mem", true},
    {"SBATCH_OVERCOMMIT", "overcommit", true}, {"SBATCH_PARTITION", "partition", true},
    {"SBATCH_THREAD_SPEC", "thread-spec", true}, {"SBATCH_TIMELIMIT", "time", true},
    {"SBATCH_TRES_PER_TASK", "tres-per-task", true}, {"SBATCH_WAIT", "wait", true},
    {"SBATCH_ACCOUNT", "account"}, {"SBATCH_ACCTG_FREQ", "acctg-freq"}, {"SBATCH_BATCH", "batch"},
    {"SBATCH_BURST_BUFFER", "bb"}, {"SBATCH_CLUSTER_CONSTRAINT", "cluster-constraint"},
    {"SBATCH_CONSTRAINT", "constraint"}, {"SBATCH_CONTAINER", "container"},
    {"SBATCH_CONTAINER_ID", "container-id"}, {"SBATCH_CPU_FREQ_REQ", "cpu-freq"},
    {"SBATCH_DELAY_BOOT", "delay-boot"}, {"SBATCH_DISTRIBUTION", "distribution"}, {"SBATCH_ERROR", "error"},
    {"SBATCH_EXPORT", "export"}, {"SBATCH_GET_USER_ENV", "get-user-env"}, {"SBATCH_GPU_BIND", "gpu-bind"},
    {"SBATCH_GPU_FREQ", "gpu-freq"}, {"SBATCH_GRES_FLAGS", "gres-flags"}, {"SBATCH_HINT", "hint"},
    {"SBATCH_INPUT", "input"}, {"SBATCH_JOB_NAME", "job-name"}, {"SBATCH_MEM_BIND", "mem-bind"},
    {"SBATCH_NETWORK", "network"}, {"SBATCH_NO_KILL", "no-kill"}, {"SBATCH_NO_REQUEUE", "no-requeue"},
    {"SBATCH_OPEN_MODE", "open-mode"}, {"SBATCH_OUTPUT", "output"}, {"SBATCH_POWER", "power"},
    {"SBATCH_PROFILE", "profile"}, {"SBATCH_QOS", "qos"}, {"SBATCH_REQUEUE", "requeue"},
    {"SBATCH_RESERVATION", "reservation"}, {"SBATCH_SIGNAL", "signal"}, {"SBATCH_SPREAD_JOB", "spread-job"},
    {"SBATCH_THREADS_PER_CORE", "threads-per-core"}, {"SBATCH_TRES_BIND", "tres-bind"},
    {"SBATCH_USE_MIN_NODES", "use-min-nodes"}, {"SBATCH_WAIT_ALL_NODES", "wait-all-nodes"},
    {"SBATCH_WCKEY", "wckey"},
});
// clang-format on

[[noreturn]] void reject_word(const DirectiveWord& word, std::string_view problem) {
  throw InputError(fmt::format("{}: {} {}", word.place, in_quotes(word.text), problem));
}

// The options that sbatch gained after Slurm 22.05.
bool has_only_newer_sbatch(const std::string& name) {
  return has({"consolidate-segments", "container-id", "extra", "mem-update", "oom-kill-step", "resources",
              "resv-ports", "runtime", "segment", "spread-segments", "stepmgr", "tres-bind", "tres-per-task"},
             name);
}

const OptionSpec* option_starting(std::string_view prefix, const DirectiveWord& word) {
  if (const OptionSpec* exact = option_named(prefix)) return exact;
  Strings names;
  for (const OptionSpec& spec : option_specs) {
    if (spec.name.starts_with(prefix)) names.emplace_back(spec.name);
  }
  // An older sbatch lacks some of these options, and may well know which one is meant.
  if (names.size() > 1)
    std::erase_if(names, [](const std::string& name) { return has_only_newer_sbatch(name); });
  if (names.size() > 1) reject_word(word, "is ambiguous; write one of --" + join(names, ", --"));
  return names.empty() ? nullptr : option_named(names.front());
}

std::string canonical_name(std::string_view name) {
  if (name == "cluster") return "clusters";
  if (name == "workdir") return "chdir";
  return std::string(name == "tasks-per-node" ? "ntasks-per-node" : name);
}

class OptionParser {
 public:
  explicit OptionParser(std::span<const DirectiveWord> words) : rest_(words) {}

  std::vector<Option> parse() && {
    while (!rest_.empty()) {
      const DirectiveWord& word = take();
      const std::string& text = word.text;
      if (text == ":" || equal_ignoring_case(text, "hetjob") || equal_ignoring_case(text, "packjob")) {
        options_.push_back({.name = std::string(next_component), .place = word.place});
        continue;
      }
      if (text.size() < 2 || text[0] != '-' || text == "--" || text.starts_with("--=")) {
        reject_word(word, "is not an option; put a value that has spaces in double quotes");
      }
      text[1] == '-' ? read_long(word) : read_letters(word);
    }
    return std::move(options_);
  }

 private:
  const DirectiveWord& take() {
    const DirectiveWord& word = rest_.front();
    rest_ = rest_.subspan(1);
    return word;
  }

  std::string take_value(const DirectiveWord& option) {
    if (rest_.empty()) reject_word(option, "needs a value");
    return take().text;
  }

  void read_long(const DirectiveWord& word) {
    const auto [name, value] = split_once(std::string_view(word.text).substr(2), '=');
    const OptionSpec* spec = option_starting(name, word);
    Option option{.name = canonical_name(spec != nullptr ? spec->name : name), .place = word.place};
    const bool value_follows =
        !rest_.empty() && rest_.front().place == word.place && !rest_.front().text.starts_with('-');
    if (contains(word.text, "=")) {
      if (spec != nullptr && spec->value == none) reject_word(word, "takes no value");
      option.value = value;
    } else if (spec != nullptr ? spec->value == required : value_follows) {
      option.value = take_value(word);
    }
    options_.push_back(std::move(option));
  }

  void read_letters(const DirectiveWord& word) {
    for (std::size_t at = 1; at < word.text.size(); ++at) {
      const auto* spec = std::ranges::find(option_specs, word.text[at], &OptionSpec::letter);
      if (spec == option_specs.end() || spec->letter == 0) reject_word(word, "is not an option of sbatch");
      Option& option = options_.emplace_back(Option{.name = std::string(spec->name), .place = word.place});
      if (spec->value == none) continue;
      if (at + 1 < word.text.size()) {
        option.value = word.text.substr(at + 1);
      } else if (spec->value == required) {
        option.value = take_value(word);
      }
      return;
    }
  }

  std::span<const DirectiveWord> rest_;
  std::vector<Option> options_;
};

}  // namespace

const OptionSpec* option_named(std::string_view name) {
  const auto* spec = std::ranges::find(option_specs, name, &OptionSpec::name);
  return spec == option_specs.end() ? nullptr : spec;
}

std::span<const OptionVariable> option_variables() { return sbatch_variables; }

void append_words(std::string_view text, const std::string& place, std::vector<DirectiveWord>& words) {
  std::string word;
  const auto end_word = [&] {
    if (!word.empty()) words.push_back({std::exchange(word, {}), place});
  };
  char quote = 0;
  bool escaped = false;
  for (const char c : text) {
    if (c == '\0') throw InputError(place + ": a directive cannot hold a NUL byte");
    const bool literal = std::exchange(escaped, false);
    if (quote == 0 && is_space(c)) {
      end_word();
    } else if (!literal && c == '\\') {
      escaped = true;
    } else if (!literal && (quote == 0 ? c == '"' || c == '\'' : c == quote)) {
      quote = quote == 0 ? c : '\0';
    } else if (!literal && quote == 0 && c == '#') {
      break;
    } else {
      word += c;
    }
  }
  if (quote != 0) throw InputError(fmt::format("{}: the quote {} is never closed", place, quote));
  end_word();
}

Option Option::from_word(std::string_view word) {
  const auto [name, value] = split_once(word.substr(std::min<std::size_t>(2, word.size())), '=');
  return {std::string(name), contains(word, "=") ? std::optional{std::string(value)} : std::nullopt};
}

void Option::refuse(std::string_view why) const {
  throw InputError(fmt::format("{}: {}: {}", place, in_quotes(word()), why));
}

std::vector<Option> parse_options(std::span<const DirectiveWord> words) {
  return OptionParser(words).parse();
}

std::optional<std::string> last_value(const Strings& words, std::string_view name) {
  for (const std::string& word : std::views::reverse(words)) {
    if (Option option = Option::from_word(word); option.name == name) return std::move(option.value);
  }
  return std::nullopt;
}

std::string directive_word(const std::string& text) {
  const bool is_plain = !text.empty() && all_alphanumeric(text, "-_=:,./%@+");
  return is_plain ? text : '"' + replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"") + '"';
}

TypedOption read_typed_option(std::span<const std::string> words) {
  std::vector<DirectiveWord> taken;
  Strings quoted;
  // An option has at most one word after it.
  for (const std::string& word : words.first(std::min<std::size_t>(words.size(), 2))) {
    taken.push_back({word});
    quoted.push_back(directive_word(word));
    try {
      const auto makes_a_job = [](const Option& option) {
        return option.name == next_component ||
               (option_named(option.name) != nullptr && option.name != "help");
      };
      return std::ranges::all_of(parse_options(taken), makes_a_job)
                 ? TypedOption{quoted.size(), join(quoted, " ")}
                 : TypedOption{};
    } catch (const InputError& error) {
      if (!contains(error.what(), "needs a value")) return {};
    }
  }
  return {1, quoted.front()};
}

}  // namespace rq::slurm
