// For imports, which add a million rows in which most columns are NULL.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rq/ledger/ledger.hpp"

namespace rq {

template <typename T>
bool is_stored_as_null(const T& /*value*/) {
  return false;
}
template <typename T>
bool is_stored_as_null(const std::optional<T>& value) {
  return !value;
}
inline bool is_stored_as_null(const std::string& text) { return text.empty(); }
inline bool is_stored_as_null(Origin origin) { return origin == Origin::none; }

/// `values_of(row, take)` calls `take` with the row's value for each of `columns`. Columns that are NULL in
/// all rows are left out, so none of them may have another default.
template <typename ValuesOf>
void insert_in_bulk(Ledger& ledger, std::string_view table, const Strings& columns, std::size_t rows,
                    ValuesOf values_of) {
  if (rows == 0) return;
  std::vector<int> is_used(columns.size());
  for (std::size_t row = 0; row < rows; ++row) {
    auto used = is_used.begin();
    values_of(row, [&](const auto& value) { *used++ |= is_stored_as_null(value) ? 0 : 1; });
  }
  Strings used_columns;
  for (std::size_t at = 0; at < columns.size(); ++at) {
    if (is_used[at] != 0) used_columns.push_back(columns[at]);
  }
  ledger.insert_rows(table, used_columns, rows, [&](Query& insert, std::size_t row) {
    auto used = is_used.begin();
    values_of(row, [&](const auto& value) {
      if (*used++ != 0) insert.bind(value);
    });
  });
}

}  // namespace rq
