"""Users' text stays text, and files are read as people save them."""

import csv
import gzip
import io
import json
import os

import pytest

from dumps import dump, row
from harness import G, M, SMALL, until

AWKWARD = ["it's \"quoted\"", "$(touch pwned)`touch pwned`", "100%j%", "a|b", "-rf", "=1+1", "<script>x</script>",
           "\x1b[31m\x07red", "two\n#SBATCH --mem=99G\n#PBS -l mem=99gb\n#$ -t 1-9\n#BSUB -n 9\nqueue 9",
           "'; DROP TABLE job; --", "naïve ☃"]


def test_awkward_names_keys_paths_and_values_reach_the_job_as_they_are(site):
    folder = site.write("it's $(touch pwned) %j|é/empty", "").parent
    value = "\n".join(AWKWARD)
    site.use_site(f"[class.'*']\nenv = {{ FROM_CLASS = {json.dumps(value)} }}")
    save = 'printf %s "$1" >arg$RQ_ID; printf %s "$FROM_CLASS$FROM_USER" >env$RQ_ID; echo done'
    outputs = [f"out {number} {text.split('/')[0].replace('%', '')}" for number, text in enumerate(AWKWARD)]
    rows = [{"name": text, "key": text, "class": text, "user": text, "output": output,
             "command": ["sh", "-c", save, "sh", text]} for text, output in zip(AWKWARD, outputs)]
    options = {"cwd": folder, "env": {"FROM_USER": value}}
    jobs = site.submit_all(*SMALL, "--batch", "-", stdin="".join(json.dumps(row) + "\n" for row in rows), **options)
    alone = site.submit(*SMALL, "--name", value, "--output", "-it's $(x) é", "--", "echo", "done", **options)
    records = site.wait(*jobs, alone)
    assert [record["name"] for record in records] == [*AWKWARD, value]
    assert {(record["mem_bytes"], record["cores"]) for record in records} == {(200 * M, 1)}
    for job, text, output in zip(jobs, AWKWARD, outputs):
        seen = [(folder / name).read_text() for name in (f"arg{job}", f"env{job}", output)]
        assert seen == [text, value * 2, "done\n"]
    until(lambda: (folder / "-it's $(x) é").exists() and "done" in (folder / "-it's $(x) é").read_text())
    assert list(site.home.rglob("pwned")) == []


def test_awkward_text_controls_no_terminal_spreadsheet_or_query(local):
    for text in AWKWARD:
        local.submit(f"--name={text}", f"--class={text}", f"--user={text}", "--", "false")
    shown = [local.run("rq-watch", "--wait", "all", status=None)]
    shown += [local.run(*command.split()) for command in (
        "rq-watch", "rq-usage jobs", "rq-usage jobs 8", "rq-usage --by name,class,user", "rq-usage waste",
        "rq-usage sizing", "rq-usage jobs -P", "rq-usage jobs --csv", "rq-usage --html -")]
    shown += [local.run("rq-match", "--explain", f"--class={AWKWARD[7]}"),
              local.run("rq-submit", "--dry-run", f"--name={AWKWARD[7]}", "--", "echo", AWKWARD[7]),
              local.run("rq-match", f"--queue={AWKWARD[7]}", status=2)]
    for result in shown:
        assert not {"\x1b", "\x07"} & set(result.stdout + result.stderr), result.args
    assert "<script" not in local.run("rq-usage", "--html", "-").stdout
    cells = [cell for line in csv.reader(io.StringIO(local.run("rq-usage", "jobs", "--csv").stdout)) for cell in line]
    assert "'=1+1" in cells and not [cell for cell in cells if cell.startswith(("=", "-", "+", "@"))]
    lines = local.run("rq-usage", "jobs", "-P").stdout.splitlines()
    assert len(lines) == len(AWKWARD) + 1 and len({line.count("|") for line in lines}) == 1
    assert [job["name"] for job in local.jobs(f"name={AWKWARD[9]}")] == [AWKWARD[9]]


