// The commands here replay real captures, unless a test says otherwise.
#include "pbs/captures.hpp"

namespace rq::test {
namespace {

std::vector<JobRef> refs_to(const Strings& ids) {
  std::vector<JobRef> jobs;
  for (const std::string& text : ids) {
    const auto id = pbs::JobId::parse(text);
    jobs.push_back(
        {.base_id = id ? id->base_id() : text, .job_id = text, .index = id ? id->index : std::nullopt});
  }
  return jobs;
}

}  // namespace

TEST_CASE("PBS: qsub's answer is accepted, refused, not sent or unknown", "[pbs]") {
  if (!have_captures()) return;
  const FakeCommands pbs("pbs");
  CHECK(pbs.submit().status == SendStatus::not_sent);
  const auto answer_to = [&](const std::string& script) {
    pbs.answer("qsub", script);
    return pbs.submit();
  };
  CHECK(answer_to(replay({"qsub-array.txt"})).base_id == "10[].pbs1");
  const SubmitAnswer noisy = answer_to("echo Balance:; echo 12.5; " + replay({"qsub-one.txt"}));
  CHECK((noisy.status == SendStatus::accepted && noisy.base_id == "1.pbs1" &&
         noisy.message == "Balance:\n12.5"));
  for (const std::string name :
       {"unknown-queue", "over-walltime", "over-ncpus", "over-max-queued", "unknown-resource",
        "select-and-mem", "array-of-one", "array-too-big", "bad-name"}) {
    const SubmitAnswer answer = answer_to(replay({"qsub-" + name + ".err"}, 2));
    CAPTURE(name);
    CHECK((answer.status == SendStatus::refused && answer.temporary == (name == "over-max-queued")));
    CHECK(answer.message == split_once(capture("qsub-" + name + ".err"), '\n').first);
  }
  CHECK(answer_to(replay({"down-qsub.err"}, 162)).status == SendStatus::not_sent);
  CHECK(answer_to("echo 'Failed to recv data from background qsub' >&2; exit 1").status ==
        SendStatus::unknown);
  CHECK(answer_to("exit 0").status == SendStatus::unknown);
}

TEST_CASE("PBS: a status is complete only if every id got an answer", "[pbs]") {
  if (!have_captures()) return;
  const FakeCommands pbs("pbs");
  const auto status_from = [&](const std::string& script, const Strings& ids) {
    pbs.answer("qstat", script);
    return pbs->observe({.jobs = refs_to(ids)});
  };
  const Strings three{"6.pbs1", "999.pbs1", "7.pbs1"};
  const Status mixed = status_from(replay({"mixed-unknown.txt", "mixed-unknown.err"}, 153), three);
  CHECK((mixed.complete && mixed.jobs.size() == 2));
  CHECK(pbs.calls() == "qstat -x -t -f -w 6.pbs1 7.pbs1 999.pbs1\n");
  CHECK_FALSE(
      status_from(replay({"mixed-unknown-json.json", "mixed-unknown-json.err"}, 153), three).complete);
  CHECK_FALSE(status_from(replay({"several-ids.json"}), {"86.pbs1", "87.pbs1"}).complete);
  CHECK_FALSE(status_from("exit 0", three).complete);
  pbs.calls();
  pbs->observe({.jobs = {{.job_id = "6[2].pbs1"}}});
  CHECK(pbs.calls() == "qstat -x -t -f -w 6[].pbs1\n");
  const Status vanished = status_from(replay({"route-rejected-qstat.err"}, 153), {"30.pbs1"});
  CHECK((vanished.complete && vanished.jobs.empty()));
  CHECK_THROWS_AS(status_from(replay({"down-qstat-json.json", "down-qstat-json.err"}, 255), three),
                  UnreachableError);
  CHECK_THROWS_AS(status_from("echo reworded >&2; exit 1", three), UnreachableError);

  const Status forgotten = status_from("if [ $1 = -x ]; then " + replay({"nohistory-qstat-xf.err"}) +
                                           "; fi; " + replay({"queued-fw.txt", "nohistory-qstat-f.err"}, 153),
                                       {"0.pbs1", "6.pbs1"});
  CHECK((forgotten.complete && forgotten.jobs.size() == 1));
}

TEST_CASE("PBS: a job without an id is looked for among finished jobs too", "[pbs]") {
  if (!have_captures()) return;
  const FakeCommands pbs("pbs");
  const StatusQuery query{.jobs = {{.token = "00ff", .submitted = from_epoch(1798171558)}}};
  pbs.answer("qselect", "[ $1 = -x ] || exit 0; " + replay({"qselect-x-finished.txt"}));
  pbs.answer("qstat", "(" + replay({"finished-fw.txt"}) + ") | sed s/PBS_O_HOST=/RQ_SUBMISSION=00ff,\\&/");
  CHECK(pbs->observe(query).jobs.at(0).token == "00ff");
  CHECK_THAT(pbs.calls(), mentions("-tm.ge.202612250305"));
  pbs.answer("qselect", replay({"down-qselect.err"}, 162));
  CHECK_THROWS_AS(pbs->observe(query), UnreachableError);
  pbs.answer("qselect", "[ $1 = -x ] || exit 0; " + replay({"nohistory-qselect-x.err"}));
  CHECK(pbs->observe(query).jobs.empty());
  pbs.answer("qstat", "(" + replay({"server.json"}) + ") | grep -v job_history");
  CHECK_THAT(error_of([&] { pbs->read_history({}, {}); }), mentions("accounting logs"));
}

TEST_CASE("PBS: qdel gets full ids only, and ended jobs are no error", "[pbs]") {
  if (!have_captures()) return;
  const FakeCommands pbs("pbs");
  const auto jobs = refs_to({"35.pbs1", "38[1].pbs1", "", "all", "-x"});
  pbs.answer("qdel", replay({"qdel-mixed.err"}, 35));
  pbs->cancel(jobs);
  pbs->cancel(refs_to({""}));
  CHECK(pbs.calls() == "qdel 35.pbs1 38[1].pbs1\n");
  pbs.answer("qdel", replay({"qdel-other-user.err"}, 159));
  CHECK_THAT(error_of([&] { pbs->cancel(jobs); }), mentions("Unauthorized"));
  pbs.answer("qdel", replay({"down-qdel.err"}, 162));
  CHECK_THROWS_AS(pbs->cancel(jobs), UnreachableError);
}

TEST_CASE("PBS: an array is altered only as a whole, and a job that cannot move keeps its size", "[pbs]") {
  if (!have_captures()) return;
  const FakeCommands pbs("pbs");
  Change change{.from = {.mem = GiB}, .to = {.mem = GiB * 6}};
  pbs.answer("qstat", replay({"array-active-t.json"}));
  pbs.answer("qalter", "");
  CHECK_THAT(pbs->update(refs_to({"10[3].pbs1"}), change), mentions("only as a whole"));
  CHECK_THAT(pbs.calls(), !mentions("qalter"));
  CHECK(pbs->update(refs_to({"10[3].pbs1", "10[4].pbs1", "6.pbs1"}), change).empty());
  CHECK_THAT(pbs.calls(), mentions("qalter -l select=1:mem=6gb:ncpus=1 10[].pbs1 6.pbs1\n"));

  change.to_partition = "long";
  pbs.answer("qmove", replay({"qmove-over-limit.err"}, 188));
  CHECK_THAT(pbs->update(refs_to({"35.pbs1", "36.pbs1"}), change), mentions("violates"));
  CHECK_THAT(pbs.calls(),
             mentions("qmove long 35.pbs1 36.pbs1\nqalter -l select=1:mem=1gb:ncpus=1 35.pbs1\n"));
}

TEST_CASE("Torque: spoiled XML is asked for again as text", "[pbs]") {
  if (!have_captures()) return;
  const FakeCommands torque("torque");
  torque.answer("qstat", "if [ $2 = -x ]; then echo '<Data><Job><a>1 < 2</a></Job></Data>'; exit; fi; " +
                             replay({"torque/qstat-f-running.txt"}));
  const auto jobs = refs_to({"522059.barnacle.ucsd.edu"});
  CHECK(torque->observe({.jobs = jobs}).jobs.at(0).state == State::running);
  CHECK(torque->live_load(jobs).at(0).cpu == 676s);
}

TEST_CASE("PBS, Torque and Grid Engine are told apart", "[pbs]") {
  if (!have_captures()) return;
  const FakeCommands site("pbs");
  const auto installed = [&] {
    const std::string folder = site.folder.path().string();
    return std::pair{backend_named("pbs").is_installed(folder), backend_named("torque").is_installed(folder)};
  };
  site.answer("qsub", "");
  site.answer("qstat", "echo 'SGE 8.1.9'");
  CHECK(installed() == std::pair{false, false});
  CHECK(site.calls().empty());
  for (const char* name : {"pbsnodes", "qmove"}) site.answer(name, "");
  site.answer("qstat", replay({"version.txt"}));
  CHECK(installed() == std::pair{true, false});
  site.answer("qstat", "echo 'Version: 6.1.2' >&2");  // Reconstructed.
  CHECK(installed() == std::pair{false, true});
}

}  // namespace rq::test
