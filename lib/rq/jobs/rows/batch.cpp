#include "rq/jobs/rows/batch.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "rq/base/match.hpp"
#include "rq/os/identity.hpp"

namespace rq {
namespace {

// Whether two columns state the same amount in different units, as mem and mem_mb do.
bool state_one_amount(std::string_view left, std::string_view right) {
  const auto amount_of = [](std::string_view column) {
    if (column == "mem_bytes" || column == "mem_mb") return std::string_view("mem");
    if (column == "input_bytes") return std::string_view("input_size");
    return column == "time_s" ? "time" : column;
  };
  return amount_of(left) == amount_of(right);
}

// In a cell, whatever is neither an id nor a term is a key.
Strings with_bare_keys(const Strings& words) {
  Strings terms;
  for (const std::string& word : words) {
    if (contains(word, "=")) terms.push_back(word);
    for (const std::string& item : contains(word, "=") ? Strings{} : word_list(word, ","))
      terms.push_back(all_digits(item) || item == "all" ? item : "key=" + literal_glob(item));
  }
  return terms;
}

}  // namespace

BatchReader::BatchReader(TextReader text, JobOptions defaults)
    : records_(std::move(text), option_columns()), defaults_(std::move(defaults)) {
  if (defaults_.request.user.empty()) defaults_.request.user = os::login_name();
  measure_inputs(defaults_);
  may_name_parents_ =
      records_.headings().empty() || std::ranges::any_of(records_.headings(), [](const std::string& heading) {
        return heading_key(heading).starts_with("after");
      });
}

BatchReader::BatchReader(TextReader text, Sheet sheet)
    : sheet_(std::move(sheet)),
      records_(sheet_->open(std::move(text))),
      own_key_(sheet_->varies_key()),
      own_output_(sheet_->varies_output()) {}

void BatchReader::read_all(const NoteSink& note, const ProgressCallback& progress,
                           const std::function<void(const JobOptions&)>& use) {
  constexpr Count most_reported = 50;
  for (row_ = 1; malformed_ < most_reported; ++row_) {
    bool has_row = false;
    try {
      has_row = records_.next();
      if (!has_row) break;
      read_row();
      use(current_);
    } catch (const InputError& error) {
      note(has_row ? fmt::format("{}: {}", where(), error.what()) : error.what());
      if (++malformed_ == most_reported) note("too many malformed rows; the rest was not read");
    }
    if (row_ % 256 == 0 && progress) progress(row_, records_.text().progress());
  }
  --row_;
}

const JobOptions* BatchReader::next() {
  if (!records_.next()) return nullptr;
  ++row_;
  read_row();
  return &current_;
}

Fingerprint BatchReader::identity() const {
  static const Strings work{"command", "name", "input", "output"};
  const auto is_work = [&](std::size_t at) { return sheet_ || has(work, option_fields()[at].name); };
  std::vector<std::size_t> cells = records_.present();
  std::erase_if(cells, [&](std::size_t at) { return records_[at].empty(); });
  if (std::ranges::any_of(cells, is_work)) std::erase_if(cells, std::not_fn(is_work));
  std::map<std::string, const RecordValue*> by_column;
  for (const std::size_t at : cells)
    by_column[sheet_ ? sheet_->column(at) : option_fields()[at].name] = &records_[at];
  Fingerprint fingerprint;
  for (const auto& [column, value] : by_column)
    fingerprint.add(Fingerprint::of(column, value->text, join(value->items, {"\0", 1})).value());
  return fingerprint;
}

void BatchReader::read_row() {
  if (sheet_) {
    current_ = sheet_->filled(records_);
    measure_inputs(current_);
  } else {
    read_batch_row();
  }
  complete_labels(current_);
}

void BatchReader::apply_cell(std::size_t position) {
  const Request& request = current_.request;
  const auto amounts = [&] {
    const Size& size = request.flags;
    return std::pair{std::tuple{size.mem, size.auto_mem, size.all_mem, size.time, size.auto_time},
                     request.input};
  };
  const std::vector<OptionField>& fields = option_fields();
  const auto before = amounts();
  fields[position].apply(current_, records_[position]);
  if (amounts() == before) return;
  for (const std::size_t earlier : records_.present()) {
    if (earlier == position) break;
    if (!records_[earlier].empty() && state_one_amount(fields[earlier].name, fields[position].name))
      throw InputError(
          fmt::format("it disagrees with the column {}; keep one of the two", fields[earlier].name));
  }
}

void BatchReader::read_batch_row() {
  // What a row says replaces the flags' value, where a second flag would add to it.
  current_ = defaults_;
  Request& request = current_.request;
  request.flags = {};
  request.input.reset();
  request.queues.clear();
  current_.count.reset();
  current_.array.reset();
  current_.key.clear();
  current_.output.clear();
  current_.inputs.clear();
  current_.after.clear();
  current_.after_any.clear();
  const std::vector<OptionField>& fields = option_fields();
  const char* column = "";
  try {
    for (const std::size_t at : records_.present()) {
      column = fields[at].name;
      if (!records_[at].empty()) apply_cell(at);
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", column, error.what()));
  }
  check_consistent(current_);
  const Size own = std::exchange(request.flags, defaults_.request.flags);
  overlay(request.flags, own);
  current_.after = current_.after.empty() ? defaults_.after : with_bare_keys(current_.after);
  current_.after_any = current_.after_any.empty() ? defaults_.after_any : with_bare_keys(current_.after_any);
  measure_inputs(current_);
  if (!request.input && current_.inputs.empty()) {
    request.input = defaults_.request.input;
    current_.inputs = defaults_.inputs;
  }
  if (request.queues.empty()) request.queues = defaults_.request.queues;
  if (!current_.count && !current_.array) {
    current_.count = defaults_.count;
    current_.array = defaults_.array;
  }
  own_key_ = !current_.key.empty();
  own_output_ = !current_.output.empty();
  if (!own_key_) current_.key = defaults_.key;
  if (!own_output_) current_.output = defaults_.output;
}

}  // namespace rq
