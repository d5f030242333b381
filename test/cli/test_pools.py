"""Pilot pools, on the local back end unless a test needs a cluster."""

import time

import pytest

from harness import G, M, until


def use_pool(rq, keys="", more="", command="sleep 600", demand="cat demand", settings=""):
    rq.use_site(f"{more}\n[pool.w]\ncommand = '''{command}'''\n"
                + (f"demand = '''{demand}'''\n" if demand else "") + keys.replace("; ", "\n"), settings)


def tend(rq, *flags, demand=None):
    if demand is not None:
        rq.write("demand", str(demand))
    return rq.watch("pool", *flags)["w"]


def pilots(rq, *states):
    return rq.jobs("pool=w", *[f"state={state}" for state in states])


def events(rq):
    return [kind for (kind,) in rq.sql("SELECT kind FROM event ORDER BY id")]


def figures(line, *keys):
    return tuple(line[key] for key in keys)


@pytest.fixture
def busy(local):
    """A machine on which every pilot has to wait."""
    local.site.hold(local)
    return local


def test_demand_is_counted_once_over_all_queues_and_passes(busy):
    use_pool(busy, more="[queue.third]\nmax_cores = 2")
    first = tend(busy, demand=10)
    assert figures(first, "demand", "covered", "uncovered", "sent", "waiting") == (10, 10, 0, 10, 10)
    again = tend(busy)
    assert figures(again, "sent", "cancelled", "waiting", "reason") == (0, 0, 10, "all demand is covered")
    assert len(pilots(busy)) == 10


def test_racing_watchers_top_up_once(busy):
    use_pool(busy)
    busy.write("demand", "5")
    for watcher in [busy.start("rq-watch", "--quiet") for _ in range(4)]:
        assert watcher.communicate() == ("", "")
    assert len(pilots(busy)) == 5


def test_a_pool_is_left_to_the_watcher_that_is_tending_it(busy):
    use_pool(busy, 'demand_timeout = "5m"', demand="touch asked; until [ -e go ]; do sleep 0.1; done; echo 0")
    watcher = busy.start("rq-watch", "--quiet")
    until((busy.home / "asked").exists)
    use_pool(busy)
    assert figures(tend(busy, demand=2), "sent", "reason") == (0, "another rq-watch is tending it")
    busy.write("go", "")
    watcher.communicate()
    assert (watcher.returncode, tend(busy)["sent"]) == (0, 2)


def test_the_line_adds_up_and_says_why(busy):
    use_pool(busy, "max_pending = 3; max_per_pass = 2", '[margin]\nmem = "10%"')
    rows = "cores,mem,count\n1,1000M,5\n64,1G,2\n1,1G,0"
    line = tend(busy, demand=rows)
    assert figures(line, "demand", "covered", "uncovered", "no_fit") == (7, 2, 3, 2)
    assert "max_per_pass of 2" in line["reason"]
    assert "max_pending of 3" in tend(busy)["reason"]
    assert [pilot["mem_bytes"] for pilot in pilots(busy)] == [1100 * M] * 3
    shown = busy.run("rq-watch", "--status").stdout
    assert "max_pending of 3" in shown and "cores 64 is over max_cores 8" in shown


def test_limits_hold_across_pools_even_in_a_dry_run(busy):
    use_pool(busy, more="[[limit]]\ncores = 11\n[pool.a]\ncommand = 'sleep 600'\ndemand = 'echo 2'")
    busy.write("demand", "5")
    for flags in (["--dry-run"], []):
        lines = busy.watch("pool", *flags)
        assert (lines["a"]["sent"], lines["w"]["sent"]) == (2, 1)
        assert "full" in lines["w"]["reason"]


def test_surplus_waiting_pilots_go_youngest_first_down_to_the_floor(busy):
    use_pool(busy, "min_allocations = 1")
    tend(busy, demand=4)
    assert figures(tend(busy, demand=2), "cancelled", "waiting") == (2, 2)
    assert figures(tend(busy, demand=""), "demand", "cancelled", "waiting") == (0, 1, 1)
    assert [pilot["state"] for pilot in pilots(busy)] == ["pending"] + ["cancelled"] * 3
    assert events(busy) == []


