#include "rq/ledger/usage_blocks.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include "rq/base/error.hpp"
#include "rq/base/strings.hpp"

namespace rq {
namespace {

// For each attempt, a block has the numbers that BlockWriter::add() lists, and then the position of each of
// these labels in the block's own list of them, in which every label ends with a NUL.
constexpr std::array<std::string_view, 8> block_labels{"queue",   "site",  "source", "user",
                                                       "account", "class", "pool",   "state"};

Count day_number(Instant instant) { return to_epoch(instant) / one_day.count(); }

TimeRange span_of_day(Count day) {
  return {from_epoch(0) + day * one_day, from_epoch(0) + (day + 1) * one_day};
}

class BlockWriter {
 public:
  explicit BlockWriter(Instant day_start) : day_start_(day_start) {}

  void add(const UsageRow& row) {
    put(row.job - std::exchange(last_job_, row.job));
    put((row.ended - day_start_).count());
    put((row.ended - row.started).count());
    put(row.elapsed.count());
    put(row.cores);
    put(row.gpus);
    // A round charge has its zeros at the low end.
    put(static_cast<std::int64_t>(__builtin_bswap64(std::bit_cast<std::uint64_t>(row.hourly_charge))));
    put(row.cpu ? row.cpu->count() : -1);
    for (std::size_t at = 0; at < block_labels.size(); ++at)
      put(position_of(row.labels[at], last_labels_.at(at)));
  }

  const std::string& labels() const { return labels_; }
  const std::string& attempts() const { return attempts_; }

 private:
  using Positions = std::map<std::string, Count, std::less<>>;

  // Seven bits to a byte, the lowest first, after the sign has been moved to the lowest bit.
  void put(std::int64_t number) {
    auto bits = (static_cast<std::uint64_t>(number) << 1) ^ static_cast<std::uint64_t>(number >> 63);
    for (; bits >= 0x80; bits >>= 7) attempts_.push_back(static_cast<char>(bits | 0x80));
    attempts_.push_back(static_cast<char>(bits));
  }

  // Most labels are those of the attempt before.
  Count position_of(std::string_view label, const Positions::value_type*& last) {
    if (last != nullptr && last->first == label) return last->second;
    auto found = positions_.find(label);
    if (found == positions_.end()) {
      found = positions_.emplace(label, std::ssize(positions_)).first;
      labels_.append(label).push_back('\0');
    }
    return (last = &*found)->second;
  }

  Instant day_start_;
  JobId last_job_ = 0;
  Positions positions_;
  std::array<const Positions::value_type*, block_labels.size()> last_labels_{};
  std::string labels_;
  std::string attempts_;
};

class BlockReader {
 public:
  BlockReader(Instant day_start, std::string_view labels, std::string_view attempts)
      : day_start_(day_start), labels_(split(labels, '\0')), rest_(attempts) {}

  /// `wanted` are positions in `block_labels`.
  bool next(UsageRow& row, const std::vector<std::size_t>& wanted) {
    if (rest_.empty()) return false;
    row.job = job_ = std::clamp(job_ + take(), JobId{0}, largest_number);
    row.ended = day_start_ + Seconds{take()};
    row.started = row.ended - Seconds{take()};
    row.elapsed = Seconds{take()};
    row.cores = take();
    row.gpus = take();
    row.hourly_charge = std::bit_cast<double>(__builtin_bswap64(static_cast<std::uint64_t>(take_bits())));
    const Milliseconds cpu{take()};
    row.cpu = cpu >= 0ms ? std::optional{cpu} : std::nullopt;
    std::array<std::size_t, block_labels.size()> positions{};
    for (std::size_t& position : positions) position = take();
    for (std::size_t at = 0; at < wanted.size(); ++at) {
      if (positions[wanted[at]] >= labels_.size()) fail();
      row.labels[at] = labels_[positions[wanted[at]]];
    }
    return true;
  }

 private:
  /// No sum of two overflows.
  static constexpr std::int64_t largest_number = std::int64_t{1} << 61;

  std::int64_t take() { return std::clamp(take_bits(), -largest_number, largest_number); }

  std::int64_t take_bits() {
    std::uint64_t bits = 0;
    for (int shift = 0;; shift += 7) {
      if (rest_.empty() || shift >= 64) fail();
      const auto byte = static_cast<std::uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      bits |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return static_cast<std::int64_t>((bits >> 1) ^ -(bits & 1));
    }
  }

