"""With no profile, a script makes the same job through rq-submit as through sbatch. Slurm is real."""

import json
import os
import random
import re
from pathlib import Path

import pytest

from harness import until
from own_cluster import keep_together, own_cluster

pytestmark = keep_together(__name__)
CASES = Path(__file__).parent / "cases"
# On two threads a core, with whole nodes, with CPUs for each GPU, and hidden.
MORE_PARTITIONS = """
NodeName=t[1-4] NodeAddr=127.0.0.1 State=CLOUD Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=64000
PartitionName=threads Nodes=t[1-4] State=DOWN
PartitionName=whole Nodes=c[1-2] OverSubscribe=EXCLUSIVE
PartitionName=shared_gpu Nodes=g1 DefCpuPerGPU=4
PartitionName=lab Nodes=m1 Hidden=YES
JobSubmitPlugins=lua
"""
# A site's filter, which acts on jobs by their names.
FILTER = """
function slurm_job_submit(job, partitions, uid)
    if job.name == "checked" and job.comment ~= nil and job.comment ~= "grant-7" then
        slurm.log_user("the comment must be a grant's number")
        return slurm.ERROR
    elseif job.name == "rewritten" then
        job.comment, job.partition = "seen", "bigmem"
    end
    return slurm.SUCCESS
end
function slurm_job_modify() return slurm.SUCCESS end
"""
# Ids, times, the command and the comment; and what tells only when the scheduler last looked.
MAY_DIFFER = re.compile(r"(Array|Het)?JobId(Set)?|HetJobId|(Submit|Eligible|Accrue|Start|End)Time|LastSchedEval"
                        r"|Command|Comment|Priority|Reason|Scheduler|AllocNode:Sid|Deadline")


@pytest.fixture(scope="module")
def cluster():
    with own_cluster((CASES / "wide.conf").read_text() + MORE_PARTITIONS, {"job_submit.lua": FILTER}) as started:
        yield started


@pytest.fixture
def user(cluster, rq):
    yield cluster.enter(rq)
    cluster.admin("scancel", "--user", rq.user)


def write_script(user, header, body="true", name="job.sh"):
    lines = "".join(f"#SBATCH {directive}\n" for directive in header.split(" ; "))
    return user.write(name, f"#!/bin/bash\n{lines}{body}\n")


def shown(user, job_id):
    """The fields of each component, with the job's own number taken out of its paths."""
    records = []
    for line in user.run("scontrol", "-o", "show", "job", job_id).stdout.splitlines():
        fields = dict(re.findall(r"(\S+?)=(\S*)", line))
        own_number = rf"(?<![a-z0-9])({fields['JobId']}|{job_id})(?![0-9])"
        for key in {"StdOut", "StdErr"} & set(fields):
            fields[key] = re.sub(own_number, "ID", fields[key].replace(str(user.home), "HOME"))
        records.append({key: value for key, value in fields.items() if not MAY_DIFFER.fullmatch(key)})
    return records


def through_rq(user, *argv, **options):
    """Slurm's id, or None and the complaint."""
    result = user.run("rq-submit", "--json", *argv, status=None, **options)
    if result.returncode != 0:
        return None, result.stderr
    (job_id,) = {json.loads(line)["job_id"].split("_")[0] for line in result.stdout.splitlines()}
    return job_id, ""


def differences(user, header, env=None):
    """Empty if both make the same job, and None if both refuse the script."""
    script = write_script(user, header + " ; --hold" if "hetjob" not in header else "--hold ; " + header)
    plain = user.run("sbatch", "--parsable", script, status=None, env=env)
    ours, complaint = through_rq(user, script, env=env)
    if plain.returncode != 0:
        return None if ours is None else {"only sbatch refuses": plain.stderr}
    if ours is None:
        return {"only rq refuses": complaint}
    theirs = plain.stdout.strip().split(";")[0]
    expected, made = shown(user, theirs), shown(user, ours)
    user.run("scancel", theirs, ours)
    assert len(expected) == len(made) > 0
    return {key: (left.get(key), right.get(key)) for left, right in zip(expected, made)
            for key in {*left, *right} if left.get(key) != right.get(key)}


