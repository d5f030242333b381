"""rq-submit --batch."""

import json
import time

from harness import SMALL, until


def keyed_rows(count, cores=lambda number: 1):
    return "key,cores,command\n" + "".join(f"k{n},{cores(n)},echo {n} >>runs\n" for n in range(count))


def test_every_malformed_row_is_named_and_nothing_is_sent(local):
    rows = "cores,mem,command\n1,1G,true\nmany,1G,true\n1,1G,true\n1,4096,true\n1,1G,\n"
    result = local.run("rq-submit", "--batch", local.write("rows.csv", rows), status=2)
    assert [f"rows.csv:{line}:" in result.stderr for line in range(2, 7)] == [False, True, False, True, True]
    assert (result.stdout, local.jobs()) == ("", [])


def test_a_batch_goes_on_past_rows_that_cannot_be_placed(local):
    local.use_site("[[limit]]\ncores = 5")
    rows = "cores\tcommand\n3\tsleep 600\n99\ttrue\n3\ttrue\n2\tsleep 600\n"
    assert local.submit_all("--batch", "-", stdin=rows, status=3) == [1, None, None, 2]


def test_a_json_array_is_run_as_it_is_and_a_string_by_the_shell(local):
    rows = [{"command": ["touch", "$HOME; a"]}, {"command": "touch \"b$RQ_CORES\"", "cores": 2}]
    local.submit_all("--batch", "-", "--wait", stdin="".join(json.dumps(row) + "\n" for row in rows))
    assert (local.home / "$HOME; a").exists() and (local.home / "b2").exists()


def test_rows_without_a_command_run_the_script(local):
    local.write("job.sh", "#!/bin/sh\necho $1 $RQ_CORES >row$RQ_INDEX")
    local.submit_all("--batch", "-", "--wait", "job.sh", "word", stdin="cores\n1\n2\n")
    assert [local.read("row0"), local.read("row1")] == ["word 1\n", "word 2\n"]


def test_interleaved_like_rows_go_out_as_arrays_split_at_the_sites_size(slurm):
    slurm.use_site(settings="max_array_size = 4")
    slurm.shim("sbatch", 'echo call >>~/calls; exec "$real" "$@"')
    jobs = slurm.submit_all(*SMALL, "--batch", "-", "--wait", stdin=keyed_rows(12, lambda n: 1 + n % 2))
    assert len(slurm.read("calls").split()) == 4
    assert sorted(map(int, slurm.read("runs").split())) == list(range(12))
    assert [(job["key"], job["cores"]) for job in slurm.jobs(*jobs)] == [(f"k{n}", 1 + n % 2) for n in range(12)]
    assert len(list(slurm.home.glob("slurm-*.out"))) == 12


def test_an_interrupted_batch_with_keys_sends_only_what_is_missing(slurm):
    slurm.use_site(settings="max_array_size = 2")
    slurm.shim("sbatch", '"$real" "$@"; [[ -e ~/first ]] && kill -KILL $PPID; touch ~/first')
    argv = [*SMALL, "--batch", slurm.write("rows.csv", keyed_rows(8))]
    slurm.run("rq-submit", *argv, status=-9)
    (slurm.home / "shims/sbatch").unlink()
    jobs = slurm.submit_all(*argv, "--wait")
    assert jobs[:4] == [1, 2, 3, 4]
    assert sorted(map(int, slurm.read("runs").split())) == list(range(8))
    assert slurm.submit_all(*argv) == jobs


def test_the_submit_rate_holds_across_processes(local):
    local.use_site(settings='submit_rate = "2/s"')
    began = time.monotonic()
    racers = [local.start("rq-submit", "--", "true") for _ in range(4)]
    assert [racer.communicate() and racer.returncode for racer in racers] == [0] * 4
    assert time.monotonic() - began >= 1.5
    until(lambda: len(local.jobs()) == 4)
