"""A stand-in for OpenPBS, after captures from a live server."""

import json
import sys
import time

from . import family
from .core import HOST_CORES, HOST_GPUS, HOST_MEM, HOSTS, QUEUES, Refusal
from .family import each_id, groups, job_id, print_record, read_options, size

unreachable = family.unreachable
NO_HISTORY = "PBS is not configured to maintain job history"


def amounts(resources, queue):
    if "select" in resources and "mem" in resources:
        raise Refusal('qsub: "-lresource=" cannot be used with "select" or "place", resource is: mem', 5)
    chunks = groups(resources["select"]) if "select" in resources else [(1, resources)]

    def total(name, read, default):
        return sum(count * read(chunk.get(name, default)) for count, chunk in chunks)

    return {"nodes": sum(count for count, _ in chunks), "cores": total("ncpus", int, 1),
            "gpus": total("ngpus", int, 0), "mem": total("mem", size, "0") or QUEUES[queue]["mem"],
            "seconds": family.seconds(resources.get("walltime", "10:00"))}


def qsub(cluster, words):
    options, resources, _ = read_options(words, "aAcCejJklmMNopPqrRSuvW")
    array = options.get("J", "")
    first, _, last = array.split("%")[0].split(":")[0].partition("-")
    if array and not (last.isdigit() and first.isdigit() and int(first) < int(last)):
        raise Refusal("qsub: illegal -J value", 2)
    family.submit(cluster, options, resources, array, "PBS_ARRAY_INDEX", amounts)


def attributes(job):
    ended = job["state"] == "ended"
    shown = {"job_state": {"queued": "Q", "held": "H", "running": "R", "ended": "F"}[job["state"]],
             **family.common_attributes(job, time.ctime), "Resource_List.ncpus": job["cores"],
             "Resource_List.mem": f"{job['mem'] >> 10}kb", "Resource_List.ngpus": job["gpus"] or None}
    if job["state"] == "queued":
        shown["comment"] = "Not Running: Insufficient amount of resource: ncpus"
    if ended:
        shown["substate"] = 91 if job["cause"] == "cancelled" else 93 if job["code"] or job["cause"] else 92
    if job["started"]:
        shown.update(family.usage_attributes(job), stime=time.ctime(job["started"]), run_count=1,
                     exec_host=f"{HOSTS[0]}/0*{job['cores']}")
    if job["started"] and ended:
        shown.update(obittime=time.ctime(job["ended"]),
                     Exit_status={"cancelled": 271, "timeout": -29}.get(job["cause"], job["code"]))
    return shown


def print_array(cluster, tasks):
    starts = [task["started"] for task in tasks if task["started"]]
    live = [task for task in tasks if task["state"] != "ended"]
    waiting = attributes({**tasks[-1], "state": "queued", "started": None})
    if starts:
        # A task that has no record of its own shows its array's.
        waiting.update(stime=time.ctime(min(starts)), Exit_status=0, comment="Job Array Began")
    deleted = not live and any(task["cause"] == "cancelled" for task in tasks)
    letter = "F" if not live else "B" if starts else attributes(live[0])["job_state"]
    print_record(f"Job Id: {job_id(tasks[0], whole=True)}",
                 {**waiting, "job_state": letter, "array": True, "substate": 91 if deleted else None})
    for task in tasks:
        shown = attributes(task)
        if task["state"] == "queued":
            shown = waiting
        elif task["state"] == "ended" and live:
            shown = {**(shown if cluster.settings["history"] else waiting), "job_state": "X"}
        print_record(f"Job Id: {job_id(task)}", shown)


def qstat(cluster, words):
    options, _, ids = read_options(words, "F")
    if "-" in options:
        return print("pbs_version = 23.06.06")
    if "B" in options:
        return family.print_server({"max_array_size": 10000,
                                    "job_history_enable": cluster.settings["history"] or None})
    if "Q" in options:
        return family.print_queues("ncpus")
    if "x" in options and not cluster.settings["history"]:
        return print(f"qstat: {NO_HISTORY} {' '.join(ids[:1])}", file=sys.stderr)

    def show(text, jobs):
        if "x" not in options and all(job["state"] == "ended" for job in jobs):
            raise Refusal("Job has finished, use -x or -H to obtain historical job information", 35)
        if "[]" in text:
            print_array(cluster, jobs)
        else:
            print_record(f"Job Id: {text}", attributes(jobs[0]))

    everything = dict.fromkeys(job_id(job, whole=True) for job in cluster.jobs if job["state"] != "ended")
    return each_id(cluster, "qstat", ids or everything, show)


def qselect(cluster, words):
    options, _, _ = read_options(words, "ut")
    if "x" in options and not cluster.settings["history"]:
        return print(f"qselect: {NO_HISTORY}", file=sys.stderr)
    return family.select(cluster, options, "x" in options)


def qdel(cluster, words):
    def delete(_, jobs):
        if all(job["state"] == "ended" for job in jobs):
            raise Refusal("Job has finished", 35)
        for job in jobs:
            cluster.kill(job)

    return each_id(cluster, "qdel", words, delete)


def whole_only(text, jobs):
    if jobs[0]["index"] is not None and "[]" not in text:
        raise Refusal("Invalid request", 156)
    return jobs


def qalter(cluster, words):
    options, resources, ids = read_options(words, "lAp")
    return each_id(cluster, "qalter", ids, lambda text, jobs: family.reshape(
        whole_only(text, jobs), amounts, resources=resources, account=options.get("A")))


def qmove(cluster, words):
    return each_id(cluster, "qmove", words[1:],
                   lambda text, jobs: family.reshape(whole_only(text, jobs), amounts, queue=words[0]))


def pbsnodes(cluster, words):
    available = {"mem": f"{HOST_MEM >> 30}gb", "ncpus": HOST_CORES, "ngpus": HOST_GPUS}
    nodes = {host: {"state": "free", "resources_available": {"host": host, **available}} for host in HOSTS}
    print(json.dumps({"pbs_server": family.SERVER, "nodes": nodes}, indent="\t"))


COMMANDS = {command.__name__: command
            for command in (family.qhold, family.qrls, qsub, qstat, qselect, qdel, qalter, qmove, pbsnodes)}
