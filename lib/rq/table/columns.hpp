// One description of a listing's columns serves every output format. A feature gives rows and their columns:
//
//   Columns<Job> job_columns() {
//     using enum ColumnKind;
//     Columns<Job> columns{{"id", count, "The ledger's id", &Job::id},
//                          {"state", status, "Its state", [](const Job& job) { return name_of(job.state); }},
//                          {"key", text, "Its key; aligned text hides it", &Job::key, false}};
//     return columns.append(grant_columns(), &Job::grant);
//   }
//
// and a command prints them with a Table<Job> (table.hpp).
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "rq/base/bytes.hpp"
#include "rq/base/calendar.hpp"
#include "rq/base/strings.hpp"

namespace rq {

/// How a number is shown to people. Scripts always get the plain number: bytes, seconds, epoch seconds, 0
/// to 1.
enum class ColumnKind {
  text,
  /// Text that is a job's state or a placement's status, coloured on a terminal.
  status,
  count,
  bytes,
  duration,
  instant,
  /// Hours, charges and the like.
  real,
  /// From 0 to 1, shown as a percentage.
  ratio,
};

/// One value of a row. It keeps a temporary string or list alive, and only refers to any other. Unknown is
/// null in JSON, empty in CSV and -P, and "-" in aligned text.
class Cell {
 public:
  using Value = std::variant<std::monostate, std::string_view, std::int64_t, double, bool, const Strings*>;

  Cell() = default;
  Cell(std::nullopt_t /*unknown*/) {}
  /// Empty text is unknown.
  Cell(std::string_view text) {
    if (!text.empty()) value_ = text;
  }
  Cell(const char* text) : Cell(std::string_view(text)) {}
  Cell(const std::string& text) : Cell(std::string_view(text)) {}
  Cell(const std::string&& text) : Cell(Cell(text).owning()) {}
  Cell(const Strings& list) : value_(&list) {}
  Cell(const Strings&& list) : Cell(Cell(list).owning()) {}
  Cell(std::int64_t number) : value_(number) {}
  Cell(int number) : value_(std::int64_t{number}) {}
  Cell(double number) : value_(number) {}
  Cell(bool truth) : value_(truth) {}
  Cell(Bytes bytes) : value_(bytes.count()) {}
  Cell(Seconds duration) : value_(std::int64_t{duration.count()}) {}
  Cell(Milliseconds duration) : value_(static_cast<double>(duration.count()) / 1000) {}
  Cell(Instant instant) : value_(to_epoch(instant)) {}
  template <typename T>
  Cell(const std::optional<T>& known) : Cell(known ? Cell(*known) : Cell()) {}
  template <typename T>
  Cell(const std::optional<T>&& known) : Cell(Cell(known).owning()) {}

  const Value& value() const { return value_; }
  /// The same value, with its own copy of any text.
  Cell owning() const;

 private:
  Value value_;
  std::shared_ptr<const Strings> kept_;
};

/// A column without the type of its rows, so that the code behind every listing is compiled once.
struct Column {
  /// The JSON key, the CSV header and the name for --columns, where "mem" also finds "mem_bytes" and "time"
  /// finds "time_s". Aligned text heads it in capitals, without that suffix.
  std::string name;
  ColumnKind kind = ColumnKind::text;
  std::string help;
  std::function<Cell(const void* row)> cell_of;
  /// Whether aligned text shows it by default. The formats for scripts show every column by default.
  bool in_text = true;
  /// On a terminal, a bar beside the number: against 1 for a ratio, else against the column's largest value.
  bool bar = false;
  /// Aligned text puts it on an indented line under its row, with no heading.
  bool below = false;
};

Column& column_named(std::vector<Column>& columns, std::string_view name);

template <typename Row>
class Columns {
 public:
  struct Entry {
    /// `get` is a member of Row or a function of one, and gives anything that makes a Cell. A lambda that
    /// returns a string of the row's copies it, unless it is declared `-> Cell`.
    template <typename Get>
    Entry(std::string_view name, ColumnKind kind, std::string_view help, const Get& get, bool in_text = true,
          bool bar = false)
        : column{std::string(name), kind, std::string(help), {}, in_text, bar} {
      if constexpr (std::is_empty_v<Get> && std::is_default_constructible_v<Get>) {
        // A plain function pointer spares the compiler a std::function of its own for each lambda.
        column.cell_of = +[](const void* row) { return Cell(Get{}(*static_cast<const Row*>(row))); };
      } else {
        column.cell_of = [get = std::decay_t<Get>(get)](const void* row) {
          return Cell(std::invoke(get, *static_cast<const Row*>(row)));
        };
      }
    }
    Column column;
  };

  Columns() = default;
  Columns(std::initializer_list<Entry> entries) { append(entries); }

  Columns& append(std::initializer_list<Entry> entries) {
    for (const Entry& entry : entries) list_.push_back(entry.column);
    return *this;
  }

  /// Adds the columns of a part of the row. `part_of` gives a reference to that part, or a pointer or a
  /// reference to an optional: without the part, its cells are unknown. The default suits a base class of
  /// Row.
  template <typename Part, typename PartOf = std::identity>
  Columns& append(const Columns<Part>& columns, PartOf part_of = {}) {
    using Found = std::invoke_result_t<PartOf, const Row&>;
    static_assert(std::is_lvalue_reference_v<Found> || std::is_pointer_v<Found>,
                  "cells would outlive a copy");
    for (const Column& column : columns.list()) {
      list_.emplace_back(column).cell_of = [part_of, cell_of = column.cell_of](const void* row) {
        const auto& found = std::invoke(part_of, *static_cast<const Row*>(row));
        if constexpr (std::is_base_of_v<Part, std::remove_cvref_t<Found>>) {
          return cell_of(static_cast<const Part*>(&found));
        } else {
          return found ? cell_of(static_cast<const Part*>(&*found)) : Cell();
        }
      };
    }
    return *this;
  }

  /// For changing how one column is shown. Throws Error if there is none of that name.
  Column& operator[](std::string_view name) { return column_named(list_, name); }
  auto begin() { return list_.begin(); }
  auto end() { return list_.end(); }
  const std::vector<Column>& list() const { return list_; }

 private:
  std::vector<Column> list_;
};

}  // namespace rq
