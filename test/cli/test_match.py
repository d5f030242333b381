"""rq-match: the planning order, explanations and the catalog. No scheduler is asked."""

import csv

import pytest

from harness import G, M, shared

QUEUES = """
    [site]
    scheduler = "slurm"

    [queue.tiny]
    max_cores = 1
    max_mem = "2000M"
    max_time = "1h"

    [queue.normal]
    max_cores = 32
    max_mem = "64000M"
    max_time = "1d"
    max_nodes = 4
    mem_per_core = "2000M"
    tags = ["avx"]

    [queue.bigmem]
    max_cores = 32
    max_mem = "1000G"
    max_time = "2d"
    charge = { core = 8 }

    [queue.gpu]
    min_gpus = 1
    max_gpus = 4
    max_cores = 16
    max_mem = "128G"
    gpu_types = ["a100"]
    charge = { gpu = 20 }
"""


@pytest.fixture
def planner(rq):
    rq.profile(QUEUES)
    return rq


def grant(record):
    return record["queue"], record["cores"], record["mem_bytes"]


def test_the_margin_comes_before_matching(rq):
    rq.profile(QUEUES)
    assert grant(rq.match("--mem", "2000M")) == ("tiny", 1, 2000 * M)
    rq.profile(QUEUES, '[margin]\nmem = "5%"')
    assert grant(rq.match("--mem", "2000M")) == ("normal", 2, 2100 * M)
    assert "--mem 1904M would fit" in rq.match("--mem", "2000M", "--queue", "tiny", status=3)["reasons"][-1]
    assert grant(rq.match("--mem", "1904M")) == ("tiny", 1, 2000 * M)


@pytest.mark.parametrize("flags, expected", [
    ("--cores 1 --mem 9G --time 2h", ("normal", 5, 9 * G)),
    ("--mem 20G", ("bigmem", 1, 20 * G)),
    ("--mem 1G --time 36h", ("bigmem", 1, G)),
    ("--mem 1G --require avx", ("normal", 1, G)),
    ("--mem 20G --prefer avx", ("normal", 11, 20 * G)),
    ("--cores 2 --mem 1G --reject avx", ("bigmem", 2, G)),
    ("--mem 1G --gpus 1", ("gpu", 1, G)),
    ("--cores 4 --mem-per-core 1.5G", ("normal", 4, 6 * G)),
    ("--exclusive --queue normal", ("normal", 32, 64000 * M)),
    ("--mem all --queue bigmem", ("bigmem", 1, 1000 * G)),
    ("--cores 1", ("tiny", 1, None)),
])
def test_a_request_goes_where_it_fits_best(planner, flags, expected):
    assert grant(planner.match(*flags.split())) == expected


def test_mpi_tasks_are_spread_and_counted(planner):
    plan = planner.match("--tasks", 48, "--mem-per-core", "1G")
    assert (plan["nodes"], plan["cores"], plan["charge"]) == (2, 24, 48)


def test_explain_names_each_step_and_each_queues_fate(planner):
    lines = planner.run("rq-match", "--mem", "9G", "--time", "2h", "--explain").stdout.split("\n")
    verdicts = {line.split()[0]: line for line in lines if line.startswith("  ")}
    assert lines[0] == "request: 1 core (built in), 9G (flag), 2h (flag)"
    assert "no fit" in verdicts["tiny"] and "max_mem 2000M" in verdicts["tiny"]
    assert "won" in verdicts["normal"] and "cores raised from 1 to 5" in verdicts["normal"]
    assert "lost" in verdicts["bigmem"] and "lower charge" in verdicts["bigmem"]
    assert "min_gpus" in verdicts["gpu"]


def test_what_fits_nowhere_gets_every_reason_and_the_smallest_change(planner):
    plan = planner.match("--cores", 40, "--mem", "1G", status=3)
    assert (plan["status"], plan["queue"], plan["cores"]) == ("no_fit", None, None)
    assert [reason.split(":")[0] for reason in plan["reasons"][:4]] == ["tiny", "normal", "bigmem", "gpu"]
    assert plan["reasons"][4].startswith("--cores 32 would fit")


def test_clamping_is_opt_in_and_said(rq):
    rq.profile('[site]\nscheduler = "slurm"\n[queue.q]\nmax_cores = 4\nmax_mem = "8G"\nclamp = ["cores"]')
    plan = rq.match("--cores", 16, "--mem", "1G")
    assert (plan["cores"], plan["reasons"]) == (4, ["cores clamped from 16 to 4"])
    rq.match("--mem", "9G", status=3)


def test_ties_go_to_the_queue_with_less_load(local):
    local.profile('[site]\nscheduler = "local"\n[queue.a]\nmax_cores = 1\n[queue.b]\nmax_cores = 1')
    local.submit("--", "sleep", 600)
    assert [plan["queue"] for plan in local.records("rq-match", "--count", 3)] == ["b", "a", "b"]


def test_flags_beat_variables_which_beat_the_script_which_beats_the_class(rq):
    rq.profile(QUEUES, '[defaults]\nmem = "100M"\n[class.c]\nmem = "200M"')
    rq.write("job.sh", "#!/bin/sh\n#SBATCH --mem=300\ntrue")
    variable = {"SBATCH_MEM_PER_NODE": "400"}
    assert [plan["mem_bytes"] // M for plan in (
        rq.match(), rq.match("--class", "c"), rq.match("--class", "c", "job.sh"), rq.match("job.sh", env=variable),
        rq.match("--mem", "500M", "job.sh", env=variable))] == [100, 200, 300, 400, 500]


