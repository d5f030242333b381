#include "rq/import/file.hpp"

#include <cmath>

#include "rq/base/error.hpp"
#include "rq/scheduler/registry.hpp"

namespace rq {
namespace {

std::string log_label(std::optional<std::int64_t> number) { return number ? std::to_string(*number) : ""; }

State state_in_log(SwfJob::Status status) {
  switch (status) {
    case SwfJob::Status::completed: return State::completed;
    case SwfJob::Status::failed: return State::failed;
    case SwfJob::Status::cancelled: return State::cancelled;
    default: return State::lost;
  }
}

// A log gives memory for one processor, and does not say how many share a node.
std::optional<Bytes> over_processors(std::optional<Bytes> each, std::optional<Count> processors) {
  if (!each || *each <= Bytes{} || !processors) return std::nullopt;
  return std::min(*each * *processors, max_bytes);
}

Observation observation_in_log(const SwfJob& job) {
  const auto given = job.processors > 0 ? job.processors : std::nullopt;
  const auto asked = job.requested_processors > 0 ? job.requested_processors : given;
  Observation seen{.job_id = log_label(job.number),
                   .state = state_in_log(job.status),
                   .name = log_label(job.executable),
                   .user = job.user ? log_label(job.user) : "unknown",
                   .account = log_label(job.group),
                   .partition = log_label(job.queue ? job.queue : job.partition),
                   .submitted = job.submitted,
                   .held = {.cores = asked,
                            .mem = over_processors(job.requested_memory, asked),
                            .time = job.requested_time > 0s ? job.requested_time : std::nullopt},
                   .settled = true};
  const Instant started = job.submitted.value_or(distant_past) + job.wait.value_or(0s);
  // Some logs give no waits, and their submit times are the starts.
  const bool ran = job.run && given && (*job.run > 0s || seen.state != State::cancelled);
  if (!ran) {
    seen.ended = started;
    return seen;
  }
  Run& run = seen.runs.emplace_back(Run{.started = started,
                                        .ended = started + *job.run,
                                        .elapsed = *job.run,
                                        .state = seen.state,
                                        .cores = given,
                                        .mem = over_processors(job.requested_memory, given),
                                        .peak_mem = over_processors(job.memory, given)});
  if (job.cpu_time && job.cpu_time->count() > 0)
    run.cpu = Milliseconds{capped_product(std::llround(job.cpu_time->count() * 1000), *given)};
  return seen;
}

}  // namespace

const Backend* backend_of_dump(TextReader& file) {
  const std::string_view start = file.peek();
  if (const Backend* const backend = backend_recognising(start)) return backend;
  if (looks_like_swf(start)) return nullptr;
  if (trim(start).empty()) throw InputError(file.name() + " is empty");
  throw InputError(
      file.name() +
      " is not a kind of file that rq can import: sacct -P output with its header, a scheduler's "
      "accounting log, an SWF log, a Nextflow trace, a Snakemake benchmark or a ledger; see "
      "rq-usage-import(1)");
}

std::string site_of_log(const SwfReader& log) {
  const SwfHeader& header = log.header();
  const std::string file = Path(log.text().name()).filename().string();
  const std::string_view title = !header.installation.empty() ? std::string_view(header.installation)
                                 : !header.computer.empty()
                                     ? std::string_view(header.computer)
                                     : std::string_view(file).substr(0, file.find(".swf"));
  return "swf-" + join(split_words(to_alphanumeric(lower_case(title), ' ')), "-");
}

void read_past_bad_rows(const TextReader& file, const std::function<bool()>& take_row,
                        const std::function<void(std::size_t, const std::string&)>& bad_row) {
  for (bool more = true; more;) {
    try {
      more = take_row();
    } catch (const InputError& error) {
      // A row's error is "FILE:LINE: why". Any other is about the whole file.
      const std::string_view message = error.what();
      const std::string place = file.name() + ":";
      const auto [line, why] =
          split_once(message.starts_with(place) ? message.substr(place.size()) : "", ':');
      if (!all_digits(line)) throw;
      bad_row(static_cast<std::size_t>(to_integer(line).value_or(0)), std::string(trim(why)));
    }
  }
}

void read_log(SwfReader& log, const HistorySink& sink) {
  const auto take_row = [&] {
    const std::optional<SwfJob> job = log.next();
    if (!job || job->is_partial()) return job.has_value();
    if (job->number && job->submitted) {
      sink.job(observation_in_log(*job));
    } else {
      sink.bad_row(log.text().line_number(), "it has no job number or no submit time");
    }
    return true;
  };
  read_past_bad_rows(log.text(), take_row, sink.bad_row);
}

}  // namespace rq
