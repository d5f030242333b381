#include "rq/import/store.hpp"

namespace rq {
namespace {

std::vector<OwnSubmission> read_own_submissions(Query rows) {
  std::vector<OwnSubmission> found;
  while (rows.next()) {
    OwnSubmission& submission = found.emplace_back();
    rows.read(submission.id, submission.span.since, submission.span.until);
  }
  return found;
}

}  // namespace

bool has_submissions(Ledger& ledger) { return ledger.value<bool>("SELECT 1 FROM submission").has_value(); }

std::vector<OwnSubmission> accepted_submissions(Ledger& ledger, const std::string& site,
                                                const std::string& base_id) {
  static const std::string sql =
      "SELECT id, created, deadline FROM submission WHERE batch_id = ? AND site = ? ORDER BY id DESC";
  return read_own_submissions(ledger.query(sql, base_id, site));
}

std::vector<OwnSubmission> unanswered_submissions(Ledger& ledger, const std::string& site,
                                                  const std::string& name) {
  static const std::string sql =
      "SELECT id, created, deadline FROM submission s"
      " WHERE batch_id IS NULL AND site = ?1 AND stage IN ('sending', 'unknown')"
      " AND (?2 IS NULL OR ?2 = (SELECT name FROM job WHERE submission = s.id LIMIT 1))";
  return read_own_submissions(ledger.query(sql, site, name));
}

std::optional<JobId> job_sent_by(Ledger& ledger, SubmissionId submission, const std::string& job_id,
                                 std::optional<Count> index) {
  // In order of cost: the last reads all of an array.
  static const std::string sql =
      "SELECT coalesce((SELECT id FROM job WHERE job_id = ?2 AND +submission = ?1),"
      " (SELECT job FROM attempt WHERE submission = ?1 AND task_index IS ?3),"
      " (SELECT id FROM job WHERE submission = ?1 AND task_index IS ?3))";
  return ledger.value<JobId>(sql, submission, job_id, index);
}

std::optional<Instant> adopted_until(Ledger& ledger, const std::string& site) {
  return ledger.value<Instant>("SELECT read_until FROM adoption WHERE site = ?", site);
}

void record_adoption(Ledger& ledger, const std::string& site, Instant until) {
  ledger.run("REPLACE INTO adoption VALUES (?, ?)", site, until);
}

}  // namespace rq