def report(results):
    for header, found in results.items():
        print(f"{header}: {found}")
    return len(results)


def test_the_headers_of_real_scripts(user):
    headers = (CASES / "sbatch-headers.txt").read_text().splitlines()
    results = {header: differences(user, header) for header in headers}
    assert not report({header: found for header, found in results.items() if found != {}})


def draw_header(dice):
    choices = [
        ["-N 1", "-N 2", "--nodes=2-4", "--nodes=-3", "-w w[3-5]"],
        ["-n 1", "-n 4", "--ntasks=12", "-n 600"],
        ["--ntasks-per-node=2", "--tasks-per-node 6", "--ntasks-per-socket=2", "--ntasks-per-core=1"],
        ["-c 1", "-c4", "--cpus-per-task 9", "--mincpus=5", "--cpus-per-gpu=2"],
        ["--mem=0", "--mem=3g", "--mem 1500", "--mem-per-cpu=700M", "--mem-per-cpu=0", "--mem-per-gpu=2G"],
        ["--gres=gpu", "--gres=gpu:a100:2,io:1", "--gres=none", "-G 2", "--gpus=a100:12", "--gpus-per-node=4",
         "--gpus-per-task=1", "--gpus=2 --ntasks-per-gpu=2", "--gpus-per-socket=1 --sockets-per-node=1"],
        ["-t 0", "-t 90", "--time=1-2", "-t 10:01", "--time=UNLIMITED", "-t 60 --time-min=10"],
        ["--exclusive", "--exclusive=user", "--oversubscribe", "-O", "--contiguous", "--spread-job"],
        ["--hint=nomultithread", "--threads-per-core=1", "-B 1:2", "--cores-per-socket=4", "-m cyclic"],
        ["-C fast", "--prefer=fast", "--tmp=2G", "-L scratch:2", "-x w1", "--switches=1"],
        ["--mail-type=begin ; --mail-type=fail", "--signal=B:USR1@60", "--no-requeue", "--nice=5", "--no-kill"],
        ["-a 1-3", "--array=[0-8:2]%2", "--array=4", "-d singleton", "-M rqtest", "--export=NONE"],
        ["-J 'two words'", "-o out.%j ; -e err.%j", "-D /tmp", "-A proj2", "-q normal", "--comment=mine", "-i in"],
    ]
    options = [dice.choice(alike) for alike in choices if dice.random() < 0.3]
    options.append(dice.choice(["-p wide"] * 5 + ["-p wide,wide2", "-p threads", "-p whole", "-p lab", "-p normal"]))
    dice.shuffle(options)
    return " ; ".join(options)


def test_random_combinations_of_options(user):
    headers = [draw_header(random.Random(seed)) for seed in range(int(os.environ.get("RQ_TEST_HEADERS", 200)))]
    results = {header: differences(user, header) for header in headers}
    assert not report({header: found for header, found in results.items() if found})
    assert sum(found is None for found in results.values()) < len(headers) / 2


@pytest.mark.parametrize("header, env", [
    ("-n 1", {}),
    ("--mem=3G", {}),
    ("--mem=9000", {}),
    ("-p shared_gpu ; --gres=gpu:2", {}),
    ("-p wide ; -n 1 ; -t 5 ; hetjob ; -p wide2 ; -n 4 ; --gres=gpu:1", {}),
    ("-p wide ; --wrap=ls", {}),
    ("-p wide ; --time=1- ; --mem=+5 ; -n +2 ; --array=1-3,", {}),
    ("-p wide ; --array=1-3%", {}),
    ("-p wide,wide2 ; --array=1-4", {}),
    ("-p wide ; --array=0-10000", {}),
    ("-p wide ; -C nowhere ; --mem=1G", {"SBATCH_CONSTRAINT": "fast", "SBATCH_TIMELIMIT": "7"}),
])
def test_defaults_components_and_variables(user, header, env):
    assert differences(user, header, env) == {}