def test_a_dry_run_shows_and_changes_nothing(busy):
    use_pool(busy)
    tend(busy, demand="cores,count\n2,2")
    busy.write("demand", "cores,count\n4,1")
    before = busy.ledger.read_bytes()
    actions = [figures(r, "action", "count", "cores", "dry_run")
               for r in busy.records("rq-watch", "--dry-run") if r["type"] == "pilots"]
    assert actions == [("cancel_surplus", 2, 2, True), ("send", 1, 4, True)]
    assert busy.ledger.read_bytes() == before


def test_a_dry_run_makes_no_ledger(local):
    use_pool(local, demand="echo 2")
    assert tend(local, "--dry-run")["sent"] == 2
    assert not local.ledger.parent.exists()


@pytest.mark.parametrize("fault, said", [
    ("exit 3", "status 3"), ("false | cat", "status 1"), ("sleep 600", "1s"), ("echo all is well", "its output"),
    ("echo -3", "its output"), ("printf 'count\\n0\\nmany\\n'", "its output:3"), ("yes", "it"),
])
def test_a_broken_demand_command_changes_nothing_and_is_told_once(busy, fault, said):
    use_pool(busy)
    tend(busy, demand=2)
    use_pool(busy, 'demand_timeout = "1s"' if "sleep" in fault else "", demand=fault)
    assert "demand command failed" in busy.run("rq-watch", "--quiet").stdout
    line = tend(busy)
    assert figures(line, "state", "demand", "waiting", "cancelled") == ("demand_failed", None, 2, 0)
    assert said in line["reason"]
    use_pool(busy)
    assert tend(busy)["state"] == "active"
    assert events(busy) == ["demand_failed", "demand_recovered"]


def test_a_worker_learns_its_size_and_a_floor_needs_no_demand(local):
    use_pool(local, 'cores = 2; mem = "1G"; time = "1h"; idle_timeout = "5m"; min_allocations = 1; '
             'env = { COLOUR = "a \'b\' $c" }', '[margin]\nmem = "50%"\ntime = "50%"',
             "env >tmp; mv tmp seen; echo hello; sleep 600", demand=None)
    local.run("env", "-i", f"HOME={local.home}", local.bin / "rq-watch", "--quiet")
    until((local.home / "seen").exists)
    seen = dict(line.split("=", 1) for line in local.read("seen").splitlines() if "=" in line)
    assert figures(seen, "RQ_POOL", "RQ_CORES", "RQ_MEM_MB", "RQ_IDLE_TIMEOUT_S", "COLOUR") == (
        "w", "2", "1024", "300", "a 'b' $c")
    assert 3300 < int(seen["RQ_TIME_LEFT_S"]) <= 3600
    until(lambda: [log for log in local.spool.glob("pilots/w-*.out") if log.read_text() == "hello\n"])
    assert figures(tend(local), "demand", "sent", "running") == (None, 0, 1)


def test_early_deaths_back_off_as_one_failure(local):
    use_pool(local, 'backoff = "1h"; max_failures = 2; pause = "1d"; min_lifetime = "1h"', command="false")
    tend(local, demand=3)
    line = until(lambda: (line := tend(local))["failures"] and line)
    assert figures(line, "state", "failures") == ("backing_off", 1) and "exit status 1" in line["reason"]
    until(lambda: tend(local) and not pilots(local, "pending") + pilots(local, "running"))
    assert (tend(local)["failures"], len(pilots(local))) == (1, 3)


def test_more_early_deaths_pause_the_pool(local):
    use_pool(local, 'backoff = "0s"; max_failures = 2; pause = "1d"; min_lifetime = "1h"', command="false")
    tend(local, demand=3)
    line = until(lambda: (line := tend(local))["state"] == "paused" and line)
    assert line["paused_until"] > time.time() + 80000 and "paused until" in line["reason"]
    assert (tend(local)["sent"], events(local)) == (0, ["pool_paused"])


