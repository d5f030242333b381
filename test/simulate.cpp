// usage: rq-simulate [HISTORIES [FIRST_SEED]]
//        rq-simulate --waits LOG LOG
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/number.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/files.hpp"
#include "simulator/history.hpp"
#include "simulator/waits.hpp"

namespace rq::simulator {
namespace {

constexpr Count usual_histories = 2000;
constexpr Count most_failures_shown = 3;

/// Shared by a worker process on each core.
struct Tally {
  std::atomic<Count> next_seed;
  std::atomic<Count> passed;
  std::atomic<Count> failed;
};

void work(Tally& tally, Count end_seed) {
  for (Count seed = tally.next_seed++; seed < end_seed && tally.failed < most_failures_shown;
       seed = tally.next_seed++) {
    const auto failure = try_history(seed);
    ++(failure ? tally.failed : tally.passed);
    if (!failure) continue;
    fmt::print("seed {0}: {1}\n  {2}\nTo see it again: rq-simulate 1 {0}\n\n", seed, failure->violation,
               join(failure->steps, "\n  "));
    std::fflush(stdout);
  }
}

int simulate(Count histories, Count first_seed) {
  const os::Stopwatch watch;
  void* const shared =
      mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw Error("cannot share memory: " + os::last_error());
  Tally& tally = *new (shared) Tally{first_seed, 0, 0};
  for (unsigned helper = 1; helper < std::thread::hardware_concurrency(); ++helper) {
    if (fork() != 0) continue;
    work(tally, first_seed + histories);
    return 0;
  }
  work(tally, first_seed + histories);
  while (wait(nullptr) > 0) {
  }
  fmt::print("simulator: {} of {} histories hold, in {:.1f} s\n", tally.passed.load(), histories,
             std::chrono::duration<double>(watch.elapsed()).count());
  // A worker that crashed has left a history uncounted.
  return tally.passed == histories ? 0 : 1;
}

}  // namespace
}  // namespace rq::simulator

int main(int argc, char** argv) try {
  if (argc == 4 && std::string_view(argv[1]) == "--waits") {
    fmt::print("{}", rq::simulator::compare_waits(argv[2], argv[3]));
    return 0;
  }
  // rq syncs its spool, which in memory costs nothing.
  if (access("/dev/shm", W_OK) == 0) setenv("TMPDIR", "/dev/shm", 0);
  return rq::simulator::simulate(argc > 1 ? rq::parse_count(argv[1], 1) : rq::simulator::usual_histories,
                                 argc > 2 ? rq::parse_count(argv[2]) : 1);
} catch (const std::exception& error) {
  std::fprintf(stderr, "rq-simulate: %s\nusage: rq-simulate [HISTORIES [FIRST_SEED]] | --waits LOG LOG\n",
               error.what());
  return 2;
}
