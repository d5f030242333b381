// rq-submit --each: a *sheet* is the user's own table, and {column} stands for a row's value.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "rq/jobs/options.hpp"

namespace rq {

class Sheet {
 public:
  /// `pattern` has the flags, and the command line's words. Throws InputError if it names no column.
  explicit Sheet(JobOptions pattern);

  /// Finds the header. Throws InputError if it lacks a column that is named.
  RecordReader open(TextReader text) const;
  /// The job of the current row. Throws InputError.
  JobOptions filled(const RecordReader& row) const;

  /// The heading_key() of the reader's field at that position.
  const std::string& column(std::size_t position) const { return columns_[position]; }
  bool varies_key() const;
  bool varies_output() const;

 private:
  /// Turns a value into what stands for it, after the pattern's text so far.
  using Quote = std::function<std::string(std::string_view value, std::string_view text_before)>;

  const RecordValue* find(std::string_view name, const RecordReader& row) const;
  std::string fill(std::string_view pattern, const RecordReader& row, const Quote& quote = nullptr) const;
  std::string fill_shell_text(std::string_view pattern, const RecordReader& row) const;

  JobOptions pattern_;
  /// As first spelled, and their keys.
  Strings names_;
  Strings columns_;
};

}  // namespace rq
