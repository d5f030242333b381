#include <sqlite3.h>

#include "rq/ledger/ledger.hpp"
#include "rq/ledger/reasons.hpp"

namespace rq {

Query::Query(Ledger& ledger, sqlite3_stmt* statement) : ledger_(&ledger), statement_(statement) {
  ++ledger.open_queries_;
}

Query::Query(Query&& other) noexcept
    : ledger_(other.ledger_),
      statement_(std::exchange(other.statement_, nullptr)),
      parameter_(other.parameter_),
      column_(other.column_),
      fetched_(other.fetched_),
      borrows_text_(other.borrows_text_) {}

Query::~Query() {
  if (statement_ == nullptr) return;
  sqlite3_reset(statement_);
  sqlite3_clear_bindings(statement_);
  --ledger_->open_queries_;
}

Query& Query::bind_row(const Query& row) {
  for (int column = 0; column < sqlite3_column_count(row.statement_); ++column)
    sqlite3_bind_value(statement_, ++parameter_, sqlite3_column_value(row.statement_, column));
  return *this;
}

std::size_t Query::columns() const { return sqlite3_column_count(statement_); }

bool Query::next() {
  column_ = 0;
  const int code = sqlite3_step(statement_);
  if (code != SQLITE_ROW && code != SQLITE_DONE) ledger_->fail(code);
  return code == SQLITE_ROW;
}

// Every use leaves the statement's parameters NULL.
void Query::put(std::nullopt_t /*null*/) { ++parameter_; }

void Query::put(std::int64_t number) { sqlite3_bind_int64(statement_, ++parameter_, number); }

void Query::put(double number) { sqlite3_bind_double(statement_, ++parameter_, number); }

void Query::put_text(std::string_view text, bool outlives_query) {
  if (text.empty()) return put(std::nullopt);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite's own constant
  const auto keeping = outlives_query ? SQLITE_STATIC : SQLITE_TRANSIENT;
  const int code =
      sqlite3_bind_text64(statement_, ++parameter_, text.data(), text.size(), keeping, SQLITE_UTF8);
  if (code != SQLITE_OK) ledger_->fail(code);
}

void Query::put(const Reason& reason) { put_text(stored_form(reason), false); }

void Query::take(Reason& reason) { reason = reason_from_stored(get<std::string_view>()); }

// Each sqlite3_column_*() call finds the cell again, which takes longer than reading it.
sqlite3_value* Query::next_cell() {
  return fetched_ != nullptr ? std::exchange(fetched_, nullptr) : sqlite3_column_value(statement_, column_++);
}

bool Query::skip_null() {
  sqlite3_value* const cell = next_cell();
  if (sqlite3_value_type(cell) != SQLITE_NULL) fetched_ = cell;
  return fetched_ == nullptr;
}

void Query::take(std::int64_t& number) { number = sqlite3_value_int64(next_cell()); }

void Query::take(double& number) { number = sqlite3_value_double(next_cell()); }

void Query::take(std::string_view& text) {
  sqlite3_value* const cell = next_cell();
  const auto* const bytes = static_cast<const char*>(sqlite3_value_blob(cell));
  text = bytes == nullptr ? "" : std::string_view(bytes, sqlite3_value_bytes(cell));
}

}  // namespace rq