def test_a_pause_ends_by_itself_and_a_pilot_that_lives_clears_it(local):
    command = "test -e mended && sleep 600"
    use_pool(local, 'max_failures = 1; pause = "1s"; min_lifetime = "1h"', command=command)
    until(lambda: tend(local, demand=3) and events(local) == ["pool_paused"])
    local.write("mended", "")
    use_pool(local, 'pause = "1s"; min_lifetime = "1s"', command=command)
    until(lambda: tend(local)["running"] == 3 and events(local) == ["pool_paused", "pool_resumed"])


def test_refusals_pause_the_pool_until_it_is_resumed(slurm):
    use_pool(slurm, 'backoff = "0s"; max_failures = 2; queues = "gone"', "[queue.gone]")
    assert "refused" in tend(slurm, demand=3)["reason"]
    assert figures(tend(slurm), "state", "covered") == ("paused", 0)
    tend(slurm)
    assert len(pilots(slurm)) == 4
    assert "no pool 'x'" in slurm.run("rq-watch", "--resume", "x", status=2).stderr
    use_pool(slurm, 'queues = "small"')
    slurm.run("rq-watch", "--resume", "w")
    assert figures(tend(slurm), "state", "covered") == ("active", 3)
    assert events(slurm) == ["pool_paused", "pool_resumed"]


def test_the_backstop_cancels_only_idle_workers_and_only_without_demand(local):
    work = "if mkdir first; then sleep 600; else while :; do :; done; fi"
    use_pool(local, 'idle_timeout = "3s"; cancel_idle = true; idle_load = "1%"; max_allocations = 2', command=work)
    local.write("demand", "2")
    until(lambda: tend(local)["running"] == 2)
    until(lambda: tend(local) and min(pilot["elapsed_s"] for pilot in pilots(local)) > 4, pause=1)
    assert len(pilots(local, "running")) == 2
    local.write("demand", "0")
    until(lambda: tend(local)["cancelled"], pause=1)
    until(lambda: tend(local)["running"] == 1)
    assert local.watch("allocation")["w"]["busy_cores"] > 0.01


def test_a_removed_pool_still_shows_its_pilots(busy):
    use_pool(busy)
    tend(busy, demand=2)
    busy.use_site()
    assert figures(tend(busy), "state", "waiting") == ("removed", 2)


def test_load_is_read_only_when_shown_and_for_few_jobs(slurm):
    use_pool(slurm, 'min_allocations = 1; cores = 2; mem = "300M"; time = "10m"', demand=None,
             command="exec python3 -c 'import time; held = b\"x\" * 50_000_000; time.sleep(600)' ")
    slurm.shim("sstat", 'echo "$*" >>~/sstat.calls; exec "$real" "$@"')
    until(lambda: slurm.run("rq-watch", "--quiet") and pilots(slurm, "running"))
    assert slurm.watch("allocation", "--status")["w"]["used_mem_bytes"] is None
    assert not (slurm.home / "sstat.calls").exists()
    line = until(lambda: ((line := slurm.watch("allocation")["w"])["used_mem_bytes"] or 0) > 45 * M
                 and line["busy_cores"] is not None and line, pause=1)
    assert figures(line, "cores", "mem_bytes") == (2, 300 * M)
    assert line["busy_cores"] < 1.5 and 0 < line["time_left_s"] <= 600


def test_loads_are_read_twenty_at_a_time_in_turn(local):
    local.profile('[site]\nname = "test"\nscheduler = "local"\npoll_interval = "0s"\n[site.local]\ncores = 64',
                  "[queue.q]\n[pool.w]\ncommand = 'exec sleep 600'\nmin_allocations = 25")
    until(lambda: local.run("rq-watch", "--quiet") and len(pilots(local, "running")) == 25)
    for expected in (20, 25):
        local.run("rq-watch")
        assert local.sql("SELECT count(asked) FROM pilot") == [(expected,)]


