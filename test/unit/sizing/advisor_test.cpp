#include "rq/sizing/advisor.hpp"

#include "rq/ledger/jobs.hpp"
#include "support/test.hpp"

namespace rq::test {
namespace {

struct PastJobs {
  void add(const std::string& job_class, const std::vector<Run>& runs, const std::string& site = "here") {
    Job job{.site = site, .job_class = job_class};
    insert_job(ledger, job);
    std::vector<Attempt> attempts;
    for (Run run : runs) {
      run.started = clock;
      run.elapsed = 1h;
      run.ended = clock += 1h;
      attempts.push_back({.run = run});
    }
    insert_attempts(ledger, job.id, attempts);
  }

  ScratchFolder folder;
  Ledger ledger{folder.path() / "ledger.db", Ledger::Access::write};
  Instant clock;
};

Run completed_at(Bytes peak) { return {.state = State::completed, .mem = GiB * 8, .peak_mem = peak}; }

}  // namespace

TEST_CASE("a kill gives way to what its retry measured, unless that is less", "[sizing]") {
  const auto advice_after_retries_at = [](Bytes peak) {
    PastJobs past;
    past.ledger.transact([&] {
      for (int job = 0; job < 6; ++job) past.add("a", {completed_at(MiB * 2010)});
      for (int job = 0; job < 2; ++job)
        past.add("a", {{.state = State::out_of_memory, .mem = MiB * 2100}, completed_at(peak)});
    });
    return LedgerAdvisor(past.ledger, "here", {}).learners("a").mem.recommend();
  };
  const auto measured = advice_after_retries_at(MiB * 2110);
  CHECK(measured.kills == 2);
  CHECK(measured.amount.value().in(MiB) == Approx(2180).margin(70));
  CHECK(advice_after_retries_at(MiB * 500).amount >= MiB * 2625);
}

TEST_CASE("the workload is the site's own, and is not sought far back", "[sizing]") {
  PastJobs past;
  const auto typical = [&] { return recent_workload(past.ledger, "here").typical_job(); };
  past.ledger.transact([&] {
    for (const char* job_class : {"a", "b"}) {
      past.add(job_class, {completed_at(GiB)});
      past.add(job_class, {completed_at(GiB * 7)}, "elsewhere");
    }
  });
  CHECK(typical().value().byte_seconds == Approx(3600.0 * (1 << 30)));
  past.ledger.transact([&] { past.add("a", std::vector(workload_window, completed_at(GiB)), "elsewhere"); });
  CHECK(!typical());
}

}  // namespace rq::test