  [[noreturn]] static void fail() {
    throw Error(
        "the ledger's table usage_block is damaged; it is only a copy, so delete its rows with sqlite3");
  }

  Instant day_start_;
  std::vector<std::string_view> labels_;
  std::string_view rest_;
  JobId job_ = 0;
};

void make_block(Ledger& ledger, Count day) {
  const TimeRange span = span_of_day(day);
  BlockWriter block(span.since);
  scan_attempts_by_end(ledger, span, {block_labels.begin(), block_labels.end()},
                       [&](const UsageRow& row) { block.add(row); });
  ledger.run("REPLACE INTO usage_block SELECT ?1, CAST(?2 AS BLOB), CAST(?3 AS BLOB) WHERE ?3 NOT NULL", day,
             block.labels(), block.attempts());
}

std::vector<Count> busy_days_without_block(Ledger& ledger, TimeRange range, Count least_attempts) {
  std::vector<Count> days;
  const auto first_end_from = [&](Instant since) {
    return ledger.value<Instant>("SELECT min(ended) FROM attempt WHERE ended >= ?", since);
  };
  for (auto end = first_end_from(std::max(range.since, from_epoch(0))); end;) {
    const Count day = day_number(*end);
    const TimeRange span = span_of_day(day);
    if (span.until > range.until) break;
    if (!ledger.value<bool>("SELECT 1 FROM usage_block WHERE day = ?", day) &&
        ledger.value<bool>("SELECT 1 FROM attempt WHERE ended >= ? AND ended < ? LIMIT 1 OFFSET ?",
                           span.since, span.until, least_attempts - 1))
      days.push_back(day);
    end = first_end_from(span.until);
  }
  return days;
}

}  // namespace

void make_usage_blocks(Ledger& ledger, TimeRange range, Count least_attempts) {
  constexpr std::size_t days_at_once = 10;
  std::vector<Count> days;
  ledger.transact([&] { days = busy_days_without_block(ledger, range, least_attempts); });
  for (std::size_t at = 0; at < days.size();) {
    ledger.transact([&] {
      for (const std::size_t end = std::min(at + days_at_once, days.size()); at < end; ++at)
        make_block(ledger, days[at]);
    });
  }
}

void drop_usage_block(Ledger& ledger, Instant attempt_ended) {
  static const std::string sql = "DELETE FROM usage_block WHERE day = ?";
  ledger.run(sql, day_number(attempt_ended));
}

void drop_usage_blocks_of(Ledger& ledger, JobId job) {
  static const std::string sql =
      "SELECT day FROM attempt CROSS JOIN usage_block ON day = ended / 86400 WHERE job = ? LIMIT 1";
  while (const auto day = ledger.value<Count>(sql, job)) drop_usage_block(ledger, span_of_day(*day).since);
}

bool usage_blocks_serve(Ledger& ledger, const Strings& labels) {
  const auto is_kept = [](const std::string& label) { return std::ranges::count(block_labels, label) > 0; };
  return std::ranges::all_of(labels, is_kept) && ledger.value<bool>("SELECT 1 FROM usage_block").has_value();
}

std::vector<TimeRange> scan_usage_blocks(Ledger& ledger, TimeRange ends, const Strings& labels,
                                         const std::function<void(const UsageRow&)>& visit) {
  std::vector<std::size_t> wanted;
  for (const std::string& label : labels)
    wanted.push_back(std::ranges::find(block_labels, label) - block_labels.begin());
  UsageRow row;
  row.labels.resize(labels.size());
  std::vector<TimeRange> gaps;
  Instant covered_until = ends.since;
  Query blocks =
      ledger.query("SELECT day, labels, attempts FROM usage_block WHERE day BETWEEN ? AND ? ORDER BY day",
                   day_number(ends.since), day_number(ends.until - 1s));
  while (blocks.next()) {
    const TimeRange span = span_of_day(blocks.get<Count>());
    const auto label_list = blocks.get<std::string_view>();
    for (BlockReader block(span.since, label_list, blocks.get<std::string_view>());
         block.next(row, wanted);) {
      if (ends.contains(row.ended)) visit(row);
    }
    if (covered_until < span.since) gaps.push_back({covered_until, std::min(span.since, ends.until)});
    covered_until = span.until;
  }
  if (covered_until < ends.until) gaps.push_back({covered_until, ends.until});
  return gaps;
}

}  // namespace rq
