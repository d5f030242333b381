#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <thread>

#include "rq/ledger/jobs.hpp"
#include "support/test.hpp"

namespace rq {
namespace {

constexpr Count jobs_before = 300;

Migrations with_step(const std::string& sql) {
  Migrations steps = released_migrations();
  steps.push_back(sql);
  return steps;
}

const Migrations& next_release() {
  static const Migrations steps =
      with_step("ALTER TABLE job ADD COLUMN twice; UPDATE job SET twice = 2 * id");
  return steps;
}

Path filled_ledger(const test::ScratchFolder& folder) {
  Ledger ledger(folder.path() / "ledger.db", Ledger::Access::write);
  ledger.transact([&] {
    for (Count left = jobs_before; left > 0; --left) {
      Job job{.site = "here", .name = std::string(500, 'x')};
      insert_job(ledger, job);
    }
  });
  return ledger.path();
}

Count jobs_where(Ledger& ledger, const std::string& condition) {
  return ledger.value<Count>("SELECT count(*) FROM job WHERE " + condition).value();
}

Path backup_of(const Path& ledger) {
  return ledger.string() + ".v" + std::to_string(released_migrations().size()) + ".backup";
}

}  // namespace

TEST_CASE("a writer migrates after a backup, and a reader leaves the file as it is", "[ledger]") {
  const test::ScratchFolder folder;
  const Path path = filled_ledger(folder);
  const auto before = os::read_file(path);
  {
    Ledger reader(path, Ledger::Access::read, next_release());
    CHECK(jobs_where(reader, "twice = 2 * id") == jobs_before);
  }
  CHECK((os::read_file(path) == before));

  Ledger writer(path, Ledger::Access::write, next_release());
  CHECK(jobs_where(writer, "twice = 2 * id") == jobs_before);
  Ledger backup(backup_of(path), Ledger::Access::read);
  CHECK(jobs_where(backup, "1") == jobs_before);
  CHECK_THAT(test::error_of([&] { const Ledger older(path, Ledger::Access::read); }),
             test::mentions("newer rq"));
}

TEST_CASE("a migration that fails half-way changes nothing", "[ledger]") {
  const test::ScratchFolder folder;
  const Path path = filled_ledger(folder);
  CHECK_THROWS_AS(Ledger(path, Ledger::Access::write, with_step("DELETE FROM job; nonsense")), Error);
  Ledger ledger(path, Ledger::Access::write);
  CHECK(jobs_where(ledger, "1") == jobs_before);
}

TEST_CASE("a migration that is killed at any moment is finished by the next command", "[ledger]") {
  using Clock = std::chrono::steady_clock;
  std::mt19937_64 dice(1);
  Clock::duration length = 1s;
  for (int kills = 0; kills < 30;) {
    const test::ScratchFolder folder;
    const Path path = filled_ledger(folder);
    const pid_t child = fork();
    if (child == 0) {
      const Ledger migrated(path, Ledger::Access::write, next_release());
      _exit(0);
    }
    const Clock::duration pause{dice() % length.count()};
    std::this_thread::sleep_for(pause);
    kill(child, SIGKILL);
    int status = 0;
    waitpid(child, &status, 0);
    // The moments close in on the time that a migration takes here.
    length = WIFSIGNALED(status) ? length + length / 4 : pause + 1ms;
    kills += WIFSIGNALED(status) ? 1 : 0;

    Ledger ledger(path, Ledger::Access::write, next_release());
    REQUIRE(ledger.value<std::string>("PRAGMA integrity_check") == "ok");
    REQUIRE(jobs_where(ledger, "twice = 2 * id") == jobs_before);
    Ledger backup(backup_of(path), Ledger::Access::read);
    REQUIRE(jobs_where(backup, "1") == jobs_before);
  }
}

}  // namespace rq
