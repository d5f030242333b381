"""Nextflow and Snakemake 8 have no package here, so these tests make the calls that their source makes.

The sources are Nextflow at 2aad02f and snakemake-executor-plugin-slurm at cdc05f9.
"""

import os
import pwd
import time
import uuid

import pytest

from harness import M, until
from intercepting import Manager

on_both = pytest.mark.parametrize("site", ["slurm", "local"], indirect=True)


def nextflow_task(rq, manager, tag, work):
    """Only the lines of .command.run that rq reads are as Nextflow writes them."""
    folder = rq.home / "work" / tag
    rq.write(f"{folder}/.command.run", f"""
        #!/bin/bash
        #SBATCH -J nf-RNA_ALIGN_({tag})
        #SBATCH -o {folder}/.command.log
        #SBATCH --no-requeue
        #SBATCH --signal B:USR2@30
        #SBATCH -t 00:05:00
        #SBATCH --mem 100M
        #SBATCH -p normal
        NXF_CHDIR={folder}
        ### name: 'RNA:ALIGN ({tag})'
        nxf_stage() {{
            ln -sfn {rq.home}/my\\ reads.fq reads.fq
        }}
        record() {{
            printf -- $exit_status > {folder}/.exitcode
        }}
        nxf_stage
        {work}
        exit_status=$?
        record
        exit $exit_status
    """)
    result = manager.run("sbatch", ".command.run", cwd=folder)
    assert result.stdout.startswith("Submitted batch job ") and result.stderr == ""
    return result.stdout.split()[-1]


def exit_code(rq, tag):
    file = rq.home / "work" / tag / ".exitcode"
    return file.exists() and file.read_text()


@on_both
def test_nextflow(site):
    site.use_site("[[limit]]\njobs = 2")
    site.write("my reads.fq", "x" * 1000)
    user = site.user or pwd.getpwuid(os.getuid()).pw_name
    # The first try reports its failure and is then killed for its memory, as where control groups kill only the hog.
    hungry = ("""until [ -e ~/go ]; do sleep 0.1; done; [ $RQ_MEM_MB != 100 ] || { exit_status=137; record; """
              """python3 -c 'import time; held = b"x" * 150 * 2**20; time.sleep(99)'; }""")
    with Manager(site, "--retry", 1) as manager:
        ids = {tag: nextflow_task(site, manager, tag, work) for tag, work in
               {"hungry": hungry, "slow": "sleep 600", "fails": "(exit 3)", "killed": "kill -9 $$"}.items()}

        def listed():
            lines = manager.run("squeue", "--noheader", "-o", "%i %t", "-t", "all", "-p", "normal", "-u", user).stdout
            states = dict(line.split() for line in lines.splitlines())
            return {tag: states[job] for tag, job in ids.items()}

        def all_reported():
            assert exit_code(site, "hungry") in (False, "", "0") and listed()["hungry"] in ("PD", "R", "CD")
            return all(exit_code(site, tag) for tag in ("hungry", "fails", "killed"))

        assert listed()["killed"] == "PD"
        site.write("go", "")
        until(all_reported)
        assert (exit_code(site, "fails"), exit_code(site, "killed")) == ("3", "137")
        manager.run("scancel", ids["slow"])
        until(lambda: listed() == {"hungry": "CD", "slow": "CA", "fails": "F", "killed": "F"})
        job = manager.record(ids["hungry"])
        assert (job["class"], job["input_bytes"], job["attempts"]) == ("RNA:ALIGN", 1000, 2)
        assert job["mem_bytes"] > 100 * M and job["output"] == f"{site.home}/work/hungry/.command.log"


def test_a_job_whose_failure_cannot_be_hidden_is_not_retried(local):
    with Manager(local, "--retry", 2) as manager:
        manager.sbatch("-a", "0-1", stdin="#!/bin/bash\n#SBATCH -J nf-ALIGN_(1)\nbash tasks/.command.run")
        manager.sbatch("-J", "cromwell_0a1b2c3d_sort", "--wrap", "/bin/bash /data/call-sort/execution/script")
    assert local.sql("SELECT class, retries_left FROM job") == [("ALIGN", 0), ("ALIGN", 0), ("sort", 0)]
    assert "does not retry jobs of class 'sort'" in manager.said


@on_both
def test_snakemakes_slurm_plugin(site):
    site.use_site("[[limit]]\njobs = 1")
    run = str(uuid.uuid4())
    site.write("logs/.keep", "")
    common = ["--job-name", run, "--export=ALL", "-t", 5, "--mem", 200, "--ntasks=1", "--cpus-per-task=1",
              "-D", site.home]
    since = time.strftime("%Y-%m-%dT%H:00", time.gmtime(time.time() - 2 * 86400))
    by_sacct = ["sacct", "-X", "--parsable2", "--clusters", "all", "--noheader", "--format=JobIdRaw,State",
                "--starttime", since, "--endtime", "now", "--name", run]
    by_squeue = ["squeue", "--format=%i|%T", "--states=all", "--noheader", "--name", run]
    with Manager(site) as manager:
        def submit(rule, *rest, **options):
            return manager.sbatch(*common, "--output", site.home / "logs/%j.log",
                                  "--comment", f"rule_{rule}_wildcards_s1", *rest, **options)

        slow = submit("slow", "--wrap=sleep 600")
        good = submit("bwa_mem2", "/dev/stdin", stdin="#!/bin/sh\necho aligned")
        bad = submit("bwa_mem2", "--wrap=exit 1")
        assert manager.run(*by_sacct).stdout.splitlines()[1:] == [f"{good}|PENDING", f"{bad}|PENDING"]
        manager.run("scancel", slow, "--clusters=all")
        expected = f"{slow}|CANCELLED\n{good}|COMPLETED\n{bad}|FAILED\n"
        until(lambda: manager.run(*by_sacct).stdout == expected)
        assert manager.run(*by_squeue).stdout == expected
        assert manager.run("sacct", "-j", f"{bad}.0", "--format=Reason", "--noheader").stdout == ""
        assert manager.run("sacct", "-j", bad, "-n", "-X", "-o", "nodelist%-256").stdout.strip() != "None assigned"
    assert site.read(f"logs/{good}.log") == "aligned\n"
    assert [job["class"] for job in site.jobs()] == ["slow", "bwa_mem2", "bwa_mem2"]
