#include "rq/jobs/waiting/turns.hpp"

#include <algorithm>

#include "rq/ledger/jobs.hpp"
#include "rq/plan/limits.hpp"

namespace rq {
namespace {

constexpr Count longest_page = 512;

// Null for a measure in which all jobs are the same size.
double SizeCeiling::* ceiling_on(Measure measure) {
  switch (measure) {
    case Measure::cores: return &SizeCeiling::cores;
    case Measure::mem: return &SizeCeiling::mem;
    case Measure::gpus: return &SizeCeiling::gpus;
    case Measure::core_hours: return &SizeCeiling::core_hours;
    case Measure::gpu_hours: return &SizeCeiling::gpu_hours;
    case Measure::charge: return &SizeCeiling::charge;
    default: return nullptr;
  }
}

}  // namespace

Turns::Turns(Ledger& ledger, const std::string& site) : ledger_(ledger), site_(site) {
  ledger.transact([&] {
    for (const LineId id : line_ids(ledger, site)) {
      if (id != unmeasured_line) enqueue({.id = id}, {});
    }
  });
}

void Turns::enqueue(Line line, Turn after) {
  if (line.ahead.empty()) {
    line.ahead = turns_in_line(ledger_, site_, line.id, after, line.page, line.ceiling);
    std::ranges::reverse(line.ahead);
    line.page = std::min(4 * line.page, longest_page);
  }
  if (line.ahead.empty()) return;
  const Turn next = line.ahead.back();
  line.ahead.pop_back();
  lines_.emplace(next, std::move(line));
}

std::optional<Job> Turns::current() {
  for (; !lines_.empty(); advance()) {
    const auto& [turn, line] = *lines_.begin();
    // Somebody may have sent, changed or cancelled it since its turn was read.
    if (auto job = find_job(ledger_, turn.job); job && job->state == State::deferred && job->line == line.id)
      return job;
  }
  return std::nullopt;
}

void Turns::advance() {
  auto first = lines_.extract(lines_.begin());
  enqueue(std::move(first.mapped()), first.key());
}

void Turns::close_line(const Job& job, std::optional<Measure> too_large) {
  Line& line = lines_.begin()->second;
  if (line.id == unsorted_line) return advance();
  const auto ceiling = too_large ? ceiling_on(*too_large) : nullptr;
  if (ceiling == nullptr) {
    lines_.erase(lines_.begin());
    return;
  }
  // A little lower, so that rounding does not let jobs of the same size through.
  line.ceiling.*ceiling = amounts_of(job.footprint)[*too_large] * (1 - 1e-9);
  line.ahead.clear();
  line.page = 1;
  advance();
}

}  // namespace rq
