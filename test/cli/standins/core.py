"""What the stand-ins share: state in a folder, and a small scheduler that runs the jobs."""

import fcntl
import json
import os
import pwd
import signal
import sys
import time

USER = pwd.getpwuid(os.getuid()).pw_name
GIB = 1 << 30
HOSTS = ["node1", "node2"]
HOST_CORES = 32
HOST_MEM = 128 * GIB
HOST_GPUS = 2
# Limits are on a job's totals. The first queue is the default.
QUEUES = {
    "short": {"cores": 8, "mem": 32 * GIB, "seconds": 3600},
    "long": {"cores": 64, "mem": 256 * GIB, "seconds": 120 * 3600},
}
SETTINGS = {
    "history": True,      # finished jobs stay listed, until forget()
    "paused": False,      # nothing starts
    "down": False,        # every command fails to connect
    "lose_reply": False,  # a submission is queued, and then its command fails
    "max_queued": None,   # more jobs than this are refused
    "time_scale": 1,      # time limits are multiplied by this
}
COMMAND = """#!/usr/bin/python3 -ES
import sys
sys.path.insert(0, {package!r})
from standins import {dialect}, core
core.main({dialect}, {folder!r})
"""


class Refusal(Exception):
    """Ends a command with a message and an exit status."""

    def __init__(self, message, status=1):
        super().__init__(message)
        self.status = status


class Cluster:
    """The state, locked for as long as the `with` lasts."""

    def __init__(self, folder):
        self.folder = folder

    def __enter__(self):
        self.lock = open(f"{self.folder}/lock", "w")
        fcntl.flock(self.lock, fcntl.LOCK_EX)
        with open(f"{self.folder}/state.json") as file:
            self.saved = file.read()
        self.state = json.loads(self.saved)
        self.settings = self.state["settings"]
        self.jobs = self.state["jobs"]
        return self

    def __exit__(self, *error):
        starting = self.choose()
        if not self.settings["history"]:
            # Tasks stay for as long as their array does.
            live = {job["number"] for job in self.jobs if job["state"] != "ended"}
            self.jobs[:] = [job for job in self.jobs if job["number"] in live]
        text = json.dumps(self.state)
        if text != self.saved:
            with open(f"{self.folder}/state.new", "w") as file:
                file.write(text)
            os.rename(f"{self.folder}/state.new", f"{self.folder}/state.json")
        self.lock.close()
        for job in starting:
            detach(self.folder, job)

    def choose(self):
        starting = []
        running = [job for job in self.jobs if job["state"] == "running"]
        for job in self.jobs:
            if job["state"] != "queued" or self.settings["paused"]:
                continue
            siblings = sum(other["number"] == job["number"] for other in running)
            busy = sum(other["cores"] for other in running)
            if busy + job["cores"] > HOST_CORES * len(HOSTS) or siblings == job["throttle"]:
                continue
            job.update(state="running", started=time.time(), scale=self.settings["time_scale"])
            running.append(job)
            starting.append(job)
        return starting

    def is_full(self, more):
        most = self.settings["max_queued"]
        return most is not None and sum(job["state"] != "ended" for job in self.jobs) + more > most

    def add(self, script, indices, describe, **request):
        """Queues a job or an array. `describe` gives each task its `environment` and `output`."""
        self.state["last_number"] += 1
        number = self.state["last_number"]
        with open(f"{self.folder}/{number}.sh", "wb") as file:
            file.write(script)
        for index in indices or [None]:
            job = {"number": number, "index": index, "state": "queued", "user": USER, "throttle": None,
                   "submitted": time.time(), "started": None, "ended": None, "cause": None, "pid": None,
                   **request}
            job.update(describe(job))
            self.jobs.append(job)
        return number

    def find(self, number, indices=None):
        return [job for job in self.jobs
                if job["number"] == number and (indices is None or job["index"] in indices)]

    def kill(self, job):
        if job["state"] == "ended":
            return
        job["cause"] = "cancelled"
        if job["state"] != "running":
            job.update(state="ended", ended=time.time())
        elif job["pid"]:
            signal_group(job["pid"], signal.SIGTERM)


def set_hold(jobs, held):
    for job in jobs:
        if job["state"] in ("queued", "held"):
            job["state"] = "held" if held else "queued"


def signal_group(pid, number):
    try:
        os.killpg(pid, number)
    except ProcessLookupError:
        pass


def over_limits(queue, cores, mem, seconds):
    limits = QUEUES[queue]
    return cores > limits["cores"] or (mem or 0) > limits["mem"] or (seconds or 0) > limits["seconds"]


def elapsed(job):
    return int(job["ended"] or time.time()) - int(job["started"])


