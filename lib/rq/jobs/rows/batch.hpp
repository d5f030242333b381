#pragma once

#include <functional>
#include <optional>
#include <string>

#include "rq/base/fingerprint.hpp"
#include "rq/jobs/options.hpp"
#include "rq/jobs/rows/sheet.hpp"
#include "rq/site/site.hpp"
#include "rq/table/progress.hpp"

namespace rq {

/// Streams a batch file's rows, each over the defaults that the flags give.
class BatchReader {
 public:
  BatchReader(TextReader text, JobOptions defaults);
  /// For the user's own table, whose values fill the sheet's placeholders.
  BatchReader(TextReader text, Sheet sheet);

  /// Hands each row to `use`. A row that is malformed, or for which `use` throws InputError, is reported with
  /// its line and counted, and the rest are still read.
  void read_all(const NoteSink& note, const ProgressCallback& progress,
                const std::function<void(const JobOptions&)>& use);
  /// For a file that has been checked: the next row, or null at the end.
  const JobOptions* next();
  Count malformed() const { return malformed_; }
  /// From 1, without the header and blank rows.
  Count row() const { return row_; }
  std::string where() const { return records_.where(); }
  /// Whether the current row names its own key, or its own output file.
  bool has_own_key() const { return own_key_; }
  bool has_own_output() const { return own_output_; }
  /// False where the header rules it out, so that a long file's keys need not be remembered.
  bool may_name_parents() const { return may_name_parents_; }
  /// Identifies the row by its command, name, input and output, wherever it stands in the file. A row with
  /// none of these, or a sheet's, is identified by all the cells that rq reads.
  Fingerprint identity() const;

 private:
  void read_row();
  void read_batch_row();
  void apply_cell(std::size_t position);

  std::optional<Sheet> sheet_;
  RecordReader records_;
  JobOptions defaults_;
  JobOptions current_;
  Count row_ = 0;
  Count malformed_ = 0;
  bool own_key_ = false;
  bool own_output_ = false;
  bool may_name_parents_ = true;
};

}  // namespace rq
