"""rq-usage sizing, its replay, and "auto" at submission."""

import math

import pytest
from pytest import approx

from harness import G, M, shared
from histories import remember, remember_with_inputs

#: Scored tasks, and the GB-hours that the Tovar baseline wastes on them.
TRACES = {"atacseq": (2285, 0.4983), "eager": (3210, 0.3709), "mag": (5392, 0.4621), "rnaseq": (1870, 0.3088),
          "viralrecon": (3049, 0.2074), "cms-simulation": (30615, 2997.7)}
HEADER = "class,input_bytes,requested_bytes,peak_bytes,runtime_s\n"


def runs(count=12, **changes):
    """Jobs that hold 8 cores and 8G for a limit of 10h, and use 2 cores and about 1G for about an hour."""
    return [{**dict(cores=8, mem=8192, limit=10, busy=1.8, peak=1000 + 37 * n % 100, hours=1 + n % 4 / 20), **changes}
            for n in range(count)]


def sizing(rq, *argv):
    (record,) = rq.records("rq-usage", "sizing", *argv)
    return record


def size(record):
    return record["mem_bytes"], record["time_s"]


def auto(rq, *argv):
    return size(rq.match("--class", "align", "--mem", "auto", "--time", "auto", *argv))


@pytest.fixture
def roomy(local):
    local.site.profile = '[queue.all]\nmax_cores = 64\nmax_mem = "1T"\n'
    local.use_site()
    return local


def test_a_class_gets_sizes_with_their_basis(roomy):
    remember(roomy, *runs())
    found = sizing(roomy)
    assert (found["class"], found["samples"], found["cores"]) == ("align", 12, 2)
    assert 1050 * M < found["mem_bytes"] < 1400 * M and 69 * 60 < found["time_s"] < 120 * 60
    assert 0 < found["failure_rate"] < 0.2 and "recent jobs" in found["rule"]
    hours = sum(job["hours"] for job in runs())
    assert found["saved_core_hours"] == approx(6 * hours)
    assert found["saved_gb_hours"] == approx((8 - found["mem_bytes"] / G) * hours)


def test_auto_falls_back_until_there_is_history_and_then_gives_what_the_report_does(roomy):
    roomy.use_site('[class."al*"]\nmem = "3G"\ntime = "5h"\n[class.align]\nmem = "auto"\ntime = "auto"')
    remember(roomy, *runs(4))
    assert size(sizing(roomy)) == (None, None) and sizing(roomy)["rule"] == "too few samples (4 of 5)"
    assert size(roomy.match("--class", "align")) == auto(roomy) == (3 * G, 5 * 3600)
    assert "mem auto: falls back" in roomy.run("rq-match", "--class", "align", "--explain").stdout

    remember(roomy, *runs(600), first=5)
    advice = size(sizing(roomy))
    assert size(roomy.match("--class", "align")) == auto(roomy) == advice and advice[0] < 2 * G
    explained = roomy.run("rq-match", "--class", "align", "--explain").stdout
    assert "mem auto: learned" in explained and "time auto: learned" in explained
    assert size(roomy.job(roomy.submit("--class", "align", "--", "true"))) == advice
    assert roomy.match("--class", "align", "--mem", "7G")["mem_bytes"] == 7 * G


def test_the_input_size_counts_in_the_report_as_at_submission(roomy):
    remember_with_inputs(roomy, [dict(mem=65536, peak=500 + 1000 * (n % 10), hours=1 + n % 10, limit=24)
                                 for n in range(40)], [G * (n % 10 + 1) for n in range(40)])
    small, large = (size(sizing(roomy, "--input-size", amount)) for amount in ("2G", "9G"))
    assert (small, large) == (auto(roomy, "--input-size", "2G"), auto(roomy, "--input-size", "9G"))
    assert 1500 * M <= small[0] < 2500 * M and 8500 * M <= large[0] < 10000 * M and small[1] < large[1]


def test_one_outlier_does_not_inflate_a_class(roomy):
    remember(roomy, *runs(), *runs(1, peak=8000, hours=9))
    assert auto(roomy) == size(sizing(roomy)) and auto(roomy)[0] < 1500 * M and auto(roomy)[1] < 3 * 3600


def test_a_kill_is_a_lower_bound_and_no_measurement(roomy):
    remember(roomy, *runs(), *runs(4, state="OUT_OF_MEMORY", mem=2000, peak=10),
             *runs(4, state="TIMEOUT", limit=3, hours=3), *runs(3, state="FAILED", peak=5))
    found = sizing(roomy)
    assert (found["samples"], found["kills"], found["time_kills"]) == (12, 4, 4)
    assert auto(roomy) == size(found) and found["mem_bytes"] > 2000 * M and found["time_s"] > 3 * 3600


def test_a_success_at_the_limit_is_no_reason_to_grow_even_with_a_margin(roomy):
    roomy.use_site('[margin]\nmem = "10%"')
    remember(roomy, *runs(6, mem=2048, peak=2047))
    assert auto(roomy)[0] == sizing(roomy)["mem_bytes"] == 2 * G
    assert "6 peaked at the limit" in sizing(roomy)["rule"]


def test_auto_takes_the_most_that_fits(local):
    local.site.profile = '[queue.all]\nmax_mem = "1G"\nmax_time = "12h"\n'
    local.use_site()
    remember(local, *runs(6, hours=17, limit=24))
    assert auto(local) == (G, 12 * 3600)
    for command in (["rq-match"], ["rq-submit", "--dry-run"]):
        script = ["--", "true"] * (len(command) > 1)
        result = local.run(*command, "--class", "align", "--time", "auto", *script)
        assert "to 12h, the most that fits" in result.stdout + result.stderr


