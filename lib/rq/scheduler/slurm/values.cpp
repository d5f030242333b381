#include "rq/scheduler/slurm/values.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

namespace rq::slurm {
namespace {

constexpr std::size_t max_hosts = 200'000;

// Commas inside brackets belong to their item.
std::vector<std::string_view> split_outside_brackets(std::string_view list) {
  std::vector<std::string_view> items;
  std::size_t start = 0;
  bool inside = false;
  for (std::size_t at = 0; at <= list.size(); ++at) {
    if (at == list.size() || (list[at] == ',' && !inside)) {
      if (at > start) items.push_back(list.substr(start, at - start));
      start = at + 1;
    } else if (contains("[(])", list.substr(at, 1))) {
      inside = list[at] == '[' || list[at] == '(';
    }
  }
  return items;
}

std::optional<Strings> with_each_number(const Strings& stems, std::string_view ranges) {
  Strings names;
  for (const std::string_view range : split(ranges, ',')) {
    const auto [low, high] = split_once(range, '-');
    const auto first = to_integer(low, 0, max_count);
    const auto last = high.empty() ? first : to_integer(high, 0, max_count);
    if (!first || !last || *last < *first) return std::nullopt;
    for (Count number = *first; number <= *last; ++number) {
      if (names.size() + stems.size() > max_hosts) return std::nullopt;
      for (const std::string& stem : stems)
        names.push_back(fmt::format("{}{:0{}}", stem, number, low.size()));
    }
  }
  return names;
}

std::optional<Strings> expand_host_pattern(std::string_view pattern) {
  constexpr std::size_t longest_name = 255;
  std::optional<Strings> names = Strings{""};
  while (names && !pattern.empty()) {
    const std::string_view literal = pattern.substr(0, pattern.find('['));
    if (names->front().size() + literal.size() > longest_name) return std::nullopt;
    for (std::string& name : *names) name += literal;
    pattern.remove_prefix(literal.size());
    if (pattern.empty()) break;
    const std::size_t close = pattern.find(']');
    if (close == std::string_view::npos) return std::nullopt;
    names = with_each_number(*names, pattern.substr(1, close - 1));
    pattern.remove_prefix(close + 1);
  }
  return names;
}

}  // namespace

bool is_absent(std::string_view text) {
  if (text.empty()) return true;
  if (is_digit(text.front())) return false;
  constexpr std::array<std::string_view, 8> words{"Unknown",   "None",    "N/A",     "(null)",
                                                  "UNLIMITED", "INVALID", "NOT_SET", "Partition_Limit"};
  return std::ranges::any_of(words, [&](std::string_view word) { return equal_ignoring_case(word, text); });
}

std::string text_or_empty(std::string_view text) { return is_absent(text) ? "" : std::string(text); }

std::optional<Count> to_count(std::string_view text) {
  // A data frame writes a column of counts with gaps as "4.0".
  if (text.ends_with(".0")) text.remove_suffix(2);
  if (text.empty() || upper_case(text.back()) != 'K') return to_integer(text, 0, max_count);
  const auto scaled = to_bytes(text);
  return scaled && scaled->count() <= max_count ? std::optional{scaled->count()} : std::nullopt;
}

std::optional<Instant> to_epoch_instant(std::string_view text) {
  const auto seconds = to_integer(text, 0, to_epoch(distant_future));
  return seconds.value_or(0) > 0 ? std::optional{from_epoch(*seconds)} : std::nullopt;
}

std::optional<Seconds> to_span(std::string_view text) {
  constexpr std::int64_t most = 10'000'000'000;
  const std::size_t dash = text.find('-');
  const bool has_days = dash != std::string_view::npos;
  const auto days = has_days ? to_integer(text.substr(0, dash), 0, max_count) : 0;
  if (!days) return std::nullopt;
  if (has_days) text.remove_prefix(dash + 1);
  const auto colons = std::ranges::count(text, ':');
  if (colons > 2) return std::nullopt;
  Seconds span = *days * one_day;
  Seconds unit = has_days || colons == 2 ? 1h : 1min;
  for (int part = 0; part <= colons; ++part, unit /= 60) {
    const auto [digits, rest] = split_once(text, ':');
    const auto value = to_integer(digits, 0, most);
    if (!value) return std::nullopt;
    span += *value * unit;
    text = rest;
  }
  // CPU time is summed over cores, so it may be far longer than any job.
  return span <= max_duration * 100 ? std::optional{span} : std::nullopt;
}

std::optional<Milliseconds> to_cpu_time(std::string_view text) {
  const auto [whole, fraction] = split_once(text, contains(text, ",") ? ',' : '.');
  const auto span = to_span(whole);
  if (!span || (!fraction.empty() && !all_digits(fraction))) return std::nullopt;
  Milliseconds time = *span;
  int weight = 100;
  for (const char digit : fraction.substr(0, 3)) {
    time += Milliseconds{(digit - '0') * weight};
    weight /= 10;
  }
  return time;
}

std::string_view tres_value(std::string_view list, std::string_view key) {
  while (!list.empty()) {
    const auto [item, rest] = split_once(list, ',');
    if (item.size() > key.size() && item[key.size()] == '=' && item.starts_with(key)) {
      return item.substr(key.size() + 1);
    }
    list = rest;
  }
  return {};
}

Tres to_tres(std::string_view list) {
  Tres tres;
  Count typed_gpus = 0;
  while (!list.empty()) {
    const auto [item, rest] = split_once(list, ',');
    const auto [key, value] = split_once(item, '=');
    if (key == "cpu") tres.cores = to_count(value);
    if (key == "node") tres.nodes = to_count(value);
    if (key == "mem") tres.mem = to_bytes(value, MiB);
    if (key == "billing") tres.billing = to_count(value);
    if (key == "gres/gpu") tres.gpus = to_count(value);
    if (key.starts_with("gres/gpu:")) typed_gpus += to_count(value).value_or(0);
    list = rest;
  }
  if (!tres.gpus && typed_gpus > 0) tres.gpus = std::min(typed_gpus, max_count);
  return tres;
}

std::optional<Count> per_node(std::optional<Count> total, Count nodes) {
  return total ? std::optional{ceil_div(*total, std::max<Count>(nodes, 1))} : std::nullopt;
}

std::optional<Bytes> per_node(std::optional<Bytes> total, Count nodes) {
  if (!total || *total == Bytes{}) return std::nullopt;
  return MiB * ceil_div(total->in(MiB), std::max<Count>(nodes, 1));
}

std::optional<Gpus> to_gpus(std::string_view text) {
  if (text.empty() || contains(text, ",")) return std::nullopt;
  const std::size_t colon = text.find_last_of(":=");
  if (colon == std::string_view::npos && is_letter(text.front())) return Gpus{.type = std::string(text)};
  const auto count = to_integer(text.substr(colon + 1), 0, max_count);
  if (!count) return std::nullopt;
  if (colon == std::string_view::npos) return Gpus{.count = *count};
  return Gpus{text_or_empty(text.substr(0, std::min(colon, text.find(':')))), *count};
}

std::vector<Gpus> gpus_in(std::string_view gres) {
  std::vector<Gpus> found;
  for (std::string_view item : split_outside_brackets(gres)) {
    if (item.starts_with("gres:") || item.starts_with("gres/")) item.remove_prefix(5);
    if (item.ends_with(')')) item = item.substr(0, item.rfind('('));
    if (item == "gpu") found.emplace_back();
    if (!item.starts_with("gpu:") && !item.starts_with("gpu=")) continue;
    if (auto gpus = to_gpus(item.substr(4))) found.push_back(std::move(*gpus));
  }
  return found;
}

std::optional<Count> gpu_count(std::string_view gres) {
  std::optional<Count> total;
  for (const Gpus& gpus : gpus_in(gres)) total = std::min(total.value_or(0) + gpus.count, max_count);
  return total;
}

std::optional<Strings> expand_hosts(std::string_view list) {
  Strings hosts;
  for (const std::string_view pattern : split_outside_brackets(list)) {
    const auto names = expand_host_pattern(pattern);
    if (!names || hosts.size() + names->size() > max_hosts) return std::nullopt;
    hosts.insert(hosts.end(), names->begin(), names->end());
  }
  return hosts;
}

std::optional<JobState> to_job_state(std::string_view text) {
  using enum State;
  static constexpr auto states = std::to_array<std::pair<std::string_view, JobState>>({
      {"COMPLETED", {completed}},
      {"PENDING", {pending}},
      {"RUNNING", {running}},
      {"FAILED", {failed}},
      {"CANCELLED", {cancelled}},
      {"TIMEOUT", {timeout}},
      {"OUT_OF_MEMORY", {out_of_memory}},
      {"OUT_OF_ME", {out_of_memory}},
      {"DEADLINE", {failed}},
      {"NODE_FAIL", {.state = failed, .interrupted = true}},
      {"BOOT_FAIL", {.state = failed, .interrupted = true}},
      {"PREEMPTED", {.state = failed, .interrupted = true}},
      {"REVOKED", {cancelled}},
      {"REQUEUED", {.state = pending, .superseded = true}},
      {"RESIZING", {.state = running, .superseded = true}},
      {"REQUEUE_FED", {pending}},
      {"REQUEUE_HOLD", {held}},
      {"RESV_DEL_HOLD", {held}},
      {"SPECIAL_EXIT", {held}},
      {"COMPLETING", {running}},
      {"CONFIGURING", {running}},
      {"SIGNALING", {running}},
      {"STAGE_OUT", {running}},
      {"STOPPED", {running}},
      {"SUSPENDED", {running}},
  });
  const std::string_view word = split_once(split_once(text, ' ').first, '+').first;
  for (const auto& [name, state] : states) {
    if (equal_ignoring_case(name, word)) return state;
  }
  return std::nullopt;
}

bool is_hold(std::string_view reason) {
  return reason.starts_with("JobHeld") || reason.starts_with("JobHold") ||
         (contains(reason, "requeued") && contains(reason, "held"));
}

std::optional<int> ExitStatus::exit_code(State state) const {
  constexpr int killed = 128 + 9;
  constexpr int last_signal = 64;
  if (never_launched()) return std::nullopt;
  if (signal > last_signal) return state == State::out_of_memory ? std::optional{killed} : std::nullopt;
  if (signal != 0) return 128 + signal;
  // Slurm writes 0 for a job that it stopped itself.
  return status != 0 || state == State::completed ? std::optional{status} : std::nullopt;
}

std::string token_in_comment(std::string_view comment) {
  constexpr std::size_t length = 16;
  if (!comment.starts_with(token_mark)) return "";
  const std::string_view token = split_once(comment.substr(token_mark.size()), ' ').first;
  const bool valid =
      token.size() == length && token.find_first_not_of("0123456789abcdef") == std::string_view::npos;
  return valid ? std::string(token) : "";
}

std::string token_in_command(std::string_view command_line) {
  constexpr std::string_view option = " --comment=";
  const std::size_t at = command_line.find(option);
  const std::string token =
      at == std::string_view::npos ? "" : token_in_comment(command_line.substr(at + option.size()));
  return token.empty() ? token_in_script_path(command_line) : token;
}

std::string token_in_script_path(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return token_in_comment(name.substr(name.starts_with('.') ? 1 : 0));
}

bool would_show_token(std::string_view command_line) {
  // A table marks a cut value with "+". A site's wrapper of sbatch may drop rq's comment and keep the rest.
  return !is_absent(command_line) && !command_line.ends_with('+') && !contains(command_line, "--ignore-pbs");
}

std::string task_id(std::string_view base_id, std::optional<Count> index) {
  return index ? fmt::format("{}_{}", base_id, *index) : std::string(base_id);
}

}  // namespace rq::slurm