@pytest.mark.parametrize("flags, said", [
    ("--mem 4096", ["4096M"]),
    ("--time 10:00", ["10m", "10h"]),
    ("--time 90", ["90s", "90m"]),
    ("--cores 0", ["--cores"]),
    ("--mme 4G", ["did you mean '--mem'"]),
    ("--queue nromal", ["did you mean 'normal'"]),
    ("--nodes 2 --gpus 2", ["--gpus-per-node"]),
    ("--count 2 --array 1-3", ["either"]),
    ("--input nowhere", ["nowhere"]),
    ("missing.sh", ["missing.sh"]),
    ("--columns qeue", ["did you mean 'queue'"]),
])
def test_bad_usage_says_what_to_try(planner, flags, said):
    result = planner.run("rq-match", *flags.split(), status=2)
    assert result.stdout == "" and all(part in result.stderr for part in said)


def test_every_format_shows_the_same_row_and_no_colour_in_a_pipe(planner):
    def shown(*flags):
        return planner.run("rq-match", "--mem", "9G", "--columns", "queue,cores,mem,time", *flags).stdout

    assert shown("--csv") == "queue,cores,mem_bytes,time_s\nnormal,5,9663676416,\n"
    assert shown("-P", "--noheader") == "normal|5|9663676416|\n"
    assert shown("--json") == '{"queue":"normal","cores":5,"mem_bytes":9663676416,"time_s":null}\n'
    assert shown("--noheader").split() == ["normal", "5", "9G", "-"]
    assert [queue["queue"] for queue in planner.records("rq-match", "--queues")] == ["tiny", "normal", "bigmem", "gpu"]
    assert not planner.ledger.exists()


CLASSES = """
    [class."*"]
    cores = 1
    mem = "cores * 1.5G"

    [class."bwa*"]
    cores = 8
    [[class."bwa*".rule]]
    when = "2K <= input < 1G"
    cores = 16
    [[class."bwa*".rule]]
    when = "input >= 1G"
    fail = "split the input first"

    [class.sort]
    mem = "min(1G + 3 * input, 4G)"
"""


def test_classes_layer_and_expressions_follow_the_result(rq):
    rq.profile(QUEUES, CLASSES)
    assert grant(rq.match("--class", "bwa-mem", "--input-size", "1K"))[1:] == (8, 12 * G)
    assert grant(rq.match("--class", "bwa-mem", "--cores", 2, "--input-size", "1K"))[1:] == (2, 3 * G)
    assert [rq.match("--class", "sort", "--input-size", size)["mem_bytes"] for size in ("100M", "9G")] == [
        1324 * M, 4 * G]
    assert "--input" in rq.run("rq-match", "--class", "sort", status=2).stderr
    assert "split the input first" in rq.match("--class", "bwa", "--input-size", "1G", status=3)["reasons"][0]


def test_input_measures_files_and_folders_and_explain_names_the_rule(rq):
    rq.profile(QUEUES, CLASSES)
    for name in ("one", "folder/two", "folder/deep/three"):
        rq.write(name, b"x" * 700)
    assert rq.match("--class", "bwa", "--input", "folder")["cores"] == 8
    shown = rq.run("rq-match", "--class", "bwa", "--input", "folder", "--input", "one", "--explain").stdout
    assert all(part in shown for part in ('class "*"', 'class "bwa*"', 'rule "2K <= input < 1G"', "grant: 16 cores"))


def test_a_batch_is_answered_in_order_against_the_limits_and_as_it_arrives(rq):
    rq.profile(QUEUES, "[[limit]]\ncores = 6")
    rows = rq.records("rq-match", "--batch", "-", "--mem", "1G", stdin="key,cores\na,4\nb,4\nc,7\nd,2\n", status=4)
    assert [(row["row"], row["key"], row["status"]) for row in rows] == [
        (1, "a", "placed"), (2, "b", "full"), (3, "c", "no_fit"), (4, "d", "placed")]

    with rq.start("rq-match", "--batch", "-", "--json", stdin=-1) as process:
        process.stdin.write('{"cores": 2}\n')
        process.stdin.flush()
        assert '"cores":2' in process.stdout.readline()


def test_the_catalog_gets_the_answers_of_total_perspective_vortex(rq):
    profile = rq.write("tools.toml", shared("catalog/tools.toml").read_bytes())
    with open(shared("catalog/expected.csv")) as file:
        expected = list(csv.DictReader(file))
    plans = rq.records("rq-match", "--profile", profile, "--batch", shared("catalog/requests.csv"), status=None)
    assert len(plans) == len(expected) == 1282
    for plan, answer in zip(plans, expected):
        assert plan["status"] == answer["status"], plan
        if plan["status"] == "placed":
            assert (plan["cores"], plan["gpus"]) == (int(answer["cores"]), int(answer["gpus"])), plan
            assert plan["mem_bytes"] / M == pytest.approx(float(answer["mem_mib"]), abs=1), plan
