"""Advice can be followed: it fits a queue, is not what the job has, and is the same in every report."""

import re

import pytest
from pytest import approx

from harness import G, M
from histories import remember


@pytest.fixture
def short(local):
    local.site.profile = '[queue.normal]\nmax_cores = 32\nmax_mem = "64G"\nmax_time = "12h"\n'
    local.site.profile += "max_gpus = 4\nmax_nodes = 4\n"
    local.use_site()
    return local


def fixes(rq, *argv):
    return {row["class"]: row["fix"] for row in rq.records("rq-usage", "waste", "--by", "class", *argv)}


def test_more_is_advised_only_as_far_as_a_queue_gives_it(short):
    remember(short, dict(name="near", state="TIMEOUT", hours=8, limit=8),
             dict(name="top", state="TIMEOUT", hours=12, limit=12),
             dict(name="big", state="OUT_OF_MEMORY", mem=48 * 1024),
             dict(name="huge", state="OUT_OF_MEMORY", mem=64 * 1024))
    assert fixes(short) == {"near": "timed out at 8h: --time 12h or --retry 2",
                            "top": "timed out at 12h: no queue gives more, so split the work",
                            "big": "ran out of memory at 48G: --mem 64G or --retry 2",
                            "huge": "ran out of memory at 64G: no queue gives more, so split the work"}
    short.use_site('[margin]\ntime = "20%"\n[class.near]\nretry = 1')
    assert fixes(short)["near"] == "timed out at 8h: --time 10h"
    assert short.match("--time", "10h")["time_s"] == 12 * 3600


def test_what_a_job_already_asks_for_is_not_advised(short):
    grown = dict(name="grown", busy=1, limit=1.5)
    remember(short, dict(name="threads", cores=2, asked=1, busy=1, peak=900, limit=1.5),
             dict(grown, state="OUT_OF_MEMORY", mem=1024), dict(grown, mem=4096, peak=3500),
             dict(name="cut", mem=65536, peak=900, busy=1, limit=1.5), dict(name="cut", peak=900, busy=1, limit=1.5),
             dict(name="cache", mem=4096, peak=4090, busy=1, limit=1.5))
    assert fixes(short) == {"threads": "nothing to change", "cut": "nothing to change",
                            "grown": "1 of 2 runs ran out of memory at 1G: --retry 2",
                            "cache": "memory peaked at its limit, perhaps with file cache; it needs no more"}


def test_waste_and_sizing_advise_the_same(short):
    remember(short, *[dict(cores=2, mem=65536, limit=12, busy=0.9, peak=1000 + 10 * n) for n in range(8)])
    (sized,) = short.records("rq-usage", "sizing")
    fix = fixes(short)["align"]
    assert fix == sized["fix"] and fix.startswith("peaked at 1070M of 64G: --mem")
    flags = re.findall(r"--\w+ \w+", fix)
    placed = short.match(*" ".join(flags).split())
    assert [placed[key] for key in ("mem_bytes", "cores", "time_s")] == [
        sized[key] for key in ("mem_bytes", "cores", "time_s")]
    assert all(flag in short.records("rq-usage", "waste", 1)[0]["fix"] for flag in flags)
    remember(short, dict(user="ana", mem=65536, peak=9000, cores=32, busy=32, state="OUT_OF_MEMORY"), first=9)
    assert fixes(short)["align"].startswith("in others' jobs, ran out of memory")
    assert max(map(len, short.run("rq-usage", "waste").stdout.splitlines())) <= 80


def test_the_tables_to_paste_offer_auto_and_keep_formulas(short):
    remember(short, *[dict(name=name, mem=8192, peak=1000, busy=1) for name in ("plain", "sized") for _ in range(6)])
    short.use_site('[class."siz*"]\nmem = "1G + 2 * input"')
    plain, sized = short.run("rq-usage", "sizing", "--toml").stdout.split("[class.")[1:]
    assert 'mem = "auto"' in plain and 'time = "auto"' in plain and 'time = "auto"' in sized
    assert "\nmem =" not in sized and "# mem: keep the profile's formula" in sized


def test_a_peak_is_not_divided_among_nodes(short):
    wide = dict(nodes=2, cores=64, mem=32768, peak=4000, busy=64, limit=1.5)
    remember(short, *[dict(wide, name="script")] * 5, *[dict(wide, name="full", tasks=64)] * 5,
             *[dict(wide, name="loose", tasks=8, cores=8, busy=8)] * 5)
    sized = {row["class"]: row["mem_bytes"] / M for row in short.records("rq-usage", "sizing")}
    # Full nodes had half the tasks each. Of eight tasks, one node may have had seven.
    for name, peak in dict(script=4000, full=2000, loose=3500).items():
        assert peak <= sized[name] < 1.3 * peak


def test_idle_gpus_come_first(short):
    remember(short, dict(name="cores", cores=16, busy=1, peak=900),
             dict(name="idle", gpus=4, gpu_busy=0.8, busy=1, peak=900, billing=41),
             dict(name="busy", gpus=1, gpu_busy=0.9, busy=1, peak=900, billing=11),
             dict(name="unmeasured", gpus=2, busy=1, peak=900))
    idle, cores, busy, unmeasured = short.records("rq-usage", "waste")
    assert [idle[key] for key in ("name", "gpu_efficiency", "idle_gpu_hours", "wasted_charge")] == [
        "idle", approx(0.2), approx(3.2), approx(32)]
    assert idle["fix"] == "kept 0.8 of 4 GPUs busy: --gpus 1" and cores["wasted_charge"] == 15
    assert (busy["name"], unmeasured["gpu_efficiency"], unmeasured["idle_gpu_hours"]) == ("busy", None, None)
    assert [(job["charge"], job["peak_gpu_mem_bytes"]) for job in short.jobs()] == [
        (16, None), (41, 3 * G), (11, 3 * G), (1, None)]


def test_rates_in_the_profile_beat_slurms_billing(local):
    local.use_site("[queue.normal]\ncharge = { core = 3.0 }")
    remember(local, dict(cores=2, billing=50), dict(cores=2, billing=50, queue="other"))
    assert [job["charge"] for job in local.jobs()] == [6, 50]
