"""What PBS and Torque are sent and how it is counted, through whole commands. These run on stand-ins."""

import pytest

from harness import G, M


def held_by_scheduler(site, directives, *flags):
    """Submits a script that waits, and gives rq's id and the scheduler's record."""
    site.site.standin.set(paused=True)
    site.write("job.sh", f"#!/bin/sh\n#PBS {directives}\ntrue\n")
    job = site.submit(*flags, "job.sh")
    return job, site.site.standin.jobs()[-1]


@pytest.mark.parametrize("site, resources, cores", [
    ("pbs", {"select": "8:ncpus=1:mem=100mb"}, 8),
    ("pbs", {"select": "1:mem=1gb:ncpus=1+2:ncpus=2:mpiprocs=2:mem=1gb"}, 5),
    ("torque", {"nodes": "1:ppn=1+1:ppn=4", "vmem": "5gb"}, 5),
], indirect=["site"])
def test_chunks_go_out_as_written_and_count_as_their_sum(site, resources, cores):
    site.profile(site.run("rq-match", "--discover").stdout, f"[[limit]]\ncores = {cores + 1}")
    _, record = held_by_scheduler(site, " ".join(f"-l {name}={value}" for name, value in resources.items()))
    assert (record["resources"], record["queue"]) == (resources, "short")
    site.run("rq-watch", "--quiet")
    site.run("rq-match", "--cores", 1)
    site.run("rq-match", "--cores", 2, status=4)


@pytest.mark.parametrize("site", ["pbs"], indirect=True)
def test_a_job_that_names_no_memory_is_counted_as_what_the_queue_gave_it(site):
    job, record = held_by_scheduler(site, "-l walltime=5:00")
    assert record["resources"] == {"walltime": "5:00"}
    site.run("rq-watch", "--quiet")
    assert site.job(job)["mem_bytes"] == 32 * G


@pytest.mark.parametrize("site", ["pbs"], indirect=True)
def test_an_update_keeps_the_rest_of_a_chunk(site):
    job, _ = held_by_scheduler(site, "-l select=1:mpiprocs=2:mem=100mb:ncpus=2,walltime=300")
    site.run("rq-submit", "--update", job, "--mem", "300M")
    assert site.site.standin.jobs()[0]["resources"] == {"select": "1:mpiprocs=2:mem=300mb:ncpus=2", "walltime": "300"}
    assert site.job(job)["mem_bytes"] == 300 * M
