// Workers on several nodes under pbsdsh. The stand-in for it follows the sources of OpenPBS and Torque: it
// passes on none of its caller's variables or streams, and exits with 0 whatever its tasks did.
#include "rq/pools/pilot_command.hpp"

#include "rq/os/process.hpp"
#include "support/fake_commands.hpp"

namespace rq::test {
namespace {

struct BarePilot {
  FakeCommands site{"pbs"};
  Path shared = site.folder.path() / "shared 'folder'";

  os::CommandResult run(const std::string& command, const std::string& nodes_started = "0 1") const {
    site.answer("pbsdsh", "shift; cd /; for node in " + nodes_started +
                              "; do env -i PBS_NODENUM=$node \"$@\" >/dev/null 2>&1 & done; wait");
    os::make_folders(shared);
    return os::run({.argv = pilot_command({.command = command}, 2, site->traits(), shared),
                    .environment = os::Environment({"PATH=" + os::search_path(), "RQ_ID=7", "RQ_NODES=2",
                                                    "PBS_NODENUM=0", "SECRET=a 'b'\n$(c)",
                                                    "BASH_FUNC_module%%=() { echo \"loaded $1\"; }"}),
                    .directory = site.folder.path(),
                    .deadline = 60s});
  }
};

TEST_CASE_METHOD(BarePilot,
                 "pbsdsh: each worker has the pilot's variables, and the pilot their output and status",
                 "[pools]") {
  const auto result = run(R"(printf %s "$SECRET" >"seen-$PBS_NODENUM"; module "on $PBS_NODENUM" >&2
                             printf "last of $PBS_NODENUM"; exit $((3 * PBS_NODENUM)))");
  CHECK(result.exited_with(3));
  CHECK(result.err.empty());
  Strings lines = word_list(result.out, "\n");
  std::ranges::sort(lines);
  CHECK(lines == Strings{"last of 0", "last of 1", "loaded on 0", "loaded on 1"});
  CHECK(os::read_file(site.folder.path() / "seen-1") == "a 'b'\n$(c)");
  CHECK_FALSE(contains(site.calls(), "SECRET"));
  CHECK(os::list_folder(shared).empty());
}

TEST_CASE_METHOD(BarePilot, "pbsdsh: a node whose worker never ran fails the pilot", "[pools]") {
  const auto result = run("true", "0");
  CHECK(result.exited_with(1));
  CHECK_THAT(result.err, mentions("only 1 of 2 workers"));
}

}  // namespace
}  // namespace rq::test