def test_each_node_of_an_allocation_gets_a_worker(slurm):
    use_pool(slurm, 'nodes = 2; cores = 2; mem = "1G"; time = "5m"',
             command='echo "$RQ_CORES $RQ_POOL" >"on-$SLURMD_NODENAME"; sleep 600')
    assert figures(tend(slurm, demand=4), "sent", "covered") == (1, 4)
    until(lambda: [path.read_text() for path in slurm.home.glob("on-*")] == ["2 w\n"] * 2)
    assert figures(tend(slurm), "sent", "running", "workers") == (0, 1, 2)
    assert figures(pilots(slurm)[0], "queue", "nodes", "mem_bytes") == ("wide", 2, G)


@pytest.mark.parametrize("site", ["pbs", "torque"], indirect=True)
def test_workers_under_pbsdsh_have_the_pilots_variables_output_and_status(site):
    """On stand-ins. Like the real pbsdsh, this one passes on no variable or stream, and always exits with 0."""
    site.shim("pbsdsh", 'shift; for n in 0 1; do env -i PBS_NODENUM=$n "$@" >/dev/null 2>&1 & done; wait')
    use_pool(site, 'nodes = 2; time = "5m"; backoff = "1h"', "[defaults]\nprologue = 'export LOADED=yes'",
             command='echo "$PBS_NODENUM $LOADED $WATCHERS"; exit $((PBS_NODENUM * 7))')
    site.write("demand", "2")
    site.run("rq-watch", "--quiet", env={"WATCHERS": "own"})
    assert site.watch_until(pilots(site)[0]["id"], "failed")["exit_code"] == 7
    (log,) = site.spool.glob("pilots/w-*.out")
    assert sorted(log.read_text().splitlines()) == ["0 yes own", "1 yes own"]


@pytest.mark.parametrize("site", ["htcondor"], indirect=True)
def test_a_pilot_carries_its_files_where_no_file_system_is_shared(site):
    """The real pool is on this machine, so a PreCmd takes the originals away before the job starts."""
    site.write("pool/worker",
               '#!/bin/bash\necho "$(cat data) $COLOUR $RQ_POOL ${PWD/#$_CONDOR_SCRATCH_DIR/sandbox}"', 0o755)
    site.write("pool/data", "carried")
    hide = site.write("hide", f"#!/bin/bash\nrm -r {site.home}/pool/* {site.spool}/*/environment.sh", 0o755)
    use_pool(site, 'directory = "~/pool"; files = ["worker", "data"]; env.COLOUR = "red"; max_per_pass = 1',
             f"[site.htcondor]\nshared_filesystem = false\n[defaults]\ndirectives = ['+PreCmd = \"{hide}\"']",
             command="exec ./worker", demand="mkdir ~/asked 2>/dev/null && echo 1 || echo 0")
    assert tend(site)["sent"] == 1
    (pilot,) = site.wait(pilots(site)[0]["id"])
    assert not (site.home / "pool/worker").exists()
    assert [log.read_text() for log in site.spool.glob("pilots/w-*.out")] == ["carried red w sandbox\n"]
    needs = site.run("condor_history", pilot["job_id"], "-match", 1, "-af:r", "Requirements").stdout
    assert "HasFileTransfer" in needs and "FileSystemDomain" not in needs


def test_a_cancelled_pilot_runs_its_epilogues_and_its_directives_have_its_size(slurm):
    use_pool(slurm, 'cores = 2; mem = "300M"; time = "5m"; idle_timeout = "9m"; class = "pilot"', """
        [defaults]
        directives = ["--comment={cores}x{mem_mb}M,{other}"]
        epilogue = "echo second $RQ_EXIT_STATUS >>log"
        [class.pilot]
        epilogue = "echo first >>log"
        """, command="echo worker >log; exec sleep 600")
    assert tend(slurm, demand=1)["sent"] == 1
    until((slurm.home / "log").exists)
    slurm.write("demand", "0")
    line = until(lambda: (line := slurm.watch("allocation").get("w")) and line["idle_s"] and line, pause=1)
    assert line["idle_timeout_s"] == 540 and line["leaves_in_s"] == line["time_left_s"]
    assert "2x300M,{other}" in slurm.run("squeue", "-hj", line["job_id"], "-o", "%k").stdout
    slurm.run("rq-submit", "--cancel", "pool=w")
    until(lambda: slurm.read("log") == "worker\nfirst\nsecond 143\n")
