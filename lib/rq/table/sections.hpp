// Several kinds of record in one listing, as rq-watch prints them.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "rq/table/table.hpp"

namespace rq {

/// Records of one `type`. Unlike a Table, it keeps copies of their text.
class Section {
 public:
  /// The first column is `name`.
  Section(std::string type, std::vector<Column> columns)
      : type_(std::move(type)), columns_(std::move(columns)) {}

  /// One cell for each column. A record that says nothing to a person can be left out of aligned text.
  void add(std::initializer_list<Cell> cells, bool in_text = true);

 private:
  friend void print_sections(const std::vector<Section>& sections, const OutputOptions& output,
                             Console& console, const std::string& heading);
  friend std::vector<Column> all_columns(const std::vector<Section>& sections);

  struct Record {
    std::vector<Cell> cells;
    bool in_text = true;
  };

  std::string type_;
  std::vector<Column> columns_;
  std::vector<Record> records_;
  std::vector<std::shared_ptr<const Strings>> texts_;
};

/// `type`, and then each section's columns once.
std::vector<Column> all_columns(const std::vector<Section>& sections);

/// Aligned text gives a table for each section, and JSON each record its own keys. CSV, -P and --columns give
/// one table with all the columns. `heading` goes above aligned text.
void print_sections(const std::vector<Section>& sections, const OutputOptions& output, Console& console,
                    const std::string& heading = "");

}  // namespace rq
