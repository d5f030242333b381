// usage: rq-simulate [HISTORIES [FIRST_SEED]]
#include <cstdio>
#include <cstdlib>

#include <fmt/format.h>

#include "rq/base/number.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/files.hpp"
#include "simulator/history.hpp"

namespace {

constexpr rq::Count usual_histories = 2000;
constexpr rq::Count most_failures_shown = 3;

int simulate(rq::Count histories, rq::Count first_seed) {
  const rq::os::Stopwatch watch;
  rq::Count passed = 0;
  rq::Count failed = 0;
  for (rq::Count seed = first_seed; seed < first_seed + histories && failed < most_failures_shown; ++seed) {
    const auto failure = rq::simulator::try_history(seed);
    ++(failure ? failed : passed);
    if (!failure) continue;
    fmt::print("seed {0}: {1}\n  {2}\nTo see it again: rq-simulate 1 {0}\n\n", seed, failure->violation,
               rq::join(failure->steps, "\n  "));
  }
  fmt::print("simulator: {} of {} histories hold, in {:.1f} s\n", passed, passed + failed,
             std::chrono::duration<double>(watch.elapsed()).count());
  return failed > 0 ? 1 : 0;
}

}  // namespace

int main(int argc, char** argv) try {
  // rq syncs its spool, which in memory costs nothing.
  if (rq::os::file_exists("/dev/shm")) setenv("TMPDIR", "/dev/shm", 0);
  return simulate(argc > 1 ? rq::parse_count(argv[1], 1) : usual_histories,
                  argc > 2 ? rq::parse_count(argv[2]) : 1);
} catch (const std::exception& error) {
  std::fprintf(stderr, "rq-simulate: %s\nusage: rq-simulate [HISTORIES [FIRST_SEED]]\n", error.what());
  return 2;
}
