// Several kinds of record in one listing, as rq-watch prints them.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "rq/table/table.hpp"

namespace rq {

/// Records of one `type`, whose first column is `name`. It holds their values, so it outlives its rows and
/// whatever the accessors refer to. A SectionOf fills it.
struct Section {
  struct Record {
    std::vector<Cell> cells;
    bool in_text = true;
  };

  std::string type;
  std::vector<Column> columns;
  std::vector<Record> records;
  /// Printable lines under its table in aligned text.
  Strings remarks;

 protected:
  void add_record(const void* row, bool in_text);
};

/// It adds no data to Section, so it can be returned as one.
template <typename Row>
struct SectionOf : Section {
  SectionOf(std::string name, const Columns<Row>& described) : Section{std::move(name), described.list()} {}

  /// A record that says nothing to a person can be left out of aligned text.
  void add(const Row& row, bool in_text = true) { add_record(&row, in_text); }
};

/// `type`, and then each section's columns once.
std::vector<Column> all_columns(const std::vector<Section>& sections);

/// Aligned text gives a table for each section, and JSON each record its own keys. CSV, -P and --columns give
/// one table with all the columns. `heading` goes above aligned text.
void print_sections(const std::vector<Section>& sections, const OutputOptions& output, Console& console,
                    const std::string& heading = "");

}  // namespace rq
