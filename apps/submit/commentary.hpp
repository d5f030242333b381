// What rq-submit says on standard error, beside the ids or records on standard output.
#pragma once

#include <string>
#include <vector>

#include "rq/table/console.hpp"
#include "rq/table/table.hpp"

namespace rq::cli {

/// Says each thing once, with the number of jobs that it is true of.
class Commentary {
 public:
  /// `subject` is like "job 7", and empty for a job that has no id.
  void add(const std::string& remark, std::string subject);
  /// "job 7: REMARK", or "3 jobs: REMARK".
  void print(Console& console) const;

 private:
  struct Remark {
    std::string text;
    std::string first;
    Count jobs = 0;
  };
  std::vector<Remark> remarks_;
  Count unlisted_ = 0;
};

/// Whether rq-submit is to print a record for each job, and not only its id.
bool wants_records(const OutputOptions& output);

std::string with_reasons(const std::string& headline, const Strings& reasons);

}  // namespace rq::cli
