"""Many submitters at once: on one host, and on two that share their home over real NFS."""

import json
import subprocess

import pytest

from harness import SOURCE
from sites.base import cluster_folder

FULL = 4


def check_answers(answers, room):
    assert sorted(status for status, _ in answers) == [0] * room + [FULL] * (len(answers) - room)
    assert len({int(printed) for status, printed in answers if status == 0}) == room


@pytest.mark.unsanitized  # 200 sanitized processes would take 13 GB
def test_two_hundred_on_one_host_each_get_an_exact_answer(rq):
    """A stand-in takes the jobs, and none ever ends."""
    rq.shim("sbatch", "echo $$ | tee -a ~/sent")
    for command in ("squeue", "sacct", "scancel"):
        rq.shim(command, "")
    rq.profile('[site]\nname = "test"\nscheduler = "slurm"\ngrace = "1h"\n[site.slurm]\naccounting = true',
               "[queue.normal]\n[[limit]]\njobs = 150")
    racers = [rq.start("rq-submit", "--", "true", stderr=subprocess.DEVNULL) for _ in range(200)]
    printed = [racer.communicate()[0] for racer in racers]
    check_answers([(racer.returncode, text) for racer, text in zip(racers, printed)], 150)
    assert len(rq.read("sent").split()) == len(rq.jobs()) == 150


@pytest.mark.cluster
def test_on_nfs_a_submission_takes_few_round_trips_and_a_crowd_gets_exact_answers(programs):
    guest = subprocess.run([SOURCE / "test/cluster/nfs.sh", "run", cluster_folder("nfs"), SOURCE / "test/cli/on_nfs.sh",
                            programs / "bin", "history", "crowd"], capture_output=True, text=True)
    assert guest.returncode == 0, guest.stdout + guest.stderr
    calls, crowd = map(json.loads, guest.stdout.splitlines())
    assert 0 < sum(calls.values()) <= 70
    check_answers(crowd["answers"], 40)
    assert (len(crowd["answers"]), crowd["sent"], crowd["check"]) == (64, 40, "ok")
