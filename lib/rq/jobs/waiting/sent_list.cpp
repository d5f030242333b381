#include "rq/jobs/waiting/sent_list.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/jobs/hold.hpp"
#include "rq/ledger/events.hpp"
#include "rq/ledger/history.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/submissions.hpp"
#include "rq/model/lifecycle.hpp"
#include "rq/os/identity.hpp"

namespace rq {
namespace {

constexpr Seconds sent_list_reach = 90 * one_day;
constexpr std::size_t token_length = 16;

/// The fields of a line, with tabs between. Its jobs are like "7:0,8:1", each an id and any task index.
enum SentField : std::size_t {
  sent_time,
  sent_base_id,
  sent_recorded,
  sent_bundle,
  sent_jobs,
  sent_token,
  sent_width
};
/// In place of `sent_recorded`, it marks the line of a pack's tasks. That has their last ticket for the base
/// id, the pack's folder for the bundle, and their times of submission for indices.
constexpr std::string_view packed_mark = "packed";

Path sent_list(const Site& site) { return site.spool().home() / "sent"; }

std::string last_listed_token(const Site& site) {
  return std::string(trim(os::read_tail(sent_list(site), token_length + 1)));
}

bool is_up_to_date(const Site& site) {
  const std::string listed = last_listed_token(site);
  return listed.empty() || site.ledger().value<std::string>("SELECT token FROM last_sent") == listed;
}

void note_if_missed(Ledger& ledger, const std::vector<std::string_view>& fields) {
  const std::string token(fields[sent_token]);
  SubmissionRecord submission = find_submission_by_token(ledger, token).value_or(SubmissionRecord{});
  if (!submission.base_id.empty()) return;
  for (const std::string_view entry : split(fields[sent_jobs], ',')) {
    const auto [id, index] = split_once(entry, ':');
    // A restored ledger gives out the later ids a second time.
    const auto job = find_job(ledger, to_integer(id).value_or(0));
    if (!job || job->bundle != fields[sent_bundle]) continue;
    if (submission.id == 0) {
      const Instant time = from_epoch(to_integer(fields[sent_time]).value_or(0));
      submission = {.site = job->site,
                    .token = token,
                    .created = time,
                    .deadline = time,
                    .owner = "restored",
                    .recorded = fields[sent_recorded] == "true"};
      insert_submission(ledger, submission);
    }
    ledger.run("INSERT OR IGNORE INTO missed_sending VALUES (?, ?, ?)", job->id, submission.id,
               to_integer(index));
  }
  submission.status = SendStatus::accepted;
  submission.base_id = fields[sent_base_id];
  save_submission(ledger, submission);
}

// The ledger has lost the pack itself, so nobody follows it, and only the user can tell what has run.
void hold_if_missed(const Site& site, const std::vector<std::string_view>& fields) {
  Ledger& ledger = site.ledger();
  if (ledger.value<bool>("SELECT 1 FROM pack WHERE folder LIKE '%/' || ? AND tickets >= ?",
                         fields[sent_bundle], to_integer(fields[sent_base_id])))
    return;
  Count held = 0;
  for (const std::string_view entry : split(fields[sent_jobs], ',')) {
    const auto [id, submitted] = split_once(entry, ':');
    auto job = find_job(ledger, to_integer(id).value_or(0));
    if (!job || to_integer(submitted) != to_epoch(job->submitted) || job->ended || job->wants_hold == true)
      continue;
    wish_hold(*job, true);
    save_job(ledger, *job);
    add_change(ledger, job->id, site.now(), "held, since it went into a pack after the ledger's backup");
    ++held;
  }
  if (held == 0) return;
  add_event(ledger, site.name(),
            {.time = site.now(),
             .kind = "job_blocked",
             .subject = "backup",
             .message = fmt::format("{} went into a pack after the ledger's backup, may have run, and {} on "
                                    "hold; cancel or release them",
                                    counted(held, "job"), held == 1 ? "is" : "are")});
}

void read_sent_list(const Site& site) {
  const std::string text = os::read_file(sent_list(site)).value_or("");
  // The ledger has seen all up to its own last token, although it may have pruned some of that since.
  const std::string seen =
      "\t" + site.ledger().value<std::string>("SELECT token FROM last_sent").value_or("-") + "\n";
  const std::size_t last_seen = text.rfind(seen);
  for (const std::string_view line : split_lines(
           std::string_view(text).substr(last_seen == std::string::npos ? 0 : last_seen + seen.size()))) {
    if (const auto fields = split(line, '\t'); fields.size() == sent_width)
      fields[sent_recorded] == packed_mark ? hold_if_missed(site, fields)
                                           : note_if_missed(site.ledger(), fields);
  }
  site.ledger().run("UPDATE last_sent SET token = ?", last_listed_token(site));
}

void add_line(const Site& site, const std::string& fields, const std::string& token) {
  try {
    site.spool().change([&] {
      if (!is_up_to_date(site)) read_sent_list(site);
      os::append_to_file(sent_list(site), fmt::format("{}\t{}\n", fields, token));
      site.ledger().run("UPDATE last_sent SET token = ?", token);
    });
  } catch (const Error& error) {
    site.note(fmt::format("{}; a backup from before now would send these jobs again", error.what()));
  }
}

struct MissedSending {
  JobId job = 0;
  SubmissionId submission = 0;
  std::optional<Count> task_index;
};

// Each job's oldest, unless the job is still in the scheduler under an earlier one.
std::vector<MissedSending> due_sendings(const Site& site) {
  std::vector<MissedSending> due;
  Query rows = site.ledger().query(
      "SELECT m.job, min(m.submission), m.task_index FROM missed_sending m CROSS JOIN job ON job.id = m.job"
      " WHERE site = ? AND (state = 'deferred' OR settled OR state = 'submitting' AND NOT EXISTS (SELECT 1 "
      "FROM submission s"
      " WHERE s.id = job.submission AND batch_id NOT NULL AND s.id NOT IN (SELECT submission FROM "
      "missed_sending WHERE job = m.job))) GROUP BY m.job",
      site.name());
  while (rows.next()) {
    MissedSending& missed = due.emplace_back();
    rows.read(missed.job, missed.submission, missed.task_index);
  }
  return due;
}

void take_up(const Site& site, const MissedSending& missed) {
  Ledger& ledger = site.ledger();
  ledger.run("DELETE FROM missed_sending WHERE job = ? AND submission = ?", missed.job, missed.submission);
  Job job = existing_job(ledger, missed.job);
  if (is_final(job.state)) return;
  change_state(job, {Trigger::reserved, State::submitting});
  change_state(job, {Trigger::accepted, State::pending});
  job.submission = missed.submission;
  job.task_index = missed.task_index;
  job.job_id =
      site.scheduler().job_id(find_submission(ledger, missed.submission).value().base_id, job.task_index);
  save_job(ledger, job);
  add_change(ledger, job.id, site.now(), "found to have been sent since the ledger's backup");
}

}  // namespace

void add_to_sent_list(const Site& site, const SubmissionRecord& submission) {
  Strings jobs;
  std::string bundle;
  for (Query rows = site.ledger().query("SELECT id || ifnull(':' || task_index, ''), bundle FROM job WHERE "
                                        "submission = ? AND bundle NOT NULL",
                                        submission.id);
       rows.next();)
    rows.read(jobs.emplace_back(), bundle);
  if (jobs.empty()) return;
  add_line(site,
           fmt::format("{}\t{}\t{}\t{}\t{}", to_epoch(submission.created), submission.base_id,
                       submission.recorded, bundle, join(jobs, ",")),
           submission.token);
}

void add_tasks_to_sent_list(const Site& site, const Path& pack_folder, const std::vector<const Job*>& tasks) {
  Strings jobs;
  for (const Job* task : tasks) jobs.push_back(fmt::format("{}:{}", task->id, to_epoch(task->submitted)));
  add_line(site,
           fmt::format("{}\t{}\t{}\t{}\t{}", to_epoch(site.now()), tasks.back()->task_index.value(),
                       packed_mark, pack_folder.filename().string(), join(jobs, ",")),
           os::random_token());
}

std::vector<JobId> catch_up_with_sent_list(const Site& site) {
  std::vector<JobId> jobs;
  site.ledger().transact([&] {
    if (!is_up_to_date(site)) read_sent_list(site);
    for (const MissedSending& missed : due_sendings(site)) {
      take_up(site, missed);
      jobs.push_back(missed.job);
    }
  });
  return jobs;
}

bool has_missed_sendings(const Site& site) {
  return site.ledger().value<bool>("SELECT 1 FROM missed_sending").has_value();
}

void shorten_sent_list(const Site& site) {
  site.ledger().transact([&] {
    const std::string text = os::read_file(sent_list(site)).value_or("");
    const std::vector<std::string_view> lines = split_lines(text);
    const auto first_kept = std::ranges::find_if(lines, [&](std::string_view line) {
      return to_integer(split_once(line, '\t').first) > to_epoch(site.now() - sent_list_reach);
    });
    if (first_kept == lines.begin()) return;
    os::write_file(sent_list(site),
                   first_kept == lines.end() ? "" : text.substr(first_kept->data() - text.data()));
  });
}

}  // namespace rq
