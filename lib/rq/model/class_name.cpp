#include "rq/model/class_name.hpp"

#include <algorithm>
#include <array>

#include "rq/base/strings.hpp"

namespace rq {
namespace {

bool is_word_character(char c) {
  return is_letter(c) || is_digit(c) || static_cast<unsigned char>(c) >= 0x80;
}

bool is_hexadecimal(std::string_view word) {
  return std::ranges::all_of(
      word, [](char c) { return is_digit(c) || (lower_case(c) >= 'a' && lower_case(c) <= 'f'); });
}

bool starts_with_uuid(std::string_view text) {
  constexpr std::size_t length = 36;
  if (text.size() < length) return false;
  const auto parts = split(text.substr(0, length), '-');
  constexpr std::array<std::size_t, 5> sizes{8, 4, 4, 4, 12};
  return std::ranges::equal(parts, sizes, {}, &std::string_view::size) &&
         std::ranges::all_of(parts, is_hexadecimal);
}

// A number, a hash, or a time stamp such as 20260301T0800Z.
bool is_run_number(std::string_view word) {
  const auto digits = static_cast<std::size_t>(std::ranges::count_if(word, is_digit));
  if (digits == word.size() || (digits > 0 && word.size() >= 7 && is_hexadecimal(word))) return true;
  return digits >= 2 && is_digit(word.front()) &&
         word.find_first_not_of("0123456789TZ") == std::string_view::npos;
}

// A number after one of these words is a run number, however short: run1, rep2.
bool is_counter(std::string_view word) {
  constexpr auto counters = std::to_array<std::string_view>(
      {"run",  "job",  "task",  "rep",    "replica", "replicate", "seed",   "trial", "iter",
       "step", "part", "chunk", "shard",  "batch",   "fold",      "sample", "case",  "test",
       "try",  "sim",  "exp",   "worker", "chr",     "epoch",     "frame"});
  return std::ranges::any_of(counters,
                             [&](std::string_view known) { return equal_ignoring_case(known, word); });
}

// One or two digits are usually part of a name: bowtie2, hg38, resnet50. More, or a leading zero, count runs.
std::string_view without_run_number(std::string_view word) {
  if (is_run_number(word)) return {};
  const std::string_view stem = word.substr(0, word.find_last_not_of("0123456789") + 1);
  const std::string_view number = word.substr(stem.size());
  return number.size() > 2 || (number.size() == 2 && number.front() == '0') || is_counter(stem) ? stem : word;
}

// Nextflow calls a task "nf-PROCESS_(TAG)", and Snakemake "snakejob.RULE.NUMBER.sh" or
// "rule_RULE_wildcards_..".
std::string_view without_workflow_parts(std::string_view name) {
  if (name.starts_with("nf-")) return name.substr(0, name.find('('));
  if (name.starts_with("snakejob.")) return name.substr(0, name.find('.', name.find('.') + 1));
  if (name.starts_with("rule_")) return name.substr(0, name.find("_wildcards_", 5));
  return name;
}

}  // namespace

std::string class_from_name(std::string_view name) {
  std::string result;
  std::string_view rest = without_workflow_parts(trim(name));
  // What stood between the last word that was kept and the next one.
  std::string_view joint;
  bool is_first = true;
  while (!rest.empty()) {
    const auto* const start = std::ranges::find_if(rest, is_word_character);
    const std::string_view gap(rest.begin(), start);
    rest.remove_prefix(gap.size());
    const std::size_t length =
        starts_with_uuid(rest) ? 36 : std::ranges::find_if_not(rest, is_word_character) - rest.begin();
    const std::string_view word = rest.substr(0, length);
    const std::string_view kept = starts_with_uuid(rest) ? "" : without_run_number(word);
    rest.remove_prefix(length);
    const bool after_word = !result.empty() && joint.empty();
    if (word.empty() && after_word && gap.find_first_not_of("_-. ") != std::string_view::npos) result += gap;
    if (after_word || is_first) joint = gap;
    if (!kept.empty()) {
      if (!result.empty() || is_first) result += gap.starts_with('.') && !is_first ? gap : joint;
      result += kept;
      joint = {};
    }
    is_first = false;
  }
  if (!result.empty()) return result;
  // Snakemake's Slurm executor names all jobs of a run by one UUID.
  return starts_with_uuid(name) ? "uuid" : std::string(name);
}

std::string class_from_labels(std::string_view name, std::string_view comment) {
  constexpr std::string_view rule_mark = "rule_";
  if (!comment.starts_with(rule_mark) || comment == rule_mark) return class_from_name(name);
  return std::string(without_workflow_parts(comment).substr(rule_mark.size()));
}

}  // namespace rq
