"""A stand-in for Torque. Job and node records follow captures; the rest is reconstructed from its manual."""

import sys

from . import family
from .core import HOST_CORES, HOST_GPUS, HOST_MEM, HOSTS, Refusal
from .family import each_id, groups, job_id, read_options, size

unreachable = family.unreachable


def amounts(resources, queue):
    if "select" in resources:
        raise Refusal("qsub: submit error (Unknown resource type  Resource_List.select)", 187)
    nodes = groups(resources.get("nodes", "1"))
    cores = sum(count * int(node.get("ppn", 1)) for count, node in nodes)
    return {"nodes": sum(count for count, _ in nodes), "cores": cores,
            "gpus": sum(count * int(node.get("gpus", 0)) for count, node in nodes),
            "mem": size(resources.get("mem", "0")) or size(resources.get("pmem", "0")) * cores,
            "seconds": family.seconds(resources.get("walltime", "10:00"))}


def qsub(cluster, words):
    options, resources, _ = read_options(words, "aAbcCdDeFjkKlLmMNopPqrStTuvwW")
    if "J" in options or ":" in options.get("t", ""):
        raise Refusal("qsub: illegal array request", 2)
    family.submit(cluster, options, resources, options.get("t", ""), "PBS_ARRAYID", amounts)


def attributes(job):
    shown = {"Job_Id": job_id(job), **family.common_attributes(job, int),
             "job_state": {"queued": "Q", "held": "H", "running": "R", "ended": "C"}[job["state"]],
             "Resource_List.ncpus": 1}
    if job["index"] is not None:
        shown["Job_Name"] += f"-{job['index']}"
    if job["started"]:
        shown.update(family.usage_attributes(job), start_time=int(job["started"]), start_count=1,
                     exec_host=f"{HOSTS[0]}/0-{job['cores'] - 1}")
    if job["started"] and job["ended"]:
        shown.update(comp_time=int(job["ended"]),
                     exit_status={"cancelled": 271, "timeout": -11}.get(job["cause"], job["code"]))
    return shown


def element(name, shown):
    """Dotted names become nested elements."""
    if not isinstance(shown, dict):
        return f"<{name}>{str(shown).replace('&', '&amp;').replace('<', '&lt;')}</{name}>"
    children = {}
    for key, value in shown.items():
        outer, _, inner = key.partition(".")
        if inner:
            children.setdefault(outer, {})[inner] = value
        elif value is not None:
            children[outer] = value
    return f"<{name}>{''.join(element(*child) for child in children.items())}</{name}>"


def print_jobs(jobs):
    if jobs:
        print(f"<Data>{''.join(element('Job', attributes(job)) for job in jobs)}</Data>")


def qstat(cluster, words):
    options, _, ids = read_options(words, "")
    if "-" in options:
        return print("Version: 6.1.2", file=sys.stderr)
    if "B" in options:
        return family.print_server({"keep_completed": 300 if cluster.settings["history"] else None})
    if "Q" in options:
        return family.print_queues("procct")
    if not ids:
        return print_jobs(cluster.jobs)
    return each_id(cluster, "qstat", ids, lambda _, jobs: print_jobs(jobs))


def qselect(cluster, words):
    options, _, _ = read_options(words, "u")
    if options.keys() - {"u"}:
        raise Refusal("qselect: invalid option", 2)
    family.select(cluster, options, True)


def qdel(cluster, words):
    def delete(_, jobs):
        if all(job["state"] == "ended" for job in jobs):
            raise Refusal("Request invalid for state of job MSG=invalid state for job - COMPLETE", 170)
        for job in jobs:
            cluster.kill(job)

    return each_id(cluster, "qdel", words, delete)


def qalter(cluster, words):
    options, resources, ids = read_options(words, "lAp")
    return each_id(cluster, "qalter", ids, lambda _, jobs: family.reshape(
        jobs, amounts, resources=resources, account=options.get("A")))


def qmove(cluster, words):
    return each_id(cluster, "qmove", words[1:], lambda _, jobs: family.reshape(jobs, amounts, queue=words[0]))


def pbsnodes(cluster, words):
    node = {"state": "free", "np": HOST_CORES, "gpus": HOST_GPUS,
            "status": f"opsys=linux,physmem={HOST_MEM >> 10}kb"}
    print(f"<Data>{''.join(element('Node', {'name': host, **node}) for host in HOSTS)}</Data>")


COMMANDS = {command.__name__: command
            for command in (family.qhold, family.qrls, qsub, qstat, qselect, qdel, qalter, qmove, pbsnodes)}
