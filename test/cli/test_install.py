"""What cmake --install and CPack deliver: commands, manual, module file and completions."""

import os
import pty
import re
import select
import shlex
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from fixtures import SCHEDULER_COMMANDS, public_folder
from harness import SOURCE

BUILD = Path(os.environ.get("RQ_BIN") or SOURCE / "build/bin").parent
COMMANDS = ["rq-match", "rq-submit", "rq-usage", "rq-watch"]


def tool(path):
    return shutil.which(path) or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {path}")


@pytest.fixture(scope="session")
def prefix():
    """An installation that was moved afterwards."""
    folder = public_folder()
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "first"], check=True)
    yield (folder / "first").rename(folder / "moved")
    shutil.rmtree(folder)


@pytest.fixture
def installed(rq, prefix):
    rq.env["PATH"] = rq.env["PATH"].replace(f":{rq.bin}:", f":{prefix}/bin:")
    return rq


def test_the_quickstart_runs_jobs_and_leaves_nothing_behind(rq):
    rq.shim("sbatch", "touch ~/called")
    out = rq.run(SOURCE / "share/quickstart", env={"RQ_BIN": str(rq.bin)}).stdout
    listing, usage = out.split("$ rq-usage jobs\n")[1].split("$ rq-usage --by queue\n")
    assert listing.count("completed") == 3
    assert re.search(r"^small +2 ", usage, re.M) and re.search(r"^large +1 ", usage, re.M)
    assert [path.name for path in rq.home.iterdir()] == ["shims"]


def test_an_installation_has_the_manual_and_the_examples_but_no_build_scripts(prefix):
    pages = {page.name for page in prefix.glob("share/man/man*/*") if page.parent.name[-1] == page.name[-1]}
    assert pages == {page.name for page in SOURCE.glob("man/*.[1-8]")} != set()
    for_building = {"CMakeLists.txt", "build", "completions", "modulefile", "quickstart"}
    assert set(os.listdir(prefix / "share/rq")) == set(os.listdir(SOURCE / "share")) - for_building


def test_an_installation_has_the_front_ends_and_hooks_that_run(installed, prefix):
    installed.profile('[site]\nscheduler = "local"')
    out = installed.run("rq-submit", "--intercept", "--wait", "--", "sh", "-c", "command -v sacct; sbatch --wrap true")
    assert out.stdout.splitlines()[0] == f"{prefix}/libexec/rq/slurm/sacct"
    assert sorted(os.listdir(prefix / "bin")) == COMMANDS
    hook = prefix / "share/rq/snakemake/rq-snakemake-status"
    assert installed.run(hook, out.stdout.split()[-1]).stdout == "success\n"


def check_that_packs_and_workflows_need_only(prefix, rq):
    """Each job says which programs served it. None may be the build's, which a cluster does not have."""
    rq.profile('[site]\nscheduler = "local"')
    submit = ["env", "PATH=/usr/bin:/bin", prefix / "bin/rq-submit", "--wait", "--mem", "200M"]
    agent = "readlink /proc/$PPID/exe"
    rq.run(*submit, "--pack", "5m", "--count", 2, "-o", "task%a", "--", "sh", "-c", agent)
    manager = 'readlink -f "$(command -v sbatch)"; sbatch -o step --wrap "$0"'
    front_end = rq.run(*submit, "--intercept", "--", "sh", "-c", manager, "echo $RQ_MEM_MB").stdout.splitlines()[0]
    assert [rq.read(name) for name in ("task0", "task1")] == [f"{prefix}/libexec/rq/rq-agent\n"] * 2
    assert front_end == f"{prefix}/bin/rq-submit" and rq.read("step") == "200\n"


def test_an_installation_runs_packed_and_intercepted_jobs(rq, prefix):
    check_that_packs_and_workflows_need_only(prefix, rq)


@pytest.mark.unsanitized
def test_the_tarball_runs_a_job_from_anywhere_with_no_environment(rq):
    if not (BUILD / "CPackConfig.cmake").exists():
        pytest.skip("only a static build has a tarball")
    subprocess.run(["cpack", "-B", rq.home], cwd=BUILD, check=True)
    (tarball,) = rq.home.glob("rq-*.tar.gz")
    with tarfile.open(tarball) as archive:
        archive.extractall(rq.home / "some where")
    (programs,) = rq.home.glob("some where/rq-*/bin")
    for command in COMMANDS:
        segments = rq.run(tool("readelf"), "--program-headers", programs / command).stdout
        assert "LOAD" in segments and "INTERP" not in segments and "DYNAMIC" not in segments
    files = ["--profile", rq.profile('[site]\nscheduler = "local"'), "--ledger", rq.ledger]
    job = rq.run("env", "-i", programs / "rq-submit", *files, "--wait", "-o", "out", "--mem", "100M", "--",
                 "/bin/sh", "-c", "echo $RQ_MEM_MB").stdout.strip()
    assert rq.read("out") == "100\n"
    assert "completed" in rq.run("env", "-i", programs / "rq-usage", "jobs", *files, job).stdout
    rq.run("env", "-i", programs / "rq-submit", *files, "--intercept", "--wait", "--",
           "sbatch", "-o", "out2", "--mem=200", "--wrap", "echo $RQ_MEM_MB")
    assert rq.read("out2") == "200\n"
    check_that_packs_and_workflows_need_only(programs.parent, rq)


