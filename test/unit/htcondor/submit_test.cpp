#include "rq/scheduler/htcondor/description.hpp"
#include "rq/scheduler/htcondor/directives.hpp"
#include "rq/scheduler/registry.hpp"
#include "rq/scheduler/script/launcher.hpp"
#include "support/test.hpp"

namespace rq::htcondor {
namespace {

using test::error_of;
using test::mentions;

Submission plain_submission() {
  return {.token = "0123456789abcdef",
          .name = "job",
          .directory = "/work",
          .body = "true\n",
          .folder = "/spool/1"};
}

std::string described(const Submission& submission) { return describe_submission(submission, {}).input; }

SubmitAnswer answer_to(int status, const std::string& out, const std::string& err = "") {
  return read_answer({.end = os::CommandResult::End::exited, .status = status, .out = out, .err = err}, {});
}

TEST_CASE("a script's submit commands become the request", "[htcondor]") {
  const Directives found = parse_script(
      "#!/bin/sh\n#HTCONDOR Request_Memory = 1500\n#CONDOR request_disk=2048\n#HTCONDOR +RequestCpus = 4\n"
      "#HTCONDOR output = 5%.$(Cluster).$(ProcId)\n#HTCONDOR max_materialize = 2\n#HTCONDOR queue 3\n"
      "#HTCONDOR rank = Mips\ntrue\n#HTCONDOR request_gpus = 1\n");
  CHECK(found.size == Size{.cores = 4, .mem = MiB * 1500, .disk = MiB * 2});
  CHECK(found.output == "5%%.%A.%a");
  CHECK(found.array == Array{{0, 1, 2}, 2});
  CHECK(found.options ==
        Strings{"Request_Memory = 1500", "request_disk=2048", "+RequestCpus = 4", "rank = Mips"});
}

TEST_CASE("without a shared file system a job carries its files", "[htcondor]") {
  const SiteSettings site{.dialect = {{"shared_filesystem", "false"}}};
  Submission submission = plain_submission();
  submission.directory = "/my $work";
  submission.files = {"worker"};
  submission.directives = {"transfer_input_files = a, b"};
  submission.output = "my log";
  submission.appends = true;
  const Invocation invocation = describe_submission(submission, site);
  for (const char* line : {"should_transfer_files = YES\n", "transfer_input_files = /spool/1, worker, a, b\n",
                           "initialdir = /my $(DOLLAR)work\n", "output = my log.$(Cluster)\n"})
    CHECK_THAT(invocation.input, mentions(line));
  CHECK_FALSE(contains_any(invocation.files.begin()->second, {"/spool", "work", "my log"}));
  submission.files = {"a,b"};
  CHECK_THAT(error_of([&] { describe_submission(submission, site); }), mentions("'a,b'"));
  CHECK_FALSE(contains(described(submission), "a,b"));
}

TEST_CASE("what rq could not follow is refused", "[htcondor]") {
  for (const std::string line : {"queue 0", "queue x in a b", "executable = x", "a = b \\",
                                 "universe = parallel", "include : x", "MY.RqToken = 1", "max_idle = 3"}) {
    CHECK_THAT(error_of([&] { parse_script("#!/bin/sh\n#HTCONDOR " + line); }), mentions("line 2: "));
  }
  CHECK_THROWS_AS(parse_directives({"rank = 1\nqueue 5"}), InputError);
  CHECK_THAT(parse_directives({"request_memroy = 5"}).warnings.at(0), mentions("request_memory"));
  CHECK_THAT(error_of([] { parse_script("executable = a.out\nqueue\n"); }), mentions("submit description"));
}

TEST_CASE("an expression is counted at its most, with a note", "[htcondor]") {
  CHECK(parse_directives({"request_memory = 2 * 1024", "request_cpus = 2*2"}).size ==
        Size{.cores = 4, .mem = GiB * 2});
  const Directives open =
      parse_directives({"request_memory = MemoryUsage", "request_cpus = $(n)", "allowed_job_duration = T"});
  CHECK(open.size == Size{.cores = 1, .all_mem = true, .all_time = true, .exclusive = true});
  CHECK(open.warnings.size() == 3);
  CHECK(parse_directives({"request_memory = 2GiB", "allowed_execute_duration = 5"}).options ==
        Strings{"request_memory = 2048", "allowed_job_duration = 5"});
  CHECK(variables_set_by(parse_directives({"environment = \"A='x y' B=1\""}).options) == Strings{"A", "B"});
}

TEST_CASE("requests go as written, but for what rq decided", "[htcondor]") {
  Submission submission = plain_submission();
  submission.grant = {.cores = 32, .mem = GiB * 64, .exclusive = true};
  submission.sent.size = {.cores = 4, .mem = GiB};
  CHECK_THAT(described(submission), !mentions("request_"));
  submission.directives =
      parse_directives({"+RequestCpus = 2*2", "request_memory=1.5G", "output = $(x).out"}).options;
  CHECK_THAT(described(submission),
             mentions("output = $(x).out\nerror = $(x).out\n+RequestCpus = 2*2\nrequest_memory=1.5G\n"));
  submission.sent.decided.mem = true;
  CHECK_THAT(described(submission),
             mentions("request_memory = 1024M\n") && !mentions("1.5G") && !mentions("request_cpus"));
  submission.sent.decided.exclusive = true;
  CHECK_THAT(described(submission),
             mentions("request_cpus = 32\nrequest_memory = 65536M\n") && !mentions("2*2"));
}

TEST_CASE("sizes carry units, and all requirements hold together", "[htcondor]") {
  Submission submission = plain_submission();
  submission.sent = SentSize::for_all_of(
      {.cores = 2, .gpus = 1, .mem = MiB * 2000, .disk = GiB, .time = 90s, .gpu_type = "a100"});
  submission.directives = {"requirements = A || B", "Requirements = C", "periodic_remove = D"};
  for (const char* line :
       {"request_memory = 2000M\n", "request_disk = 1048576K\n", "allowed_job_duration = 90\n",
        "+RqRequirements = (A || B) && (C)\n", "{1, 15, 16})) || (D)\n", "regexp(\"a100\""}) {
    CHECK_THAT(described(submission), mentions(line));
  }
  submission.sent.size.nodes = 2;
  CHECK_THROWS_AS(described(submission), UnsupportedError);
}

TEST_CASE("a name or a path never becomes a macro or a submit command", "[htcondor]") {
  Submission submission = plain_submission();
  submission.name = "$(X) $$(Y)\"\nqueue 9\\";
  submission.directory = "/a\nqueue 8";
  submission.output = "$$(Z)";
  const std::string text = described(submission);
  CHECK_THAT(text, mentions(R"(+JobBatchName = "$(DOLLAR)(X) $(DOLLAR)_(Y)\"_queue 9_")"));
  CHECK(text.substr(text.find("\nqueue")) == "\nqueue 1\n");
  CHECK_FALSE(contains(text, "(Z)"));
}

TEST_CASE("an array keeps its own indices, and is never empty", "[htcondor]") {
  Submission submission = plain_submission();
  submission.array = parse_array("1,5%2");
  CHECK_THAT(described(submission), mentions("queue rq_index in (\n1 5\n)\n"));
  CHECK_THAT(described(submission), mentions("concurrency_limits = rq_0123456789abcdef:923212.8"));
  const os::CommandResult result{.end = os::CommandResult::End::exited, .out = "3.0 - 3.1\n"};
  CHECK(backend().connect({})->job_id(read_answer(result, submission).base_id, 5) == "3[5]");
  submission.array = Array{};
  CHECK_THROWS_AS(described(submission), InputError);
}

TEST_CASE("condor_submit's answer is unknown unless it is recognised", "[htcondor]") {
  using enum SendStatus;
  CHECK(answer_to(0, "Welcome\n4.0 - 4.0\n").base_id == "4");
  CHECK(answer_to(0, "").status == unknown);
  CHECK(answer_to(0, "ERROR: no such group\n").status == refused);
  CHECK(answer_to(0, "ERROR: quota is low\n1 job(s) submitted to cluster 4.\n").status == unknown);
  CHECK(answer_to(1, "", "ERROR: Parse error in expression").status == refused);
  CHECK(answer_to(1, "", "ERROR: Can't find address of local schedd").status == not_sent);
  CHECK(answer_to(1, "", "ERROR: Failed to commit job submission into the queue.").status == unknown);
  CHECK(answer_to(1, "", "ERROR: Number of submitted jobs would exceed MAX_JOBS_PER_OWNER").temporary);
}

TEST_CASE("edits are numbers, and cannot add a GPU", "[htcondor]") {
  const Grant to{.mem = GiB * 4};
  CHECK(edits_for({.to = to, .directives = {"+RequestMemory = 5"}, .sent = SentSize::for_all_of(to)}) ==
        Strings{"RqRequirements=true", "RqQueue=\"\"", "RequestMemory=4096"});
  CHECK_THROWS_AS(edits_for({.to = {.gpus = 1}}), UnsupportedError);
}

TEST_CASE("the launcher restores the environment without showing it", "[htcondor][gridengine]") {
  const test::ScratchFolder scratch;
  const std::string awkward = "a,b 'c' \"d\"\n$(e)\\\xff";
  const Submission submission{
      .directory = scratch.path(),
      .environment = os::Environment({"SECRET=" + awkward, "a.b=1", "UID=7", "JOB_ID=old"}),
      .body = "/usr/bin/printenv SECRET a.b JOB_ID\n",
      .folder = scratch.path()};
  save_environment(submission, {"JOB_*"});
  const std::string script = launcher_script(submission, {.enter_directory = true, .output = "out"});
  const auto result = os::run({.argv = {"/bin/bash", scratch.write("job", script).string()},
                               .environment = os::Environment(Strings{"JOB_ID=new"})});
  CHECK(result.err.empty());
  CHECK(os::read_file(scratch.path() / "out") == awkward + "\n1\nnew\n");
  CHECK_FALSE(contains(script, "a,b"));
}

}  // namespace
}  // namespace rq::htcondor
