"""The small inputs in ../shared/cases. None needs a cluster."""

import subprocess

import pytest

from harness import shared

CASES = """array-brackets bsub-refusal-status-0 clusters-own-name exclusive-inflated hetjob hidden-partition
    lsf-limit-added lsf-nnodes mail-type-repeated mem-zero-inflated nodes-only-one-rank ntasks-per-gpu partition-list
    pbs-default-chunk pbs-exclhost-inflated sacct-down-status-0 sge-shell-ignored torque-mppwidth
    multi-node-peak-averaged nextflow-trace pbs-end-without-usage snakemake-benchmark snakemake-one-class
    threads-advice-noop totalcpu-zero-in-steps""".split()


@pytest.mark.parametrize("case", CASES)
def test_the_case_holds(rq, case):
    result = subprocess.run([shared("cases/run"), shared(f"cases/{case}")], capture_output=True, text=True,
                            env={**rq.env, "RQ_BIN": str(rq.bin)})
    assert (result.returncode, result.stdout) == (0, "1 of 1 cases hold\n")
