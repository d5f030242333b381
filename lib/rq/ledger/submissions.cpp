#include "rq/ledger/submissions.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "rq/ledger/selection.hpp"

namespace rq {
namespace {

constexpr std::array<std::string_view, 6> status_names{"reserved", "sending", "accepted",
                                                       "refused",  "unsent",  "unknown"};

std::string_view status_name(SendStatus status) { return status_names.at(static_cast<std::size_t>(status)); }

template <typename Value>
std::map<SubmissionId, SubmissionRecord> read_submissions(Ledger& ledger, const std::string& where,
                                                          const Value& value) {
  std::map<SubmissionId, SubmissionRecord> found;
  Query rows = ledger.query(
      "SELECT id, site, token, batch_id, created, deadline, owner, recorded, message, name, measured_in, "
      "stage FROM "
      "submission "
      "WHERE " +
          where,
      value);
  while (rows.next()) {
    SubmissionRecord row;
    rows.read(row.id, row.site, row.token, row.base_id, row.created, row.deadline, row.owner, row.recorded,
              row.message, row.name, row.measured_in);
    const auto* const status =
        std::find(status_names.begin(), status_names.end() - 1, rows.get<std::string_view>());
    row.status = static_cast<SendStatus>(status - status_names.begin());
    found.emplace(row.id, row);
  }
  return found;
}

std::optional<SubmissionRecord> only_submission(const std::map<SubmissionId, SubmissionRecord>& found) {
  return found.empty() ? std::nullopt : std::optional{found.begin()->second};
}

}  // namespace

void insert_submission(Ledger& ledger, SubmissionRecord& submission) {
  ledger.run(
      "INSERT INTO submission (site, token, stage, created, deadline, owner, recorded, name, batch_id, "
      "measured_in)"
      " VALUES (?,?,?,?,?,?,?,?,?,?)",
      submission.site, submission.token, status_name(submission.status), submission.created,
      submission.deadline, submission.owner, submission.recorded, submission.name, submission.base_id,
      submission.measured_in);
  submission.id = ledger.last_row_id();
}

void save_submission(Ledger& ledger, const SubmissionRecord& submission) {
  ledger.run("UPDATE submission SET stage = ?, batch_id = ?, deadline = ?, message = ? WHERE id = ?",
             status_name(submission.status), submission.base_id, submission.deadline, submission.message,
             submission.id);
}

std::optional<SubmissionRecord> find_submission(Ledger& ledger, SubmissionId id) {
  return only_submission(read_submissions(ledger, "id = ?", id));
}

std::optional<SubmissionRecord> find_submission_by_token(Ledger& ledger, const std::string& token) {
  return only_submission(read_submissions(ledger, "token = ?", token));
}

std::map<SubmissionId, SubmissionRecord> tracked_submissions(Ledger& ledger, const std::string& site) {
  return read_submissions(
      ledger, fmt::format("id IN (SELECT submission FROM job WHERE {})", is_tracked_at_site), site);
}

void extend_reservations(Ledger& ledger, const std::string& owner, SubmissionId first, Instant deadline) {
  // Rewriting thousands of rows at every call would make a batch of unlike jobs quadratic.
  const auto next = ledger.value<Instant>(
      "SELECT deadline FROM submission WHERE id >= ? AND owner = ? AND stage = 'reserved' LIMIT 1", first,
      owner);
  if (!next || *next >= deadline) return;
  ledger.run("UPDATE submission SET deadline = ? WHERE id >= ? AND owner = ? AND stage = 'reserved'",
             deadline + 60s, first, owner);
}

std::optional<bool> submission_is_needed(Ledger& ledger, const std::string& token, Instant since) {
  return ledger.value<bool>(
      "SELECT EXISTS (SELECT 1 FROM job WHERE submission = s.id AND (settled = 0 OR ended > ?))"
      " FROM submission s WHERE token = ?",
      since, token);
}

bool has_been_left(Ledger& ledger, SubmissionId id, std::optional<Count> task_index) {
  return ledger
      .value<bool>(
          "SELECT 1 FROM attempt a CROSS JOIN job ON job.id = a.job WHERE a.submission = ?1 AND"
          " a.task_index IS ?2 AND job.submission IS NOT ?1 AND source = 'rq' AND job.ended IS NULL",
          id, task_index)
      .has_value();
}

void save_submission_files(Ledger& ledger, SubmissionId id, const JobFiles& files) {
  ledger.run("UPDATE submission SET directory = ?, output = ?, error = ? WHERE id = ?", files.directory,
             files.output, files.error, id);
}

JobFiles submission_files(Ledger& ledger, SubmissionId id) {
  JobFiles files;
  Query row = ledger.query("SELECT directory, output, error FROM submission WHERE id = ?", id);
  if (row.next()) row.read(files.directory, files.output, files.error);
  return files;
}

SubmissionId last_sent_submission(Ledger& ledger, Instant now) {
  // Calls that are still to be made are among the latest.
  return ledger
      .value<SubmissionId>(
          "SELECT coalesce(min(CASE WHEN stage IN ('reserved', 'sending') AND deadline >= ? THEN id - 1 "
          "END), max(id))"
          " FROM (SELECT id, stage, deadline FROM submission ORDER BY id DESC LIMIT 2000)",
          now)
      .value_or(0);
}

}  // namespace rq
