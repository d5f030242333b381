"""A stand-in for LSF. bjobs and bhosts follow captures; the rest is reconstructed from IBM's manuals."""

import json
import os
import re
import sys
import time

from .core import (HOST_CORES, HOST_GPUS, HOST_MEM, HOSTS, QUEUES, USER, Refusal, elapsed, over_limits,
                   own_environment, parse_indices, set_hold)

SWITCHES = {"-a", "-json", "-l", "-x", "-xn", "-gpun", "-Rn", "-H", "-B", "-N", "-r", "-rn"}
REASONS = {"cancelled": "TERM_OWNER: job killed by owner",
           "timeout": "TERM_RUNLIMIT: job killed after reaching LSF run time limit"}


def unreachable(name):
    return Refusal("LSF is down. Please wait ...", 255)


def read_options(words):
    options, words = {}, list(words)
    while words and words[0].startswith("-"):
        flag = words.pop(0)
        value = "" if flag in SWITCHES else words.pop(0)
        options[flag] = f"{options[flag]} {value}" if flag == "-R" and flag in options else value
    return options, words


def amounts(options, outcome):
    queue = options.get("-q", next(iter(QUEUES))).split()[0]
    slots = int(options.get("-n", "1").split(",")[-1])
    if queue not in QUEUES:
        raise Refusal(f"{queue}: No such queue. Job not {outcome}.", 255)
    hours, _, minutes = options.get("-W", "10").rpartition(":")
    seconds = int(hours or 0) * 3600 + int(minutes) * 60
    limit = options.get("-M", "0")
    mem = int(limit[:-2]) << 20 if limit.endswith("MB") else int(limit) << 10
    if over_limits(queue, slots, mem, seconds):
        raise Refusal(f"Cannot exceed queue's hard limit(s). Job not {outcome}.", 255)
    tile = re.search(r"ptile=(\d+)", options.get("-R", ""))
    return {"options": options, "queue": queue, "cores": slots, "mem": mem, "seconds": seconds,
            "nodes": -(-slots // int(tile[1])) if tile else 1}


def bsub(cluster, words):
    options, command = read_options(words)
    assert not command, "a script that is given as an argument loses its directives"
    name, ranges, throttle = re.fullmatch(r"([^[]*)(?:\[(.*)\](?:%(\d+))?)?", options["-J"]).groups()
    indices = parse_indices(ranges) if ranges else None
    if indices and indices[0] < 1:
        raise Refusal("Bad job name. Job not submitted.", 255)
    request, own = amounts(options, "submitted"), own_environment()
    if cluster.is_full(len(indices or [None])):
        raise Refusal("Pending job threshold reached. Job not submitted.", 255)

    def describe(job):
        number, index = str(job["number"]), str(job["index"] or 0)
        out = options.get("-oo") or options["-o"]
        return {"environment": {**own, "LSB_JOBID": number, "LSB_JOBINDEX": index, "LSB_JOBNAME": name},
                "output": [path.replace("%J", number).replace("%I", index)
                           for path in (out, options.get("-e", out))]}

    number = cluster.add(sys.stdin.buffer.read(), indices, describe, name=name, directory=os.getcwd(),
                         state="held" if "-H" in options else "queued",
                         throttle=int(throttle) if throttle else None, **request)
    if cluster.settings["lose_reply"]:
        raise Refusal("Failed in an LSF library call: Communication time out. Job not submitted.", 255)
    if "BSUB_QUIET" not in own:
        print(f"Job <{number}> is submitted to {'' if '-q' in options else 'default '}"
              f"queue <{request['queue']}>.")


def named(cluster, text):
    number, _, ranges = text.rstrip("]").partition("[")
    return cluster.find(int(number), parse_indices(ranges) if ranges else None)


def stamp(seconds, layout="%b %e %H:%M"):
    return time.strftime(layout, time.localtime(seconds)) if seconds else ""


def requirement(job):
    text = re.sub(r"=(\d+)MB", r"=\1.00", job["options"].get("-R", ""))
    gpus = re.match(r"num=(\d+)", job["options"].get("-gpu", ""))
    return f"order[r15s:pg] {text}" + (f" rusage[ngpus_physical={gpus[1]}.00]" if gpus else "")


def record(job):
    options, started = job["options"], job["started"]
    failed = job["cause"] or job.get("code")
    stat = {"queued": "PEND", "held": "PSUSP", "running": "RUN", "ended": "EXIT" if failed else "DONE"}
    return {"jobid": job["number"], "jobindex": job["index"] or 0, "stat": stat[job["state"]],
            "user": job["user"], "queue": job["queue"], "proj_name": options.get("-P", "default"),
            "job_name": job["name"] + (f"[{job['index']}]" if job["index"] else ""),
            "job_description": options.get("-Jd", ""), "exit_code": job.get("code") or "",
            "exit_reason": REASONS.get(job["cause"], "") if job["ended"] else "",
            "pend_reason": "Job slot limit reached;" if job["state"] == "queued" else "",
            "nreq_slot": options.get("-n", "1").split(",")[0], "max_req_proc": job["cores"],
            "nalloc_slot": job["cores"] if started else "",
            "nexec_host": job["nodes"] if started else "",
            "exec_host": f"{job['cores']}*{HOSTS[0]}" if started else "",
            "run_time": f"{elapsed(job) if started else 0} second(s)",
            "cpu_used": f"{job.get('cpu', 0):.1f} second(s)", "mem": "",
            "max_mem": f"{job['peak_kb'] >> 10} Mbytes" if "peak_kb" in job else "",
            "runtimelimit": f"{job['seconds'] / 60:.1f}/{HOSTS[0]}", "submit_time": stamp(job["submitted"]),
            "start_time": stamp(started), "finish_time": job["ended"] and stamp(job["ended"]) + " L" or "",
            "combined_resreq": requirement(job), "estimated_start_time": ""}


def print_json(command, count_name, records):
    print(json.dumps({"COMMAND": command, count_name: len(records), "RECORDS": records}, indent=2))


def bjobs(cluster, words):
    options, ids = read_options(words)
    jobs = [job for text in ids for job in named(cluster, text)] if ids else [
        job for job in cluster.jobs if "-a" in options or job["state"] != "ended"]
    records = [{field.upper(): str(shown[field]) for field in options["-o"].split()}
               for shown in map(record, jobs)]
    unknown = [{"JOBID": text, "ERROR": f"Job <{text}> is not found"}
               for text in ids if not named(cluster, text)]
    print_json("bjobs", "JOBS", records + unknown)
    return 255 if unknown else 0


def bkill(cluster, words):
    status = 0
    for text in words or [str(cluster.jobs[-1]["number"])]:
        jobs = cluster.jobs if text == "0" else named(cluster, text)
        live = [job for job in jobs if job["state"] != "ended"]
        for job in live:
            cluster.kill(job)
            print(f"Job <{job['number']}> is being terminated")
        if not live:
            print(f"Job <{text}>: {'Job has already finished' if jobs else 'No matching job found'}",
                  file=sys.stderr)
            status = 255
    return status


def bstop(cluster, words):
    for text in words:
        set_hold(named(cluster, text), True)


def bresume(cluster, words):
    for text in words:
        set_hold(named(cluster, text), False)


def bmod(cluster, words):
    changes, (text,) = read_options(words)
    for job in named(cluster, text):
        if job["started"] or job["ended"]:
            raise Refusal("Job has already started. Job not modified.", 255)
        options = {**job["options"], **changes}
        job.update(amounts({flag: value for flag, value in options.items() if flag + "n" not in changes},
                           "modified"))
    print(f"Parameters of job <{text}> are being changed")


def print_folded(line):
    print(line[:79])
    for at in range(79, len(line), 58):
        print(" " * 21 + line[at:at + 58])


def bacct(cluster, words):
    options, _ = read_options(words)
    for job in cluster.jobs:
        shown = record(job)
        if not job["ended"] or options.get("-P", shown["proj_name"]) != shown["proj_name"]:
            continue
        index = f"[{job['index']}]" if job["index"] else ""
        print("-" * 78 + "\n")
        print_folded(f"Job <{job['number']}{index}>, Job Name <{shown['job_name']}>, User <{USER}>, Project "
                     f"<{shown['proj_name']}>, Status <{shown['stat']}>, Queue <{job['queue']}>, Command "
                     f"<#!/bin/bash>, Job Description <{shown['job_description']}>")
        reason = shown["exit_reason"] and f"; {shown['exit_reason']}"
        for when, event in [(job["submitted"], "Submitted from host <login1>, CWD <$HOME>;"),
                            (job["started"], f"Dispatched {job['cores']} Task(s) on Host(s) <{HOSTS[0]}>, "
                                             f"Allocated {job['cores']} Slot(s) on Host(s) <{HOSTS[0]}>, "
                                             f"Effective RES_REQ <{requirement(job)} >;"),
                            (job["ended"], f"Completed <{shown['stat'].lower()}>{reason}.")]:
            if when:
                print_folded(f"{stamp(when, '%a %b %e %H:%M:%S')}: {event}")
        print("\nAccounting information about this job:\n"
              "     CPU_T     WAIT     TURNAROUND   STATUS     HOG_FACTOR    MEM    SWAP\n"
              f"{job.get('cpu', 0):10.2f} {0:8} {int(job['ended'] - job['submitted']):14} "
              f"{shown['stat'].lower():>8} {0:14.4f} {job.get('peak_kb', 0) >> 10:5}M      0M")
    print("-" * 78 + "\n\nSUMMARY:      ( time unit: second )")


def bqueues(cluster, words):
    for name, limits in QUEUES.items():
        default = "  This is the default queue." if name == next(iter(QUEUES)) else ""
        print(f"\nQUEUE: {name}\n  -- No description provided.{default}\n\nPARAMETERS/STATISTICS\n"
              "PRIO NICE STATUS          MAX JL/U JL/P JL/H NJOBS  PEND   RUN SSUSP USUSP  RSV\n"
              " 30   20  Open:Active       -    -    -    -     0     0     0     0     0    0\n\n"
              "DEFAULT LIMITS:\n RUNLIMIT\n 10.0 min\n\n"
              f"MAXIMUM LIMITS:\n RUNLIMIT\n {limits['seconds'] / 60:.1f} min\n\n"
              f" TASKLIMIT\n {limits['cores']}\n\n MEMLIMIT\n {limits['mem'] >> 30} G\n\n"
              "USERS: all\nHOSTS:  all")


def bhosts(cluster, words):
    taken = {HOSTS[0]: sum(job["cores"] for job in cluster.jobs if job["state"] == "running")}
    print_json("bhosts", "HOSTS", [
        {"HOST_NAME": host, "STATUS": "ok", "MAX": str(HOST_CORES), "NJOBS": str(taken.get(host, 0))}
        for host in HOSTS])


def lshosts(cluster, words):
    if words == ["-gpu"]:
        print("HOST_NAME   gpu_id       gpu_model   gpu_driver   gpu_factor      numa_id")
        for host in HOSTS:
            for gpu in range(HOST_GPUS):
                print(f"{'' if gpu else host:12}{gpu:6}       TeslaV100       418.67          7.0       0")
        return
    print("HOST_NAME      type    model  cpuf ncpus maxmem maxswp server RESOURCES")
    for host in HOSTS:
        print(f"{host:12} X86_64   PC6000 116.1 {HOST_CORES:5} {HOST_MEM >> 30:5}G     4G    Yes ()")


def bparams(cluster, words):
    print("\tMAX_JOB_ARRAY_SIZE = 1000\n\tRESOURCE_RESERVE_PER_TASK = N\n\tCLEAN_PERIOD = 3600")


def lsid(cluster, words):
    print("IBM Spectrum LSF Standard 10.1.0.0\n\nMy cluster name is lsf1\nMy master name is login1")


COMMANDS = {command.__name__: command
            for command in (bsub, bjobs, bkill, bstop, bresume, bmod, bacct, bqueues, bhosts, lshosts, bparams, lsid)}