SAVED_AS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "blank rows": lambda text: text.replace("\n", "\n\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}
PROFILE = '[site]\nscheduler = "local"\n[queue."café"]\nmax_mem = "3G"\n'
BATCH = 'name,cores,mem,time\ncafé,2,1.5G,1h\nplain,1,1G,30m\n'
SCRIPT = "#!/bin/bash\n#SBATCH -c 2 -J café\n#SBATCH --mem=300M\necho é >seen\n"


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_every_kind_of_file_gives_the_clean_files_result(local, save):
    (queue,) = local.records("rq-match", "--queues", "--profile", local.write("p.toml", save(PROFILE)))
    assert (queue["queue"], queue["max_mem_bytes"]) == ("café", 3 * G)
    plans = local.records("rq-match", "--batch", local.write("rows", save(BATCH)))
    assert [(plan["cores"], plan["mem_bytes"], plan["time_s"]) for plan in plans] == [(2, 1536 * M, 3600), (1, G, 1800)]
    (job,) = local.wait(local.submit(local.write("job.sh", save(SCRIPT))))
    assert (job["name"], job["cores"], job["mem_bytes"], local.read("seen")) == ("café", 2, 300 * M, "é\n")
    local.run("rq-usage", "import", local.write("dump", save(dump([row(7, "2026-01-01T00:00", 3, JobName="é")]))))
    assert [(job["name"], job["core_hours"]) for job in local.jobs("source=others")] == [("é", 3)]


def test_a_batch_row_that_is_not_utf8_runs_on_the_file_that_it_names(local):
    local.write(os.fsdecode(b"caf\xe9.fq"), "reads\n")
    (job,) = local.submit_all("--batch", local.write("rows.csv", b"name,command\ncaf\xe9,cat caf\xe9.fq >seen\n"))
    (record,) = local.wait(job)
    assert (record["state"], record["name"], local.read("seen")) == ("completed", "caf\ufffd", "reads\n")


def test_a_profile_that_is_not_utf8_is_told_to_be_saved_as_such(local):
    said = local.run("rq-match", "--profile", local.write("p.toml", PROFILE.encode("latin-1")), status=2).stderr
    assert "save the file as UTF-8" in said and "quotes" not in said


def test_gzip_is_read_from_a_pipe_and_refused_when_cut_short(local):
    packed = gzip.compress(("cores\n" + "1\n" * 50_000).encode())
    pipe = 'cat "$0" | rq-match --batch - -P --noheader'
    assert local.run("sh", "-c", pipe, local.write("whole", packed)).stdout.count("\n") == 50_000
    assert "cut short" in local.run("sh", "-c", pipe, local.write("cut", packed[:-9]), status=2).stderr


@pytest.mark.parametrize("words, said", [
    (["--name=", "job.sh"], "--name needs a value"), (["--name", "", "job.sh"], "--name needs a value"),
    (["--name"], "--name needs a value"), (["--wait=no", "job.sh"], "--wait takes no value"),
    (["-hold_jid", "5", "job.sh"], "unknown flag '-hold_jid'"), (["-output", "job.sh"], "unknown flag '-output'"),
    (["--coers=2", "job.sh"], "unknown flag '--coers'; did you mean '--cores'?")])
def test_a_slip_in_a_flag_submits_nothing(local, words, said):
    local.write("job.sh", "#!/bin/sh\n")
    assert said in local.run("rq-submit", *words, status=2).stderr


def test_values_and_a_scripts_arguments_are_taken_as_typed(local):
    arguments = ["--help", "[a,b]", "", "--", "--name=", "-x"]
    script = local.write("job.sh", '#!/bin/sh\nprintf "%s\\n" "$@" >seen\n')
    names = ["[a,b]", "[[aa]]", "{}", "--", "--json", "a="]
    records = local.wait(*[local.submit("--name", name, script, *arguments) for name in names])
    assert [record["name"] for record in records] == names
    assert local.read("seen").splitlines() == arguments


@pytest.mark.parametrize("text", [
    "Runs for March;;;\n\nName;CPUs;Memory;Wall Time\ncafé;2;1,5G;01:00:00\n;;;\nplain;1;1 GB;30m\n",
    ' NAME \tCores\tmem\twalltime\n"caf\né"\t2\t1536M\t60m\nplain\t1\t1g\t0.5h',
])
def test_a_spreadsheets_batch_gives_the_clean_files_result(local, text):
    saved, clean = (local.records("rq-match", "--batch", "-", stdin=rows) for rows in (text, BATCH))
    assert saved == clean


@pytest.mark.parametrize("cell", ['"{}"', " {}"], ids=["quoted", "padded"])
def test_a_dump_that_another_program_has_saved_again_gives_the_same_job(local, cell):
    lines = dump([row(7, "2026-01-01T00:00", 3, ElapsedRaw=10800, AllocTRES="cpu=2.0")]).splitlines()
    text = "".join("|".join(map(cell.format, line.split("|"))) + "\n" for line in lines)
    local.run("rq-usage", "import", "-", stdin=text)
    assert [(job["job_id"], job["name"], job["core_hours"]) for job in local.jobs()] == [("7", "work", 6)]


def test_seconds_that_a_data_frame_wrote_with_a_point_are_read(local):
    local.run("rq-usage", "import", "-", stdin=dump([row(7, "2026-01-01T00:00", 3, ElapsedRaw="7200.0")]))
    assert local.job(1)["core_hours"] == 2


def test_core_hours_are_unknown_where_a_dump_has_no_cores(local):
    local.run("rq-usage", "import", "-", stdin=dump([row(7, "2026-01-01T00:00", 3, AllocTRES="mem=1G")]))
    assert local.job(1)["core_hours"] is None and local.sql("SELECT core_hours FROM jobs") == [(None,)]


@pytest.mark.parametrize("text, said", [('mem\n"1,500M"\n', "1500"), ("mem\n4096\n", "unit"), ("time\n10:00\n", "10h"),
                                        ("coers\n1\n", "did you mean 'cores'"), ("cpus,cores\n1,2\n", "cores")])
def test_an_ambiguous_batch_is_refused_with_the_cause(local, text, said):
    assert said in local.run("rq-match", "--batch", "-", stdin=text, status=2).stderr
