// The parsers that know no scheduler. Where a value can be written again, it must read back the same.
#include <algorithm>

#include "rq/agent/gpus.hpp"
#include "rq/agent/measurements.hpp"
#include "rq/agent/order_book.hpp"
#include "rq/agent/report.hpp"
#include "rq/base/mail_address.hpp"
#include "rq/base/shell.hpp"
#include "rq/import/traces.hpp"
#include "rq/input/swf.hpp"
#include "rq/intercept/failure_file.hpp"
#include "rq/intercept/sbatch/call.hpp"
#include "rq/intercept/status/commands.hpp"
#include "rq/jobs/options.hpp"
#include "rq/jobs/rows/batch.hpp"
#include "rq/jobs/spec.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/usage_blocks.hpp"
#include "rq/model/class_name.hpp"
#include "rq/model/selector.hpp"
#include "rq/os/mounts.hpp"
#include "rq/plan/lint.hpp"
#include "rq/profile/expression.hpp"
#include "rq/profile/toml_text.hpp"
#include "rq/scheduler/local/records.hpp"
#include "rq/scheduler/registry.hpp"
#include "rq/scheduler/script/wrapper.hpp"
#include "targets.hpp"

namespace rq::fuzz {
namespace {

constexpr Instant some_moment = from_epoch(1'774'746'000);

template <typename Action>
bool accepts(const Action& action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    return false;
  }
}

TextReader file_of(std::string_view bytes) { return TextReader::from_bytes(std::string(bytes), "input"); }

bool units(std::string_view input) {
  const std::string_view text = trim(input);
  to_bytes(text, MiB);
  const bool size = accepts([&] {
    const Bytes bytes = parse_bytes(text);
    readable_bytes(bytes);
    require(to_bytes(format_bytes(bytes), Bytes{1}) == bytes, "a size reads back");
  });
  const bool duration = accepts([&] {
    const Seconds seconds = parse_duration(text);
    approximate_duration(seconds);
    require(to_duration(format_duration(seconds)) == seconds, "a duration reads back");
    require(to_duration(format_clock_duration(seconds)) == seconds, "a clock duration reads back");
  });
  return accepts([&] { parse_count(text); }) || to_real(text) || size || duration;
}

bool calendar(std::string_view input) {
  const bool instant = accepts([&] {
    const Instant when = parse_when(trim(input), some_moment, distant_past);
    format_instant(when);
    time_of_week(when);
    period_label(when, CalendarUnit::week);
    calendar_period(when, CalendarUnit::month);
  });
  return accepts([&] { parse_period(trim(input), some_moment); }) || instant;
}

bool array(std::string_view input) {
  const std::vector<Count> indices = parse_array(trim(input)).indices;
  if (indices.size() < 1000)
    require(parse_array(format_indices(indices)).indices == indices, "it reads back");
  return true;
}

bool selector(std::string_view input) {
  const auto words = split_lines(input);
  for (const Selector::Term& term : Selector::parse({words.begin(), words.end()}).terms) {
    for (const std::string& pattern : term.globs) Glob(pattern).matches(input);
  }
  return true;
}

bool window(std::string_view input) {
  const bool period = accepts([&] { Period::parse(trim(input)).around(some_moment); });
  return accepts([&] { Window::parse(trim(input)).contains(time_of_week(some_moment)); }) || period;
}

bool expression(std::string_view input) {
  return 0 < std::ranges::count_if(
                 std::array{Dimension::number, Dimension::size, Dimension::duration, Dimension::truth},
                 [&](Dimension dimension) {
                   return accepts([&] {
                     const Expression parsed = Expression::parse(trim(input), dimension);
                     parsed.evaluate({});
                     parsed.evaluate({.input = 3e9, .cores = 4, .gpus = 0, .mem = 1e9});
                   });
                 });
}

bool profile(std::string_view input) {
  // It would open whatever file the fuzzer names.
  if (contains(input, "include")) return false;
  static const Dialects dialects = known_dialects();
  const ProfileReading reading = parse_profile(input, "input", dialects);
  find_dead_settings(reading.profile);
  for (const Queue& queue : reading.profile.queues) toml_table(queue);
  for (const Limit& limit : reading.profile.limits) limit.title();
  return reading.problems.empty();
}

bool words(std::string_view input) {
  const auto is_control = [](char c) { return (c >= 0 && c < ' ') || c == '\x7f'; };
  require(std::ranges::none_of(printable(input) + in_quotes(input), is_control), "no control is printed");
  require(!contains(shell_quote(input), "\n"), "a quoted word is one line");
  class_from_name(input);
  accepts([&] { checked_mail_address(input); });
  return !split_shell_words(input).empty();
}

bool text(std::string_view input) {
  TextReader reader = file_of(input);
  reader.peek();
  while (const auto line = reader.next_line()) require(!contains(*line, "\n"), "a line has no line break");
  return reader.line_number() > 0;
}

// A text seed cannot be in another encoding, so the first byte chooses a mark to put before the rest.
bool encoded_text(std::string_view input) {
  using namespace std::string_view_literals;
  const std::array marks{""sv, "\xef\xbb\xbf"sv, "\xff\xfe"sv, "\xfe\xff"sv,
                         "\x1f\x8b\x08\0\0\0\0\0\0\x03"sv};
  if (input.empty()) return false;
  return text(
      std::string(marks.at(static_cast<unsigned char>(input[0]) % marks.size())).append(input.substr(1)));
}

bool batch(std::string_view input) {
  BatchReader reader(file_of(input), {});
  reader.read_all([](const std::string&) {}, {}, [](const JobOptions& ask) { check_consistent(ask); });
  return reader.row() > 0 && reader.malformed() == 0;
}

// The first line is the command for the shell.
bool sheet(std::string_view input) {
  const auto [command, table] = split_once(input, '\n');
  JobOptions pattern{.key = "{a}"};
  pattern.words = {"sh", "-c", std::string(command)};
  BatchReader reader(file_of(table), Sheet(std::move(pattern)));
  reader.read_all(
      [](const std::string&) {}, {},
      [](const JobOptions& job) { require(job.words->size() == 3, "a value never adds a word"); });
  return reader.row() > 0 && reader.malformed() == 0;
}

bool swf(std::string_view input) {
  looks_like_swf(input);
  SwfReader reader(file_of(input));
  Count jobs = 0;
  for (bool ended = false; !ended;) accepts([&] { reader.next() ? ++jobs : (ended = true); });
  return jobs > 0;
}

bool trace(std::string_view input) {
  const auto reader = read_trace(file_of(input), kind_of_trace(input).value_or(TraceKind::plain));
  Count tasks = 0;
  read_tasks(*reader, from_epoch(1'800'000'000),
             {[&](Observation&&, const WorkflowFacts&) { ++tasks; }, [](std::size_t, const std::string&) {}});
  return tasks > 0;
}

bool run_record(std::string_view input) {
  os::write_file(scratch_folder() / "run-1-1-1", input);
  return !read_run_records(scratch_folder()).empty();
}

bool local_record(std::string_view input) {
  const std::string fields = replace_all(input, "\n", std::string_view("\0", 1));
  const auto batch = local::decode_submission(fields);
  if (batch) batch->output_of(1);
  return local::decode_progress(fields) || local::decode_allocation(fields) || batch;
}

bool recipe(std::string_view input) {
  const std::string own = encode(JobSpec{.arguments = {std::string(input)}});
  require(decode_spec(own).arguments.at(0) == input, "any bytes survive");
  const std::string written = encode(decode_spec(std::string(input)));
  require(encode(decode_spec(written)) == written, "a recipe reads back");
  return true;
}

bool mountinfo(std::string_view input) {
  return os::locking_at("/home/a b/ledger.db", input).reach != os::Locking::Reach::all_hosts;
}

bool manager_script(std::string_view input) {
  std::string script(input);
  const bool is_diverted = !divert_failure_file(script).empty();
  require(is_diverted == (script != input), "a script changes only to divert its failure file");
  return !recognise_manager(input).job_class.empty();
}

// A command's name, and then an argument on each line.
bool front_end(std::string_view input) {
  static const auto ledger = [] {
    auto made = Ledger::scratch();
    Job job{.site = "test", .name = "one"};
    insert_job(*made, job);
    made->run(
        "INSERT INTO intercepted_job (job, workflow, shown_id, array_index) VALUES (1, 1, 2000000001, 3)");
    return made;
  }();
  const Workflow workflow{.site = "test", .scheduler = "slurm"};
  const auto [name, rest] = split_once(input, '\n');
  const Strings arguments = word_list(rest, {"\n\0", 2});
  if (SbatchCall call; name == "sbatch")
    return read_sbatch_arguments(arguments, call) || !call.directives.empty();
  if (name == "scancel") return !read_scancel(*ledger, workflow, arguments).jobs.empty();
  return !(name == "squeue" ? answer_squeue : answer_sacct)(*ledger, workflow, arguments, some_moment)
              .text.empty();
}

bool agent_lines(std::string_view input) {
  const std::vector<AgentRecord> records = decode_records(input);
  for (const AgentRecord& record : records)
    require(decode_records(encode(record)) == std::vector{record}, "a record reads back as it was written");
  const std::vector<Run> measured = measured_runs(records);
  for (Run run : measured) {
    run.ended = run.started;
    take_measurement(run, measured);
  }
  describe_samples({.grant = Grant{.gpus = 1}}, records, some_moment, true);
  OrderBook book(input);
  book.take_orders(input);
  return book.next(1h) || !records.empty();
}

bool usage_block(std::string_view input) {
  static const auto ledger = Ledger::scratch();
  ledger->run("REPLACE INTO usage_block VALUES (1, zeroblob(64), ifnull(?, ''))", trim(input));
  Count rows = 0;
  try {
    scan_usage_blocks(*ledger, {}, {"queue", "state"}, [&](const UsageRow&) { ++rows; });
  } catch (const Error& error) {
    require(contains(error.what(), "damaged"), "a block is read or called damaged");
  }
  return rows > 0;
}

bool gpu_listing(std::string_view input) {
  const GpuListing own = own_gpus(read_gpu_listing(input), {"0"}, 1);
  GpuTally tally;
  tally.add(own, 1s);
  Reading reading;
  tally.fill(reading, 1s);
  require(reading.gpu_time <= 1s, "a GPU is busy for no longer than the job runs");
  return !own.empty();
}

}  // namespace

Targets core_targets() {
  return {{"agent-lines", agent_lines},
          {"array", array},
          {"batch", batch},
          {"calendar", calendar},
          {"expression", expression},
          {"front-end", front_end},
          {"gpu-listing", gpu_listing},
          {"local-record", local_record},
          {"manager-script", manager_script},
          {"mountinfo", mountinfo},
          {"profile", profile},
          {"recipe", recipe},
          {"run-record", run_record},
          {"selector", selector},
          {"sheet", sheet},
          {"swf", swf},
          {"text", encoded_text},
          {"trace", trace},
          {"units", units},
          {"usage-block", usage_block},
          {"window", window},
          {"words", words}};
}

}  // namespace rq::fuzz
