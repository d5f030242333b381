#include "rq/scheduler/local/records.hpp"

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/scheduler/script/launcher.hpp"

namespace rq::local {
namespace {

class FieldWriter {
 public:
  void put(std::string_view name, std::string_view value) {
    text_.append(name).append("=").append(value.substr(0, value.find('\0'))).push_back('\0');
  }
  void put(std::string_view name, std::int64_t value) { put(name, std::to_string(value)); }
  void put(std::string_view name, Instant value) { put(name, to_epoch(value)); }
  void put(std::string_view name, Bytes value) { put(name, value.count()); }
  void put(std::string_view name, Seconds value) { put(name, value.count()); }
  void put(std::string_view name, Milliseconds value) { put(name, value.count()); }
  template <typename T>
  void put(std::string_view name, const std::optional<T>& value) {
    if (value) put(name, *value);
  }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

class FieldReader {
 public:
  explicit FieldReader(std::string_view text) : fields_(os::Environment::from_serialized(text)) {}

  bool has(std::string_view name) const { return fields_.get(name).has_value(); }
  std::string text(std::string_view name) const { return std::string(fields_.get(name).value_or("")); }
  template <typename T>
  std::optional<T> number(std::string_view name, std::int64_t most) const {
    const auto value = to_integer(fields_.get(name).value_or(""), 0, most);
    return value ? std::optional{static_cast<T>(*value)} : std::nullopt;
  }
  std::optional<Count> count(std::string_view name) const {
    return number<Count>(name, max_count * max_count);
  }
  std::optional<Bytes> bytes(std::string_view name) const {
    return number<Bytes>(name, 2 * max_bytes.count());
  }
  std::optional<Seconds> seconds(std::string_view name) const {
    return number<Seconds>(name, to_epoch(distant_future));
  }
  std::optional<Instant> instant(std::string_view name) const {
    const auto since_epoch = seconds(name);
    return since_epoch ? std::optional{Instant{*since_epoch}} : std::nullopt;
  }

 private:
  os::Environment fields_;
};

}  // namespace

Allocation allocation_of(const Grant& grant, const std::string& partition) {
  return {.partition = partition,
          .cores = grant.total_cores(),
          .cores_per_task = grant.layout.cores_per_task.value_or(grant.layout.has_tasks() ? 1 : grant.cores),
          .gpus = grant.total_gpus(),
          .mem = grant.total_mem(),
          .time = grant.time};
}

std::string StoredSubmission::job_id(Count index) const {
  return is_array ? fmt::format("{}_{}", id, index) : std::to_string(id);
}

std::string StoredSubmission::output_of(Count index) const {
  const OutputFields fields{job_id(index), std::to_string(id), std::to_string(index),
                            replace_all(name, "/", "_")};
  return expand_output(output.empty() ? usual_output : output, fields);
}

std::string encode(const Allocation& allocation) {
  FieldWriter fields;
  fields.put("partition", allocation.partition);
  fields.put("cores_per_task", allocation.cores_per_task);
  fields.put("gpus", allocation.gpus);
  fields.put("mem", allocation.mem);
  fields.put("time", allocation.time);
  // Every file ends with this required field, so one that is cut short counts as damaged.
  fields.put("cores", allocation.cores);
  return fields.text();
}

std::optional<Allocation> decode_allocation(std::string_view text) {
  const FieldReader fields(text);
  const auto cores = fields.count("cores");
  if (!cores || !text.ends_with('\0')) return std::nullopt;
  return Allocation{.partition = fields.text("partition"),
                    .cores = *cores,
                    .cores_per_task = fields.count("cores_per_task").value_or(*cores),
                    .gpus = fields.count("gpus").value_or(0),
                    .mem = fields.bytes("mem"),
                    .time = fields.seconds("time")};
}

std::string encode(const StoredSubmission& stored) {
  FieldWriter fields;
  fields.put("id", stored.id);
  fields.put("token", stored.token);
  fields.put("host", stored.host);
  fields.put("name", stored.name);
  fields.put("account", stored.account);
  fields.put("submitted", stored.submitted);
  if (stored.is_array) fields.put("array", format_indices(stored.tasks.indices));
  fields.put("throttle", stored.tasks.throttle);
  fields.put("machine_cores", stored.machine.cores);
  fields.put("machine_mem", stored.machine.mem);
  fields.put("kill_delay", stored.kill_delay);
  for (std::size_t at = 0; at < stored.argv.size(); ++at)
    fields.put(fmt::format("argv{}", at), stored.argv[at]);
  fields.put("directory", stored.directory.native());
  fields.put("output", stored.output);
  fields.put("umask", stored.umask);
  if (stored.appends) fields.put("appends", "yes");
  if (stored.held) fields.put("held", "yes");
  fields.put("attendant", stored.attendant);
  return fields.text() + encode(stored.allocation);
}

std::optional<StoredSubmission> decode_submission(std::string_view text) {
  const FieldReader fields(text);
  const auto allocation = decode_allocation(text);
  const auto submitted = fields.instant("submitted");
  if (!allocation || !submitted || !fields.has("argv0")) return std::nullopt;
  StoredSubmission stored{
      .id = fields.count("id").value_or(0),
      .token = fields.text("token"),
      .host = fields.text("host"),
      .name = fields.text("name"),
      .account = fields.text("account"),
      .submitted = *submitted,
      .is_array = fields.has("array"),
      .allocation = *allocation,
      .machine = {fields.count("machine_cores").value_or(1), fields.bytes("machine_mem").value_or(Bytes{})},
      .kill_delay = fields.seconds("kill_delay").value_or(0s),
      .directory = fields.text("directory"),
      .output = fields.text("output"),
      .umask = fields.number<mode_t>("umask", 0777).value_or(077),
      .appends = !fields.text("appends").empty(),
      .held = fields.has("held"),
      .attendant = fields.number<pid_t>("attendant", max_count)};
  for (int at = 0; fields.has(fmt::format("argv{}", at)); ++at) {
    stored.argv.push_back(fields.text(fmt::format("argv{}", at)));
  }
  try {
    if (stored.is_array) stored.tasks = parse_array(fields.text("array"));
  } catch (const InputError&) {
    return std::nullopt;
  }
  stored.tasks.throttle = fields.count("throttle");
  return stored;
}

std::string encode(const TaskProgress& progress) {
  FieldWriter fields;
  fields.put("state", name_of(progress.state));
  fields.put("reason", progress.reason);
  fields.put("noted", progress.noted);
  fields.put("started", progress.started);
  fields.put("elapsed", progress.elapsed);
  if (progress.interrupted) fields.put("interrupted", "yes");
  fields.put("exit_code", progress.exit_code);
  fields.put("cpu", progress.cpu);
  fields.put("peak_mem", progress.peak_mem);
  return fields.text() + encode(progress.allocation);
}

std::optional<TaskProgress> decode_progress(std::string_view text) {
  const FieldReader fields(text);
  const auto allocation = decode_allocation(text);
  const auto state = to_state(fields.text("state"));
  const auto noted = fields.instant("noted");
  if (!allocation || !state || !noted || *state < State::running) return std::nullopt;
  return TaskProgress{.state = *state,
                      .reason = fields.text("reason"),
                      .noted = *noted,
                      .allocation = *allocation,
                      .started = fields.instant("started"),
                      .elapsed = fields.seconds("elapsed").value_or(0s),
                      .interrupted = fields.has("interrupted"),
                      .exit_code = fields.number<int>("exit_code", 255),
                      .cpu = fields.number<Milliseconds>("cpu", max_count * max_count),
                      .peak_mem = fields.bytes("peak_mem")};
}

}  // namespace rq::local