RUN_HEADERS = [
    "-n 1", "-c 3", "-n 4", "-N 2", "-N 2 ; -c 2", "-N 2 ; -n 5", "-N 2 ; --ntasks-per-node=3", "--ntasks-per-node=2",
    "-N 1-2 ; -n 3", "--mincpus=3", "--mem=5000", "--mem-per-cpu=300 ; -n 2", "-n 6 ; -O", "--exclusive",
    "--exclusive ; -N 2", "--exclusive ; -n 2", "-p whole", "-p whole ; -N 2", "-p whole ; -c 8",
    "-p whole ; --mem=1G", "-p bigmem ; --mem=0", "-p lab ; -n 2", "-p bigmem,lab", "-p gpu ; -G 2",
    "-p gpu ; --gres=gpu:1", "-p gpu ; --gpus-per-node=2", "-p gpu ; -n 2 ; --gpus-per-task=1",
    "-p gpu ; -G 2 ; --cpus-per-gpu=3 ; --mem-per-gpu=1G", "-p gpu ; -G 2 ; --ntasks-per-gpu=2",
    "-p shared_gpu ; --gres=gpu:1",
]
# mpirun lays out its ranks and starts none, since a pretend node has more cores than this machine can fill.
REPORT = r"""
env | grep -E '^SLURM_(N(TASKS|PROCS|NODES)|JOB_NUM_NODES|TASKS_PER|(JOB_)?CPUS_|MEM_PER|GPUS|TRES_PER)' | sort
echo "srun: $(srun --mpi=none echo rank | wc -l)"
mkdir "tmp$SLURM_JOB_ID"  # two mpiruns that share one take it away from each other
echo "mpirun: $(TMPDIR=$PWD/tmp$SLURM_JOB_ID mpirun --do-not-launch --display-map --bind-to none true 2>&1 |
    grep -c 'Process rank')"
echo done
"""


def wait_until_idle(user):
    until(lambda: not user.run("squeue", "--noheader", "--all").stdout, "the cluster to be idle", pause=0.3)


def test_running_jobs_see_the_same_sizes_and_start_the_same_ranks(user):
    user.add_path("/usr/bin")
    # Slurm spreads tasks over whatever is free, so each job must find the cluster idle.
    wait_until_idle(user)
    for number, header in enumerate(RUN_HEADERS):
        script = write_script(user, header + " ; -t 5", REPORT, f"job{number}.sh")
        user.run("sbatch", f"--output=plain{number}", script)
        wait_until_idle(user)
        (counted,) = user.records("rq-submit", "--output", f"rq{number}", script)
        wait_until_idle(user)
        assert user.read(f"rq{number}") == user.read(f"plain{number}"), header
        billed = user.run("squeue", "-h", "-t", "all", "-j", counted["job_id"], "-O", "tres-alloc:200").stdout
        assert counted["cores"] * counted["nodes"] >= int(re.match(r"cpu=(\d+)", billed)[1]), header
        assert re.search(r"srun: [1-9].*mpirun: [1-9].*done", user.read(f"rq{number}"), re.S), header
    assert "mpirun: 64\n" in user.read(f"rq{RUN_HEADERS.index('-p whole ; -N 2')}")


@pytest.mark.parametrize("header", ["-J checked", "-J checked ; --comment=grant-7"])
def test_a_site_that_checks_comments_takes_the_job_with_its_comment_as_written(user, header):
    job_id, _ = through_rq(user, write_script(user, header + " ; --hold"))
    comment = user.run("squeue", "--noheader", "--jobs", job_id, "--format=%k").stdout.strip()
    assert comment == ("grant-7" if "grant" in header else "(null)")


def test_a_job_whose_token_is_in_its_scripts_name_is_found_without_an_answer(user):
    user.profile('[site]\npoll_interval = "0s"\n[site.slurm]\ntoken_in = "script"')
    user.shim("sbatch", '"$real" "$@" >sent; echo "sbatch: error: Socket timed out" >&2; exit 1')
    job = user.submit(write_script(user, "-J checked ; --hold"), status=6)
    assert user.watch_until(job, "held")["job_id"] == user.read("sent").strip()


def test_the_ledger_follows_a_filter_that_replaces_the_comment_and_the_partition(user):
    user.profile('[site]\npoll_interval = "0s"')
    (job,) = user.wait(user.submit(write_script(user, "-J rewritten ; -t 5")))
    assert (job["state"], job["queue"]) == ("completed", "bigmem")
