"""What the stand-ins for PBS and Torque share."""

import os
import sys

from .core import QUEUES, USER, Refusal, elapsed, over_limits, own_environment, parse_indices, set_hold

SERVER = "pbs1"
LIMIT = "Job violates queue and/or server resource limits"


def unreachable(name):
    return Refusal(f"Connection refused\n{name}: cannot connect to server {SERVER} (errno=15010)",
                   255 if name == "qstat" else 162)


def read_options(words, valued):
    """The options by letter, the resources of every -l, and the operands."""
    options, resources, words = {}, {}, list(words)
    while words and words[0].startswith("-"):
        word = words.pop(0)
        value = (word[2:] or words.pop(0)) if word[1] in valued else word[2:]
        options[word[1]] = value
        if word[1] == "l":
            resources.update(item.partition("=")[::2] for item in value.split(","))
    return options, resources, words


def size(text):
    digits = text.rstrip("kmgtb")
    if not digits.isdigit():
        raise Refusal("qsub: Illegal attribute or resource value", 166)
    return int(digits) << 10 * "bkmgt".index(text[len(digits):][:1] or "b")


def seconds(text):
    return sum(int(part) * 60 ** power for power, part in enumerate(reversed(text.split(":"))))


def clock(total):
    return f"{int(total) // 3600:02}:{int(total) // 60 % 60:02}:{int(total) % 60:02}"


def groups(text):
    """[(2, {"ppn": "8"})] from "2:ppn=8"."""
    parts = [group.split(":") for group in text.split("+")]
    return [(int(count), dict(item.partition("=")[::2] for item in rest)) for count, *rest in parts]


def job_id(job, whole=False):
    index = "" if job["index"] is None else "[]" if whole else f"[{job['index']}]"
    return f"{job['number']}{index}.{SERVER}"


def named(cluster, text):
    """An array is known only with its brackets."""
    number, bracket, index = text.split(".")[0].rstrip("]").partition("[")
    jobs = cluster.find(int(number), [int(index)] if index else None) if number.isdigit() else []
    return [job for job in jobs if (job["index"] is not None) == bool(bracket)]


def submit(cluster, options, resources, array, index_variable, amounts):
    queue = options.get("q", next(iter(QUEUES)))
    if queue not in QUEUES:
        raise Refusal("qsub: Unknown queue", 170)
    if " " in options.get("N", ""):
        raise Refusal("qsub: illegal -N value", 2)
    request = amounts(resources, queue)
    if over_limits(queue, request["cores"], request["mem"], request["seconds"]):
        raise Refusal(f"qsub: {LIMIT}", 188)
    ranges, _, throttle = array.partition("%")
    indices = parse_indices(ranges) if ranges else None
    if cluster.is_full(len(indices or [None])):
        raise Refusal("qsub: would exceed queue generic's per-user limit", 38)
    name, own = options.get("N", "STDIN"), own_environment()
    variables = {"PBS_O_WORKDIR": os.getcwd(), "PBS_O_QUEUE": queue}
    for item in filter(None, options.get("v", "").split(",")):
        key, stated, value = item.partition("=")
        variables[key] = value if stated else own.get(key, "")

    def describe(job):
        # As on a real node, a job gets none of the submitter's variables, and starts elsewhere.
        environment = {"PATH": "/usr/bin:/bin", "HOME": cluster.folder, "USER": USER, **variables,
                       "PBS_JOBID": job_id(job), "PBS_JOBNAME": name, "NCPUS": str(job["cores"])}
        if indices:
            environment[index_variable] = str(job["index"])
        mark = "." if index_variable == "PBS_ARRAY_INDEX" else "-"
        tail = f"{job['number']}{mark}{job['index']}" if indices else job["number"]
        out, err = (os.path.abspath(options.get(stream, f"{name}.{stream}{tail}")) for stream in "oe")
        return {"environment": environment, "output": [out, out if options.get("j") == "oe" else err]}

    number = cluster.add(sys.stdin.buffer.read(), indices, describe, name=name, queue=queue,
                         account=options.get("A"), resources=resources, variables=variables,
                         directory=cluster.folder, state="held" if "h" in options else "queued",
                         throttle=int(throttle) if throttle else None, **request)
    if cluster.settings["lose_reply"]:
        raise Refusal("qsub: Failed to recv data from background qsub")
    print(job_id(cluster.find(number)[0], whole=True))


def each_id(cluster, command, ids, act):
    """A bad id does not stop the others, and the last error is the exit status."""
    status = 0
    for text in ids:
        jobs = named(cluster, text)
        try:
            if not jobs:
                raise Refusal("Unknown Job Id", 153)
            act(text, jobs)
        except Refusal as refusal:
            print(f"{command}: {refusal} {text}", file=sys.stderr)
            status = refusal.status
    return status


def qhold(cluster, words):
    return each_id(cluster, "qhold", words, lambda _, jobs: set_hold(jobs, True))


def qrls(cluster, words):
    return each_id(cluster, "qrls", words, lambda _, jobs: set_hold(jobs, False))


def reshape(jobs, amounts, queue=None, resources=(), account=None):
    waiting = [job for job in jobs if job["state"] in ("queued", "held")]
    if not waiting:
        raise Refusal("Request invalid for state of job", 168)
    for job in waiting:
        target, wanted = queue or job["queue"], {**job["resources"], **dict(resources)}
        if target not in QUEUES:
            raise Refusal("Unknown queue", 170)
        request = amounts(wanted, target)
        if over_limits(target, request["cores"], request["mem"], request["seconds"]):
            raise Refusal(LIMIT, 188)
        job.update(request, queue=target, resources=wanted, account=account or job["account"])


def select(cluster, options, finished):
    jobs = [job for job in cluster.jobs if finished or job["state"] != "ended"]
    for text in dict.fromkeys(job_id(job, whole=True) for job in jobs if options.get("u", USER) == USER):
        print(text)


def print_record(heading, attributes):
    print(heading)
    for key, value in attributes.items():
        if value is not None:
            print(f"    {key} = {value}")
    print()


def print_queues(cores_resource):
    for name, limits in QUEUES.items():
        print_record(f"Queue: {name}", {
            "queue_type": "Execution", "resources_max.mem": f"{limits['mem'] >> 30}gb",
            f"resources_max.{cores_resource}": limits["cores"],
            "resources_max.walltime": clock(limits["seconds"]), "resources_default.walltime": "00:10:00",
            "enabled": True, "started": True})


def print_server(attributes):
    print_record(f"Server: {SERVER}", {"server_state": "Active", "default_queue": next(iter(QUEUES)),
                                       "query_other_jobs": True, **attributes})


def common_attributes(job, stamp):
    return {"Job_Name": job["name"], "Job_Owner": f"{job['user']}@{SERVER}", "queue": job["queue"],
            "Account_Name": job["account"], "ctime": stamp(job["submitted"]),
            "mtime": stamp(job["ended"] or job["submitted"]), "etime": stamp(job["submitted"]),
            "Hold_Types": "u" if job["state"] == "held" else "n",
            **{f"Resource_List.{key}": value for key, value in job["resources"].items()},
            "Resource_List.nodect": job["nodes"], "Resource_List.walltime": clock(job["seconds"]),
            "Variable_List": ",".join(f"{key}={value}" for key, value in job["variables"].items())}


def usage_attributes(job):
    return {"resources_used.cput": clock(job.get("cpu", 0)),
            "resources_used.mem": f"{job.get('peak_kb', 0)}kb",
            "resources_used.walltime": clock(elapsed(job))}