@pytest.mark.parametrize("linked", [False, True])
def test_the_module_file_finds_its_own_installation(rq, prefix, linked):
    folder = prefix / "share/modulefiles"
    if linked:
        (rq.home / "modules/rq").mkdir(parents=True)
        (rq.home / "modules/rq/1").symlink_to(next(folder.glob("rq/*")))
    script = """module() { eval "$("$0" bash "$@")"; }
        module load rq; command -v rq-watch; echo "$MANPATH"; module unload rq; command -v rq-watch"""
    out = rq.run("bash", "-c", script, tool("modulecmd"),
                 env={"MODULEPATH": str(rq.home / "modules" if linked else folder)}).stdout
    assert out.split() == [f"{prefix}/bin/rq-watch", f"{prefix}/share/man", f"{rq.bin}/rq-watch"]


def forms_of(rq):
    usage = " ".join(re.findall(r"^  rq-usage (.*)", rq.run("rq-usage", "--help").stdout, re.M))
    return re.findall(r"(?<![-\w])[a-z]+", usage)


def test_every_flag_is_in_the_manual(rq):
    manual = " ".join(page.read_text() for page in SOURCE.glob("man/*.[1-8]"))
    documented = set(re.findall(r"--[a-z][-a-z]*", re.sub(r"\\f.|\\[&%]", " ", manual).replace("\\-", "-")))
    missing = set()
    for words in [[command] for command in COMMANDS] + [["rq-usage", form] for form in forms_of(rq)]:
        flags = re.findall(r"^ +(?:-\w, *)?(--[-a-z]+)", rq.run(*words, "--help").stdout, re.M)
        assert "--ledger" in flags
        missing |= set(flags) - documented
    assert not missing


def typed(rq, prefix, shell, lines):
    """Types each line, tabs and all, into the real shell on a terminal, and returns what the lines became."""
    if shell == "bash":
        setup = f"PS1='ready> '; . {prefix}/share/bash-completion/completions/rq-submit"
        argv = ["bash", "--noprofile", "--rcfile", rq.write("bashrc", setup), "-i"]
    else:
        rq.write(".zshrc", f"""
            bindkey -e; fpath=({prefix}/share/zsh/site-functions $fpath)
            autoload -U compinit; compinit -uD""")
        argv = [tool("zsh"), "-d", "-i"]
    keys = "".join(f"{line}\x01echo >>typed \n" for line in lines) + "exit\n"
    terminal, far_end = pty.openpty()
    process = rq.start("setsid", "--ctty", *argv, stdin=far_end, stdout=far_end, stderr=far_end,
                       env={"TERM": "vt100", "PS1": "ready> "})
    os.close(far_end)
    screen = b""
    try:
        while select.select([terminal], [], [], 240)[0]:
            screen += os.read(terminal, 4096)
            if keys and b"ready> " in screen:
                keys = keys[os.write(terminal, keys.encode()):]
    except OSError:  # the shell has left
        pass
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
    assert (rq.home / "typed").exists(), screen.decode(errors="replace")
    return rq.read("typed").splitlines()


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_the_shell_completes_flags_forms_columns_queues_and_files(installed, prefix, shell):
    installed.profile('include = ["site.toml"]\n[queue."odd;name"]')
    installed.write(".config/rq/site.toml", "[queue.standard]")
    installed.write("other.toml", "[queue.special]")
    installed.write("script.sh", "")
    expected = {
        "rq-match --expl\t": "rq-match --explain",
        "rq-usage budg\t": "rq-usage budgets",
        "rq-usage jobs --columns name,core_h\t": "rq-usage jobs --columns name,core_hours",
        "rq-submit --queue=s\t": "rq-submit --queue=standard",
        "rq-submit --queue od\t": "rq-submit --queue odd;name",
        "rq-match --profile oth\t--queue s\t": "rq-match --profile other.toml --queue special",
        "rq-watch --color n\t": "rq-watch --color never",
        "rq-watch pac\t7": "rq-watch pack=7",
        "rq-submit --cancel workf\t1 state=pending,he\t": "rq-submit --cancel workflow=1 state=pending,held",
        "rq-usage waste queue=s\t": "rq-usage waste queue=standard",
        "rq-submit --hold scr\t": "rq-submit --hold script.sh",
        "rq-submit --cores 2 scr\t--dry-r\t": "rq-submit --cores 2 script.sh --dry-r",
    }
    assert typed(installed, prefix, shell, expected) == list(expected.values())


@pytest.mark.parametrize("wrong, typed_words", [("zzzz=1", []), ("state=zzzz", ["state"])])
def test_completion_offers_every_selector_key_and_state(installed, prefix, wrong, typed_words):
    known = installed.run("rq-usage", "jobs", wrong, status=2).stderr.rsplit(": ", 1)[1]
    offered = installed.run(prefix / "libexec/rq/candidates", "rq-watch", *typed_words, "").stdout
    assert set(re.findall(r"\w+", offered)) - {"all"} == set(re.findall(r"\w+", known))


@pytest.mark.parametrize("profile", [None, '[site]\nscheduler = "slurm"\ncommand_dir = "~/shims"'])
def test_completing_calls_no_scheduler_and_writes_nothing(installed, prefix, profile):
    for name in SCHEDULER_COMMANDS:
        installed.shim(name, "touch ~/called")
    if profile:
        installed.profile(profile.replace("~", str(installed.home)))
    before = set(installed.home.rglob("*"))
    lines = ["rq-submit --queue", "rq-match --queues -o", "rq-watch -o"]
    for line in lines + [f"rq-usage {form} -o" for form in forms_of(installed)]:
        offered = installed.run(prefix / "libexec/rq/candidates", *shlex.split(line), "").stdout
        assert offered or line.split()[1] in ("--queue", "backup", "import"), line
    assert set(installed.home.rglob("*")) == before
