#include "rq/scheduler/pbs/record.hpp"

#include <fmt/format.h>

#include "rq/base/strings.hpp"
#include "rq/scheduler/common/json_listing.hpp"
#include "rq/scheduler/common/replies.hpp"

namespace rq::pbs {
namespace {

/// Some versions of qstat open the section again for each job, and close it once.
std::string with_one_jobs_section(std::string_view text) {
  constexpr std::string_view opening = R"("Jobs":{)";
  const std::size_t first = text.find(opening);
  const std::size_t rest = first == std::string_view::npos ? text.size() : first + opening.size();
  return std::string(text.substr(0, rest)) + replace_all(text.substr(rest), opening, "");
}

Listing read_json_listing(std::string_view text) {
  Listing listing;
  auto& records = listing.records;
  // The keys are a section, a record's name, an attribute and perhaps a part of that.
  const auto start_record = [&](const Strings& keys) {
    if (keys.size() == 2) records.push_back({.name = keys[1]});
  };
  const auto add_attribute = [&](const Strings& keys, const std::string& value) {
    if (keys.size() > 2) records.back().add(keys.size() > 3 ? keys[2] + "." + keys[3] : keys[2], value);
  };
  listing.whole = visit_json_listing(with_one_jobs_section(text), {start_record, add_attribute});
  if (!listing.whole && !records.empty()) records.pop_back();
  return listing;
}

/// A record's name if the line starts one. Nodes have no label, so theirs counts only after a blank line.
std::optional<std::string_view> heading_of(std::string_view line, bool after_blank) {
  for (const std::string_view label : {"Job Id: ", "Queue: ", "Server: "}) {
    if (line.starts_with(label)) return trim(line.substr(label.size()));
  }
  if (after_blank && !is_space(line.front()) && split_words(line).size() == 1) return trim(line);
  return std::nullopt;
}

Listing read_text_listing(std::string_view text) {
  Listing listing;
  auto& records = listing.records;
  std::string* last_value = nullptr;
  bool after_blank = true;
  for (const std::string_view line : split_lines(text)) {
    const bool was_blank = std::exchange(after_blank, line.empty());
    if (line.empty()) continue;
    const std::size_t equals = line.find(" = ");
    if (line.starts_with('\t') || line.starts_with("        ")) {
      if (last_value != nullptr) *last_value += line.substr(line.front() == '\t' ? 1 : 8);
    } else if (line.starts_with("    ") && equals != std::string_view::npos && !records.empty()) {
      const std::string key(trim(line.substr(0, equals)));
      records.back().add(key, line.substr(equals + 3));
      last_value = &records.back().attributes[key];
    } else if (const auto name = heading_of(line, was_blank)) {
      records.push_back({.name = std::string(*name)});
      last_value = nullptr;
    }
  }
  // A blank line ends every record, and a job's outcome is among its last lines.
  listing.whole = records.empty() || text.rfind("\n\n") + 1 > text.rfind("\n    ") + 1;
  if (!listing.whole) records.pop_back();
  std::erase_if(records, [](const Record& record) { return record.attributes.empty(); });
  return listing;
}

}  // namespace

void Record::add(const std::string& key, std::string_view value) {
  const auto [entry, added] = attributes.try_emplace(key, value);
  if (!added) entry->second.append(",").append(value);
}

bool Record::is_true(std::string_view key) const { return equal_ignoring_case(text(key), "true"); }
std::optional<Count> Record::count(std::string_view key) const { return reported_count(text(key)); }
std::optional<Bytes> Record::size(std::string_view key) const { return to_size(text(key)); }
std::optional<Seconds> Record::duration(std::string_view key) const { return reported_clock(text(key)); }

std::optional<Instant> Record::instant(std::initializer_list<std::string_view> keys) const {
  for (const std::string_view key : keys) {
    const auto words = split_words(text(key));
    const auto number = words.empty() ? std::nullopt : to_integer(words.back());
    if (!number || *number <= 0 || *number > to_epoch(distant_future)) continue;
    if (words.size() == 1) return from_epoch(*number);
    if (words.size() == 5) return utc_date(words[1], words[2], words[3], *number);
  }
  return std::nullopt;
}

Listing read_listing(std::string_view output) {
  // A line of a job's variables can look like the start of JSON.
  const std::string_view json = json_part(output);
  const bool is_json = !json.empty() && !contains(output.substr(0, json.data() - output.data()), "\n    ");
  return is_json ? read_json_listing(json) : read_text_listing(output);
}

std::optional<Bytes> to_size(std::string_view text) {
  if (contains(text, ".")) return std::nullopt;
  if (text.empty() || lower_case(text.back()) != 'w') return to_bytes(text, Bytes{1});
  const auto words = to_bytes(text.substr(0, text.size() - 1), Bytes{1});
  return words && *words * 8 <= max_bytes ? std::optional{*words * 8} : std::nullopt;
}

std::string format_size(Bytes size) {
  if (size.count() % GiB.count() == 0) return fmt::format("{}gb", size.in(GiB));
  if (size.count() % MiB.count() == 0) return fmt::format("{}mb", size.in(MiB));
  return fmt::format("{}kb", size.in(KiB));
}

}  // namespace rq::pbs