def test_auto_and_the_replay_take_the_same_from_the_users_other_classes(roomy):
    small = runs(5, hours=1)
    large = runs(5, name="assemble", mem=500_000, peak=400_000, hours=1)
    remember(roomy, *small, *[{**job, "user": "colleague"} for job in large])
    alone = auto(roomy)[0]
    remember(roomy, *large, first=11)
    assert alone < 1200 * M < auto(roomy)[0]

    assert {row["class"]: row["mem_bytes"] for row in roomy.records("rq-usage", "sizing")}["align"] == auto(roomy)[0]

    rows = "".join(f"{job.get('name', 'align')},,{job['mem'] * M},{job['peak'] * M},3600\n"
                   for job in [*small, *large, small[0]])
    replayed = sizing(roomy, "--replay", roomy.write("trace.csv", HEADER + rows))
    assert replayed["wasted_gb_hours"] == approx((auto(roomy)[0] - small[0]["peak"] * M) / 1e9, abs=1e-4)
    remember(roomy, small[0], first=21)
    assert sizing(roomy, "--replay") == replayed


def test_other_peoples_jobs_teach_nothing(roomy):
    remember(roomy, *runs(6), *runs(user="colleague", peak=7000), *runs(user="colleague", name="theirs"))
    assert sizing(roomy)["samples"] == sizing(roomy, "--replay")["scored"] + 5 == 6


def test_failure_cost_applies_to_the_report_to_auto_and_to_both_replays(roomy):
    peaks = [1000 + (n * 7919 % 100) ** 2 // 20 for n in range(60)]
    remember(roomy, *[dict(mem=8192, peak=peak) for peak in peaks])
    trace = roomy.write("trace.csv", HEADER + "".join(f"align,,{8 * G},{peak * M},3600\n" for peak in peaks))
    results = []
    for cost in (0, 100):
        roomy.use_site(f"[sizing]\nfailure_cost = {cost}")
        assert auto(roomy) == size(sizing(roomy))
        assert sizing(roomy, "--replay") == sizing(roomy, "--replay", trace)
        results.append((auto(roomy)[0], -sizing(roomy, "--replay")["failures"]))
    assert all(bold < careful for bold, careful in zip(*results))


def test_pasted_toml_passes_the_check_and_sizes_only_its_own_class(roomy):
    names = ["align", "a*", 'q"uo\\te [x]?', "größe.v"]
    remember(roomy, *[job for n, name in enumerate(names) for job in runs(6, name=name, peak=1000 * (n + 1))],
             *runs(2, name="rare"))
    advice = {record["class"]: record for record in roomy.records("rq-usage", "sizing")}
    toml = roomy.run("rq-usage", "sizing", "--toml").stdout
    assert "# rare: too few samples (2 of 5)" in toml
    roomy.use_site(toml)
    roomy.run("rq-match", "--check")
    for name in names:
        placed = roomy.match("--class", name)
        assert (size(placed), placed["cores"]) == (size(advice[name]), 2)
    assert roomy.match("--class", "another")["cores"] == 1


def test_a_trace_needs_no_scheduler_ledger_or_profile(rq):
    rq.write("t.csv", HEADER + f"a,,{10**9},{100 * M},3600\n" * 7 + "a,,,,5\n" + f"b,,,{M},1\n" * 6)
    total = sizing(rq, "--replay", "t.csv")
    assert (total["scored"], total["failures"]) == (3, 0)
    assert total["request_wasted_gb_hours"] == approx(2 * 0.8956, abs=0.001)
    a, b = rq.records("rq-usage", "sizing", "--replay", "t.csv", "--by", "class")
    assert (a["class"], a["scored"], b["class"], b["saved_gb_hours"]) == ("a", 2, "b", None)
    assert a["wasted_gb_hours"] + b["wasted_gb_hours"] == approx(total["wasted_gb_hours"])
    assert [path.name for path in rq.home.iterdir()] == ["t.csv"]


@pytest.mark.parametrize("text, complaint", [
    (HEADER + "a,,,5,1\na,,,lots,1\n", "t.csv:3: peak_bytes is 'lots'"),
    (HEADER + "a,,,5,-1\n", "t.csv:2: runtime_s is '-1'"),
    (HEADER + ",,,5,1\n", "t.csv:2: class is missing"),
    ("class,runtime_s\na,1\n", "no row with a peak"),
])
def test_a_bad_trace_gives_no_score(rq, text, complaint):
    result = rq.run("rq-usage", "sizing", "--replay", rq.write("t.csv", text), status=2)
    assert complaint in result.stderr and result.stdout == ""


@pytest.mark.unsanitized
def test_real_traces_waste_at_most_062_of_tovar_with_under_15_per_thousand_failing(rq):
    scores = {name: sizing(rq, "--replay", shared(f"traces/memory/{name}.csv.gz")) for name in TRACES}
    assert [score["scored"] for score in scores.values()] == [scored for scored, _ in TRACES.values()]
    ratios = [scores[name]["wasted_gb_hours"] / tovar for name, (_, tovar) in TRACES.items()]
    assert math.prod(ratios) ** (1 / len(ratios)) <= 0.62
    failures = sum(s["failures"] for s in scores.values())
    assert failures < 0.015 * sum(s["scored"] for s in scores.values())
    assert sum(s["expected_failure_rate"] * s["scored"] for s in scores.values()) == approx(failures, rel=0.25)
    assert scores["atacseq"]["request_wasted_gb_hours"] == approx(170.84, abs=0.005)
