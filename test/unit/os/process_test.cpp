#include "rq/os/process.hpp"

#include "rq/base/match.hpp"
#include "rq/base/shell.hpp"
#include "rq/os/identity.hpp"
#include "support/test.hpp"

namespace rq::test {

TEST_CASE("a command's streams and status are kept apart", "[os]") {
  const auto result = os::run({.argv = {"sh", "-c", "cat; echo oops >&2; exit 3"}, .input = "in"});
  CHECK(result.exited_with(3));
  CHECK(result.out == "in");
  CHECK(result.describe() == "sh exited with status 3: oops");
}

TEST_CASE("a command that hangs, floods or is missing is reported as such", "[os]") {
  using End = os::CommandResult::End;
  CHECK(os::run({.argv = {"sleep", "30"}, .deadline = 1s}).end == End::timed_out);
  CHECK(os::run({.argv = {"yes"}, .max_output = MiB}).end == End::flooded);
  CHECK(os::run({.argv = {"/no/such/program"}}).end == End::not_started);
  CHECK(os::run({.argv = {"sh", "-c", "sleep 3 & echo left"}, .deadline = 2s}).ok());
}

TEST_CASE("a command that is started early gets all of its input or none", "[os]") {
  const ScratchFolder folder;
  const Path copy = folder.path() / "copy";
  const os::Command command{.argv = {"tee", copy.string()}, .input = "script"};
  CHECK(os::EarlyCommand::start(command) != nullptr);
  CHECK(os::read_file(copy).value_or("").empty());
  const os::CommandResult result = os::EarlyCommand::start(command)->finish();
  CHECK(result.ok());
  CHECK(result.out == "script");
  CHECK(os::EarlyCommand::start({.argv = {"false"}, .input = "unread"})->finish().exited_with(1));
}

TEST_CASE("a script, or a command with more input than a pipe holds, is not started early", "[os]") {
  const ScratchFolder folder;
  const Path wrapper = folder.path() / "sbatch";
  os::write_file(wrapper, "#!/bin/sh\ncat\n");
  std::filesystem::permissions(wrapper, std::filesystem::perms::owner_all);
  CHECK(os::EarlyCommand::start({.argv = {wrapper.string()}}) == nullptr);
  CHECK(os::EarlyCommand::start({.argv = {"cat"}, .input = std::string(MiB.count() * 2, 'x')}) == nullptr);
}

TEST_CASE("a quoted word reaches bash as it was", "[os]") {
  for (const std::string text :
       {"", "a b", "it's", "$(id) `id` *", "-x\n#SBATCH \\ \x1b[0m'", "\xff\xc3\xa9"}) {
    CHECK(os::run({.argv = {"bash", "-c", "printf %s " + shell_quote(text)}}).out == text);
    CHECK_FALSE(contains(shell_quote(text), "\n"));
  }
  CHECK(split_shell_words(R"(-N "a \"b" 'c d' e\ f # rest)") == Strings{"-N", "a \"b", "c d", "e f"});
}

TEST_CASE("a process identity tells the living from the dead", "[os]") {
  CHECK(os::liveness_of(os::process_identity()) == os::Liveness::alive);
  CHECK(os::liveness_of(os::process_identity() + "0") == os::Liveness::dead);
  CHECK(os::liveness_of("other-" + os::process_identity()) == os::Liveness::unknown);
}

TEST_CASE("text is matched and made safe for a terminal", "[os]") {
  CHECK(glob_matches("tools/*/bwa?", "tools/a/b/bwa2"));
  CHECK_FALSE(glob_matches("bwa", "bwa2"));
  CHECK(suggest("max_mme", {"max_mem", "max_time"}) == "; did you mean 'max_mem'?");
  CHECK(printable("\xc3\xa9\x1b[2J\n\xff") == "\xc3\xa9\\x1b[2J\\n\\xff");
}

}  // namespace rq::test
