"""Runs the manual's examples as a reader would, so that they cannot go stale.

An `sh` block holds commands. A `console` block holds commands after `$ `, each with the output
that it must print, where `...` stands for any text. A block that follows "Save this as `NAME`:"
or "Add this to `NAME`:" goes into that file. A size may be off by one in its last digit.
"""

import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import pytest

from litesmith.core import manifest
from litesmith.system import console
from tests.support import builds
from tests.support.origins import commit_all, git

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
CLONE = "path/to/clone"
REMOTE = "git@github.com:acme/digits.git"
SIZE = re.compile(r"(\d+(?:\.\d+)?) ([kMG])B")
POWERS_OF_TEN = {"k": 3, "M": 6, "G": 9}

# The commands that no test here runs, and why. Those of litesmith are still parsed.
NEVER_RUN = {
    "nox": "It would run these tests again.",
    "litesmith device --ssh pi@raspberrypi": "It needs a board. tests/e2e/device has a stand-in.",
    "litesmith release check": "It asks GitHub. test_release.py has it ask Gitea.",
    "litesmith release publish": "It needs GitHub. test_release.py publishes to Gitea.",
}
# The programs that only the slow tests run, and why.
SLOW_PROGRAMS = {
    "pip": "It installs packages.",
    "nox": "It installs the tool into an environment of its own.",
    "python": "Its script needs the wheel that pip installed.",
}

on_the_manuals_host = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"),
    reason="the manual shows a shell and output of x86-64 Linux",
)
quickly_and_in_full = pytest.mark.parametrize(
    "in_full",
    [pytest.param(False, id="quick"), pytest.param(True, id="full", marks=pytest.mark.slow)],
)


@dataclass(frozen=True)
class Command:
    line: str
    shown_output: str = ""


@dataclass(frozen=True)
class Edit:
    name: str
    text: str
    append: bool

    def apply(self):
        with Path(self.name).open("a" if self.append else "w", encoding="utf-8") as file:
            file.write(self.text)


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def steps_in(text):
    """The commands and the edits of files in some Markdown, in order."""
    steps = []
    parts = re.split(r"(?ms)^```(\w*)\n(.*?)^```$", text)
    for before, language, body in zip(parts[:-1:3], parts[1::3], parts[2::3], strict=True):
        edit = re.search(r"(Save this as|Add this to) `(\S+)`:$", " ".join(before.split()))
        if edit:
            steps.append(Edit(edit[2], body, append=edit[1] == "Add this to"))
        elif language == "sh":
            steps += [Command(re.sub(r"\s+#.*", "", line)) for line in body.splitlines()]
        elif language == "console":
            steps += [Command(*part.split("\n", 1)) for part in re.split(r"(?m)^\$ ", body)[1:]]
    return steps


def commands_in(text):
    return [step for step in steps_in(text) if isinstance(step, Command)]


def byte_count(size):
    """A size such as "0.84 MB", as a number that knows its last digit."""
    number, prefix = SIZE.fullmatch(size).groups()
    return Decimal(number).scaleb(POWERS_OF_TEN[prefix])


def is_near(shown, actual):
    return abs(shown - actual) <= 10 ** shown.as_tuple().exponent


def comparable(output):
    """The output without its spacing or what varies between CPUs, and with sizes as <bytes>."""
    output = SIZE.sub(lambda size: f"<{byte_count(size[0]):f}>", output)
    output = re.sub(r"(agrees with \S+ \S+) \(.*?\)", r"\1", output)
    return "".join(output.split())


def is_shown_by(shown, printed):
    pattern = ".*".join(re.escape(comparable(part)) for part in shown.split("..."))
    match = re.fullmatch(re.sub(r"<\d+>", r"<(\\d+)>", pattern), comparable(printed))
    sizes = (byte_count(size[0]) for size in SIZE.finditer(shown))
    return match is not None and all(map(is_near, sizes, map(int, match.groups())))


def sizes_in_row(name):
    """The sizes in the first row of performance.md that has this name."""
    row = re.search(rf"(?m)^\| {name} \|.*", read("docs/performance.md"))[0]
    return [byte_count(size[0]) for size in SIZE.finditer(row)]


def library_size(built):
    return builds.library(built).stat().st_size


