#include "commentary.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace rq::cli {

void Commentary::add(const std::string& remark, std::string subject) {
  constexpr std::size_t most_remarks = 20;
  const auto found = std::ranges::find(remarks_, remark, &Remark::text);
  if (found != remarks_.end()) {
    ++found->jobs;
  } else if (remarks_.size() < most_remarks) {
    remarks_.push_back({remark, std::move(subject), 1});
  } else {
    ++unlisted_;
  }
}

void Commentary::print(Console& console) const {
  for (const Remark& remark : remarks_) {
    const std::string subject = remark.jobs == 1 && !remark.first.empty() ? remark.first + ": "
                                : remark.jobs == 1 && remarks_.size() == 1
                                    ? ""
                                    : counted(remark.jobs, "job") + ": ";
    console.note(subject + remark.text);
  }
  if (unlisted_ > 0)
    console.note(fmt::format("and {} more; --json lists every job", counted(unlisted_, "job")));
}

// --parsable alone prints only ids, since `id=$(rq-submit --parsable ...)` is a habit from sbatch.
bool wants_records(const OutputOptions& output) {
  return output.format == Format::json || output.format == Format::csv || !output.columns.empty();
}

std::string with_reasons(const std::string& headline, const Strings& reasons) {
  if (reasons.size() == 1) return headline + ": " + reasons.front();
  return reasons.empty() ? headline : headline + ":\n  " + join(reasons, "\n  ");
}

}  // namespace rq::cli
