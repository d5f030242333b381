"""The sessions in rq-tutorial(7) and the README, typed into a real Slurm that nobody else uses.

Each command must exit as expected and print the words that the document shows; numbers and spacing may differ.
After a message has changed, this writes the real output into the documents:

    RQ_REFRESH_DOCS=1 test/run --clusters --no-unit -k test_tutorial
"""

import os
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from harness import SOURCE, until
from own_cluster import keep_together, own_cluster
from transcripts import Document, likeness

pytestmark = keep_together(__name__)


@pytest.fixture(scope="module")
def cluster():
    # Slurm's ids must not be mistaken for rq's.
    with own_cluster("FirstJobId=52001") as started:
        # The status would list this limit, which is no part of the story.
        started.admin("sacctmgr", "-i", "modify", "qos", "debug", "set", "MaxSubmitJobsPerUser=-1")
        yield started


@pytest.fixture
def reader(rq, cluster):
    # With CI set, Snakemake looks at its jobs every second and not every ten.
    cluster.enter(rq).env.update(USER=rq.user, CI="true")
    return rq


@dataclass
class Special:
    """What the document does not say about one of its commands."""

    status: int = 0
    #: Some of its words depend on what Slurm happened to measure or report.
    varies: bool = False
    prepare: Callable = lambda: None


def follow(rq, path, specials):
    """`specials` goes by how a command starts."""
    document = Document(path)
    for start in specials:
        assert [step.command.startswith(start) for step in document.steps].count(True) == 1, start
    unlike = []
    for step in document.steps:
        special = next((specials[start] for start in specials if step.command.startswith(start)), Special())
        special.prepare()
        output = rq.run("bash", "-c", step.command, stderr=subprocess.STDOUT, status=special.status).stdout
        output = output.replace(str(rq.home), "/home/me").replace(rq.user, "me")
        output = re.sub(rf"\b{re.escape(os.uname().nodename)}\b", "login1", output)
        if likeness(output, step.output) < (0.7 if special.varies else 1):
            unlike.append(f"$ {step.command}\n{path.name} shows:\n{step.output}but it printed:\n{output}")
        step.output = output
    if not os.environ.get("RQ_REFRESH_DOCS"):
        assert not unlike, "\n".join(unlike)
    elif os.environ.get("RQ_TEST_SLURM"):  # both releases of Slurm are tested at once, and the newer one writes
        document.save()


def test_the_readme(reader):
    samples = [f"s{number}" for number in range(1, 7)]
    reader.write("samples.csv", "sample,reads\n" + "".join(f"{sample},{sample}.fq\n" for sample in samples))
    for sample in samples:
        reader.write(f"incoming/{sample}.fq" if sample == "s4" else f"{sample}.fq", "ACGT\n")
    reader.write("align.sh", """
        #!/bin/sh
        #SBATCH -c 8 --mem=12G -t 4:00:00
        cat "$1" && python3 -c 'import time; held = b"x" * 90 * 2**20; time.sleep(3)'
    """)
    follow(reader, SOURCE / "README.md", {
        "rq-submit --each": Special(status=7),
        "rq-usage waste": Special(varies=True),
    })


def test_the_tutorial(reader):
    # The first sorts stay until the page has shown them running.
    reader.shim("sleep", 'while [ -e ~/stay ]; do "$real" 0.5; done; exec "$real" "$@"')
    stay = reader.write("stay", "")

    def await_first_sorts():
        until(lambda: len(reader.records("rq-watch", "class=sort", "state=running")) == 4, "four sorts", pause=1)

    follow(reader, SOURCE / "man/rq-tutorial.7", {
        "rq-match --cores 4 --time 3d": Special(status=3),
        "rq-submit --mem 100M": Special(status=7),
        "rq-watch 2": Special(varies=True),
        "rq-submit --class total": Special(prepare=await_first_sorts),
        "rq-watch --detach": Special(prepare=stay.unlink),
        "rq-usage waste": Special(varies=True),
    })
