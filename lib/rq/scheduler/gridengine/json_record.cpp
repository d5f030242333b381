#include "rq/scheduler/gridengine/json_record.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "rq/base/error.hpp"

namespace rq::gridengine {
namespace {

using nlohmann::json;

/// Releases differ in how they nest the usage, but give each figure one name.
const json* find_member(const json& object, const char* name, int depth = 2) {
  if (const auto found = object.find(name); found != object.end()) return &*found;
  for (const char* group : {"usage", "rusage", "eusage"}) {
    const auto inner = object.find(group);
    if (depth == 0 || inner == object.end()) continue;
    if (const json* const found = find_member(*inner, name, depth - 1)) return found;
  }
  return nullptr;
}

class JsonFields {
 public:
  explicit JsonFields(std::string_view line) : object_(json::parse(line, nullptr, false)) {
    if (!object_.is_object()) throw InputError("this is not a whole JSON object");
  }

  /// Empty if it is absent.
  std::string text(const char* name) const {
    const json* const value = find_member(object_, name);
    return value != nullptr && value->is_string() ? value->get<std::string>() : "";
  }
  /// Also empty for "NONE".
  std::string label(const char* name) const { return text(name) == "NONE" ? "" : text(name); }

  bool states(const char* name) const { return find_member(object_, name) != nullptr; }

  Count whole(const char* name) const { return std::llround(number(name, 1e15)); }
  Count whole_or_zero(const char* name) const { return states(name) ? whole(name) : 0; }
  Milliseconds time(const char* name) const { return Milliseconds{std::llround(number(name, 1e15) * 1000)}; }
  std::optional<Instant> instant(const char* name) const {
    return states(name) ? to_stamp(std::llround(number(name, 1e18))) : std::nullopt;
  }

 private:
  double number(const char* name, double limit) const {
    const json* const value = find_member(object_, name);
    const double amount = value != nullptr && value->is_number() ? value->get<double>() : -1;
    if (amount < 0 || amount >= limit)
      throw InputError(fmt::format("{} is missing, or is not an amount", name));
    return amount;
  }

  json object_;
};

}  // namespace

Record parse_json_record(std::string_view line) {
  const JsonFields fields(line);
  const Count task = fields.whole_or_zero("task_number");
  const Milliseconds waited_cpu = fields.time("ru_utime") + fields.time("ru_stime");
  return {.number = std::to_string(fields.whole("job_number")),
          .index = task > 0 ? std::optional{task} : std::nullopt,
          .is_parallel_task = !fields.label("pe_taskid").empty() || !fields.label("pe_task_id").empty(),
          .queue = fields.text("qname"),
          .host = fields.text("hostname"),
          .owner = fields.text("owner"),
          .name = fields.text("job_name"),
          .account = fields.text("account"),
          .project = fields.label("project"),
          .request = fields.text("category"),
          .submitted = fields.instant("submission_time"),
          .started = fields.instant("start_time"),
          .ended = fields.instant("end_time"),
          .failed = fields.whole("failed"),
          .exit_status = fields.whole("exit_status"),
          .slots = std::clamp<Count>(fields.whole("slots"), 1, max_count),
          .wall = std::min(Seconds{fields.whole("ru_wallclock")}, max_duration),
          .cpu = fields.states("cpu") ? fields.time("cpu") : waited_cpu,
          .max_virtual = Bytes{fields.whole_or_zero("maxvmem")},
          .waited_cpu = waited_cpu,
          .max_resident = KiB * fields.whole_or_zero("ru_maxrss")};
}

bool starts_json_record(std::string_view line) {
  Strings keys;
  const auto note_key = [&](int depth, json::parse_event_t event, const json& parsed) {
    if (depth == 1 && event == json::parse_event_t::key) keys.push_back(parsed.get<std::string>());
    return true;
  };
  const json ignored = json::parse(line, note_key, false);
  return has(keys, "job_number") && has(keys, "qname");
}

}  // namespace rq::gridengine
