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

Change change_of(const Grant& from, const Grant& to) {
  return {.from = from, .to = to, .sent = SentSize::for_all_of(to)};
}

/// Makes qstat describe the captured server and queues, and run `otherwise` for jobs.
void answer_qstat(const FakeCommands& pbs, const std::string& otherwise) {
  pbs.answer("qstat", "case $1 in -Bf) " + replay({"server.json"}) + ";; -Qf) " + replay({"queues.txt"}) +
                          ";; esac; " + otherwise);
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
  for (const std::string name : {"cannot-send-environment", "error-15002"})
    CHECK(answer_to(replay({"openpbs-live/sites/qsub-" + name + ".err"}, 1)).status == SendStatus::refused);
  CHECK(answer_to("echo 'qsub: submit error (Bad Job Array Request)' >&2; exit 1").status ==
        SendStatus::refused);
  CHECK(answer_to("echo 'qsub: Error (15031) submitting job' >&2; exit 183").status == SendStatus::unknown);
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
  Change change = change_of({.mem = GiB}, {.mem = GiB * 6});
  answer_qstat(pbs, replay({"array-active-t.json"}));
  pbs.answer("qalter", "");
  CHECK_THAT(pbs->update(refs_to({"10[3].pbs1"}), change), mentions("only as a whole"));
  CHECK_THAT(pbs.calls(), !mentions("qalter"));
  CHECK(pbs->update(refs_to({"10[3].pbs1", "10[4].pbs1", "6.pbs1"}), change).empty());
  CHECK_THAT(pbs.calls(), mentions("qalter -l select=1:mem=6gb 10[].pbs1 6.pbs1\n"));

  change.to_partition = "long";
  answer_qstat(pbs, "printf 'Job Id: %s\\n    Resource_List.select = 1:mem=1024mb\\n\\n' 35.pbs1 36.pbs1");
  pbs.answer("qmove", replay({"qmove-over-limit.err"}, 188));
  CHECK_THAT(pbs->update(refs_to({"35.pbs1", "36.pbs1"}), change), mentions("violates"));
  CHECK_THAT(pbs.calls(), mentions("qmove long 35.pbs1 36.pbs1\nqalter -l select=1:mem=1024mb 35.pbs1\n"));
}

TEST_CASE("PBS and Torque: an update sends only what changes", "[pbs]") {
  const auto altered = [](const char* product, const std::string& written, const Grant& to, Decided decided) {
    const FakeCommands site(product);
    site.answer("qalter", "");
    site->update(refs_to({"6.s"}), {.from = {.cores = 2, .mem = GiB, .time = 1h},
                                    .to = to,
                                    .directives = {written + ",walltime=3600,other=1"},
                                    .sent = {.size = to, .decided = decided}});
    return site.calls();
  };
  const Grant longer{.cores = 2, .mem = GiB, .time = 2h};
  const Grant larger{.cores = 2, .mem = GiB * 2, .time = 1h};
  CHECK(altered("pbs", "-l select=1:ncpus=2:mem=1gb", longer, {.time = true}) ==
        "qalter -l walltime=02:00:00 6.s\n");
  CHECK(altered("pbs", "-l select=1:mem=1gb:ncpus=2", larger, {.mem = true}) ==
        "qalter -l select=1:mem=2gb:ncpus=2 6.s\n");
  CHECK(altered("pbs", "-l ncpus=2,mem=1gb", larger, {.mem = true}) == "qalter -l mem=2gb 6.s\n");
  CHECK(altered("torque", "-l nodes=1:ppn=2,vmem=1gb", larger, {.mem = true}) == "qalter -l vmem=2gb 6.s\n");
}

TEST_CASE("PBS: a routed job moves to the destination that takes its new size", "[pbs]") {
  if (!have_captures()) return;
  const FakeCommands pbs("pbs");
  answer_qstat(pbs, replay({"queued-fw.txt"}));
  pbs.answer("qmove", "touch \"${0%/*}/moved\"");
  pbs.answer("qalter", "[ $2 = walltime=00:30:00 -o -e \"${0%/*}/moved\" ] && exit; " +
                           replay({"qalter-over-limit.err"}, 188));
  const auto update_to = [&](Seconds time) {
    Change change = change_of({.time = 10min}, {.time = time});
    change.from_partition = "short";
    change.to_partition = "route";
    return pbs->update(refs_to({"6.pbs1"}), change);
  };
  CHECK(update_to(30min).empty());
  CHECK_THAT(update_to(500h), mentions("no destination"));
  CHECK_THAT(pbs.calls(), !mentions("qmove"));
  CHECK(update_to(5h).empty());
  CHECK_THAT(pbs.calls(), mentions("qmove long 6.pbs1\nqalter -l walltime=05:00:00 6.pbs1\n"));
}

TEST_CASE("PBS: a job that no route takes is refused", "[pbs]") {
  if (!have_captures()) return;
  const auto answer_in = [](const std::string& queue, const std::string& qstat) {
    const FakeCommands pbs("pbs");
    pbs.answer("qsub", replay({"qsub-route-rejected.txt"}));
    answer_qstat(pbs, qstat);
    const Submission submission{
        .partition = queue, .directory = pbs.folder.path(), .folder = pbs.folder.path() / "spool"};
    return pbs->submit(submission, pbs->prepare(submission));
  };
  const std::string unknown = replay({"route-rejected-qstat.err"}, 153);
  const SubmitAnswer discarded = answer_in("route", unknown);
  CHECK(discarded.status == SendStatus::refused);
  CHECK_THAT(discarded.message, mentions("30.pbs1") && mentions("short,long"));
  CHECK(answer_in("short", unknown).status == SendStatus::accepted);
  CHECK(answer_in("route", replay({"down-qstat.err"}, 255)).status == SendStatus::accepted);
  // Without history, a job that has run already is unknown too.
  const SubmitAnswer unsure =
      answer_in("route", "if [ $1 = -x ]; then " + replay({"nohistory-qstat-xf.err"}) + "; fi; " + unknown);
  CHECK(unsure.status == SendStatus::accepted);
  CHECK_THAT(unsure.message, mentions("routing queue"));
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

TEST_CASE("The scheduler whose commands come first on PATH is used", "[pbs]") {
  const FakeCommands pbs("pbs");
  const FakeCommands slurm("slurm");
  const FakeCommands wrappers("slurm");
  for (const char* name : {"qsub", "qstat", "pbsnodes", "qmove"}) pbs.answer(name, "echo 'pbs_version = 23'");
  for (const char* name : {"qsub", "qstat", "pbsnodes"}) wrappers.answer(name, "echo slurm 24.11");
  slurm.answer("sbatch", "");
  const auto first_of = [](std::initializer_list<const FakeCommands*> path) {
    Strings folders;
    for (const FakeCommands* each : path) folders.push_back(each->folder.path().string());
    const Backend* const found = first_installed(join(folders, ":"));
    return found == nullptr ? "" : found->name;
  };
  CHECK(first_of({&pbs, &slurm}) == "pbs");
  CHECK(first_of({&slurm, &pbs}) == "slurm");
  CHECK(first_of({&wrappers, &pbs, &slurm}) == "slurm");
  CHECK(first_of({&wrappers}).empty());
}

}  // namespace rq::test
