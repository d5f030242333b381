#include "rq/input/records.hpp"

#include "rq/input/header_search.hpp"
#include "rq/input/row_source.hpp"

namespace rq {

class RecordReader::State {
 public:
  explicit State(io::Record empty) : record(std::move(empty)), rows(io::find_rows(record)) {}

  io::Record record;
  std::unique_ptr<io::RowSource> rows;
};

RecordReader::RecordReader(TextReader text, std::vector<RecordField> fields, UnknownColumns unknown)
    : state_(std::make_unique<State>(io::Record(std::move(text), std::move(fields), unknown))) {}

RecordReader::RecordReader(RecordReader&&) noexcept = default;
RecordReader::~RecordReader() = default;

bool RecordReader::next() { return state_->rows && state_->rows->next(); }
const RecordValue& RecordReader::operator[](std::size_t field) const { return state_->record.values[field]; }
const std::vector<std::size_t>& RecordReader::present() const { return state_->record.present; }
std::string RecordReader::where() const { return state_->record.where(); }
const TextReader& RecordReader::text() const { return state_->record.text; }

}  // namespace rq
