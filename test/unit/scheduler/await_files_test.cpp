#include "rq/scheduler/script/await_files.hpp"

#include "rq/os/process.hpp"
#include "support/test.hpp"

namespace rq {

TEST_CASE("a script waits a minute for its files, and then says which is missing", "[scheduler]") {
  const test::ScratchFolder folder;
  const Path late = folder.path() / "it's late";
  const std::string wait = await_files({folder.write("early", ""), late});
  // In place of sleeping, this moves the script's clock, and makes the file after $1 seconds.
  const std::string clock = R"(due=$1 file=$2 PATH=
command() { [[ $2 == sleep ]] && ((SECONDS += 10, SECONDS >= due)) && : >"$file"; }
)";
  const auto run_with_file_after = [&](const std::string& seconds) {
    return os::run({.argv = {"bash", "-c", clock + wait + "echo ran", "job", seconds, late.string()}});
  };
  const os::CommandResult never = run_with_file_after("80");
  CHECK((never.exited_with(1) && never.out.empty()));
  CHECK_THAT(never.err, test::mentions("cannot see " + late.string()));
  CHECK(run_with_file_after("50").out == "ran\n");
  CHECK(await_files({}).empty());
}

}  // namespace rq
