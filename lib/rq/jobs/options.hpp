// What people ask for, by flag or in the row of a batch. One table of fields serves both.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rq/input/records.hpp"
#include "rq/model/array.hpp"
#include "rq/plan/request.hpp"
#include "rq/scheduler/types.hpp"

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
  /// From a sheet: what replaces the command line's command, or its script's arguments.
  std::optional<Strings> words;
  /// The paths behind `request.input`.
  Strings inputs;
  /// The words of the selectors of --after and --after-any.
  Strings after;
  Strings after_any;

  bool has_parents() const { return !after.empty() || !after_any.empty(); }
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
/// The same, for a RecordReader.
std::vector<RecordField> option_columns();

/// Throws InputError if one source states a resource in two ways.
void check_consistent(const JobOptions& options);

/// Takes from a script's directives whatever the flags leave open.
void add_directives(JobOptions& options, const Directives& directives);

/// Fills in the user and, for a job that is to learn its size and has no class, the class of its name.
void complete_labels(JobOptions& options);

/// The size of all these files and folders, whose paths start from `folder`. Throws InputError.
Bytes total_size(const Strings& inputs, const Path& folder = {});
/// Sets `request.input` if all of `inputs` can be measured.
void measure_if_there(Request& request, const Strings& inputs, const Path& folder = {});
/// Throws InputError for one that is missing, unless the job has parents, which may write it.
void measure_inputs(JobOptions& options);

}  // namespace rq
