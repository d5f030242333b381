"""Nextflow's trace and Snakemake's benchmarks, as history and in a replay."""

import json
import os
import time

from pytest import approx

from harness import G, M
from histories import DAY, remember, stamp

START = int(time.time()) // DAY * DAY - 3 * DAY
HEADER = "task_id hash native_id name status exit submit duration realtime %cpu peak_rss".split()


def task(number, status="COMPLETED", **changes):
    cells = [number, f"ab/{number:06}", number, f"RNA:ALIGN (s{number})", status, 0,
             stamp(START + 600 * number).replace("T", " ") + ".120", "5m 2s", "2m 2s", "180.5%", "1.5 GB"]
    return {**dict(zip(HEADER, cells)), **changes}


def trace(rows):
    return "".join("\t".join(map(str, line)) + "\n" for line in [rows[0], *(row.values() for row in rows)])


def load(rq, *argv, **options):
    return [(row["added"], row["updated"], row["known"]) for row in rq.records("rq-usage", "import", *argv, **options)]


def test_a_trace_gives_auto_its_history(local):
    unfinished = [task(7, "FAILED", exit=1, peak_rss="-"), task(8, "RUNNING")]
    local.write("trace.txt", trace([*map(task, range(1, 7)), *unfinished]))
    assert load(local, "trace.txt") == [(7, 0, 0)]
    first, *_, failed = local.jobs()
    assert [first[key] for key in ("job_id", "class", "started", "elapsed_s", "peak_mem_bytes", "core_hours")] == [
        "1", "RNA:ALIGN", START + 780, 122, 1.5 * G, None]
    assert first["cpu_s"] == approx(122 * 1.805) and (failed["state"], failed["exit_code"]) == ("failed", 1)
    assert "cores of some jobs are not known" in local.run("rq-usage").stderr
    assert local.records("rq-usage", "waste", "--by", "class")[0]["core_hours"] is None
    (sized,) = local.records("rq-usage", "sizing")
    assert sized["samples"] == 6 and 1.5 * G <= sized["mem_bytes"] < 2 * G

    local.write("resumed.txt", trace([task(6, "CACHED", task_id=1), task(9)]))
    assert load(local, "resumed.txt", "trace.txt") == [(1, 0, 1), (0, 0, 7)]
    assert local.records("rq-usage", "sizing", "--replay", "trace.txt", "resumed.txt")[0]["scored"] == 2


def test_raw_values_and_other_fields_read_the_same(local):
    local.write("raw.txt", trace([dict(process="SORT", status="COMPLETED", start=START * 1000, realtime=7200000,
                                       peak_rss=G, cpus=4, memory=8 * G, time=4 * 3600000, queue="long")]))
    assert load(local, "raw.txt", "raw.txt") == [(1, 0, 0), (0, 0, 1)]
    (job,) = local.jobs()
    assert [job[key] for key in ("class", "queue", "started", "core_hours", "mem_bytes", "time_s")] == [
        "SORT", "long", START, 8, 8 * G, 4 * 3600]


def test_a_task_that_the_scheduler_also_reports_counts_once(local):
    def by_slurm(number):
        job = dict(name=f"nf-RNA_ALIGN_(s{number})", cores=2, hours=0.01, start=START + 600 * number + 60, wait=60)
        remember(local, job, first=number)

    by_slurm(1)
    assert load(local, local.write("trace.txt", trace([task(1), task(2)]))) == [(1, 1, 0)]
    by_slurm(2)
    assert [(job["class"], job["attempts"], job["core_hours"], job["peak_mem_bytes"]) for job in local.jobs()] == [
        ("RNA:ALIGN", 1, approx(0.02), 1.5 * G)] * 2


def test_a_bad_row_is_named_and_the_rest_is_kept(local):
    local.write("trace.txt", trace([task(1, peak_rss="lots"), task(2)]))
    for form in (["import"], ["sizing", "--replay"]):
        assert "trace.txt:2: peak_rss is 'lots'" in local.run("rq-usage", *form, "trace.txt", status=2).stderr
    assert len(local.jobs()) == 1
    assert "s is '#N/A'" in local.run("rq-usage", "import", "-", stdin="s,max_rss\n#N/A,5\n", status=2).stderr


def test_benchmarks_take_their_class_from_their_rule_folder_or_name(local):
    plain = "s\th:m:s\tmax_rss\tcpu_time\n60.5\t0:01:00\t810.25\t55.10\n"
    extended = ("s\tmax_rss\tcpu_time\tjobid\trule_name\tthreads\tresources\tinput_size_mb\n"
                "1800\t100\t9\t4\tcall\t2\t{'_cores': 2, 'mem_mb': 500}\t{'a, b.bam': 1.5, 'c': 2.5}\n")
    files = [local.write("benchmarks/map/s1.tsv", plain), local.write("benchmarks/map/s2.tsv", plain),
             local.write("plot.benchmark.txt", plain + "0.1\t0:00:00\tNA\tNA\n"), local.write("x.tsv", extended),
             local.write("y.jsonl", json.dumps(dict(s=5, max_rss=7, rule_name="zip", resources={"mem_mb": 1})))]
    assert load(local, *files) == [(1, 0, 0), (1, 0, 0), (2, 0, 0), (1, 0, 0), (1, 0, 0)]
    jobs = local.jobs()
    assert [(job["class"], job["peak_mem_bytes"]) for job in jobs] == [
        ("map", 810.25 * M), ("map", 810.25 * M), ("plot", 810.25 * M), ("plot", None),
        ("call", 100 * M), ("zip", 7 * M)]
    assert [jobs[4][key] for key in ("core_hours", "mem_bytes", "input_bytes")] == [1, 500 * M, 4 * M]

    os.utime(files[0], (START, START))
    assert load(local, "--class", "bwa", files[0]) == [(0, 1, 0)] and local.job(1)["class"] == "bwa"