def shell(line):
    done = subprocess.run(line, shell=True, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout, done.stderr


def copy_the_models():
    Path("models").mkdir()
    for name in ("digits.tflite", "dense.tflite"):
        shutil.copy(ROOT / "examples" / name, "models")


@pytest.fixture
def remote(tmp_path_factory, monkeypatch):
    """A bare repository that git uses in place of REMOTE. Git can reach nothing but files."""
    folder = tmp_path_factory.mktemp("remote")
    git(folder, "init", "--quiet", "--bare")
    settings = tmp_path_factory.mktemp("git") / "config"
    for key, value in {
        "user.name": "Test",
        "user.email": "test@localhost",
        f"url.{folder}.insteadOf": REMOTE,
    }.items():
        git(folder, "config", "--file", settings, key, value)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    for name in ("GITHUB_TOKEN", "GH_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture(scope="module")
def readers_python(tmp_path_factory):
    """The programs' folder of a new virtual environment. Its `pip` is uv's, which is quicker."""
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder)
    pip = folder / "bin" / "pip"
    uv = shlex.join([sys.executable, "-m", "uv", "pip"])
    pip.write_text(f'#!/bin/sh\nexec {uv} "$@" --python {shlex.quote(str(folder))}\n')
    pip.chmod(0o755)
    return folder / "bin"


@pytest.fixture
def follow(cli, request, monkeypatch):
    """Carries out the steps of some Markdown in the current folder.

    In full, each command goes to the shell as written, and `litesmith` is the one that the page
    installed. Otherwise SLOW_PROGRAMS are left out, and builds are only for this machine.
    """
    # Rounded as usual, a size could be off by half a digit more.
    monkeypatch.setattr(console, "size", lambda count: f"{count / 1000:.3f} kB")

    def run_quickly(line):
        program, *arguments = shlex.split(re.sub(r" --target \S+", "", line))
        if program != "litesmith":
            return shell(line)
        outcome = cli(*arguments)
        return outcome.code, outcome.out, outcome.err

    def follow(text, *, in_full=False):
        if in_full:
            # The tests' own programs come second, so that nox finds uv.
            first = [str(request.getfixturevalue("readers_python")), sysconfig.get_path("scripts")]
            monkeypatch.setenv("PATH", os.pathsep.join(first), prepend=os.pathsep)
            monkeypatch.delenv("PYTHONPATH", raising=False)
        for step in steps_in(text):
            if isinstance(step, Edit):
                step.apply()
                continue
            if step.line in NEVER_RUN or (not in_full and step.line.split()[0] in SLOW_PROGRAMS):
                continue
            line = step.line.replace(CLONE, shlex.quote(str(ROOT)))
            code, out, err = shell(line) if in_full else run_quickly(line)
            assert code == 0, f"{step.line}\n{out}{err}"
            if step.shown_output:
                assert is_shown_by(step.shown_output, out), f"{step.line} now prints:\n{out}"

    return follow


@on_the_manuals_host
@quickly_and_in_full
def test_the_readme(follow, in_full):
    if in_full:  # nox writes into the clone that it runs in, so it gets a copy.
        for name in git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").split("\n"):
            if (ROOT / name).is_file():
                Path(name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, name)
    copy_the_models()
    follow(read("README.md"), in_full=in_full)
    assert Path("dist/linux-x86_64/lib/libtensorflowlite_c.so").is_file()
    assert list(Path("dist/packages").glob("litesmith_runtime-*.whl"))


@on_the_manuals_host
@quickly_and_in_full
def test_the_tutorial(follow, remote, in_full):
    follow(read("docs/tutorial.md"), in_full=in_full)
    assert git(remote, "tag") == "v0.1.0"
    assert Path(".github/workflows/litesmith.yml").is_file()
    tailored, _ = sizes_in_row("`linux-x86_64`")
    assert is_near(tailored, library_size(Path("dist/linux-x86_64")))


@on_the_manuals_host
def test_the_figures_of_the_full_runtime(full):
    _, whole = sizes_in_row("`linux-x86_64`")
    assert is_near(whole, library_size(full))
    suite = manifest.read(full).proofs[0].checks[0]
    counts = re.findall(r"(\d+) (?:cases agree|with arithmetic)", suite.detail)
    assert f"{sum(map(int, counts))} cases, for" in read("docs/proof.md")


@pytest.mark.slow
@on_the_manuals_host
def test_the_size_of_a_runtime_for_mobilenet(models):
    built = builds.build("dist", models / "mobilenet_v2_224_int8.tflite")
    assert is_near(sizes_in_row("Tailored")[0], library_size(built))


@on_the_manuals_host
def test_the_first_example_of_releasing(follow, remote):
    example = read("docs/releasing.md").partition("\n## ")[0]
    (settings,) = (step for step in steps_in(example) if isinstance(step, Edit))
    settings.apply()
    copy_the_models()
    Path("CHANGELOG.md").write_text("## 1.0.0\n\nReads digits.\n")
    Path(".gitignore").write_text("dist/\n")
    commit_all(Path.cwd())
    git(Path.cwd(), "remote", "add", "origin", REMOTE)
    follow(example)
    assert git(remote, "tag") == "v1.0.0"


@on_the_manuals_host
def test_the_output_of_inspect_on_the_models_page(follow):
    shutil.copytree(ROOT / "examples", "examples")
    (example,) = re.findall(r"(?s)```console\n\$ litesmith inspect.*?```", read("docs/models.md"))
    follow(example)


@pytest.mark.parametrize("page", PAGES)
def test_every_litesmith_command_parses(cli, page):
    for command in commands_in(read(page)):
        program, *arguments = shlex.split(command.line)
        if program == "litesmith":
            # An unknown flag stops it after parsing, and is named last if all else was understood.
            outcome = cli(*arguments, "--unknown")
            assert outcome.err.endswith("unrecognized arguments: --unknown\n"), command.line


def test_whatever_is_excused_is_still_in_the_manual():
    pages = ("README.md", "docs/tutorial.md")
    lines = {command.line for page in pages for command in commands_in(read(page))}
    assert NEVER_RUN.keys() <= lines
    assert SLOW_PROGRAMS.keys() <= {line.split()[0] for line in lines}


@pytest.mark.parametrize(
    ("shown", "printed", "expected"),
    [
        ("a.so: 1.20 MB\n...\ndone\n", "a.so:  1210.000 kB\nmore\ndone\n", True),
        ("a.so: 1.20 MB\n", "a.so: 1210.001 kB\n", False),
        ("a.so: 1.20 MB\n", "a.so: 1.18 MB\n", False),
        ("a.so: 1.2 MB\n", "a.so: 1.18 MB\n", True),
        ("a.so: 1.20 MB\n", "a.so: 1.20 kB\n", False),
        ("a: 1.20 MB\n...\nb: 0.50 MB\n", "a: 1.20 MB\nc: 0.50 MB\nb: 0.70 MB\n", False),
        ("3 ops\n", "4 ops\n", False),
        ("first\nlast\n", "first\na new line\nlast\n", False),
        ("m agrees with peer 1.0 (identical)\n", "m not compared\n", False),
    ],
)
def test_stale_output_is_noticed(shown, printed, expected):
    assert is_shown_by(shown, printed) == expected
