// A line has tabs between its fields, and a full stop as its last. The fields' order is part of the spool's
// format: a pack may wait in the queue while rq is upgraded, so new fields go last.
#include "rq/agent/messages.hpp"

namespace rq {
namespace {

template <typename AnyOrder, typename Visit>
void order_fields(AnyOrder& order, Visit& field) {
  field.choice(order.kind, Order::Kind::stop);
  field(order.ticket, order.job, order.attempt, order.time_limit, order.time_needed, order.mem, order.gpus,
        order.warning_signal, order.warning_lead, order.measure, order.files.directory, order.files.output,
        order.files.error, order.variables, order.argv);
}

template <typename AnyRecord, typename Visit>
void record_fields(AnyRecord& record, Visit& field) {
  auto& used = record.reading;
  field.choice(record.kind, AgentRecord::Kind::dropped);
  field.choice(record.end, TaskEnd::cut_short);
  field(record.since_epoch, record.ticket, record.job, record.status, used.cpu, used.mem, used.peak_mem,
        used.gpu_time, used.peak_gpu_mem, used.gpu_percent, used.gpu_idle, record.text, record.output,
        record.error);
}

class FieldWriter {
 public:
  template <typename Enum>
  void choice(const Enum& value, Enum /*last*/) {
    put(static_cast<Count>(value));
  }
  template <typename... Values>
  void operator()(const Values&... values) {
    (put(values), ...);
  }
  std::string finish() && { return std::move(line_) + ".\n"; }

 private:
  void put(Count number) { line_.append(std::to_string(number)).push_back('\t'); }
  void put(bool truth) { put(Count{truth ? 1 : 0}); }
  void put(Bytes amount) { put(amount.count()); }
  void put(Seconds amount) { put(Count{amount.count()}); }
  void put(Milliseconds amount) { put(Count{amount.count()}); }
  void put(const std::string& text) {
    for (const char c : text) {
      if (c == '\t' || c == '\n' || c == '\\' || c == '.') line_.push_back('\\');
      line_.push_back(c == '\t' ? 't' : c == '\n' ? 'n' : c);
    }
    line_.push_back('\t');
  }
  void put(const Strings& words) {
    put(Count{std::ssize(words)});
    for (const std::string& word : words) put(word);
  }
  template <typename T>
  void put(const std::optional<T>& value) {
    value ? put(*value) : line_.push_back('\t');
  }

  std::string line_;
};

class FieldReader {
 public:
  explicit FieldReader(std::string_view line) : rest_(line), is_good_(line.ends_with("\t.")) {}

  template <typename Enum>
  void choice(Enum& value, Enum last) {
    value = static_cast<Enum>(number(static_cast<Count>(last)));
  }
  template <typename... Values>
  void operator()(Values&... values) {
    (take(values), ...);
  }
  bool is_good() const { return is_good_; }

 private:
  /// Far above any real figure, and low enough to add a few up.
  static constexpr Count largest = Count{1} << 52;

  std::string_view next() {
    is_good_ = is_good_ && contains(rest_, "\t");
    const auto [field, rest] = split_once(rest_, '\t');
    rest_ = rest;
    return field;
  }
  Count number(Count most) {
    const auto value = to_integer(next(), 0, most);
    is_good_ = is_good_ && value;
    return value.value_or(0);
  }
  void take(Count& count) { count = number(largest); }
  void take(bool& truth) { truth = number(1) == 1; }
  void take(Bytes& amount) { amount = Bytes{number(largest)}; }
  void take(Seconds& amount) { amount = Seconds{number(max_duration.count())}; }
  void take(Milliseconds& amount) { amount = Milliseconds{number(largest)}; }
  void take(std::string& text) {
    bool is_escaped = false;
    for (const char c : next()) {
      if (is_escaped || c != '\\') text.push_back(!is_escaped ? c : c == 't' ? '\t' : c == 'n' ? '\n' : c);
      is_escaped = !is_escaped && c == '\\';
    }
  }
  void take(Strings& words) {
    words.resize(number(std::ssize(rest_)));
    for (std::string& word : words) take(word);
  }
  template <typename T>
  void take(std::optional<T>& value) {
    rest_.starts_with('\t') ? void(next()) : take(value.emplace());
  }

  std::string_view rest_;
  bool is_good_;
};

}  // namespace

std::string encode(const Order& order) {
  FieldWriter writer;
  order_fields(order, writer);
  return std::move(writer).finish();
}

std::string encode(const AgentRecord& record) {
  FieldWriter writer;
  record_fields(record, writer);
  return std::move(writer).finish();
}

std::optional<Order> decode_order(std::string_view line) {
  FieldReader reader(line);
  Order order;
  order_fields(order, reader);
  const bool is_whole = reader.is_good() && (order.kind != Order::Kind::run || !order.argv.empty());
  return is_whole ? std::optional{std::move(order)} : std::nullopt;
}

std::optional<AgentRecord> decode_record(std::string_view line) {
  FieldReader reader(line);
  AgentRecord record;
  record_fields(record, reader);
  return reader.is_good() && record.time() < distant_future ? std::optional{std::move(record)} : std::nullopt;
}

std::string take_new_lines(const Path& file, std::int64_t& offset) {
  std::string text = os::read_from(file, offset);
  text.resize(text.rfind('\n') + 1);
  offset += std::ssize(text);
  return text;
}

std::vector<AgentRecord> decode_records(std::string_view lines) {
  std::vector<AgentRecord> records;
  for (const std::string_view line : split(lines, '\n')) {
    if (auto record = decode_record(line)) records.push_back(std::move(*record));
  }
  return records;
}

}  // namespace rq
