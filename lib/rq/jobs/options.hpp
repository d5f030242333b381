// What people ask for, by flag or in the row of a batch. One table of fields serves both.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "rq/input/records.hpp"
#include "rq/model/array.hpp"
#include "rq/plan/request.hpp"
#include "rq/scheduler/types.hpp"
#include "rq/site/site.hpp"
#include "rq/table/progress.hpp"

namespace rq {

/// One job, or several like ones.
struct JobOptions {
  Request request;
  std::optional<Count> count;
  std::optional<Array> array;
  std::string name;
  std::string key;
  std::string output;
  std::optional<Count> retries;
  /// A row's own command; without one it runs the script or command of the command line.
  Strings command;

  Count jobs() const { return array ? std::ssize(array->indices) : count.value_or(1); }
};

struct OptionField {
  enum class Use {
    /// A SIZE flag, which --update takes too.
    size,
    request,
    /// rq-match reads these in a batch, and has no flags for them.
    submission,
    /// Only a column.
    column,
  };

  /// The column's name; the flag has hyphens.
  const char* name;
  Use use;
  /// What the flag's value is called in the help; empty for a switch.
  const char* value_name;
  const char* help;
  RecordField::Kind kind;
  Strings synonyms;
  /// Throws InputError.
  void (*apply)(JobOptions& options, const RecordValue& value);
};

const std::vector<OptionField>& option_fields();

/// Throws InputError if one source states a resource in two ways.
void check_consistent(const JobOptions& options);

/// Puts the directives of a script under what the flags say.
void add_directives(JobOptions& options, const Directives& directives);

/// Fills in the user and, for a job that is to learn its size and has no class, the class of its name.
void complete_labels(JobOptions& options);

/// Streams a batch file's rows, each over the defaults that the flags give.
class BatchReader {
 public:
  BatchReader(TextReader text, JobOptions defaults);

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

 private:
  void read_row();

  RecordReader records_;
  JobOptions defaults_;
  JobOptions current_;
  Count row_ = 0;
  Count malformed_ = 0;
  bool own_key_ = false;
  bool own_output_ = false;
};

}  // namespace rq
