"""rq-submit --each, and the `after` column."""

import csv
import io

import pytest

from harness import M, SMALL

SHEET = "sample,reads,Batch No\ns1,a.fq,007\ns2,b.fq,1e3\n"
ODD = ["a b", "it's", '"q"', "$(touch ran)", "`touch ran`", "; touch ran", "*", "{sample}", "%j", "a\\", "x=1", "é\n2"]


def test_a_three_stage_pipeline_is_three_commands(site):
    site.use_site('[class.sort]\nmem = "100M + 100 * input"')
    site.write("samples.csv", SHEET)
    each = ["--time", "5m", "--each", "samples.csv"]
    commands = [
        [*each, "--mem", "200M", "--key", "align-{sample}", "--name", "{reads}", "-o", "logs/{sample}", "--",
         "sh", "-c", "echo {Batch No}; head -c 2M /dev/zero >{sample}.bam"],
        [*each, "--class", "sort", "--key", "sort-{sample}", "--after", "key=align-{sample}", "--input",
         "{sample}.bam", "--", "cp", "{sample}.bam", "{sample}.sorted"],
        [*SMALL, "--key", "merge", "--after", "key=sort-*", "--", "sh", "-c", "cat *.sorted >all"]]
    assert [site.submit_all(*command) for command in commands] == [[1, 2], [3, 4], [5]]
    jobs = site.wait(1, 2, 3, 4, 5)
    assert [job["name"] for job in jobs[:2]] == ["a.fq", "b.fq"]
    assert [site.read("logs/s1"), site.read("logs/s2")] == ["007\n", "1e3\n"]
    assert [job["input_bytes"] for job in jobs[2:4]] == [2 * M] * 2 and jobs[2]["mem_bytes"] >= 300 * M
    assert (site.home / "all").stat().st_size == 4 * M
    assert [site.submit_all(*command) for command in commands] == [[1, 2], [3, 4], [5]]


@pytest.mark.parametrize("command", [
    ["printf", "%s", "{value}"],
    ["sh", "-c", "printf %s {value}"],
    ["bash", "-ec", 'printf %s "{value}"'],
    ["env", "sh", "-c", "printf %s '{value}'"],
    ["bash", "-o", "pipefail", "-c", 'printf %s "$(printf %s {value})"']], ids=range(5))
def test_a_value_is_text_wherever_it_stands(local, command):
    sheet = io.StringIO()
    csv.writer(sheet).writerows([("n", "value"), *enumerate(ODD)])
    local.submit_all("--each", "-", "--key", "{value}", "-o", "{n}.out", "--wait", "--", *command,
                     stdin=sheet.getvalue())
    assert [local.read(f"{n}.out") for n in range(len(ODD))] == ODD == [job["key"] for job in local.jobs()]
    assert not (local.home / "ran").exists()


def test_other_braces_are_left_alone(local):
    local.submit_all("--each", "-", "-o", "{sample}", "--wait", "--", "echo", "${HOME} {print $1} {1..3} {} {{reads}}",
                     stdin=SHEET)
    assert local.read("s1") == "${HOME} {print $1} {1..3} {} {reads}\n"


@pytest.mark.parametrize("sheet", [
    SHEET.replace(",", "\t"), SHEET.replace(",", ";").replace("sample", "SAMPLE"), f"Run 12\n\n{SHEET}\n,,\n",
    "[Header]\nDate,2026-01-01\n\n[Data]\n" + SHEET,
    '{"sample": "s1", "Batch No": "007"}\n{"sample": "s2", "Batch No": "1e3"}\n'], ids=range(5))
def test_a_sheet_reads_alike_however_it_was_saved(local, sheet):
    jobs = local.records("rq-submit", "--each", "-", "--key", "{sample}-{batch_no}", "--", "true", stdin=sheet)
    assert [job["key"] for job in local.jobs(*[job["id"] for job in jobs])] == ["s1-007", "s2-1e3"]


@pytest.mark.parametrize("words, said", [
    (["--", "echo", "{sample}", "{raeds}"], "reads"), (["--", "echo", "sample"], "in braces"),
    (["--after", "key={sample}", "--", "true"], "no job matches"),
    (["--input", "{reads}", "--", "true"], "a.fq")])
def test_a_mistake_submits_nothing(local, words, said):
    assert said in local.run("rq-submit", "--each", "-", *words, stdin=SHEET, status=2).stderr
    assert local.jobs() == []


def test_one_key_for_a_sheet_knows_its_rows_by_content(local):
    each = ["--each", "-", "--key", "run", "--", "echo", "{sample}"]
    assert local.submit_all(*each, stdin=SHEET) == [1, 2]
    assert local.submit_all(*each, stdin=SHEET.replace("s1,", "s0,c.fq,5\ns1,")) == [3, 1, 2]


def test_rows_wait_for_earlier_rows(local):
    rows = "key,after,after_any,command\na,,,sleep 1; touch a\nb,a,,cp a b; false\nc,b,,true\nd,,b,cp b d\n"
    local.submit_all("--batch", "-", "--wait", stdin=rows, status=7)
    assert [job["state"] for job in local.jobs()] == ["completed", "failed", "cancelled", "completed"]


def test_a_child_waits_for_an_input_that_its_parent_did_not_write(local):
    parent = local.submit("--wait", "--", "true")
    child = local.submit("--after", parent, "--input", "late.bam", "--", "true")
    assert "late.bam" in local.run("rq-watch", "--quiet").stdout and local.job(child)["state"] == "deferred"
    local.write("late.bam", "four")
    assert local.wait(child)[0]["input_bytes"] == 4
