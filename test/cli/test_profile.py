"""Finding, reading, checking and discovering profiles."""

import re

import pytest

from harness import G, M, SMALL, SOURCE

EVERY_COMMAND = [["rq-match"], ["rq-submit", "--", "true"], ["rq-watch"], ["rq-usage"]]


def one_queue(name):
    return f'[site]\nscheduler = "local"\n[queue.{name}]\n'


def test_a_flag_beats_the_variable_which_beats_the_usual_place(rq):
    rq.profile(one_queue("usual"))
    named = {"RQ_PROFILE": str(rq.write("a.toml", one_queue("variable")))}
    assert rq.match()["queue"] == "usual"
    assert rq.match(env=named)["queue"] == "variable"
    assert rq.match("--profile", rq.write("b.toml", one_queue("flag")), env=named)["queue"] == "flag"
    assert "gone.toml" in rq.run("rq-match", "--profile", "gone.toml", status=2).stderr


def test_an_include_is_overridden_key_by_key_and_limits_add_up(rq):
    rq.write(".config/rq/site.toml", one_queue("q") + 'max_cores = 4\nmax_mem = "8G"\n[[limit]]\njobs = 2')
    rq.profile('include = ["site.toml"]\n[queue.q]\nmax_cores = 16\n[[limit]]\ncores = 10')
    (queue,) = rq.records("rq-match", "--queues")
    assert (queue["max_cores"], queue["max_mem_bytes"]) == (16, 8 * G)
    assert sorted(rq.watch("limit", "--status")) == ["cores", "jobs"]
    rq.write(".config/rq/site.toml", 'include = ["profile.toml"]')
    assert "includes itself" in rq.run("rq-match", status=2).stderr


def test_check_reports_every_mistake_at_once_with_its_line(rq):
    rq.profile("""
        [site]
        scheduler = "local"
        [queue.a]
        max_core = 4
        max_mem = 4096
        [queue.b]
        min_cores = 8
        max_cores = 2
        [class.x]
        mem = "4G + 2h"
        cores = "imput / 1G"
        [[limit]]
        core_hours = 5
        [margins]
    """)
    problems = {}
    for line, text in re.findall(r"profile\.toml:(\d+):\d+: (.*)", rq.run("rq-match", "--check", status=2).stderr):
        problems[int(line)] = problems.get(int(line), "") + text
    expected = {4: "did you mean 'max_cores'", 5: "unit", 6: "never be chosen", 10: "duration",
                11: "did you mean 'input'", 12: "period", 14: "did you mean 'margin'"}
    assert sorted(problems) == sorted(expected)
    assert all(part in problems[line] for line, part in expected.items()), problems


def test_an_error_in_an_expression_points_at_its_column(rq):
    rq.profile('[class.x]\nmem = "2G + bogus"')
    assert "profile.toml:2:13:" in rq.run("rq-match", "--check", status=2).stderr


def test_check_finds_a_queue_that_always_loses(rq):
    rq.profile(one_queue("wide") + "priority = 1\n[queue.narrow]\nmax_cores = 2")
    assert "queue.narrow can never be chosen" in rq.run("rq-match", "--check", status=2).stderr


@pytest.mark.parametrize("command", EVERY_COMMAND, ids=lambda command: command[0])
def test_every_command_refuses_an_unknown_key_and_a_profile_that_anyone_may_write(rq, command):
    rq.profile(one_queue("q") + "prioirty = 1")
    assert "did you mean 'priority'" in rq.run(*command, status=2).stderr
    rq.profile(one_queue("q")).chmod(0o666)
    assert "chmod o-w" in rq.run(*command, status=2).stderr
    assert rq.records("rq-usage", "jobs", "--profile", rq.write("good.toml", one_queue("q"))) == []


