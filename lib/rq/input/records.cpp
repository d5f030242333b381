#include "rq/input/records.hpp"

#include "rq/input/row_source.hpp"

namespace rq {

RecordReader::RecordReader(TextReader text, std::vector<RecordField> fields, UnknownColumns unknown)
    : record_(std::make_unique<io::Record>(std::move(text), std::move(fields), unknown)),
      rows_(io::find_rows(*record_)) {}

RecordReader::RecordReader(RecordReader&&) noexcept = default;
RecordReader::~RecordReader() = default;

bool RecordReader::next() { return rows_ && rows_->next(); }
const RecordValue& RecordReader::operator[](std::size_t field) const { return record_->values[field]; }
const std::vector<std::size_t>& RecordReader::present() const { return record_->present; }
const Strings& RecordReader::headings() const { return record_->headings; }
std::string RecordReader::where() const { return record_->where(); }
const TextReader& RecordReader::text() const { return record_->text; }

}  // namespace rq
