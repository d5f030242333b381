#include "rq/jobs/spec.hpp"

#include <stdexcept>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "rq/base/error.hpp"
#include "rq/ledger/jobs.hpp"

namespace rq {
namespace {

using Json = nlohmann::json;

// The keys are part of the ledger's format.
template <typename AnySize, typename Visit>
void size_fields(AnySize& size, Visit field) {
  field("nodes", size.nodes);
  field("min_nodes", size.min_nodes);
  field("cores", size.cores);
  field("cores_per_task", size.cores_per_task);
  field("cores_per_gpu", size.cores_per_gpu);
  field("tasks", size.tasks);
  field("tasks_per_node", size.tasks_per_node);
  field("mem", size.mem);
  field("mem_per_core", size.mem_per_core);
  field("mem_per_gpu", size.mem_per_gpu);
  field("all_mem", size.all_mem);
  field("auto_mem", size.auto_mem);
  field("gpus", size.gpus);
  field("total_gpus", size.total_gpus);
  field("gpus_per_task", size.gpus_per_task);
  field("gpu_type", size.gpu_type);
  field("disk", size.disk);
  field("time", size.time);
  field("auto_time", size.auto_time);
  field("exclusive", size.exclusive);
  field("min_cores", size.min_cores);
  field("all_time", size.all_time);
  field("min_time", size.min_time);
  field("one_thread_per_core", size.one_thread_per_core);
  field("total_cores", size.total_cores);
  field("total_mem", size.total_mem);
  field("chunks_share_nodes", size.chunks_share_nodes);
}

template <typename AnySpec, typename Visit>
void spec_fields(AnySpec& spec, Visit field) {
  auto& request = spec.request;
  field("flags", request.flags);
  field("script", request.script);
  field("script_is_sent", request.script_is_sent);
  field("features", request.features);
  field("class", request.job_class);
  field("input", request.input);
  field("require", request.require);
  field("prefer", request.prefer);
  field("reject", request.reject);
  field("queues", request.queues);
  field("partitions", request.partitions);
  field("account", request.account);
  field("qos", request.qos);
  field("user", request.user);
  field("least_mem", request.least_mem);
  field("least_time", request.least_time);
  field("without_margin", request.without_margin);
  field("fills_nodes", request.fills_nodes);
  field("interpreter", spec.interpreter);
  field("arguments", spec.arguments);
  field("directory", spec.directory);
  field("script_folder", spec.script_folder);
  field("output", spec.output);
  field("own_output", spec.own_output);
  field("directives", spec.directives);
  field("variables", spec.variables);
  field("ordinal", spec.ordinal);
  field("array_index", spec.array_index);
  field("throttle", spec.throttle);
  field("array_row", spec.array_row);
  field("retries", spec.retries);
  field("umask", spec.file_mode_mask);
  field("defer", spec.defer);
  field("priority", request.priority);
  field("inputs", spec.inputs);
  field("key_part", spec.key_part);
  field("files", spec.files);
  field("script_name", spec.script_name);
  field("interactive", spec.interactive);
  field("prologue", spec.prologue);
  field("is_pack", spec.is_pack);
  field("pack", request.agent.pack);
  field("pack_cores", request.agent.pack_cores);
  field("continue", request.agent.continues);
  field("warning_signal", request.agent.warning_signal);
  field("warning_lead", request.agent.warning_lead);
  field("measure", request.agent.measure);
}

bool is_utf8(std::string_view text) {
  while (const std::size_t length = utf8_length(text)) text.remove_prefix(length);
  return text.empty();
}

struct ToJson {
  // JSON holds only UTF-8, and a path need not be that; such text becomes an array of its bytes.
  Json operator()(const std::string& text) const {
    return is_utf8(text) ? Json(text) : Json(std::vector<unsigned char>(text.begin(), text.end()));
  }
  Json operator()(bool truth) const { return truth; }
  Json operator()(const std::optional<bool>& truth) const { return *truth; }
  Json operator()(const std::optional<Count>& count) const { return *count; }
  template <typename T>
  Json operator()(const std::optional<T>& amount) const {
    return amount->count();
  }
  Json operator()(const Strings& items) const {
    Json list = Json::array();
    for (const std::string& item : items) list.push_back((*this)(item));
    return list;
  }
  Json operator()(const std::map<std::string, std::string>& variables) const {
    Json object = Json::object();
    for (const auto& [name, value] : variables) object[name] = (*this)(value);
    return object;
  }
  Json operator()(const Size& size) const {
    Json object = Json::object();
    size_fields(size, into(object));
    return object;
  }

  struct Into {
    Json& object;
    template <typename T>
    void operator()(const char* key, const T& value) const {
      if (value != T{}) object[key] = ToJson{}(value);
    }
  };
  static Into into(Json& object) { return {object}; }
};

struct FromJson {
  const Json& object;

  template <typename T>
  void operator()(const char* key, T& value) const {
    if (const auto found = object.find(key); found != object.end()) read(*found, value);
  }

  // The library would cast a float of any size.
  static std::int64_t integer(const Json& json) {
    if (!json.is_number_integer()) throw std::domain_error("a whole number is something else");
    return json.get<std::int64_t>();
  }
  static void read(const Json& json, std::string& text) {
    if (json.is_string()) {
      text = json.get<std::string>();
    } else {
      for (const Json& byte : json.get_ref<const Json::array_t&>()) text += static_cast<char>(integer(byte));
    }
  }
  static void read(const Json& json, bool& truth) { truth = json.get<bool>(); }
  static void read(const Json& json, std::optional<bool>& truth) { truth = json.get<bool>(); }
  template <typename T>
  static void read(const Json& json, std::optional<T>& amount) {
    amount = T{integer(json)};
  }
  static void read(const Json& json, Strings& items) {
    for (const Json& item : json) read(item, items.emplace_back());
  }
  static void read(const Json& json, std::map<std::string, std::string>& variables) {
    for (const auto& entry : json.items()) read(entry.value(), variables[entry.key()]);
  }
  static void read(const Json& json, Size& size) { size_fields(size, FromJson{json}); }
};

}  // namespace

std::string encode(const JobSpec& spec) {
  Json object = Json::object();
  spec_fields(spec, ToJson::into(object));
  return object.dump();
}

JobSpec decode_spec(const std::string& text) {
  try {
    JobSpec spec;
    const Json object = Json::parse(text);
    spec_fields(spec, FromJson{object});
    return spec;
  } catch (const std::exception& error) {
    throw InputError(fmt::format("its request is damaged in the ledger ({}); cancel it, and submit it again",
                                 printable(error.what())));
  }
}

std::optional<JobSpec> readable_spec(const std::string& text) {
  try {
    return decode_spec(text);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::optional<JobSpec> stored_spec(Ledger& ledger, const Job& job) {
  const auto stored = job.source == JobSource::rq ? find_job(ledger, job.id) : std::nullopt;
  return stored ? readable_spec(stored->encoded_spec) : std::nullopt;
}

}  // namespace rq