@pytest.mark.parametrize("text, said", [
    ("a = " + "[" * 100_000, "TOML"),
    ("a" + ".a" * 100_000 + " = 1", "parts"),
    ('[class.x]\nmem = "' + "(" * 500 + "1G" + ")" * 500 + '"', "nest"),
    ("# " + "x" * 17 * M, "16M"),
], ids=["arrays", "keys", "expression", "size"])
def test_a_profile_beyond_the_stated_limits_is_refused(rq, text, said):
    assert said in rq.run("rq-match", "--profile", rq.write("big.toml", text.encode()), status=2).stderr


@pytest.mark.parametrize("text", ["[!]", "[queue.café]", "a = [}]"])
def test_a_slip_that_the_toml_library_does_not_expect_is_refused_with_its_place(rq, text):
    assert "slip.toml:1:" in rq.run("rq-match", "--profile", rq.write("slip.toml", text), status=2).stderr


@pytest.mark.parametrize("example", sorted((SOURCE / "share/profiles").glob("*.toml")), ids=lambda path: path.stem)
def test_the_example_profiles_are_sound(rq, example):
    for path in example.parent.iterdir():
        rq.write(path.name, path.read_bytes())
    rq.run("rq-match", "--check", "--profile", example.name)
    assert rq.match("--profile", example.name, *SMALL)["status"] == "placed"


def test_a_laptop_needs_no_profile(rq):
    rq.wait(rq.submit(*SMALL, "--", "sleep", 1))
    (total,) = rq.records("rq-usage", "--by", "queue")
    assert total["jobs"] == 1 and total["core_hours"] > 0


def test_slurm_needs_no_profile_and_is_asked_for_its_queues_once(slurm):
    (slurm.home / ".config/rq/profile.toml").unlink()
    plan = slurm.match("--cores", 1, "--mem", "9G", "--time", "2h")
    assert (plan["queue"], plan["cores"]) == ("normal", 5)
    for command in ("scontrol", "sinfo", "sacctmgr"):
        slurm.shim(command, "exit 1")
    assert slurm.match("--cores", 1, "--mem", "9G", "--time", "2h") == plan


def test_cron_without_the_schedulers_commands_never_runs_jobs_on_the_login_node(slurm):
    (slurm.home / ".config/rq/profile.toml").unlink()
    slurm.submit(*SMALL, *slurm.site.hold(slurm), "--", "true")
    short_path = {"PATH": slurm.env["PATH"].removesuffix(":" + slurm.site.commands)}
    assert "command_dir" in slurm.run("rq-submit", "--", "touch", "ran", env=short_path, status=6).stderr
    assert len(slurm.jobs()) == 1


def test_discovery_suggests_a_command_dir_where_cron_would_not_find_the_scheduler(slurm):
    assert ("command_dir" in slurm.run("rq-match", "--discover").stdout) == (slurm.site.commands != "/usr/bin")
    slurm.shim("sbatch", 'exec "$real" "$@"')
    assert f'\n# command_dir = "{slurm.home}/shims"\n' in slurm.run("rq-match", "--discover").stdout


def test_discovery_describes_the_live_cluster(slurm):
    slurm.profile(slurm.run("rq-match", "--discover").stdout)
    queues = {queue["queue"]: queue for queue in slurm.records("rq-match", "--queues")}
    assert sorted(queues) == ["bigmem", "debug", "gpu", "normal"]
    assert [queues["normal"][key] for key in ("max_cores", "max_mem_bytes", "mem_per_core_bytes", "max_time_s")] == [
        32, 64000 * M, 2000 * M, 86400]
    assert (queues["gpu"]["max_gpus"], queues["gpu"]["gpu_types"], queues["debug"]["max_nodes"]) == (4, ["a100"], 1)


def test_check_compares_bounds_with_the_live_scheduler(slurm):
    slurm.profile('[queue.normal]\nmax_cores = 64\nmax_time = "3d"\n[queue.bigmen]\nmax_mem = "100G"')
    said = slurm.run("rq-match", "--check", status=2).stderr
    assert all(part in said for part in ("max_cores is 64", "max_time is 3d", "did you mean 'bigmem'"))
