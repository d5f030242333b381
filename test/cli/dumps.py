"""Makes sacct dumps with known answers."""

from datetime import datetime, timezone

COLUMNS = ["JobID", "JobName", "User", "Account", "Partition", "State", "Submit", "Start", "End", "ElapsedRaw",
           "AllocTRES", "Timelimit", "TotalCPU", "MaxRSS"]
HOUR = 3600


def epoch(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=timezone.utc).timestamp())


def stamp(seconds):
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S")


def row(job, start, hours, cores=1, gpus=0, wait=60, **cells):
    """One record. `start` is in UTC or epoch seconds. Keywords that name columns replace their cells."""
    began = epoch(start) if isinstance(start, str) else start
    seconds = round(hours * HOUR)
    return {"JobID": job, "JobName": "work", "User": "me", "Account": "proj", "Partition": "normal",
            "State": "COMPLETED", "Submit": stamp(began - wait), "Start": stamp(began),
            "End": "Unknown" if cells.get("State") == "RUNNING" else stamp(began + seconds),
            "ElapsedRaw": seconds, "AllocTRES": f"cpu={cores},gres/gpu={gpus},mem=4G,node=1",
            "Timelimit": "30-00:00:00", **cells}


def dump(rows, columns=COLUMNS):
    lines = [columns, *([str(cells.get(name, "")) for name in columns] for cells in rows)]
    return "".join("|".join(line) + "\n" for line in lines)


def load(rq, rows, *flags, columns=COLUMNS, **options):
    """Imports the rows, with "me" as the user, and gives (added, updated, known)."""
    (tally,) = rq.records("rq-usage", "import", "--user", "me", *flags, "-", stdin=dump(rows, columns),
                          **{"env": {"TZ": "UTC"}, **options})
    return tally["added"], tally["updated"], tally["known"]


def summary(rq, *flags):
    ranged = {"--since", "--until", "--period"} & set(flags)
    return rq.records("rq-usage", "summary", *flags, *([] if ranged else ["--since", "all"]))


def core_hours(rq, *flags):
    (total,) = summary(rq, *flags)
    return total["core_hours"]
