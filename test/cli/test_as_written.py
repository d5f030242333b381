"""A script asks the scheduler for the same through rq-submit as through the scheduler's own command."""

import json
import re

import pytest

from harness import G, M


def only(name):
    return pytest.mark.parametrize("site", [name], indirect=True)


def use_discovery(site):
    site.profile(f'[site]\nscheduler = "{site.site.name}"\npoll_interval = "0s"')


@only("gridengine")
def test_gridengine_holds_the_same_request_as_after_qsub(site):
    def request(number):
        listing = site.run("qstat", "-j", number).stdout
        found = dict(re.findall(r"^(\w+ resource_list|\w+_queue_list|parallel environment): *(.*)", listing, re.M))
        return {name: sorted(value.split(",")) for name, value in found.items()}

    use_discovery(site)
    for header in ["-q long.q",
                   "-q short.q,long.q -pe smp 2-8 -l h_vmem=1g,h_rt=0:10:0",
                   "-q long.q@localhost -pe mpi 2- -l gpu=1 -l arch=lx-*\n#$ -soft -l h_rt=5\n#$ -l h_vmem=100M",
                   "-l h_rt=5\n#$ -clear -q short.q -l mf=1M # why"]:
        site.write("job.sh", f"#!/bin/sh\n#$ {header}\n#$ -h\ntrue\n")
        number = site.run("qsub", "-terse", "job.sh").stdout.strip()
        wanted = request(number)
        site.run("qdel", number)
        assert wanted and request(site.job(site.submit("job.sh"))["job_id"]) == wanted, header


@only("gridengine")
def test_gridengine_a_range_of_slots_is_counted_at_its_most_and_survives_an_update(site):
    site.write("job.sh", "#!/bin/sh\n#$ -h -pe smp 2-8 -l h_vmem=100M\ntrue\n")
    job = site.submit("job.sh")
    site.run("rq-submit", "--update", job, "--time", "9m")
    site.run("rq-watch")
    record = site.job(job)
    assert (record["cores"], record["mem_bytes"], record["time_s"]) == (8, 800 * M, 540)
    assert "range: 2-8" in site.run("qstat", "-j", record["job_id"]).stdout


@only("gridengine")
def test_gridengine_exclusive_is_counted_as_a_host_and_the_shell_is_the_scripts_choice(site):
    site.write("job.sh", "#!/bin/sh\n#$ -q long.q -l exclusive -S /bin/bash\ntrue\n")
    plan = site.match("job.sh")
    assert (plan["cores"], plan["mem_bytes"]) == (32, 128 * G)
    shown = site.run("rq-submit", "--dry-run", "job.sh").stdout
    assert re.search(r"-q long.q -l exclusive( <<|$)", shown, re.M) and re.search(r"command=\(?/bin/bash ", shown)


@only("gridengine")
def test_gridengine_the_default_queue_is_the_one_in_the_default_options(site):
    site.write(".sge_request", "# mine\n-q short.q\n")
    tables = site.run("rq-match", "--discover").stdout.split("[queue.")[1:]
    assert [("short" in table, "default = true" in table) for table in tables] == [(True, True), (False, False)]


@only("htcondor")
def test_htcondor_holds_the_same_request_as_after_condor_submit(site):
    def request(job_id):
        (ad,) = json.loads(site.run("condor_q", "-json", job_id).stdout)
        return {name: value for name, value in ad.items() if name.startswith(("Request", "Allowed"))}

    use_discovery(site)
    for lines in [[],
                  ["request_cpus = 2", "request_memory = 1.5G", "request_disk = 1000", "allowed_job_duration = 90"],
                  ["+RequestCpus = 2 * 2", "request_memory = max({MemoryUsage, 100})"],
                  ["n = 3", "request_cpus = $(n)", "request_licence = 1"]]:
        lines = [*lines, "hold = true"]
        description = "\n".join(["executable = /bin/true", *lines, "queue\n"])
        job_id = site.run("condor_submit", "-terse", "-", stdin=description).stdout.split()[0]
        wanted = request(job_id)
        site.run("condor_rm", job_id)
        site.write("job.sh", "\n#HTCONDOR ".join(["#!/bin/sh", *lines]) + "\ntrue\n")
        assert wanted and request(site.job(site.submit("job.sh"))["job_id"]) == wanted, lines


@only("lsf")
def test_lsf_a_margin_raises_a_reservation_and_adds_no_limit(site):
    site.use_site('[margin]\nmem = "50%"')
    site.site.hold(site)
    site.write("job.sh", "#!/bin/sh\n#BSUB -n 2,4 -R span[hosts=1]\n#BSUB -R rusage[mem=2GB]\ntrue\n")
    job = site.submit("job.sh")
    site.run("rq-watch")
    (sent,) = [job["options"] for job in site.site.standin.jobs()]
    assert (sent["-n"], sent["-R"], "-M" in sent) == ("2,4", "span[hosts=1] rusage[mem=3072MB]", False)
    assert (site.job(job)["cores"], site.job(job)["mem_bytes"]) == (4, 3 * G)


@only("lsf")
def test_lsf_discovery_marks_the_default_queue(site):
    tables = site.run("rq-match", "--discover").stdout.split("[queue.")[1:]
    assert [table.split("]")[0] for table in tables if "default = true" in table] == ["short"]
