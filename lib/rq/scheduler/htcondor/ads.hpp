// ClassAds as the query commands print them, and the constraints that select jobs.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rq/scheduler/types.hpp"

namespace rq::htcondor {

/// The attributes that one query asks for. They are printed with -af, because -json does not evaluate them.
struct Projection {
  Strings values;
  /// Free text, in which the query replaces tabs and line breaks.
  Strings texts;
};

/// `command` with the arguments that print the projection, one ad to a line.
Strings projected(Strings command, const Projection& projection);

/// One printed line. It points into the text and at the projection.
class Ad {
 public:
  Ad(const Projection& projection, std::vector<std::string_view> fields)
      : projection_(&projection), fields_(std::move(fields)) {}

  /// Empty if it is undefined.
  std::string_view text(std::string_view name) const;
  /// Nothing if it is undefined, negative or absurd.
  std::optional<Count> number(std::string_view name) const;
  /// As number(), but 0 also gives nothing.
  std::optional<Instant> instant(std::string_view name) const;
  std::optional<Bytes> size(std::string_view name, Bytes unit) const;
  bool is_true(std::string_view name) const { return text(name) == "true"; }

 private:
  const Projection* projection_;
  std::vector<std::string_view> fields_;
};

/// Lines without a tab are a site's notices, and are skipped. Throws UnreachableError for a damaged line.
std::vector<Ad> parse_ads(std::string_view text, const Projection& projection);

/// A ClassAd string.
std::string string_literal(std::string_view text);

/// "12.5". The tasks of an array whose indices are not HTCondor's process numbers are "12[7]", of "12[]".
std::string task_id(std::string_view base_id, std::optional<Count> index);

/// Constraints that together select exactly these jobs, each short enough for a command line.
Strings job_constraints(std::span<const JobRef> jobs);

/// A constraint that holds at least for these jobs, with or without their ids.
std::string cluster_constraint(std::span<const JobRef> jobs);

}  // namespace rq::htcondor