def own_environment():
    """As it was given, before Python changed the locale in it."""
    with open("/proc/self/environ", "rb") as file:
        entries = os.fsdecode(file.read()).split("\0")
    return dict(entry.split("=", 1) for entry in entries if "=" in entry)


def parse_indices(text):
    indices = []
    for item in text.split(","):
        bounds, _, step = item.partition(":")
        first, _, last = bounds.partition("-")
        indices += range(int(first), int(last or first) + 1, int(step or 1))
    return indices


def detach(folder, job):
    sys.stdout.flush()
    sys.stderr.flush()
    if os.fork():
        return
    try:
        os.setsid()
        null = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(null, stream)
        shepherd(folder, job)
    finally:
        os._exit(0)


def become(folder, job):
    try:
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.chdir(job["directory"])
        for stream, path in zip((1, 2), job["output"]):
            os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), stream)
        os.execve("/bin/bash", ["bash", f"{folder}/{job['number']}.sh"], job["environment"])
    finally:
        os._exit(127)


def shepherd(folder, job):
    def stored(cluster):
        return cluster.find(job["number"], [job["index"]])[0]

    pid = os.fork()
    if pid == 0:
        os.setpgid(0, 0)
        become(folder, job)
    try:
        os.setpgid(pid, pid)
    except PermissionError:
        pass  # It has done so itself, and started.
    with Cluster(folder) as cluster:
        stored(cluster)["pid"] = pid
        if stored(cluster)["cause"]:
            signal_group(pid, signal.SIGTERM)
    late = []
    signal.signal(signal.SIGALRM, lambda *_: (late.append(True), signal_group(pid, signal.SIGTERM)))
    signal.setitimer(signal.ITIMER_REAL, (job["seconds"] or 0) * job["scale"])
    _, status, usage = os.wait4(pid, 0)
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal_group(pid, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(status)
    with Cluster(folder) as cluster:
        stored(cluster).update(state="ended", ended=time.time(), code=code if code >= 0 else 128 - code,
                               cpu=usage.ru_utime + usage.ru_stime, peak_kb=usage.ru_maxrss,
                               cause=stored(cluster)["cause"] or ("timeout" if late else None))


def main(dialect, folder):
    name, words = os.path.basename(sys.argv[0]), sys.argv[1:]
    with open(f"{folder}/calls", "a") as file:
        file.write(json.dumps([name, *words]) + "\n")
    sys.stdout.reconfigure(errors="surrogateescape")
    try:
        with Cluster(folder) as cluster:
            if cluster.settings["down"] and words != ["--version"]:
                raise dialect.unreachable(name)
            status = dialect.COMMANDS[name](cluster, words)
    except Refusal as refusal:
        print(refusal, file=sys.stderr)
        status = refusal.status
    sys.exit(status)


class Standin:
    """A test's handle on one: `Standin("pbs", folder).bin` holds its commands."""

    def __init__(self, dialect, folder):
        self.folder = str(folder)
        self.bin = f"{self.folder}/bin"
        os.makedirs(self.bin)
        with open(f"{self.folder}/state.json", "w") as file:
            json.dump({"settings": SETTINGS, "jobs": [], "last_number": 100}, file)
        package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
        for name in __import__(dialect, globals(), level=1).COMMANDS:
            with open(f"{self.bin}/{name}", "w") as file:
                file.write(COMMAND.format(package=package, dialect=dialect, folder=self.folder))
            os.chmod(f"{self.bin}/{name}", 0o755)

    def set(self, **settings):
        assert settings.keys() <= SETTINGS.keys()
        with Cluster(self.folder) as cluster:
            cluster.settings.update(settings)

    def jobs(self):
        with Cluster(self.folder) as cluster:
            return cluster.jobs

    def calls(self, name):
        """The arguments of each call of a command so far."""
        with open(f"{self.folder}/calls", "a+") as file:
            file.seek(0)
            return [call[1:] for call in map(json.loads, file) if call[0] == name]

    def wait(self, seconds=60):
        """Until every job has ended."""
        deadline = time.monotonic() + seconds
        while any(job["state"] != "ended" for job in self.jobs()):
            assert time.monotonic() < deadline, "the stand-in's jobs did not end"
            time.sleep(0.1)

    def forget(self):
        with Cluster(self.folder) as cluster:
            cluster.jobs[:] = [job for job in cluster.jobs if job["state"] != "ended"]

    def stop(self):
        with Cluster(self.folder) as cluster:
            for job in cluster.jobs:
                cluster.kill(job)
                if job["state"] == "running" and job["pid"]:
                    signal_group(job["pid"], signal.SIGKILL)
        self.wait()
